# Rendered from packaging/chart by "make manifest".
---
# Source: kcgmap/templates/plugin.yaml
# Their account has no rights, and they get no token for it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kcgmap-tools
  namespace: kube-system
  labels:
    app.kubernetes.io/name: kcgmap
    app.kubernetes.io/instance: "kcgmap"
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
    keep-bpf: false
    listen: 127.0.0.1:9847
  copy-certificate: |
    #!/bin/sh
    # SPDX-License-Identifier: GPL-2.0 OR MIT
    # usage: copy-certificate FROM TO [SECONDS]
    # Copies the kubelet's serving certificate, but never a key, for the daemon to know the kubelet by.
    # With SECONDS it does so again and again. It always succeeds: the cluster's CA may be enough.
    
    copy() # FILE NAME
    {
      [ -e "$1" ] || return
      grep -Ezo -e '-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\s*' "$1" | tr -d '\0' >"$to/new"
      cmp -s "$to/new" "$to/$2" || { mv "$to/new" "$to/$2" && echo "kcgmap: copied the certificate in $1"; }
    }
    
    from=$1 to=$2
    trap exit TERM
    while :; do
      # The kubelet's folder, a folder of certificates, and MicroK8s' folder.
      for folder in "$from/pki" "$from" "$from/current/certs"; do
        copy "$folder/kubelet-server-current.pem" kubelet-server-current.pem
        # The names that AKS, k3s and the kubelet itself give it.
        for name in kubeletserver.crt serving-kubelet.crt kubelet.crt; do
          ! copy "$folder/$name" kubelet.crt || break
        done
      done
      [ -n "${3-}" ] || exit 0
      sleep "$3" &
      wait
    done

---
# Source: kcgmap/templates/plugin.yaml
# The plugin's user needs this, to find the chart and what is to be profiled,
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kcgmap-user
  labels:
    app.kubernetes.io/name: kcgmap
    app.kubernetes.io/instance: "kcgmap"
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes, replicationcontrollers, services]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get]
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
# Source: kcgmap/templates/plugin.yaml
# and this, to run the pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kcgmap-user
  namespace: kube-system
  labels:
    app.kubernetes.io/name: kcgmap
    app.kubernetes.io/instance: "kcgmap"
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, list, patch]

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
        kubectl.kubernetes.io/default-container: kcgmap
        checksum/config: "b4552609b51071d7a9f74065ab1ec11b6883d1429034eae836d409e9aac4bfa3"
    spec:
      serviceAccountName: kcgmap
      # To reach the kubelet, even before the node has a pod network.
      hostNetwork: true
      hostPID: false
      enableServiceLinks: false
      tolerations:
      - operator: Exists
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
      securityContext:
        runAsUser: 0
        seLinuxOptions:
          level: s0
          type: spc_t
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: certificate
          image: "localhost/kcgmap:latest"
          imagePullPolicy: IfNotPresent
          command: [sh, /etc/kcgmap/copy-certificate]
          args: ["/var/lib/kubelet", /certificate]
          resources:
            requests: {cpu: 1m, memory: 8Mi}
            limits: {cpu: 500m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/kcgmap, readOnly: true}
            - {name: certificate, mountPath: /certificate}
            - name: kubelet
              mountPath: "/var/lib/kubelet"
              readOnly: true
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
            # Some kubelets listen only there, or have only that in their certificate.
            - name: NODE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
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
            capabilities:
              add:
              - SYS_ADMIN
              - SYS_RESOURCE
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/kcgmap, readOnly: true}
            - {name: names, mountPath: /run/kcgmap}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: bpf, mountPath: /host/sys/fs/bpf, mountPropagation: HostToContainer}
            - {name: certificate, mountPath: /host/var/lib/kubelet/pki, readOnly: true}
            - name: host-0
              mountPath: "/host/var/log/pods"
              readOnly: true
            - name: host-1
              mountPath: "/host/var/log/containers"
              readOnly: true
            - name: host-2
              mountPath: "/host/run/containerd/io.containerd.runtime.v2.task"
              readOnly: true
              mountPropagation: HostToContainer
      volumes:
        - name: config
          configMap: {name: kcgmap}
        - name: names
          hostPath: {path: /run/kcgmap, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: bpf
          hostPath: {path: /sys/fs/bpf, type: Directory}
        - name: host-0
          hostPath: {path: "/var/log/pods", type: DirectoryOrCreate}
        - name: host-1
          hostPath: {path: "/var/log/containers", type: DirectoryOrCreate}
        - name: host-2
          hostPath: {path: "/run/containerd/io.containerd.runtime.v2.task", type: DirectoryOrCreate}
        - name: kubelet
          hostPath: {path: "/var/lib/kubelet", type: Directory}
        - name: certificate
          emptyDir: {medium: Memory, sizeLimit: 1Mi}

---
# Source: kcgmap/templates/plugin.yaml
# "kubectl kcgmap" makes its pods from these two templates, which it finds by their labels.
apiVersion: v1
kind: PodTemplate
metadata:
  name: kcgmap-recorder
  namespace: kube-system
  labels:
    app.kubernetes.io/name: kcgmap
    app.kubernetes.io/instance: "kcgmap"
    app.kubernetes.io/component: recorder
template:
  spec:
    restartPolicy: Never
    # With 0, deleting the pod doesn't wait for its node, which may be down.
    terminationGracePeriodSeconds: 0
    # The pod opens no socket. This way it needs no address, and starts even if the pod network is full.
    hostNetwork: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    serviceAccountName: kcgmap-tools
    # perf needs the node's process ids, and reads symbols from other containers' files.
    hostPID: true
    tolerations:
      - operator: Exists
    containers:
      - name: tools
        image: "localhost/kcgmap-tools:latest"
        imagePullPolicy: IfNotPresent
        command: [kcgmap-tools, idle]
        workingDir: /tmp
        env:
          - {name: HOME, value: /tmp}
          - {name: SCRATCH_SIZE, value: "4Gi"}
          - name: NODE_NAME
            valueFrom:
              fieldRef:
                fieldPath: spec.nodeName
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: "0"
            memory: "0"
        securityContext:
          privileged: true
          runAsUser: 0
          readOnlyRootFilesystem: true
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: names, mountPath: /run/kcgmap, readOnly: true}
          - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
    volumes:
      - name: scratch
        emptyDir: {sizeLimit: "4Gi"}
      - name: names
        hostPath: {path: /run/kcgmap, type: DirectoryOrCreate}
      - name: cgroups
        hostPath: {path: /sys/fs/cgroup, type: Directory}
---
# Source: kcgmap/templates/plugin.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: kcgmap-merger
  namespace: kube-system
  labels:
    app.kubernetes.io/name: kcgmap
    app.kubernetes.io/instance: "kcgmap"
    app.kubernetes.io/component: merger
template:
  spec:
    restartPolicy: Never
    # With 0, deleting the pod doesn't wait for its node, which may be down.
    terminationGracePeriodSeconds: 0
    # The pod opens no socket. This way it needs no address, and starts even if the pod network is full.
    hostNetwork: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    serviceAccountName: kcgmap-tools
    nodeSelector:
      kubernetes.io/os: linux
    tolerations: []
    containers:
      - name: tools
        image: "localhost/kcgmap-tools:latest"
        imagePullPolicy: IfNotPresent
        command: [kcgmap-tools, idle]
        workingDir: /tmp
        env:
          - {name: HOME, value: /tmp}
          - {name: SCRATCH_SIZE, value: "4Gi"}
          - name: NODE_NAME
            valueFrom:
              fieldRef:
                fieldPath: spec.nodeName
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          runAsUser: 65534
          runAsGroup: 65534
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
    volumes:
      - name: scratch
        emptyDir: {sizeLimit: "10Gi"}
