{{/* The gateway's part of a pod. The Deployment uses these, and so does a chart that wants a sidecar. */}}

{{- define "holdgate.container" -}}
{{- $image := .Values.image -}}
name: holdgate
{{- if $image.digest }}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else }}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
args: [serve, --config, /etc/holdgate/holdgate.yaml, --drain, {{ int .Values.shutdown.drainSeconds }}s]
ports:
  - { name: holdgate, containerPort: {{ .Values.ports.agents }} }
  - { name: holdgate-admin, containerPort: {{ .Values.ports.operators }} }
  {{- range .Values.ports.proxies }}
  - { name: holdgate-{{ . }}, containerPort: {{ . }} }
  {{- end }}
env:
  # A reload cannot apply these settings, so a change to them replaces the pods.
  - name: FIXED_SETTINGS_SHA256
    value: {{ list .Values.store.options .Values.config.namespace .Values.bindAddress .Values.ports | toJson | sha256sum | quote }}
  {{- include "holdgate.storeEnv" . | nindent 2 }}
  {{- with .Values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with .Values.secrets }}
envFrom:
  {{- range . }}
  - secretRef: { name: {{ quote . }} }
  {{- end }}
{{- end }}
startupProbe:
  httpGet: { path: /healthz, port: holdgate-admin }
  periodSeconds: 2
  failureThreshold: 60
# Not /readyz: an outage of the ledger must not restart gateways that have calls to settle.
livenessProbe:
  httpGet: { path: /healthz, port: holdgate-admin }
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: { path: /readyz, port: holdgate-admin }
  periodSeconds: 5
  timeoutSeconds: 3
lifecycle:
  preStop:
    exec:
      command: [sleep, {{ int .Values.shutdown.delaySeconds | quote }}]
resources:
  {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  {{- include "holdgate.lockedDown" 1000 | nindent 2 }}
volumeMounts:
  # The whole folder, since a subPath mount would never see a change.
  - { name: holdgate-config, mountPath: /etc/holdgate, readOnly: true }
  {{- if eq .Values.store.kind "embedded" }}
  - { name: holdgate-ledger, mountPath: /var/lib/holdgate }
  {{- end }}
  {{- with .Values.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}

{{- define "holdgate.storeEnv" -}}
{{- $store := .Values.store -}}
{{- if eq $store.kind "embedded" -}}
- { name: HOLDGATE_STORE, value: /var/lib/holdgate }
{{- else -}}
- name: {{ ternary "HOLDGATE_REDIS_PASSWORD" "HOLDGATE_STORE" (eq $store.kind "bundled") }}
  valueFrom:
    secretKeyRef: {{ toJson $store.secret }}
{{- end }}
{{- if eq $store.kind "bundled" }}
- name: HOLDGATE_STORE
  value: redis://:$(HOLDGATE_REDIS_PASSWORD)@{{ include "holdgate.name" . }}-redis:6379
{{- end }}
{{- end -}}

{{- define "holdgate.volumes" -}}
- name: holdgate-config
  projected:
    sources:
      {{- range prepend .Values.configMaps (include "holdgate.name" .) }}
      - configMap: { name: {{ quote . }} }
      {{- end }}
{{- if eq .Values.store.kind "embedded" }}
- name: holdgate-ledger
  persistentVolumeClaim: { claimName: {{ include "holdgate.name" . }} }
{{- end }}
{{- end -}}

{{/* The delay, the drain, and time to close. */}}
{{- define "holdgate.graceSeconds" -}}
{{ add .Values.shutdown.delaySeconds .Values.shutdown.drainSeconds 10 }}
{{- end -}}

{{/* Takes a user's id. */}}
{{- define "holdgate.lockedDown" -}}
runAsNonRoot: true
runAsUser: {{ . }}
runAsGroup: {{ . }}
readOnlyRootFilesystem: true
allowPrivilegeEscalation: false
capabilities: { drop: [ALL] }
seccompProfile: { type: RuntimeDefault }
{{- end -}}
