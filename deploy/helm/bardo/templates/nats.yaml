{{- define "bardo.natsConfiguration" -}}
listen: "0.0.0.0:4222"
http: "0.0.0.0:8222"
include "../secrets/auth.conf"
tls {
  cert_file: "/etc/nats/secrets/tls.crt"
  key_file: "/etc/nats/secrets/tls.key"
}
jetstream {
  store_dir: "/var/lib/nats"
  sync_interval: always
}
{{- if gt (int .Values.nats.replicas) 1 }}
cluster {
  name: bardo
  listen: "0.0.0.0:6222"
  # Clients are given every server's name. A pod's address is in no certificate.
  no_advertise: true
  tls {
    cert_file: "/etc/nats/secrets/tls.crt"
    key_file: "/etc/nats/secrets/tls.key"
    ca_file: "/etc/nats/secrets/ca.crt"
  }
  routes: [
    {{- range until (int .Values.nats.replicas) }}
    "tls://{{ include "bardo.name" $ }}-nats-{{ . }}.{{ include "bardo.natsDomain" $ }}:6222"
    {{- end }}
  ]
}
{{- end }}
{{- end }}

{{- if .Values.nats.bundled }}
{{- $this := list . "nats" }}
{{- $name := printf "%s-nats" (include "bardo.name" .) }}
{{- $configuration := include "bardo.natsConfiguration" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "bardo.metadata" $this | nindent 2 }}
data:
  nats.conf: |
    {{- $configuration | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "bardo.metadata" $this | nindent 2 }}
spec:
  clusterIP: None
  {{- /* No server is ready until they have found one another. */}}
  publishNotReadyAddresses: true
  selector:
    {{- include "bardo.selector" $this | nindent 4 }}
  ports:
    - {name: client, port: 4222, appProtocol: tcp}
    - {name: route, port: 6222, appProtocol: tcp}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "bardo.metadata" $this | nindent 2 }}
spec:
  serviceName: {{ $name }}
  replicas: {{ .Values.nats.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "bardo.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "bardo.selector" $this | nindent 8 }}
      annotations:
        checksum/configuration: {{ cat $configuration (toJson .Values.nats.secrets) | sha256sum | quote }}
    spec:
      {{- include "bardo.confined" (list . .Values.nats 10001) | nindent 6 }}
      {{- include "bardo.spread" $this | nindent 6 }}
      containers:
        - name: nats
          image: {{ quote .Values.nats.image }}
          command: [nats-server]
          args: [--config, /etc/nats/config/nats.conf, --name, $(POD_NAME)]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: status, containerPort: 8222}
          {{- /* Only the start waits for the streams, so a lost quorum does not restart the servers that are left. */}}
          startupProbe:
            httpGet: {path: /healthz, port: status}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: status}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: status}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.nats.resources }}
          {{- include "bardo.unprivileged" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/nats}
            - {name: config, mountPath: /etc/nats/config, readOnly: true}
            - {name: secrets, mountPath: /etc/nats/secrets, readOnly: true}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - name: secrets
          secret:
            secretName: {{ .Values.nats.secrets.existing | default $name | quote }}
            defaultMode: 288  # 0440
            items:
              {{- range list "auth.conf" "tls.crt" "tls.key" "ca.crt" }}
              - {key: {{ . }}, path: {{ . }}}
              {{- end }}
  {{- include "bardo.claim" .Values.nats.storage | nindent 2 }}
{{- if gt (int .Values.nats.replicas) 1 }}
---
{{ include "bardo.budget" $this }}
{{- end }}
{{- end }}
