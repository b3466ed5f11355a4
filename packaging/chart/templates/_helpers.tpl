{{/* SPDX-License-Identifier: GPL-2.0 OR MIT */}}

{{- define "kcgmap.name" -}}
{{ ternary .Release.Name (print .Release.Name "-kcgmap") (contains "kcgmap" .Release.Name) }}
{{- end }}

{{- define "kcgmap.labels" -}}
app.kubernetes.io/name: kcgmap
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kcgmap.tag" -}}
{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Not empty if the metrics can be reached from other nodes. */}}
{{- define "kcgmap.exposed" -}}
{{ if or .Values.metrics.expose .Values.metrics.podMonitor.enabled }}yes{{ end }}
{{- end }}

{{/* The daemon's security context: the user's, and what the group and the BPF table take. */}}
{{- define "kcgmap.securityContext" -}}
{{- $context := deepCopy .Values.securityContext }}
{{- if and .Values.group $context.capabilities }}
{{- $_ := set $context.capabilities "add" (append ($context.capabilities.add | default list) "CHOWN" | uniq) }}
{{- end }}
{{- if and .Values.bpf.enabled $context.capabilities }}
{{- $_ := set $context.capabilities "add" (append ($context.capabilities.add | default list) "SYS_RESOURCE" | uniq) }}
{{- end }}
{{- toYaml $context }}
{{- end }}

{{/* The daemon's config file: what this pod's layout implies, under the user's settings. */}}
{{- define "kcgmap.config" -}}
{{- $address := ternary "127.0.0.1" "" (empty (include "kcgmap.exposed" .)) }}
{{- $config := dict "host-root" "/host" "cgroup-mount" "/host/sys/fs/cgroup" }}
{{- $_ := set $config "listen" (printf "%s:%d" $address (int .Values.metrics.port)) }}
{{- /* A pod can't tell an upgrade from an uninstall, which must remove the BPF programs. */}}
{{- $_ := set $config (ternary "keep-bpf" "bpf" .Values.bpf.enabled) false }}
{{- with .Values.group }}
{{- $_ := set $config "group" (int64 . | toString) }}
{{- end }}
{{- mergeOverwrite $config .Values.settings | toYaml }}
{{- end }}

{{/* How often the kubelet's certificate is copied: "once", "always", or empty for never. */}}
{{- define "kcgmap.certificateCopies" -}}
{{- if and .Values.kubeletCertificate.hostPath (not (has "/var/lib/kubelet/pki" .Values.hostPaths)) }}
{{- $rotates := or .Values.kubeletCertificate.refresh (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- ternary "always" "once" $rotates }}
{{- end }}
{{- end }}

{{/* The container that copies it. It has the node's folder at the node's path, for absolute links. */}}
{{- define "kcgmap.certificateContainer" -}}
{{- $stays := eq (include "kcgmap.certificateCopies" .) "always" -}}
- name: certificate
  image: "{{ .Values.image.repository }}:{{ include "kcgmap.tag" . }}"
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  command: [sh, /etc/kcgmap/copy-certificate]
  args: [{{ quote .Values.kubeletCertificate.hostPath }}, /certificate{{ if $stays }}, "60"{{ end }}]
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
      mountPath: {{ quote .Values.kubeletCertificate.hostPath }}
      readOnly: true
      {{- if $stays }}
      mountPropagation: {{ .Values.mountPropagation }}
      {{- end }}
{{- end }}
