"""The home's MCP tools, as far as Hermes's cache or a measurement has shown them."""

from __future__ import annotations

import hashlib
import json
import re
import time
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from .. import files
from ..errors import FileError
from ..home.config import is_off
from ..shapes import Json, as_dict, as_dicts, as_list, as_number, as_text, dig, from_json, to_json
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

    @property
    def fully_known(self) -> bool:
        return bool(self.source) and not self.partial

    @property
    def characters(self) -> int:
        return sum(tool.characters for tool in self.tools)

    @property
    def tokens(self) -> int:
        return tokens_in(self.characters)


def tokens_in(characters: int) -> int:
    return -(-characters // 4)


def sized(name: str, original: str, definition: Json) -> Tool:
    written = to_json(definition)
    return Tool(name, original, definition, len(written) + hermes_surplus(definition, written))


def enabled_servers(deck: Deck) -> dict[str, Json]:
    return {
        str(name): settings
        for name, settings in as_dict(deck.config.get("mcp_servers")).items()
        if as_dict(settings) and not is_off(settings.get("enabled"))
    }


def known_servers(deck: Deck) -> list[Server]:
    enabled = enabled_servers(deck)
    cache = _hermes_cache(deck) if enabled else {}
    return [_server(deck, name, each, as_dict(cache.get(name))) for name, each in enabled.items()]


def _hermes_cache(deck: Deck) -> Json:
    path = deck.home.path / "cache" / "mcp_schema_cache.json"
    try:
        return as_dict(from_json(files.read_bytes(path, 64 * files.MEGABYTE) or b""))
    except FileError:
        return {}


def _server(deck: Deck, name: str, settings: Json, cached: Json) -> Server:
    """From Hermes's cache or our own measurement, whichever is newer."""
    digest = fingerprint(settings)
    ours = deck.cache.sub("tools")
    cached_at = as_number(cached.get("written_at")) or 0
    lifetime = as_number(cached.get("ttl_ms"))
    expired = lifetime is not None and time.time() - cached_at >= lifetime / 1000
    current = cached.get("fingerprint") == digest and not expired
    measured_at = (files.stamp(ours.file(digest)) or (0,))[0] / 1e9
    measured = None if current and cached_at > measured_at else ours.peek(digest, Measurement)
    if measured:
        return server_from(deck, name, settings, measured)
    if not current:
        return Server(name)
    listed = as_dicts(cached.get("tools"))
    tools = [_tool(deck, name, row) for row in listed]
    for row in as_dicts(cached.get("utility_tools")):
        helper = as_dict(row.get("schema"))
        definition = {"type": "function", "function": helper}
        tools.append(sized(as_text(helper.get("name")), "", definition))
    partial = not all(row.get("inputSchema") for row in listed)
    return Server(name, tuple(tools), "Hermes's cache", partial)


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


def server_from(deck: Deck, name: str, settings: Json, measured: Measurement) -> Server:
    include = _filter(settings, "include")
    exclude = _filter(settings, "exclude")
    tools = [
        _tool(deck, name, row)
        for row in measured.tools
        if (row.get("name") in include if include else row.get("name") not in exclude)
    ]
    for capability, helpers in _HELPERS.items():
        if capability in measured.capabilities and not is_off(dig(settings, "tools", capability)):
            for helper, size in helpers.items():
                tools.append(Tool(_prefixed(deck, name, helper), "", {}, size + 2 * len(name)))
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
