"""The proxy and certificate variables, as people have them set."""

import os
import socket
import socketserver
import threading
from contextlib import contextmanager

import pytest

from research_swarm.papers import web


@pytest.fixture(autouse=True)
def _no_proxy(server, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    server.routes["/page"] = (200, "Direct")


def get(server):
    return web.send("GET", f"{server.url}/page", limit=2**20, seconds=20).body


@contextmanager
def listening(talk):
    with socketserver.TCPServer(("127.0.0.1", 0), lambda connection, *_: talk(connection)) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{proxy.server_address[1]}"
        proxy.shutdown()


def socks5(connection):
    """Grants the connection, and answers in the server's place."""
    for reply in (b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6), b"HTTP/1.0 200 OK\r\n\r\nProxied"):
        connection.recv(4096)
        connection.sendall(reply)
    connection.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("form", ["socks5://{}", "socks5h://{}", "socks://{}/", " SOCKS5://{} "])
def test_a_socks_proxy_is_used(server, monkeypatch, form):
    pytest.importorskip("socksio")
    with listening(socks5) as address:
        monkeypatch.setenv("ALL_PROXY", form.format(address))
        assert get(server) == b"Proxied"


@pytest.mark.parametrize(
    "form",
    ["socks5://{}", "socks5://127.0.0.1:1", "127.0.0.1:1", "socks4://me:secret@{}", "http://me:secret@proxy:port"],
)
def test_a_proxy_that_does_not_work_is_named_without_its_password(server, monkeypatch, form):
    with listening(lambda connection: connection.recv(4096)) as address:
        monkeypatch.setenv("ALL_PROXY", form.format(address))
        with pytest.raises(web.Unavailable, match="ALL_PROXY") as raised:
            get(server)
    assert "secret" not in str(raised.value) and not server.requests


@pytest.mark.parametrize(
    "variables",
    [
        {"HTTPS_PROXY": "socks4://127.0.0.1:1"},
        {"ALL_PROXY": "socks5://127.0.0.1:1", "NO_PROXY": "[::1], fe80::/10,*.local, 127.0.0.1"},
        {"HTTP_PROXY": " "},
    ],
)
def test_a_setting_that_has_no_bearing_does_no_harm(server, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert get(server) == b"Direct"


def test_a_missing_certificate_file_is_named(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(web.Unavailable, match=r"SSL_CERT_FILE names .*gone\.pem"):
        get(server)
