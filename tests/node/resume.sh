#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The first thing that a resumed node runs from its payload.

date -s "@$(</kcgmap/date)" >/dev/null
for tag in share logs; do
	mkdir -p "/$tag"
	mount -t 9p -o trans=virtio,version=9p2000.L,msize=262144 "$tag" "/$tag" || exit
done
bash /kcgmap/tests/vm/command.sh
journalctl -q -o short-monotonic >/logs/journal.log
