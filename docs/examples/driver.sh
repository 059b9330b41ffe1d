#!/usr/bin/env bash
# Usage: driver.sh CLAIM NODE_SELECTOR
# Answers every offer for CLAIM by ruling out the nodes that NODE_SELECTOR does not match.
# Needs kubectl 1.32 or later.
set -euo pipefail
claim=$1
selector=$2

fields='{.metadata.namespace}|{.metadata.name}|{.metadata.uid}|{.metadata.generation}|'
fields+="{.spec.offerGeneration}|{.status.resourceClaims[?(@.name==\"$claim\")].observedGeneration}|"
fields+='{.spec.potentialNodes[*]}{"\n"}'

kubectl get podschedulings --all-namespaces --watch -o jsonpath="$fields" |
  while IFS='|' read -r namespace name uid generation offer answered nodes; do
    if ((${answered:-0} >= ${offer:-$generation})); then
      continue
    fi
    suitable=" $(kubectl get nodes -l "$selector" -o jsonpath='{.items[*].metadata.name}') "
    unsuitable=
    for node in $nodes; do
      [[ $suitable == *" $node "* ]] || unsuitable+="\"$node\", "
    done
    # The UID keeps a late answer from landing on a later object of the same name.
    kubectl apply --server-side --subresource=status --field-manager="$claim" -f - <<EOF || true
apiVersion: ebbway.io/v1alpha1
kind: PodScheduling
metadata: {namespace: "$namespace", name: "$name", uid: "$uid"}
status:
  resourceClaims:
    - {name: "$claim", observedGeneration: $generation, unsuitableNodes: [$unsuitable]}
EOF
  done
