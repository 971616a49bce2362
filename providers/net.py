"""The one place where HTTP clients are made. Redirects are never followed, so no key travels."""

from __future__ import annotations

import os
import re
import sys
import threading
import time
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from . import trace, urls
from .errors import NetworkError
from .files import MEGABYTE
from .shapes import from_json

if TYPE_CHECKING:
    import ssl

    import httpx

VERSION = "0.1.0"
USER_AGENT = f"modeldeck/{VERSION}"
REPLY_LIMIT = 64 * MEGABYTE

Trust = bool | str  # verify certificates, do not, or verify against this CA file

_loading_certificates = threading.Lock()


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        return from_json(self.body)


def offline() -> bool:
    return os.environ.get("MODELDECK_OFFLINE", "0") not in ("", "0")


def reachable(url: str) -> bool:
    return urls.is_http(url) and (not offline() or urls.is_loopback(url))


def require_reachable(url: str) -> None:
    if not urls.is_http(url):
        raise NetworkError(f"{urls.display(url)!r} is not an http or https address")
    if not reachable(url):
        raise NetworkError(f"MODELDECK_OFFLINE is set, so {urls.host(url)} was not contacted")


def load_httpx() -> None:
    # httpx imports its own command line, and with it rich and pygments, unless that import fails.
    if "httpx" not in sys.modules:
        sys.modules.setdefault("httpx._main", None)  # pyright: ignore[reportArgumentType]
    import httpx  # noqa: F401  # pyright: ignore[reportUnusedImport]


@cache
def _tls(trust: Trust) -> ssl.SSLContext:
    import ssl

    import httpx

    if isinstance(trust, str):
        return ssl.create_default_context(cafile=trust)
    return httpx.create_ssl_context(verify=trust)


def _connection_options(url: str, trust: Trust) -> dict[str, Any]:
    """Plain HTTP skips loading certificates, and loopback never goes through a proxy."""
    from urllib.request import getproxies, proxy_bypass

    require_reachable(url)
    load_httpx()
    scheme = url.partition(":")[0].lower()
    direct = urls.is_loopback(url) or proxy_bypass(urls.host(url))
    proxy = None if direct else getproxies().get(scheme) or getproxies().get("all")
    with _loading_certificates:  # or each of a dozen threads would load its own copy
        tls = _tls(trust if scheme == "https" else False)
    return {
        "verify": tls,
        "proxy": proxy and (proxy if "://" in proxy else f"http://{proxy}"),
    }


def fetch(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    json: object = None,
    form: Mapping[str, str] | None = None,
    timeout: float = 5.0,
    limit: int = REPLY_LIMIT,
    trust: Trust = True,
) -> Reply:
    """One GET, or a POST if there is a body. `timeout` also ends a reply that only trickles."""
    require_reachable(url)
    load_httpx()
    import httpx

    method = "GET" if json is None and form is None else "POST"
    trace.step(f"{method} {urls.display(url)}")
    deadline = time.monotonic() + timeout
    sent = {"User-Agent": USER_AGENT, "Accept": "application/json", **(headers or {})}
    body = bytearray()
    try:
        with (
            httpx.Client(**_connection_options(url, trust), trust_env=False) as client,
            client.stream(
                method, url, headers=sent, json=json, data=form, timeout=timeout
            ) as reply,
        ):
            for block in reply.iter_bytes():
                body += block
                if len(body) > limit:
                    raise NetworkError(f"{urls.host(url)} sent more than {limit // MEGABYTE} MB")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
            return Reply(reply.status_code, reply.headers, bytes(body))
    except httpx.TimeoutException:
        raise NetworkError(f"{urls.host(url)} did not answer in {timeout:g} s") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
        raise NetworkError(f"{urls.host(url)} could not be reached: {_bare(error)}") from None


def _bare(error: Exception) -> str:
    return re.sub(r"^\[Errno -?\d+\] ", "", str(error))


def streaming_transport(url: str, trust: Trust) -> httpx.AsyncHTTPTransport:
    """A connection pool for model requests to one origin."""
    import socket

    options = _connection_options(url, trust)
    import httpx

    # Keep-alive probes notice a dead peer during a model's long silences.
    timing = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}
    probes = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
        (socket.IPPROTO_TCP, getattr(socket, name), value)
        for name, value in timing.items()
        if hasattr(socket, name)
    ]
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=16, keepalive_expiry=30)
    return httpx.AsyncHTTPTransport(**options, limits=limits, socket_options=probes)
