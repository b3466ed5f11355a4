# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Keeps Python busy for some seconds, partly in a forked worker."""
import json
import os
import re
import sys
import time


def walk(tree, depth):
    if not depth:
        return len(re.findall(r"\d+", json.dumps(tree)))
    return sum(walk(sorted(tree, key=str), depth - 1) for _ in range(2))


def serve(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        walk([{"id": i, "name": f"item {i}"} for i in range(20)], 6)


serve(float(sys.argv[1]) / 2)
if not os.fork():
    serve(float(sys.argv[1]) / 2)
    os._exit(0)
os.wait()
