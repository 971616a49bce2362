"""Endpoint addresses. Hosts are always compared whole, never by substring."""

import re
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import SplitResult, urlsplit

_REQUEST_PATH = re.compile(r"/(chat/completions|completions|responses|messages|models)$")
_USER_INFO = re.compile(r"(?<=://)[^/\s:]*(?::([^/\s]*))?@")
_QUERY_KEY = re.compile(r"(?i)([?&][\w-]*(?:key|token|secret|sig)=)([^&\s]+)")


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 - parsed lazily, so a bad port only raises here
    except ValueError:
        return urlsplit("")
    return parts


@lru_cache(maxsize=1024)
def host(url: str) -> str:
    return (_split(url).hostname or "").rstrip(".")


def path(url: str) -> str:
    return _split(url).path.rstrip("/").lower()


def in_domain(url: str, *domains: str) -> bool:
    return any(f".{host(url)}".endswith(f".{domain}") for domain in domains)


@lru_cache(maxsize=1024)
def origin(url: str) -> str:
    """Scheme, host and port: the place that a key is bound to."""
    parts = _split(url)
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme, 0)
    return f"{parts.scheme}://{host(url)}:{port}"


def is_http(url: str) -> bool:
    return _split(url).scheme in ("http", "https") and bool(re.fullmatch(r"[\w.:-]+", host(url)))


def _address(url: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host(url))
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def is_loopback(url: str) -> bool:
    address = _address(url)
    return host(url) in ("localhost", "0.0.0.0") or bool(address and address.is_loopback)


def is_own_port(url: str, port: int) -> bool:
    return is_loopback(url) and origin(url).endswith(f":{port}")


@lru_cache(maxsize=1024)
def is_local(url: str) -> bool:
    """On this machine or its private network, where a server's settings change often."""
    if not is_http(url):
        return False
    if address := _address(url):
        return not address.is_global  # `is_private` leaves out Tailscale's 100.64.0.0/10
    return "." not in host(url) or in_domain(url, "local", "internal", "lan", "ts.net")


def tidy(typed: str) -> str:
    """The base URL meant by one typed without a scheme or with a request path."""
    url = typed.strip().rstrip("/")
    if url and "://" not in url and not url.startswith("${"):
        url = f"{'http' if is_local(f'http://{url}') else 'https'}://{url}"
    return _REQUEST_PATH.sub("", url) if path(url) else url


def without_v1(url: str) -> str:
    base, mark, query = url.partition("?")
    return base.rstrip("/").removesuffix("/v1") + mark + query


def join(base_url: str, suffix: str) -> str:
    """`suffix` under the base URL, keeping the base's query and never doubling `/v1`."""
    if suffix.startswith("/v1/"):
        base_url = without_v1(base_url)
    base, _, query = base_url.partition("?")
    url = base.rstrip("/") + suffix
    return f"{url}{'&' if '?' in suffix else '?'}{query}" if query else url


def without_secrets(url: str) -> str:
    """Without a user name, a password or a key in the query."""
    return _QUERY_KEY.sub(r"\1…", _USER_INFO.sub("", url))


def secrets_in(url: str) -> list[str]:
    if "://" not in url:
        return []
    passwords = [found[1] or "" for found in _USER_INFO.finditer(url)]
    return passwords + [found[2] for found in _QUERY_KEY.finditer(url)]


def display(url: str) -> str:
    return without_secrets(url).removeprefix("https://")
