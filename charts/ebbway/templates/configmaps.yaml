apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ebbway.metadata" (list . "") | nindent 2 }}
data:
  config.yaml: |
    {{- merge (dict "mode" (include "ebbway.mode" .)) .Values.config | toYaml | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ebbway.metadata" (list . "-scheduler") | nindent 2 }}
data:
  config.yaml: |
    {{- include "ebbway.schedulerConfig" . | nindent 4 }}
