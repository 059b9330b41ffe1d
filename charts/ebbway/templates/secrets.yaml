{{- if eq .Values.tls.source "chart" }}
{{- range $suffix, $data := include "ebbway.chartSecrets" . | fromJson }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "ebbway.metadata" (list $ $suffix) | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
{{- end }}
