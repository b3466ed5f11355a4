#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# BCC's own execsnoop, for the chosen pods only. Any BCC tool with --cgroupmap works the same way.
#
#   sudo ./execs-bcc.sh -n shop
pin=/sys/fs/bpf/execs-$$
exec kcgmap cgroupmap "$@" "$pin" -- execsnoop-bpfcc --cgroupmap "$pin"
