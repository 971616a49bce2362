"""The home's MCP tools for modeldeck's own chat, folded when they would crowd the window."""

from __future__ import annotations

import asyncio
import re
from typing import TYPE_CHECKING

import msgspec

from ..hermes_rules import V0_19
from ..shapes import Json, as_count, as_dict, as_dicts, as_number, as_text, to_json
from ..switching import folding, mcp_client
from ..switching.mcp_tools import Server, Tool, enabled_servers, fingerprint, server_from
from ..wire.call import Approve

if TYPE_CHECKING:
    from mcp import ClientSession

    from ..deck import Deck

_LONGEST_RESULT = 100_000


def _bridge(name: str, description: str, /, **properties: Json) -> Json:
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


_TEXT = {"type": "string"}
BRIDGE = [
    _bridge(
        "tool_search",
        "Find tools by keywords. More tools exist than are listed.",
        query=_TEXT,
        limit={"type": "integer"},
    ),
    _bridge("tool_describe", "Get a found tool's parameters.", name=_TEXT),
    _bridge(
        "tool_call", "Run a found tool.", name=_TEXT, arguments={"type": "object", "properties": {}}
    ),
]


class Toolbox:
    def __init__(self, deck: Deck, approve: Approve) -> None:
        self._deck, self._approve = deck, approve
        self._settings = folding.own_settings(deck)
        self._tools: dict[str, tuple[Tool, ClientSession, float]] = {}
        self._servers: list[Server] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._closing = asyncio.Event()

    def __len__(self) -> int:
        return len(self._tools)

    async def start(self) -> dict[str, str]:
        """Start the servers. Returns the failures by server."""
        started: dict[str, asyncio.Future[str]] = {}
        for name, settings in enabled_servers(self._deck).items():
            started[name] = asyncio.get_running_loop().create_future()
            self._tasks.append(asyncio.create_task(self._hold(name, settings, started[name])))
        return {name: cause for name, outcome in started.items() if (cause := await outcome)}

    async def close(self) -> None:
        self._closing.set()
        if self._tasks:
            _, stuck = await asyncio.wait(self._tasks, timeout=3)
            for task in stuck:
                task.cancel()

    async def _hold(self, name: str, settings: Json, started: asyncio.Future[str]) -> None:
        cause = ""
        try:
            async with mcp_client.connected(settings) as (session, measurement):
                self._deck.cache.sub("tools").keep(fingerprint(settings), measurement)
                offered = server_from(self._deck, name, settings, measurement).tools
                tools = [tool for tool in offered if tool.original]  # not Hermes's own helpers
                timeout = as_number(settings.get("timeout")) or 300
                self._tools |= {tool.name: (tool, session, timeout) for tool in tools}
                self._servers.append(Server(name, tuple(tools), "measured"))
                started.set_result("")
                await self._closing.wait()
        except Exception as error:  # a server may fail in any way
            cause = mcp_client.cause_of(error, settings)
        if not started.done():
            started.set_result(cause)

    def is_folded(self, window: int) -> bool:
        return bool(folding.fold(self._servers, self._settings, V0_19, window).folded)

    def offer(self, window: int) -> list[Json]:
        if self.is_folded(window):
            return BRIDGE
        return [tool.definition for tool, _, _ in self._tools.values()]

    async def run(self, name: str, arguments: Json) -> str:
        """The result for the model to read. A failure or a refusal is a result too."""
        if name == "tool_search":
            return self._search(as_text(arguments.get("query")), as_count(arguments.get("limit")))
        described = name == "tool_describe"
        if described or name == "tool_call":
            name = as_text(arguments.get("name"))
            arguments = as_dict(arguments.get("arguments"))
        if name not in self._tools:
            return f"There is no tool called {name}."
        tool, session, timeout = self._tools[name]
        if described:
            return to_json(tool.definition["function"])
        if not await self._approve(name, msgspec.json.format(to_json(arguments))):
            return "The user declined this call."
        try:
            async with asyncio.timeout(timeout):
                result = mcp_client.as_wire(await session.call_tool(tool.original, arguments))
        except Exception as error:
            return f"The tool failed: {error!r}"
        parts = (
            part.get("text") or f"({part.get('type')} not shown)"
            for part in as_dicts(result.get("content"))
        )
        return "\n".join(parts)[:_LONGEST_RESULT]

    def _search(self, query: str, limit: int | None) -> str:
        words = set(re.findall(r"[a-z0-9]+", query.lower()))

        def score(tool: Tool) -> int:
            name = tool.name.lower()
            description = tool.description.lower()
            return sum(3 * (word in name) + (word in description) for word in words)

        tools = (tool for tool, _, _ in self._tools.values())
        found = sorted(filter(score, tools), key=score, reverse=True)
        most = min(limit or self._settings.search_default_limit, self._settings.max_search_limit)
        lines = [f"{tool.name}: {tool.description[:200]}" for tool in found[:most]]
        return "\n".join(lines) or "No tool matches."
