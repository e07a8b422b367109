{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "holdgate.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) .Values.serviceMonitor.labels (include "holdgate.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: { holdgate.dev/admin: {{ include "holdgate.name" . }} }
  endpoints:
    - { port: http-admin, path: /metrics, interval: {{ .Values.serviceMonitor.interval }} }
{{- end }}
