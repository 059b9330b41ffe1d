# One object of each kind that ebbway reads, with as many of the fields that it reads as fit.
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {topology.kubernetes.io/zone: a, size: "8"}
  annotations: {ebbway.io/drain-at: "2030-01-01T00:00:00Z"}
spec:
  unschedulable: false
  taints: [{key: spot, value: "1", effect: PreferNoSchedule}]
status:
  allocatable: &room {cpu: 16, memory: 64Gi, pods: 110, nvidia.com/gpu: 4}
  capacity: {<<: *room, cpu: 17}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: n2, labels: {topology.kubernetes.io/zone: b}}
status: {allocatable: {cpu: 3500m, memory: 8e9, pods: 10}}
---
apiVersion: v1
kind: Pod
metadata:
  name: placed
  uid: u1
  creationTimestamp: "2025-01-01T00:00:00Z"
  labels: {app: web}
  annotations:
    karpenter.sh/do-not-disrupt: 4h
    note: |
      two
      lines
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
spec:
  nodeName: n1
  priority: 10
  priorityClassName: high
  activeDeadlineSeconds: 600
  terminationGracePeriodSeconds: 5
  containers:
    - name: main
      ports: [{hostPort: 80, hostIP: 10.0.0.1}]
      resources: {requests: {cpu: 1, memory: 1Gi}, limits: {nvidia.com/gpu: 1}}
  volumes:
    - {name: a, rbd: {image: a, monitors: [m]}}
    - {name: b, persistentVolumeClaim: {claimName: bound}}
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: size, labelSelector: {matchLabels: {app: db}}, namespaceSelector: {}}
status:
  phase: Running
  startTime: "2025-01-01T00:00:01Z"
  containerStatuses: [{name: main, resources: {requests: {cpu: 2}}}]
  conditions: [{type: PodScheduled, status: "True", lastTransitionTime: "2025-01-01T00:00:00Z"}]
---
apiVersion: v1
kind: Pod
metadata: {name: pending, labels: {app: web, revision: one}}
spec:
  priority: 100
  overhead: {cpu: 10m}
  initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 0.5}}}]
  containers: [{resources: {requests: {nvidia.com/gpu: 1}}}]
  tolerations: [{key: spot, operator: Equal, value: "1"}]
  resourceClaims: [{name: gpu, resourceClaimName: gpu}]
  volumes:
    - {name: a, rbd: {image: b, monitors: [m]}}
    - {name: b, persistentVolumeClaim: {claimName: bound}}
    - name: c
      ephemeral: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}}
  topologySpreadConstraints:
    - &spread
      topologyKey: topology.kubernetes.io/zone
      maxSkew: 2
      minDomains: 1
      labelSelector: {matchLabels: {app: web}}
    - {<<: *spread, whenUnsatisfiable: ScheduleAnyway, matchLabelKeys: [revision]}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [&large {matchExpressions: [{key: size, operator: Gt, values: ["4"]}]}]
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, preference: *large}]
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - &near {topologyKey: size, labelSelector: {matchLabels: {app: web}}}
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, podAffinityTerm: *near}]
---
apiVersion: v1
kind: Pod
metadata: {name: nominee, labels: {app: web}}
spec: {priority: 100, containers: [{resources: {requests: {cpu: 1}}}]}
status: {nominatedNodeName: n1}
---
{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {env: prod}}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web}, spec: {replicas: 3}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, generation: 2}
spec: {minAvailable: 50%, selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
status: {observedGeneration: 2, disruptionsAllowed: 1, expectedPods: 3, disruptedPods: {old: ""}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: high
  annotations: {preemption-toleration.scheduling.x-k8s.io/minimum-preemptable-priority: "1000"}
value: 10
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: bound, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: pv, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv, labels: {topology.kubernetes.io/zone: a__b}}
spec:
  capacity: {storage: 1Gi}
  awsElasticBlockStore: {volumeID: vol-1}
  claimRef: {namespace: default, name: bound}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: size, operator: Exists}]}]}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: late, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: disks
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: size, values: ["8"]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: n1}
spec: {drivers: [{name: disks, allocatable: {count: 2}}]}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disks}, spec: {storageCapacity: true}}
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: room}
storageClassName: late
nodeTopology: {}
capacity: 1Ti
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: attached}
spec: {nodeName: n1, attacher: disks, source: {persistentVolumeName: pv}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: gpu}
status:
  allocation:
    nodeSelector:
      nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
---
apiVersion: ebbway.io/v1alpha1
kind: PodScheduling
metadata: {name: pending, generation: 1}
spec: {potentialNodes: [n1], offeredAt: "2025-01-01T00:00:00Z"}
status: {resourceClaims: [{name: a, observedGeneration: 1, unsuitableNodes: [n1]}]}
