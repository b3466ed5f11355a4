{{- /* SPDX-License-Identifier: GPL-2.0 OR MIT */ -}}
{{- $copies := include "kcgmap.certificateCopies" . -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "kcgmap.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "kcgmap.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "kcgmap.labels" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels: {{- include "kcgmap.labels" . | nindent 8 }}
        {{- with omit .Values.podLabels "app.kubernetes.io/name" "app.kubernetes.io/instance" }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        kubectl.kubernetes.io/default-container: kcgmap
        checksum/config: {{ include "kcgmap.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "kcgmap.name" . }}
      # To reach the kubelet, even before the node has a pod network.
      hostNetwork: true
      hostPID: {{ .Values.hostPID }}
      enableServiceLinks: false
      {{- range $key := list "imagePullSecrets" "tolerations" "nodeSelector" "affinity" "priorityClassName" }}
      {{- if get $.Values $key }}
      {{- pick $.Values $key | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- if or .Values.module.enabled (eq $copies "once") }}
      initContainers:
      {{- end }}
      {{- if .Values.module.enabled }}
        - name: module
          image: "{{ .Values.module.repository | default (print .Values.image.repository "-module") }}:{{ include "kcgmap.tag" . }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          {{- with .Values.group }}
          args: ["gid={{ int64 . }}"]
          {{- end }}
          resources: {{- toYaml .Values.module.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.module.securityContext | nindent 12 }}
          volumeMounts:
            - {name: root, mountPath: /host, readOnly: true}
            {{- if .Values.module.prebuilt }}
            - {name: prebuilt, mountPath: /prebuilt, readOnly: true}
            {{- end }}
      {{- end }}
      {{- if eq $copies "once" }}
        {{- include "kcgmap.certificateContainer" . | nindent 8 }}
      {{- end }}
      containers:
        - name: kcgmap
          image: "{{ .Values.image.repository }}:{{ include "kcgmap.tag" . }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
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
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- if include "kcgmap.exposed" . }}
          ports:
            - {name: metrics, containerPort: {{ int .Values.metrics.port }}}
          {{- end }}
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: {{ int .Values.metrics.port }}, path: /healthz}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: {{ int .Values.metrics.port }}, path: /livez}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 4
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {{- include "kcgmap.securityContext" . | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/kcgmap, readOnly: true}
            - {name: names, mountPath: /run/kcgmap}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            {{- if .Values.bpf.enabled }}
            - {name: bpf, mountPath: /host/sys/fs/bpf, mountPropagation: {{ .Values.mountPropagation }}}
            {{- end }}
            {{- if $copies }}
            - {name: certificate, mountPath: /host/var/lib/kubelet/pki, readOnly: true}
            {{- end }}
            {{- range $i, $path := .Values.hostPaths }}
            - name: host-{{ $i }}
              mountPath: {{ print "/host" $path | quote }}
              readOnly: true
              {{- if not (hasPrefix "/var/log/" $path) }}
              mountPropagation: {{ $.Values.mountPropagation }}
              {{- end }}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      {{- if eq $copies "always" }}
        {{- include "kcgmap.certificateContainer" . | nindent 8 }}
      {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "kcgmap.name" . }}}
        - name: names
          hostPath: {path: /run/kcgmap, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        {{- if .Values.bpf.enabled }}
        - name: bpf
          hostPath: {path: /sys/fs/bpf, type: Directory}
        {{- end }}
        {{- range $i, $path := .Values.hostPaths }}
        - name: host-{{ $i }}
          hostPath: {path: {{ quote $path }}, type: Directory{{ if regexMatch "^/(run|var/run|var/log)/" (clean $path) }}OrCreate{{ end }}}
        {{- end }}
        {{- if $copies }}
        - name: kubelet
          hostPath: {path: {{ quote .Values.kubeletCertificate.hostPath }}, type: Directory}
        - name: certificate
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        {{- end }}
        {{- if .Values.module.enabled }}
        - name: root
          hostPath: {path: /, type: Directory}
        {{- with .Values.module.prebuilt }}
        - name: prebuilt
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
