"""The home's MCP tools, as far as Hermes's cache or a measurement has shown them."""

from __future__ import annotations

import hashlib
import json
import re
import time
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from .. import files
from ..errors import FileError
from ..home.config import is_off
from ..shapes import Json, as_dict, as_dicts, as_list, as_number, as_text, dig
from .tool_schema import as_sent, hermes_surplus

if TYPE_CHECKING:
    from ..deck import Deck

# Hermes adds these for a server that has resources or prompts. Sizes exclude the server's name.
_HELPERS = {
    "resources": {"list_resources": 170, "read_resource": 253},
    "prompts": {"list_prompts": 166, "get_prompt": 384},
}


class Measurement(Struct):
    tools: list[Json]
    capabilities: list[str]


class Tool(Struct, frozen=True):
    name: str  # as the model sees it
    original: str
    definition: Json  # empty for Hermes's own helpers
    characters: int

    @property
    def description(self) -> str:
        return as_text(dig(self.definition, "function", "description"))


class Server(Struct, frozen=True):
    name: str
    tools: tuple[Tool, ...] = ()
    source: str = ""  # empty: not measured
    partial: bool = False  # some schemas were cached empty, so the size is a lower bound


def tokens_in(characters: int) -> int:
    return -(-characters // 4)


def sized(name: str, original: str, definition: Json) -> Tool:
    written = msgspec.json.encode(definition).decode()
    return Tool(name, original, definition, len(written) + hermes_surplus(definition, written))


def enabled_servers(deck: Deck) -> dict[str, Json]:
    servers = as_dict(deck.config.get("mcp_servers"))
    return {
        str(name): s for name, s in servers.items() if as_dict(s) and not is_off(s.get("enabled"))
    }


def fingerprint(settings: Json) -> str:
    """Hermes's digest of the settings that decide which tools a server offers."""
    identity = {name: settings.get(name) for name in ("command", "url", "transport")}
    identity["args"] = settings.get("args") or []
    for name in ("include", "exclude"):
        identity[f"tools_{name}"] = sorted(_filter(settings, name))
    compact = json.dumps(identity, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(compact.encode()).hexdigest()[:16]


def _filter(settings: Json, name: str) -> list[str]:
    names = dig(settings, "tools", name)
    return [names] if isinstance(names, str) else list(map(str, as_list(names)))


class Inventory:
    def __init__(self, deck: Deck) -> None:
        self._deck = deck
        self.servers = [
            self._server(name, settings) for name, settings in enabled_servers(deck).items()
        ]

    @cached_property
    def _hermes_cache(self) -> Json:
        path = self._deck.home.path / "cache" / "mcp_schema_cache.json"
        try:
            return as_dict(
                msgspec.json.decode(files.read_bytes(path, 64 * files.MEGABYTE) or b"{}")
            )
        except (FileError, ValueError, RecursionError):
            return {}

    def _server(self, name: str, settings: Json) -> Server:
        digest, ours = fingerprint(settings), self._deck.cache.sub("tools")
        cached = as_dict(self._hermes_cache.get(name))
        written, lifetime = (
            as_number(cached.get("written_at")) or 0,
            as_number(cached.get("ttl_ms")),
        )
        current = cached.get("fingerprint") == digest and (
            lifetime is None or time.time() - written < lifetime / 1000
        )
        measured_at = (files.stamp(ours.file(digest)) or (0,))[0] / 1e9
        measured = None if current and written > measured_at else ours.peek(digest, Measurement)
        if measured:
            return server_from(self._deck, name, settings, measured)
        if not current:
            return Server(name)
        listed = as_dicts(cached.get("tools"))
        helpers = [as_dict(row.get("schema")) for row in as_dicts(cached.get("utility_tools"))]
        tools = [_tool(self._deck, name, row) for row in listed]
        tools += [
            sized(as_text(h.get("name")), "", {"type": "function", "function": h}) for h in helpers
        ]
        return Server(
            name, tuple(tools), "Hermes's cache", any(not row.get("inputSchema") for row in listed)
        )


def server_from(deck: Deck, name: str, settings: Json, measured: Measurement) -> Server:
    include, exclude = _filter(settings, "include"), _filter(settings, "exclude")
    rows = [
        r
        for r in measured.tools
        if (r.get("name") in include if include else r.get("name") not in exclude)
    ]
    tools = [_tool(deck, name, row) for row in rows]
    for capability, helpers in _HELPERS.items():
        if capability in measured.capabilities and not is_off(dig(settings, "tools", capability)):
            tools += [
                Tool(_prefixed(deck, name, h), "", {}, size + 2 * len(name))
                for h, size in helpers.items()
            ]
    return Server(name, tuple(tools), "measured")


def _tool(deck: Deck, server: str, row: Json) -> Tool:
    original = as_text(row.get("name"))
    description: Any = row.get("description") or f"MCP tool {original} from {server}"
    name = _prefixed(deck, server, original)
    function = {
        "name": name,
        "description": description,
        "parameters": as_sent(row.get("inputSchema")),
    }
    return sized(name, original, {"type": "function", "function": function})


def _prefixed(deck: Deck, server: str, tool: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]", "_", f"mcp__{server}__{tool}")
    if len(name) > 64 and deck.hermes.rules.hashes_long_tool_names:
        return f"{name[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return name
