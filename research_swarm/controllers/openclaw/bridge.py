"""Runs inside a sandbox that has no network: `bridge.py SOCKET PORT COMMAND...`.

While the command runs, a port on the sandbox's own loopback leads to the socket. It imports nothing of ours.
"""

import socket
import subprocess
import sys
import threading
from contextlib import suppress


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _serve(listener: socket.socket, path: str) -> None:
    while True:
        inner, outer = listener.accept()[0], socket.socket(socket.AF_UNIX)
        outer.connect(path)
        for pair in ((inner, outer), (outer, inner)):
            threading.Thread(target=_copy, args=pair, daemon=True).start()


if __name__ == "__main__":
    path, port, *command = sys.argv[1:]
    threading.Thread(target=_serve, args=(socket.create_server(("127.0.0.1", int(port))), path), daemon=True).start()
    sys.exit(subprocess.call(command))
