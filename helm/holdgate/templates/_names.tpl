{{/* Short enough for the suffixes that other names add, and for a StatefulSet's revision label. */}}
{{- define "holdgate.name" -}}
{{- $name := ternary .Release.Name (printf "%s-holdgate" .Release.Name) (contains "holdgate" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 46 | trimSuffix "-" -}}
{{- end -}}

{{/* Marks the pods that run the gateway. It has its own key, so that it fits beside another chart's labels. */}}
{{- define "holdgate.podLabels" -}}
holdgate.dev/gateway: {{ include "holdgate.name" . }}
{{- end -}}

{{- define "holdgate.labels" -}}
app.kubernetes.io/name: holdgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Takes a list: the chart's context, and what follows the name. */}}
{{- define "holdgate.metadata" -}}
{{- $root := first . -}}
name: {{ include "holdgate.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "holdgate.labels" $root | nindent 2 }}
{{- end -}}

{{- define "holdgate.claim" -}}
accessModes: [ReadWriteOnce]
{{- with .Values.store.volume.storageClass }}
storageClassName: {{ . | quote }}
{{- end }}
resources:
  requests:
    storage: {{ .Values.store.volume.size }}
{{- end -}}
