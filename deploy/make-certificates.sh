#!/usr/bin/env bash
# Usage: make-certificates.sh [NAMESPACE [NAME]]
# Creates the Secrets NAME-tls and NAME-client, good for ten years, under an authority whose key is
# then thrown away. The plain manifests need them; the chart makes its own.
set -euo pipefail
namespace=${1:-ebbway-system}
name=${2:-ebbway}

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

issue() {
  local file=$1 subject=$2
  shift 2
  openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
    -days 3650 -subj "/CN=$subject" -keyout "$folder/$file.key" -out "$folder/$file.crt" "$@"
}

issue ca "$name-ca" -addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign
signed=(-CA "$folder/ca.crt" -CAkey "$folder/ca.key")
issue tls "$name" "${signed[@]}" -addext extendedKeyUsage=serverAuth \
  -addext "subjectAltName=DNS:$name.$namespace.svc,IP:127.0.0.1"
issue client kube-scheduler "${signed[@]}" -addext extendedKeyUsage=clientAuth

for file in tls client; do
  kubectl --namespace "$namespace" create secret generic "$name-$file" --type kubernetes.io/tls \
    --from-file "ca.crt=$folder/ca.crt" --from-file "tls.crt=$folder/$file.crt" \
    --from-file "tls.key=$folder/$file.key"
done
