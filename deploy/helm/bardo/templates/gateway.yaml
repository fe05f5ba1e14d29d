{{- $this := list . "gateway" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "bardo.metadata" $this | nindent 2 }}
  annotations: {{ toJson .Values.gateway.service.annotations }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector:
    {{- include "bardo.selector" $this | nindent 4 }}
  ports:
    {{- $scheme := .Values.gateway.tls | ternary "https" "http" }}
    - {name: {{ $scheme }}, appProtocol: {{ $scheme }}, port: {{ .Values.gateway.service.port }}, targetPort: api}
{{- if .Values.ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "bardo.metadata" $this | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .Values.ingress.host }}]
      secretName: {{ quote .Values.ingress.tlsSecret }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "bardo.name" . }}-gateway
                port: {name: {{ $scheme }}}
{{- end }}
