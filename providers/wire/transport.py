"""Sends a call in its route's protocol, over connections that are kept for reuse."""

from __future__ import annotations

import asyncio
import importlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from functools import lru_cache
from typing import Any

import msgspec

from .. import background, net, urls
from ..errors import DeckError
from ..route import Route
from ..shapes import as_dict
from .call import Call
from .classify import classify_exception, classify_reply
from .errors import ProviderError
from .http_events import Limited, httpx

_CONNECT_SECONDS = 10
_DRAIN_SECONDS = 0.1
_parsed_url = lru_cache(maxsize=64)(httpx.URL)  # parsing takes longer than building the body


def protocol_for(route: Route, ollama_window: int | None = None) -> Any:
    """A module with `build(call)`, `events(response)` and `read(events)`, or `stream(call)`."""
    name = route.provider.profile.wire_for(route.base_url, route.api_mode, route.model)
    native = ollama_window and name == "chat_completions"
    return importlib.import_module(f".{'ollama' if native else name}", __package__)


class Transport:
    def __init__(self, silence_seconds: float) -> None:
        self._timeouts = {
            "connect": _CONNECT_SECONDS,
            "read": silence_seconds,
            "write": silence_seconds,
        }
        self._pools: dict[tuple[str, net.Trust], httpx.AsyncHTTPTransport] = {}
        self._users: dict[httpx.AsyncHTTPTransport, int] = {}

    def pool_for(self, route: Route) -> httpx.AsyncHTTPTransport:
        place = (urls.origin(route.base_url), route.trust)
        if place not in self._pools:
            try:
                self._pools[place] = net.streaming_transport(route.base_url, route.trust)
            except (DeckError, OSError, ValueError, ImportError) as error:
                raise ProviderError("unavailable", str(error)) from None
        return self._pools[place]

    async def rebuild(self, route: Route) -> None:
        """New requests get fresh connections. Streams under way finish on the old ones."""
        pool = self._pools.pop((urls.origin(route.base_url), route.trust), None)
        if pool and pool not in self._users:
            await pool.aclose()

    async def close(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].aclose()

    async def stream(self, call: Call) -> AsyncGenerator[dict[str, Any]]:
        protocol = protocol_for(call.route, call.ollama_window)
        if hasattr(protocol, "stream"):
            async with aclosing(protocol.stream(call)) as chunks:
                async for chunk in chunks:
                    yield chunk
            return
        pool = self.pool_for(call.route)
        self._users[pool] = self._users.get(pool, 0) + 1
        try:
            async with (
                aclosing(await self._send(pool, protocol, call)) as response,
                aclosing(protocol.events(response)) as events,
            ):
                async for chunk in protocol.read(events):
                    yield chunk
                await _drain(events)
        except httpx.HTTPError as error:
            raise classify_exception(error) from None
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = f"the reply is not {call.route.api_mode}: {error!r}"
            raise ProviderError("server_error", cause) from None
        finally:
            await self._release(pool)

    async def _release(self, pool: httpx.AsyncHTTPTransport) -> None:
        self._users[pool] -= 1
        if not self._users[pool]:
            del self._users[pool]
            if pool not in self._pools.values():
                await pool.aclose()

    async def _send(
        self, pool: httpx.AsyncHTTPTransport, protocol: Any, call: Call
    ) -> httpx.Response:
        try:
            request = self._request(protocol, call)
        except DeckError:
            raise
        except Exception as error:  # a malformed message, or a plugin's hook
            cause = f"the request could not be built: {error!r}"
            raise ProviderError("format_error", cause) from None
        if hasattr(protocol, "sign") and not call.key:
            await background.off_loop(protocol.sign, call, request)
        response = await pool.handle_async_request(request)
        response.request = request
        response.stream = Limited(response.stream)
        if response.status_code != 200:
            async with aclosing(response):
                body = await response.aread()
            raise classify_reply(response.status_code, response.headers, body, call.profile)
        return response

    def _request(self, protocol: Any, call: Call) -> httpx.Request:
        route, profile = call.route, call.profile
        url, body, protocol_headers = protocol.build(call)
        body = profile.prepare_body(body, route.api_mode)
        content = msgspec.json.encode(body | as_dict(route.settings.get("extra_body")))
        signed = call.key and profile.auth_headers(
            call.key.reveal(), route.api_mode, route.base_url
        )
        headers = httpx.Headers({"User-Agent": net.USER_AGENT, "Content-Type": "application/json"})
        for more in filter(
            None, (profile.default_headers, protocol_headers, signed, route.headers)
        ):
            headers.update(more)
        extensions = {"timeout": self._timeouts}
        address = _parsed_url(url)
        return httpx.Request(
            "POST", address, headers=headers, content=content, extensions=extensions
        )


async def _drain(events: AsyncIterator[object]) -> None:
    """A connection can be used again only once its reply has been read to the end."""
    with suppress(TimeoutError, httpx.HTTPError, ProviderError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            async for _ in events:
                pass
