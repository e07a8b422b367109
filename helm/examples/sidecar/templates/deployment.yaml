{{- $holdgate := .Subcharts.holdgate }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: { app: {{ .Release.Name }} }
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
        {{- include "holdgate.podLabels" $holdgate | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ include "holdgate.graceSeconds" $holdgate }}
      # With restartPolicy: Always, the API starts before the gateway and stops only after it has drained.
      initContainers:
        - name: bank
          restartPolicy: Always
          # The sample bank is in the gateway's image. Put your API's image here.
          image: {{ (include "holdgate.container" $holdgate | fromYaml).image | quote }}
          # On loopback, so nothing outside this pod can reach it.
          args: [demo, bank, "127.0.0.1:9000"]
          securityContext:
            {{- include "holdgate.lockedDown" 1000 | nindent 12 }}
      containers:
        - {{ include "holdgate.container" $holdgate | indent 10 | trim }}
      volumes:
        {{- include "holdgate.volumes" $holdgate | nindent 8 }}
