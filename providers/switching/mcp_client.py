"""Connections to the home's MCP servers. Nothing here runs unless the user asks for it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

from .. import net
from ..errors import DeckError
from ..shapes import Json, as_dict, as_dicts, as_list, as_number, as_text
from .mcp_tools import Measurement, enabled_servers, fingerprint

if TYPE_CHECKING:
    from mcp import ClientSession

    from ..deck import Deck

_MOST_PAGES = 200
_AT_ONCE = 4


def connect_timeout(settings: Json) -> float:
    return as_number(settings.get("connect_timeout")) or 60


@asynccontextmanager
async def connected(settings: Json) -> AsyncGenerator[tuple[ClientSession, Measurement]]:
    """A session, and the tools it offers. Enter and leave it in the same task."""
    from mcp import ClientSession, types

    async with AsyncExitStack() as stack:
        streams = await stack.enter_async_context(await _transport(settings, stack))
        session = await stack.enter_async_context(ClientSession(streams[0], streams[1]))
        async with asyncio.timeout(connect_timeout(settings)):
            capabilities = as_dict(as_wire(await session.initialize()).get("capabilities"))
            tools: list[Json] = []
            params = None
            for _ in range(_MOST_PAGES if "tools" in capabilities else 0):
                page = as_wire(await session.list_tools(params=params))
                tools += as_dicts(page.get("tools"))
                if not page.get("nextCursor"):
                    break
                params = types.PaginatedRequestParams(cursor=page["nextCursor"])
        yield session, Measurement(tools, list(capabilities))


def as_wire(result: Any) -> Json:
    """An SDK result in the protocol's own field names, which hold across SDK versions."""
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


async def _transport(settings: Json, stack: AsyncExitStack) -> Any:
    if url := as_text(settings.get("url")):
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client
        from mcp.shared._httpx_utils import create_mcp_http_client

        net.require_reachable(url)
        if settings.get("auth") == "oauth":
            raise DeckError("it signs in with OAuth, which only Hermes can do")
        headers = as_dict(settings.get("headers"))
        sent = {str(name): as_text(value) for name, value in headers.items()}

        def client(*_: Any, **options: Any) -> Any:
            made = create_mcp_http_client(headers=sent, timeout=options.get("timeout"))
            made.follow_redirects = False  # the headers may hold a key
            return made

        if settings.get("transport") == "sse":
            return sse_client(url, httpx_client_factory=client)
        return streamable_http_client(url, http_client=await stack.enter_async_context(client()))
    from mcp import StdioServerParameters
    from mcp.client.stdio import stdio_client

    # The SDK passes on only a few harmless variables, so the server never sees provider keys.
    program = StdioServerParameters(
        command=as_text(settings.get("command")),
        args=[str(argument) for argument in as_list(settings.get("args"))],
        env={str(name): str(value) for name, value in as_dict(settings.get("env")).items()},
    )
    return stdio_client(program, errlog=stack.enter_context(open(os.devnull, "w")))  # noqa: PTH123


def cause_of(error: BaseException, settings: Json) -> str:
    while inner := getattr(error, "exceptions", None):
        error = inner[0]
    if isinstance(error, TimeoutError):
        return f"no answer in {connect_timeout(settings):g} s"
    return str(error) or type(error).__name__


async def measure(deck: Deck, report: Callable[[str], object]) -> dict[str, str]:
    """Start each server, keep its tool list and stop it. Returns the failures by server."""
    failures: dict[str, str] = {}
    slots = asyncio.Semaphore(_AT_ONCE)

    async def one(name: str, settings: Json) -> None:
        try:
            async with slots, connected(settings) as (_, measurement):
                deck.cache.sub("tools").save(fingerprint(settings), measurement)
        except Exception as error:  # a server may fail in any way
            failures[name] = cause_of(error, settings)
        report(f"{name}: {failures.get(name, 'measured')}")

    await asyncio.gather(*(one(*server) for server in enabled_servers(deck).items()))
    return failures
