# SPDX-License-Identifier: GPL-2.0 OR MIT
apiVersion: v2
name: kcgmap
description: Tells profilers which Kubernetes pod and container a thread belongs to
# "make chart" sets both from dkms.conf.
version: 0.0.0
appVersion: latest
