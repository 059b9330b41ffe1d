{{- if .Values.podScheduling.enabled }}
{{ .Files.Get "files/podscheduling-crd.yaml" | trim }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "ebbway.clusterMetadata" (list . "-pod-scheduling") | nindent 2 }}
rules:
  - apiGroups: [ebbway.io]
    resources: [podschedulings]
    verbs: [get, list, watch, create, update, patch, delete]
  # Changing a pod is what makes the scheduler look at it again.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "ebbway.clusterMetadata" (list . "-pod-scheduling") | nindent 2 }}
{{ include "ebbway.binding" (list . "ClusterRole" "-pod-scheduling") }}
---
# Bind this to each driver's account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "ebbway.clusterMetadata" (list . "-driver") | nindent 2 }}
rules:
  - apiGroups: [ebbway.io]
    resources: [podschedulings]
    verbs: [get, list, watch]
  - apiGroups: [ebbway.io]
    resources: [podschedulings/status]
    verbs: [get, patch, update]
{{- end }}
