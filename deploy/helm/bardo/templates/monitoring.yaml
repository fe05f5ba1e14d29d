{{- $telemetry := .Values.telemetry }}
{{- if $telemetry.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "bardo.metadata" (list . "" "services") | nindent 2 }}
    {{- with $telemetry.podMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "bardo.selector" (list . "") | nindent 6 }}
  podMetricsEndpoints:
    - {port: monitor, path: /metrics, interval: {{ quote $telemetry.podMonitor.interval }}}
{{- end }}
{{- if $telemetry.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "bardo.metadata" (list . "" "alerts") | nindent 2 }}
    {{- with $telemetry.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $telemetry.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "bardo.metadata" (list . "" "dashboard") | nindent 2 }}
    {{- with $telemetry.dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  bardo.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
