{{- /* SPDX-License-Identifier: GPL-2.0 OR MIT */ -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "kcgmap.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "kcgmap.labels" . | nindent 4 }}
data:
  config.yaml: | {{- include "kcgmap.config" . | nindent 4 }}
  {{- if include "kcgmap.certificateCopies" . }}
  copy-certificate: | {{- .Files.Get "files/copy-certificate" | replace "\t" "  " | trim | nindent 4 }}
  {{- end }}
