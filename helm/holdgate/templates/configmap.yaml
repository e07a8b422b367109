{{- $config := deepCopy .Values.config }}
{{- $address := printf "%s:%%d" .Values.bindAddress }}
{{- $_ := set $config "listen" (printf $address (int .Values.ports.agents)) }}
{{- $_ = set $config "admin_listen" (printf $address (int .Values.ports.operators)) }}
{{- $_ = set $config "policies" (list ".") }}
{{- $_ = set $config "store" "${HOLDGATE_STORE}" }}
{{- with .Values.store.options }}
  {{- $_ = set $config "store" (merge (dict "url" "${HOLDGATE_STORE}") .) }}
{{- end }}
{{- range $name, $upstream := $config.upstreams }}
  {{- with get $.Values.ports.proxies $name }}
    {{- $_ = set $upstream "listen" (printf $address (int .)) }}
  {{- end }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "holdgate.metadata" (list . "") | nindent 2 }}
data:
  holdgate.yaml: |
    {{- toYaml $config | nindent 4 }}
  {{- range $name, $text := .Values.files }}
  {{ quote $name }}: {{ toJson $text }}
  {{- end }}
