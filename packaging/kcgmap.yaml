# Rendered from packaging/chart by "make manifest".
---
# Source: kcgmap/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kcgmap
  namespace: kube-system
  labels:
    app.kubernetes.io/name: kcgmap
    app.kubernetes.io/instance: "kcgmap"
---
# Source: kcgmap/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: kcgmap
  namespace: kube-system
  labels:
    app.kubernetes.io/name: kcgmap
    app.kubernetes.io/instance: "kcgmap"
data:
  config.yaml: |
    cgroup-mount: /host/sys/fs/cgroup
    host-root: /host
    listen: 127.0.0.1:9847

---
# Source: kcgmap/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kcgmap
  labels:
    app.kubernetes.io/name: kcgmap
    app.kubernetes.io/instance: "kcgmap"
rules:
  - apiGroups: [""]
    resources: [nodes/pods, nodes/configz]
    verbs: [get]
---
# Source: kcgmap/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kcgmap
  labels:
    app.kubernetes.io/name: kcgmap
    app.kubernetes.io/instance: "kcgmap"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kcgmap
subjects:
  - kind: ServiceAccount
    name: kcgmap
    namespace: kube-system

---
# Source: kcgmap/templates/daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kcgmap
  namespace: kube-system
  labels:
    app.kubernetes.io/name: kcgmap
    app.kubernetes.io/instance: "kcgmap"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kcgmap
      app.kubernetes.io/instance: "kcgmap"
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kcgmap
        app.kubernetes.io/instance: "kcgmap"
      annotations:
        checksum/config: "9f02d46200445ed2f1265be440753c3646a03be8847b40ea499f482846a16614"
    spec:
      serviceAccountName: kcgmap
      # To reach the kubelet on 127.0.0.1, even before the node has a pod network.
      hostNetwork: true
      hostPID: false
      enableServiceLinks: false
      tolerations:
      - operator: Exists
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsUser: 0
        seccompProfile:
          type: RuntimeDefault
        # An ordinary container's type may not read the node's files.
        seLinuxOptions:
          type: spc_t
      containers:
        - name: kcgmap
          image: "localhost/kcgmap:latest"
          imagePullPolicy: IfNotPresent
          args: [sync]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 9847, path: /healthz}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: 9847, path: /livez}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 4
          resources:
            limits:
              cpu: 500m
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 32Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # The module takes names only from CAP_SYS_ADMIN.
              add: [SYS_ADMIN]
          volumeMounts:
            - {name: config, mountPath: /etc/kcgmap, readOnly: true}
            - {name: names, mountPath: /run/kcgmap}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            # Propagation keeps this pod from holding on to the mounts of ended containers.
            - name: host-0
              mountPath: "/host/var/log/pods"
              readOnly: true
              mountPropagation: HostToContainer
            - name: host-1
              mountPath: "/host/var/log/containers"
              readOnly: true
              mountPropagation: HostToContainer
            - name: host-2
              mountPath: "/host/run/containerd/io.containerd.runtime.v2.task"
              readOnly: true
              mountPropagation: HostToContainer
            - name: host-3
              mountPath: "/host/var/lib/kubelet/pki"
              readOnly: true
              mountPropagation: HostToContainer
      volumes:
        - name: config
          configMap: {name: kcgmap}
        - name: names
          hostPath: {path: /run/kcgmap, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: host-0
          hostPath: {path: "/var/log/pods", type: DirectoryOrCreate}
        - name: host-1
          hostPath: {path: "/var/log/containers", type: DirectoryOrCreate}
        - name: host-2
          hostPath: {path: "/run/containerd/io.containerd.runtime.v2.task", type: DirectoryOrCreate}
        - name: host-3
          hostPath: {path: "/var/lib/kubelet/pki", type: DirectoryOrCreate}
