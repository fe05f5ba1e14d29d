{{- if .Values.postgresql.bundled }}
{{- $this := list . "postgresql" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "bardo.metadata" $this | nindent 2 }}
spec:
  selector:
    {{- include "bardo.selector" $this | nindent 4 }}
  ports:
    - {name: postgresql, port: 5432, appProtocol: tcp}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "bardo.metadata" $this | nindent 2 }}
spec:
  serviceName: {{ include "bardo.name" . }}-postgresql
  replicas: 1
  selector:
    matchLabels:
      {{- include "bardo.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "bardo.selector" $this | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: 60
      {{- include "bardo.confined" (list . .Values.postgresql 999) | nindent 6 }}
      containers:
        - name: postgresql
          image: {{ quote .Values.postgresql.image }}
          args: [postgres, -c, "max_connections={{ .Values.postgresql.maxConnections }}"]
          env:
            - {name: POSTGRES_USER, value: bardo}
            - {name: POSTGRES_DB, value: bardo}
            - {name: POSTGRES_PASSWORD_FILE, value: /etc/bardo/postgres.password}
            - {name: POSTGRES_INITDB_ARGS, value: --data-checksums --auth-host=scram-sha-256}
            {{- /* The volume's own top folder belongs to root, and may hold lost+found. */}}
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
          ports:
            - {name: postgresql, containerPort: 5432}
          {{- /* Over TCP, because the server that makes the database at the first start listens only on a socket. */}}
          startupProbe:
            exec: {command: [pg_isready, -h, 127.0.0.1, -U, bardo]}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360
          {{- /* Status 1 is a server in recovery, which a restart would only set back. */}}
          livenessProbe:
            exec: {command: [sh, -c, "pg_isready -h 127.0.0.1 -U bardo || [ $? = 1 ]"]}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            exec: {command: [pg_isready, -h, 127.0.0.1, -U, bardo]}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.postgresql.resources }}
          {{- include "bardo.unprivileged" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: run, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
            - {name: secrets, mountPath: /etc/bardo, readOnly: true}
      volumes:
        - {name: run, emptyDir: {sizeLimit: 16Mi}}
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
        - name: secrets
          secret:
            secretName: {{ include "bardo.cladeSecret" . | quote }}
            defaultMode: 288  # 0440
            items:
              - {key: postgres.password, path: postgres.password}
  {{- include "bardo.claim" .Values.postgresql.storage | nindent 2 }}
{{- end }}
