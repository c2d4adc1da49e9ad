"""Serves the room while something else goes on."""

import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from research_swarm.contracts.errors import UserError
from research_swarm.project import Project
from research_swarm.store.scratch import scratch

PORT = 5176
_LOOPBACK = "127.0.0.1"


@contextmanager
def serving(
    project: Project,
    *,
    runs_dir: Path,
    extra_runs: Sequence[Path] = (),
    port: int = PORT,
    open_browser: bool = True,
    insist: bool = False,
) -> Iterator[str]:
    """Yields the address, with its token. If the port is taken, another is used, unless `insist`.

    The page opens on the first of `extra_runs`, which are run folders that lie anywhere.
    """
    from research_swarm.room.app import application
    from research_swarm.room.run_list import RunList
    from research_swarm.room.server import Server

    token = secrets.token_urlsafe(24)
    with (
        _listen(port, insist) as listener,
        scratch() as uploads,
        RunList(project, runs_dir, extra_runs) as run_list,
    ):
        # Connections inherit it. Without it a reply's body waits for the acknowledgement of its head.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = Server(application(run_list, token, uploads), run_list.closed)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?token={token}"
        if open_browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        try:
            yield address
        finally:
            run_list.closed.set()
            thread.join(timeout=3)


def _listen(port: int, insist: bool) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UserError(f"There is no port {port}. Give a --port up to 65535, or 0 for any that is free.")
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        if insist:
            raise UserError(
                f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Give another --port."
            ) from None
        return socket.create_server((_LOOPBACK, 0))


def _has_screen() -> bool:
    """Without one, `webbrowser` would hand the terminal to a text browser, which cannot show the page."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
