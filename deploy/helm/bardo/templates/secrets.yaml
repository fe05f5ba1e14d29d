{{- include "bardo.check" . }}
{{- if not .Values.secrets.existing }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "bardo.metadata" (list . "clade") | nindent 2 }}
data:
  {{- range $key, $value := omit .Values.secrets "existing" }}
  {{- if $value }}
  {{ snakecase $key | replace "_" "." }}: {{ trim $value | b64enc | quote }}
  {{- end }}
  {{- end }}
{{- end }}
{{- if and .Values.nats.bundled (not .Values.nats.secrets.existing) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "bardo.metadata" (list . "nats") | nindent 2 }}
data:
  {{- range $key, $value := omit .Values.nats.secrets "existing" }}
  {{ snakecase $key | replace "_" "." }}: {{ trim $value | b64enc | quote }}
  {{- end }}
{{- end }}
{{- if and .Values.webhooks.enabled .Values.webhooks.urls }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "bardo.metadata" (list . "webhooks" "webhook-urls") | nindent 2 }}
data:
  webhook.urls: {{ join "\n" .Values.webhooks.urls | b64enc | quote }}
{{- end }}
