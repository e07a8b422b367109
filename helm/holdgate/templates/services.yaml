apiVersion: v1
kind: Service
metadata:
  {{- include "holdgate.metadata" (list . "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "holdgate.podLabels" . | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.ports.agents }}, targetPort: holdgate }
    {{- range .Values.ports.proxies }}
    - { name: http-{{ . }}, port: {{ . }}, targetPort: holdgate-{{ . }} }
    {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "holdgate.metadata" (list . "-admin") | nindent 2 }}
    holdgate.dev/admin: {{ include "holdgate.name" . }}
spec:
  type: ClusterIP
  # A halted ledger makes every gateway unready, which is when operators need this port.
  publishNotReadyAddresses: true
  selector:
    {{- include "holdgate.podLabels" . | nindent 4 }}
  ports:
    - { name: http-admin, port: {{ .Values.ports.operators }}, targetPort: holdgate-admin }
