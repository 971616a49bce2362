"""Reads a response as a series of JSON events."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

import msgspec

from .. import net
from ..shapes import Json
from .errors import ProviderError

net.load_httpx()

import httpx  # noqa: E402 - it must load the way `net` arranges
from httpx_sse import EventSource  # noqa: E402

__all__ = ["DONE", "Limited", "httpx", "json_lines", "server_sent"]

DONE: Json = {"type": "[DONE]"}
_decode = msgspec.json.Decoder(dict[str, Any]).decode


class Limited(httpx.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        received = 0
        async for block in self._stream:
            received += len(block)
            if received > net.REPLY_LIMIT:
                raise ProviderError("server_error", "the reply is larger than 64 MB", final=True)
            yield block

    async def aclose(self) -> None:
        await self._stream.aclose()


async def server_sent(response: httpx.Response) -> AsyncGenerator[Json]:
    """A server that ignores `stream`, or fails with status 200, gives one event: its whole body."""
    if "json" in response.headers.get("content-type", ""):
        yield _decode(await response.aread())
        return
    response.headers["content-type"] = "text/event-stream"  # some servers leave it out
    async for event in EventSource(response).aiter_sse():
        if event.data:
            yield DONE if event.data == "[DONE]" else _decode(event.data)


async def json_lines(response: httpx.Response) -> AsyncGenerator[Json]:
    waiting = bytearray()
    async for block in response.aiter_bytes():
        waiting += block
        if b"\n" in block:
            *lines, waiting = waiting.split(b"\n")
            for line in filter(bytearray.strip, lines):
                yield _decode(line)
    if waiting.strip():
        yield _decode(waiting)
