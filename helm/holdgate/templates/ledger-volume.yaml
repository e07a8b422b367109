{{- if eq .Values.store.kind "embedded" }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "holdgate.metadata" (list . "") | nindent 2 }}
  annotations:
    # Deleting it would forget what was spent.
    helm.sh/resource-policy: keep
spec:
  {{- include "holdgate.claim" . | nindent 2 }}
{{- end }}
