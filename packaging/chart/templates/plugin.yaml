{{- /* SPDX-License-Identifier: GPL-2.0 OR MIT */ -}}
{{- /* What both of the plugin's pods have. Takes the root context. */ -}}
{{- define "kcgmap.toolsPod" -}}
restartPolicy: Never
# With 0, deleting the pod doesn't wait for its node, which may be down.
terminationGracePeriodSeconds: 0
# The pod opens no socket. This way it needs no address, and starts even if the pod network is full.
hostNetwork: true
automountServiceAccountToken: false
enableServiceLinks: false
serviceAccountName: {{ include "kcgmap.name" . }}-tools
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "kcgmap.toolsContainer" -}}
name: tools
image: "{{ .Values.plugin.repository | default (print .Values.image.repository "-tools") }}:{{ include "kcgmap.tag" . }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
command: [kcgmap-tools, idle]
workingDir: /tmp
env:
  - {name: HOME, value: /tmp}
  - {name: SCRATCH_SIZE, value: {{ quote .Values.plugin.recorder.scratchSize }}}
  - name: NODE_NAME
    valueFrom:
      fieldRef:
        fieldPath: spec.nodeName
{{- end }}

{{- if .Values.plugin.enabled }}
{{- $name := include "kcgmap.name" . }}
# "kubectl kcgmap" makes its pods from these two templates, which it finds by their labels.
apiVersion: v1
kind: PodTemplate
metadata:
  name: {{ $name }}-recorder
  namespace: {{ .Release.Namespace }}
  labels: {{- include "kcgmap.labels" . | nindent 4 }}
    app.kubernetes.io/component: recorder
template:
  spec: {{- include "kcgmap.toolsPod" . | nindent 4 }}
    # perf needs the node's process ids, and reads symbols from other containers' files.
    hostPID: true
    tolerations:
      - operator: Exists
    containers:
      - {{ include "kcgmap.toolsContainer" . | indent 8 | trim }}
        resources: {{- toYaml .Values.plugin.recorder.resources | nindent 10 }}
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
        emptyDir: {sizeLimit: {{ quote .Values.plugin.recorder.scratchSize }}}
      - name: names
        hostPath: {path: /run/kcgmap, type: DirectoryOrCreate}
      - name: cgroups
        hostPath: {path: /sys/fs/cgroup, type: Directory}
---
apiVersion: v1
kind: PodTemplate
metadata:
  name: {{ $name }}-merger
  namespace: {{ .Release.Namespace }}
  labels: {{- include "kcgmap.labels" . | nindent 4 }}
    app.kubernetes.io/component: merger
template:
  spec: {{- include "kcgmap.toolsPod" . | nindent 4 }}
    {{- pick .Values.plugin.merger "tolerations" "nodeSelector" | toYaml | nindent 4 }}
    containers:
      - {{ include "kcgmap.toolsContainer" . | indent 8 | trim }}
        resources: {{- toYaml .Values.plugin.merger.resources | nindent 10 }}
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
        emptyDir: {sizeLimit: {{ quote .Values.plugin.merger.scratchSize }}}
---
# Their account has no rights, and they get no token for it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-tools
  namespace: {{ .Release.Namespace }}
  labels: {{- include "kcgmap.labels" . | nindent 4 }}
---
# The plugin's user needs this, to find the chart and what is to be profiled,
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-user
  labels: {{- include "kcgmap.labels" . | nindent 4 }}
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
# and this, to run the pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-user
  namespace: {{ .Release.Namespace }}
  labels: {{- include "kcgmap.labels" . | nindent 4 }}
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
  {{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
  {{- end }}
{{- if .Values.plugin.subjects }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}-user
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels: {{- include "kcgmap.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}-user
subjects: {{- toYaml $.Values.plugin.subjects | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
