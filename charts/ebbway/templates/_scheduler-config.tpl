{{/* A test keeps this equal to what `ebbway scheduler-config` prints. */}}
{{- define "ebbway.schedulerConfig" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
{{- if .Values.scheduler.enabled }}
leaderElection:
  resourceName: {{ .Values.scheduler.name | quote }}
  resourceNamespace: {{ .Release.Namespace | quote }}
{{- else }}
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
{{- end }}
{{- with .Values.scheduler.percentageOfNodesToScore }}
percentageOfNodesToScore: {{ . }}
{{- end }}
profiles:
  - schedulerName: {{ ternary .Values.scheduler.name "default-scheduler" .Values.scheduler.enabled | quote }}
    {{- if ne (include "ebbway.mode" .) "observe" }}
    # ebbway spreads replicas. The built-in default would scan every node for each of them.
    pluginConfig:
      - name: PodTopologySpread
        args: {defaultingType: List, defaultConstraints: []}
    {{- end }}
extenders:
  # Ignorable, so that pods are still placed while ebbway is down.
  - urlPrefix: {{ include "ebbway.extenderUrl" . }}
    filterVerb: filter
    prioritizeVerb: prioritize
    weight: 100
    ignorable: true
    httpTimeout: 500ms
    {{- include "ebbway.extenderConnection" . | nindent 4 }}
  # Ignorable only in observe mode: after an error the scheduler would kill its own choice.
  - urlPrefix: {{ include "ebbway.extenderUrl" . }}
    preemptVerb: preempt
    ignorable: {{ eq (include "ebbway.mode" .) "observe" }}
    httpTimeout: 3s
    {{- include "ebbway.extenderConnection" . | nindent 4 }}
{{- end }}

{{- define "ebbway.extenderUrl" -}}
{{- if .Values.scheduler.enabled -}}
https://127.0.0.1:{{ .Values.ports.extender }}
{{- else -}}
{{- $address := .Values.service.clusterIP | default "CLUSTER_IP" -}}
https://{{ ternary (print "[" $address "]") $address (contains ":" $address) }}:{{ .Values.service.port }}
{{- end -}}
{{- end }}

{{- define "ebbway.extenderConnection" -}}
nodeCacheCapable: true
enableHTTPS: true
tlsConfig:
  {{- if .Values.scheduler.enabled }}
  caFile: /etc/ebbway/authority/ca.crt
  {{- else }}
  caFile: /etc/kubernetes/ebbway/ca.crt
  certFile: /etc/kubernetes/ebbway/tls.crt
  keyFile: /etc/kubernetes/ebbway/tls.key
  {{- end }}
  serverName: {{ include "ebbway.serverName" . }}
{{- end }}
