"""Makes a chat-completions history fit to send on any route, and reads its parts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

import msgspec

from ..shapes import Json, as_dict, as_dicts, as_text, dig, from_json, to_json, without
from ..state import short_hash

REASONING_FIELDS = ("_opaque", "reasoning_content", "reasoning", "reasoning_details")
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")  # what every protocol accepts
_TOKENS_PER_IMAGE = 1500


def portable(messages: list[Json], issuer: str) -> list[Json]:
    """Tool ids that any protocol accepts, and no reasoning from another issuer."""
    prepared: list[Json] = []
    renamed: dict[str, str] = {}
    used: set[str] = set()
    for message in messages:
        if message["role"] == "assistant":
            calls = as_dicts(message.get("tool_calls"))
            # An agent's own history has no `_issuer`; its tool turns are taken on trust.
            trusted = message.get("_issuer", issuer if calls else "") == issuer
            message = dict(message) if trusted else without_reasoning(message)
            message.pop("_issuer", None)
            if calls:
                calls = as_dicts(message["tool_calls"])
                message["tool_calls"] = list(_with_portable_ids(calls, renamed, used))
        elif (old := message.get("tool_call_id")) in renamed:
            message = message | {"tool_call_id": renamed[old]}
        prepared.append(message)
    return prepared


def _with_portable_ids(
    calls: list[Json], renamed: dict[str, str], used: set[str]
) -> Iterator[Json]:
    for call in calls:
        old = new = as_text(call.get("id"))
        if old in used or not _PORTABLE_ID.fullmatch(old):
            new = f"call_{short_hash(old, len(used))}"
        renamed[old] = new
        used.add(new)
        yield call | {"id": new}


def without_reasoning(message: Json) -> Json:
    bare = without(message, *REASONING_FIELDS)
    if calls := as_dicts(message.get("tool_calls")):
        bare["tool_calls"] = [without(call, "extra_content") for call in calls]
    return bare


def parts_of(message: Json) -> list[Json]:
    """Text and image parts, without blank text, which several backends refuse."""
    content = message.get("content")
    parts = as_dicts([{"type": "text", "text": content}] if isinstance(content, str) else content)
    return [part for part in parts if image_url(part) or as_text(part.get("text"))]


def text_of(message: Json) -> str:
    return "\n".join(part["text"] for part in parts_of(message) if "text" in part)


def image_url(part: Json) -> str:
    return as_text(dig(part, "image_url", "url") or part.get("image_url"))


def inline_image(part: Json) -> tuple[str, str] | None:
    """The media type and base64 data of a `data:` image."""
    header, _, data = image_url(part).partition(",")
    return (header[5:].partition(";")[0], data) if header.startswith("data:") else None


def from_user(content: str | list[Json]) -> Json:
    return {"role": "user", "content": content}


def is_instruction(message: Json) -> bool:
    return message["role"] in ("system", "developer")


def instructions(messages: list[Json]) -> str:
    return "\n\n".join(text_of(message) for message in messages if is_instruction(message))


def dialogue(messages: list[Json]) -> list[Json]:
    return [message for message in messages if not is_instruction(message)]


def calls_of(message: Json) -> Iterator[tuple[Json, str, Json]]:
    """Each tool call, with its function's name and its arguments as an object."""
    for call in as_dicts(message.get("tool_calls")):
        arguments = from_json(as_text(dig(call, "function", "arguments")))
        yield call, as_text(dig(call, "function", "name")), as_dict(arguments)


def functions_of(request: Json, schema_field: str = "parameters") -> list[Json]:
    """Each tool's name, description and schema, with none missing."""
    declared = (as_dict(tool.get("function")) for tool in as_dicts(request.get("tools")))
    empty = {"type": "object", "properties": as_dict(None)}
    return [
        {
            "name": function["name"],
            "description": function.get("description") or function["name"],
            schema_field: function.get("parameters") or empty,
        }
        for function in declared
        if function.get("name")
    ]


def alternating(turns: Iterable[tuple[str, list[Json]]], field: str = "content") -> list[Json]:
    """Turns with neighbours of one role merged, as Messages, Converse and Gemini need."""
    merged: list[Json] = []
    for role, blocks in turns:
        if merged and merged[-1]["role"] == role:
            merged[-1][field] += blocks
        elif blocks:
            merged.append({"role": role, field: blocks})
    return merged


def as_transcript(messages: list[Json], longest_result: int = 4000) -> str:
    """For a model that is to read the conversation, not continue it."""
    lines: list[str] = []
    for message in messages:
        role, text = message["role"], text_of(message)
        if text:
            lines.append(f"[{role}] {text[:longest_result] if role == 'tool' else text}")
        lines += (
            f"[calls {name}] {to_json(arguments)}" for _, name, arguments in calls_of(message)
        )
    return "\n\n".join(lines)


def estimate_tokens(messages: list[Json], tools: object = None) -> int:
    characters = len(msgspec.json.encode(tools)) if tools else 0
    images = 0
    for message in messages:
        for part in parts_of(message):
            characters += len(part.get("text", ""))
            images += "text" not in part
        if calls := message.get("tool_calls"):
            characters += len(msgspec.json.encode(calls))
    return characters // 4 + images * _TOKENS_PER_IMAGE + 4 * len(messages)
