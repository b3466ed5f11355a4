# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Sends batches of HTTP requests to a Unix socket."""
import socket
import sys

REQUEST = b"GET /page HTTP/1.1\r\nHost: test\r\nAccept-Encoding: gzip\r\n"

for _ in range(int(sys.argv[2])):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])
        server.sendall((REQUEST + b"\r\n") * 99 + REQUEST + b"Connection: close\r\n\r\n")
        while server.recv(1 << 20):
            pass
