{{- $this := list . "doctor" -}}
apiVersion: v1
kind: Pod
metadata:
  {{- include "bardo.metadata" $this | nindent 2 }}
  annotations:
    {{- merge (dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation") .Values.defaults.podAnnotations | toYaml | nindent 4 }}
spec:
  restartPolicy: Never
  {{- include "bardo.pod" $this | nindent 2 }}
