"""HTTP requests that are bounded in size, in total time and in retries."""

import os
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from importlib import import_module
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx
import tenacity

ATTEMPTS = 3
BACK_OFF_S = 1.0
LONGEST_WAIT_S = 30.0
_HEADERS = {"User-Agent": "research-swarm/1.0", "Accept-Encoding": "gzip"}


class Unavailable(Exception):
    """A request gave no usable answer. The message is the cause, in a few words and without any key."""

    def __init__(self, cause: str, *, passing: bool = False, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.passing = passing
        self.retry_after = retry_after


@dataclass(frozen=True)
class Reply:
    """An answer other than 429 and 5xx."""

    status: int
    headers: httpx.Headers
    body: bytes


def send(
    method: str, url: str | httpx.URL, *, limit: int, seconds: float, pinned_for: str = "", **options: Any
) -> Reply:
    """One request; `options` are those of httpx.

    With `pinned_for`, `url` holds an address that was checked for that host name: the request goes straight there,
    through no proxy, and redirects are left to the caller.
    """
    deadline = time.monotonic() + seconds
    try:
        with (
            _cut_off_after(seconds) as trace,
            client(url, min(seconds, 30), direct=bool(pinned_for)) as http,
            http.stream(
                method,
                url,
                follow_redirects=not pinned_for,
                extensions={"trace": trace} | ({"sni_hostname": pinned_for} if pinned_for else {}),
                **options,
            ) as response,
        ):
            body = _body(response, limit)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError) as error:
        raise Unavailable("its address or key is malformed") from error
    except httpx.HTTPError as error:
        if isinstance(error, httpx.TimeoutException) or time.monotonic() >= deadline:
            raise Unavailable("it took too long to answer") from error
        raise Unavailable(f"the connection failed ({error})", passing=True) from error
    if time.monotonic() >= deadline:  # a body without a stated length ends quietly when it is cut off
        raise Unavailable("it took too long to answer")
    return Reply(response.status_code, response.headers, body)


@contextmanager
def client(url: str | httpx.URL, timeout: float, *, direct: bool = False) -> Iterator[httpx.Client]:
    """A client for `url`, with the environment's certificates and, unless `direct`, its proxy for that address.

    httpx would parse every proxy variable, and fail on one that has no bearing on the request.
    """
    variable, proxy = ("", "") if direct else _proxy(httpx.URL(url))
    failures: tuple[type[Exception], ...] = (httpx.ProxyError, httpx.ConnectError) if proxy else ()
    tls = _tls(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    try:
        made = httpx.Client(verify=tls, proxy=proxy or None, trust_env=False, headers=_HEADERS, timeout=timeout)
    except (ValueError, httpx.InvalidURL) as error:  # whose words may hold the proxy's password
        raise Unavailable(f"{variable} is not an http://, https:// or socks5:// address of a proxy") from error
    except ImportError as error:
        raise Unavailable(f"the SOCKS proxy in {variable} needs the package socksio") from error
    if proxy.startswith("socks"):
        failures += (import_module("socksio").SOCKSError,)  # which httpx lets through
    try:
        with made:
            yield made
    except failures as error:
        raise Unavailable(f"the connection through the proxy in {variable} failed ({error})", passing=True) from error


def _proxy(url: httpx.URL) -> tuple[str, str]:
    """The variable that names a proxy for the address, and that proxy; both are empty if there is none."""
    proxies = {scheme: address.strip() for scheme, address in getproxies().items()}
    scheme = next((scheme for scheme in (url.scheme, "all") if proxies.get(scheme)), "")
    if not scheme or proxy_bypass(url.netloc.decode()) or proxy_bypass(url.host):
        return "", ""
    kind, _, address = proxies[scheme].rpartition("://")
    kind = {"": "http", "socks": "socks5"}.get(kind.lower(), kind.lower())  # desktops export socks://
    return f"{scheme.upper()}_PROXY", f"{kind}://{address}"


def retry_after(response: httpx.Response) -> float:
    """The seconds for which a response asks the client to stay away; 0 if it names none."""
    asked = response.headers.get("retry-after", "")
    with suppress(ValueError):
        return float(asked) if asked.isdecimal() else max(0, parsedate_to_datetime(asked).timestamp() - time.time())
    return 0


def _body(response: httpx.Response, limit: int) -> bytes:
    if response.status_code == 429 or response.status_code >= 500:
        wait = retry_after(response)
        raise Unavailable(f"HTTP {response.status_code}", passing=wait <= LONGEST_WAIT_S, retry_after=wait)
    if "," in response.headers.get("content-encoding", ""):  # each layer would multiply the size before it is seen
        raise Unavailable("its answer is compressed more than once")
    too_large = Unavailable(f"it is over the limit of {limit >> 20} MB")
    if int(response.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


@contextmanager
def _cut_off_after(seconds: float) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """Shut the sockets at the deadline: httpx times each read, so a trickle could last for ever."""
    sockets: list[socket.socket] = []

    def trace(event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            sockets.append(info["return_value"].get_extra_info("socket").dup())

    def shut() -> None:
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, shut)
    timer.daemon = True
    timer.start()
    try:
        yield trace
    finally:
        timer.cancel()
        for each in sockets:
            each.close()


def with_retries(request: Callable[[], Reply]) -> Reply:
    """Repeat a request after 429, 5xx or a broken connection, waiting longer each time or as long as asked."""

    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.retry_after if isinstance(error, Unavailable) else 0
        return max(asked, BACK_OFF_S * 2.0 ** (state.attempt_number - 1))

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, Unavailable) and error.passing),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=wait,
        reraise=True,
    )(request)


@cache
def _tls(file: str | None, folder: str | None) -> ssl.SSLContext:
    """The trusted certificates, cached by the values of SSL_CERT_FILE and SSL_CERT_DIR, which httpx reads."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        variable = "SSL_CERT_FILE" if file else "SSL_CERT_DIR"
        raise Unavailable(f"{variable} names {file or folder}, which holds no certificate that can be read") from error
