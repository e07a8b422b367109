{{- if and .Values.disruptionBudget.enabled (ne .Values.store.kind "embedded") }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "holdgate.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "holdgate.podLabels" . | nindent 6 }}
{{- end }}
