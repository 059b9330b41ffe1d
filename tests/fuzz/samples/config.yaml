mode: observe
predicates: {NodePorts: true}
ignoredResources: [example.com]
safeguards: {SoftTaints: false}
priorities:
  - {name: NodeLabel, label: price, prefer: high, weight: 2.5}
  - name: Random
shortlist: {size: 3}
drain:
  systemPodTimeout: 90m
  rules:
    - &first {name: a, action: block, namespaces: [team], labels: "app in (a,b)"}
    - *first
    - name: b
      action: allow
      annotations: {note: some text}  # a comment
preemption: {protectingNamespaces: [prod], protectionEndsAtPriority: 1e+09}
podScheduling: {timeout: 3s, onTimeout: proceed}
