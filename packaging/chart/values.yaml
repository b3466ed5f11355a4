# SPDX-License-Identifier: GPL-2.0 OR MIT
# The three images are built from packaging/container/Containerfile.
image:
  repository: localhost/kcgmap
  # For all of them. Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# An init container that loads the module, building it from the node's headers if need be.
# Where it can't, it says why and the daemon runs without.
module:
  enabled: false
  # Empty means image.repository with "-module" appended.
  repository: ""
  # A volume with modules that you built, and perhaps signed, such as configMap: {name: modules}.
  # The one for the node's kernel is loaded, whatever its name, if that ends in .ko.
  prebuilt: {}
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {cpu: "2", memory: 1Gi}
  securityContext:
    capabilities:
      drop: [ALL]
      add: [SYS_MODULE]

# Where the module isn't loaded, the daemon keeps the same table with BPF.
bpf:
  enabled: true

# What "kubectl kcgmap" needs. Nothing of it runs until someone uses the plugin.
plugin:
  enabled: true
  # The tools image. Empty means image.repository with "-tools" appended.
  repository: ""
  # Who may use the plugin, as in a RoleBinding. That makes them root on every node.
  subjects: []
  # The privileged pod on each node that is profiled.
  recorder:
    resources:
      # Zero, so that a full node admits it. A request that is left out becomes the limit.
      requests: {cpu: "0", memory: "0"}
      limits: {memory: 1Gi}
    scratchSize: 4Gi
  # The one unprivileged pod that makes the report.
  merger:
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 2Gi}
    scratchSize: 10Gi
    tolerations: []
    nodeSelector:
      kubernetes.io/os: linux

rbac:
  # Needed before Kubernetes 1.33. It also allows running commands in every pod.
  nodesProxy: false

# A numeric group that may read the map without a capability.
group: null

# The daemon's settings, as in "kcgmap sync --help": for example, poll-interval: 10
# For listen and group, use metrics and group instead.
settings: {}

# Folders of the node that the daemon sees. Below /run and /var/log, a missing one is created.
# Any other must exist on every node.
hostPaths:
  - /var/log/pods
  - /var/log/containers
  # Names containers before the kubelet lists them, and sandboxes.
  - /run/containerd/io.containerd.runtime.v2.task

# For /sys/fs/bpf and the hostPaths outside /var/log. With it, the daemon doesn't hold on to the
# mounts of ended containers. Nodes whose mounts are private refuse it, and need None.
mountPropagation: HostToContainer

# The daemon knows its kubelet by the node's certificate, unless the cluster's CA signed that.
# A short-lived container copies it, so that the daemon sees none of the keys beside it.
kubeletCertificate:
  # A folder that every node has. AKS: /etc/kubernetes/certs. MicroK8s: /var/snap/microk8s.
  # Empty means no copy.
  hostPath: /var/lib/kubelet
  # Keeps that container running, for certificates that rotate. On OpenShift it always does.
  refresh: false

# Lets "kubectl exec" run "kcgmap ps" and "kcgmap lookup" in the pod. The daemon doesn't need it.
hostPID: false

# /healthz, /livez and /metrics, on the node's own network.
metrics:
  port: 9847
  # False listens on 127.0.0.1 only.
  expose: false
  # For the Prometheus Operator. It implies expose.
  podMonitor:
    enabled: false
    labels: {}
    # Empty means Prometheus' own.
    interval: ""

resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {cpu: 500m, memory: 256Mi}

tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
# Virtual nodes never start the pod, and would hold up every upgrade.
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
            - {key: type, operator: NotIn, values: [virtual-kubelet]}
priorityClassName: ""
podAnnotations: {}
podLabels: {}

# Added to the daemon's container and its pod.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

podSecurityContext:
  runAsUser: 0
  seccompProfile:
    type: RuntimeDefault
  # An ordinary container's type may not read the node's files.
  seLinuxOptions:
    type: spc_t
    # With the runtime's random categories, other pods couldn't receive the BPF table.
    level: s0

# The daemon's container. With group, CHOWN is added, and with bpf.enabled, SYS_RESOURCE:
# Linux 5.10 counts BPF maps as locked memory.
securityContext:
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
    # The module takes names only from CAP_SYS_ADMIN.
    add: [SYS_ADMIN]
