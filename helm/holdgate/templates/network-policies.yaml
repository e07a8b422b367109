{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $gateway := dict "matchLabels" (include "holdgate.podLabels" . | fromYaml) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "holdgate.metadata" (list . "") | nindent 2 }}
spec:
  podSelector: {{ toJson $gateway }}
  policyTypes: [Ingress]
  {{- /* A rule with an empty "from" would admit everyone, so an empty list gets no rule. */}}
  ingress:
    {{- with $policy.agents }}
    - from: {{ toJson . }}
      ports:
        {{- range prepend (values $.Values.ports.proxies | toStrings | sortAlpha) $.Values.ports.agents }}
        - port: {{ . }}
        {{- end }}
    {{- end }}
    {{- with $policy.operators }}
    - from: {{ toJson . }}
      ports:
        - port: {{ $.Values.ports.operators }}
    {{- end }}

{{- $guarded := list }}
{{- range $policy.upstreams }}
  {{- $guarded = append $guarded (merge (dict "name" (printf "upstream-%s" .name)) .) }}
{{- end }}
{{- if eq .Values.store.kind "bundled" }}
  {{- $labels := dict "holdgate.dev/redis" (printf "%s-redis" (include "holdgate.name" .)) }}
  {{- $guarded = append $guarded (dict "name" "redis" "podSelector" (dict "matchLabels" $labels)) }}
{{- end }}
{{- range $guarded }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "holdgate.name" $ }}-{{ .name }}
  namespace: {{ .namespace | default $.Release.Namespace | quote }}
  labels:
    {{- include "holdgate.labels" $ | nindent 4 }}
spec:
  podSelector: {{ toJson .podSelector }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {{ toJson $gateway }}
          namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }} }
{{- end }}
{{- end }}
