{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ebbway.metadata" (list . "") | nindent 2 }}
spec:
  # Neither a lone replica nor a broken one pins its node.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "ebbway.selector" . | nindent 6 }}
{{- end }}
