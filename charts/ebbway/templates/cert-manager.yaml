{{- if eq .Values.tls.source "cert-manager" }}
{{- $name := include "ebbway.name" . }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "ebbway.metadata" (list . "-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "ebbway.metadata" (list . "-ca") | nindent 2 }}
spec:
  secretName: {{ $name }}-ca
  isCA: true
  commonName: {{ $name }}-ca
  # kube-scheduler reads its authority only when it starts, so this one lasts and keeps its key.
  duration: 87600h
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: {{ $name }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "ebbway.metadata" (list . "") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "ebbway.metadata" (list . "-tls") | nindent 2 }}
spec:
  secretName: {{ $name }}-tls
  commonName: {{ $name }}
  dnsNames: [{{ include "ebbway.serverName" . }}]
  ipAddresses: {{ list "127.0.0.1" .Values.service.clusterIP | compact | toJson }}
  usages: [digital signature, key encipherment, server auth]
  issuerRef:
    name: {{ $name }}
{{- if not .Values.scheduler.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "ebbway.metadata" (list . "-client") | nindent 2 }}
spec:
  secretName: {{ $name }}-client
  commonName: kube-scheduler
  # Long, because it is copied to the control plane by hand.
  duration: 43800h
  usages: [digital signature, key encipherment, client auth]
  issuerRef:
    name: {{ $name }}
{{- end }}
{{- end }}
