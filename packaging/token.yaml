# SPDX-License-Identifier: GPL-2.0 OR MIT
# An account for the packaged service, which asks its kubelet for labels and owners, and a token for
# it that lasts until the Secret is deleted. "kcgmap doctor" prints the commands that use this file.
apiVersion: v1
kind: ServiceAccount
metadata: {name: kcgmap-node, namespace: kube-system}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: kcgmap-node
  namespace: kube-system
  annotations: {kubernetes.io/service-account.name: kcgmap-node}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kcgmap-node}
rules:
  # Before Kubernetes 1.33, add nodes/proxy. That also allows running commands in every pod.
  - {apiGroups: [""], resources: [nodes/pods, nodes/configz], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kcgmap-node}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kcgmap-node}
subjects:
  - {kind: ServiceAccount, name: kcgmap-node, namespace: kube-system}
