# SPDX-License-Identifier: GPL-2.0 OR MIT
# Both images are built from packaging/container/Containerfile.
image:
  repository: localhost/kcgmap
  # For both images. Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# An init container that loads the module, building it from the node's headers if need be.
# Where it can't, it says why and the daemon runs without.
module:
  enabled: false
  # Empty means image.repository with "-module" appended.
  repository: ""
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {cpu: "2", memory: 1Gi}

rbac:
  # Needed before Kubernetes 1.33. It also allows running commands in every pod.
  nodesProxy: false

# A numeric group that may read the map without a capability.
group: null

# The daemon's settings, as in "kcgmap sync --help": for example, poll-interval: 10
# For listen and group, use metrics and group instead.
settings: {}

# Folders of the node that the daemon sees, read-only. One that is missing is created.
hostPaths:
  - /var/log/pods
  - /var/log/containers
  # Names containers before the kubelet lists them, and sandboxes.
  - /run/containerd/io.containerd.runtime.v2.task
  # Has the certificate of a kubelet that signs its own.
  - /var/lib/kubelet/pki

# Lets "kubectl exec" run "kcgmap ps" and "kcgmap lookup" in the pod. The daemon doesn't need it.
hostPID: false

# /healthz, /livez and /metrics, on the node's own network.
metrics:
  port: 9847
  # False listens on 127.0.0.1 only.
  expose: false

resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {cpu: 500m, memory: 256Mi}

tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
priorityClassName: ""
podAnnotations: {}
