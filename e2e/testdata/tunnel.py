"""Usage: tunnel.py PORT TARGET_PORT

A SOCKS5 and HTTP CONNECT proxy on loopback. It prints each host that it is asked for, and leads all of
them to one loopback port.
"""

import select
import socket
import socketserver
import sys


class Tunnel(socketserver.StreamRequestHandler):
    def open_socks(self):
        self.rfile.read(self.rfile.read(1)[0])
        self.wfile.write(b"\x05\x00")
        *_, length = self.rfile.read(5)
        host = self.rfile.read(length + 2)[:-2]
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        return host

    def open_http(self):
        host = self.rfile.readline().split()[1]
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return host

    def handle(self):
        host = self.open_socks() if self.rfile.read(1) == b"\x05" else self.open_http()
        print(host.decode(), flush=True)
        with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as target:
            other_end = {self.request: target, target: self.request}
            while True:
                for end in select.select(list(other_end), [], [])[0]:
                    data = end.recv(65536)
                    if not data:
                        return
                    other_end[end].sendall(data)


server = socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Tunnel)
print("listening", flush=True)
server.serve_forever()
