#!/usr/bin/env bash
# Usage: configure-node.sh [NAMESPACE [NAME [FOLDER]]]
# Copies kube-scheduler's configuration and client certificate from an installed ebbway to FOLDER.
set -euo pipefail
namespace=${1:-ebbway-system}
name=${2:-ebbway}
folder=${3:-/etc/kubernetes/ebbway}

get() { kubectl --namespace "$namespace" get "$1" --output "go-template={{$2}}"; }

# Read everything first, so that a failure leaves a working scheduler's files alone.
address=$(get "service/$name" .spec.clusterIP)
if [[ $address == *:* ]]; then
  address="[$address]"
fi
config=$(get "configmap/$name-scheduler" 'index .data "config.yaml"')
declare -A files=([scheduler.yaml]=${config//CLUSTER_IP/$address})
for file in ca.crt tls.crt tls.key; do
  files[$file]=$(get "secret/$name-client" "index .data \"$file\" | base64decode")
done

umask 077
mkdir -p "$folder"
for file in "${!files[@]}"; do
  printf '%s\n' "${files[$file]}" >"$folder/$file"
done
echo "Wrote $folder. kube-scheduler reads it when it starts."
