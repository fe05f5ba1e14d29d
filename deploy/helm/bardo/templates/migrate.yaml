{{- /*
Not a hook: one that ran before the install would wait for ever for the bundled PostgreSQL.
A Job cannot be changed, so its name changes with the revision, and with its pod where there are no revisions.
*/ -}}
{{- $this := list . "migrate" }}
{{- $pod := include "bardo.pod" $this }}
{{- $annotations := toJson .Values.defaults.podAnnotations }}
{{- $mark := cat .Release.Revision .Chart.AppVersion $annotations $pod | sha256sum | trunc 8 -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "bardo.metadata" (append $this (printf "migrate-%s" $mark)) | nindent 2 }}
spec:
  backoffLimit: 10
  template:
    metadata:
      labels:
        {{- include "bardo.labels" $this | nindent 8 }}
      annotations: {{ $annotations }}
    spec:
      restartPolicy: OnFailure
      {{- $pod | nindent 6 }}
