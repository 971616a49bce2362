"""Anthropic's Messages API."""

from __future__ import annotations

from collections.abc import AsyncIterator

from .. import urls
from ..shapes import Json, as_dict, as_dicts, dig, present
from . import chunks, history
from .call import Call, Outgoing
from .classify import classify_event
from .errors import cut_short
from .http_events import server_sent

events = server_sent

_CACHE = {"type": "ephemeral"}
_THINKING_BUDGETS = {"minimal": 1024, "low": 4000, "medium": 8000, "high": 16_000}
_FINISHES = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "tool_use": "tool_calls",
    "refusal": "content_filter",
}


def build(call: Call) -> Outgoing:
    route = call.route
    turns = history.alternating(
        _turn(message) for message in call.messages if not history.is_instruction(message)
    )
    system = history.instructions(call.messages)
    tools: list[Json] = [
        {"name": f["name"], "description": f["description"], "input_schema": f["parameters"]}
        for f in history.functions_of(call.request)
    ]
    # One breakpoint covers the tools and the system prompt; two more follow the conversation.
    for turn in [turn for turn in turns if turn["role"] == "user"][-2:]:
        turn["content"][-1]["cache_control"] = _CACHE
    if tools and not system:
        tools[-1]["cache_control"] = _CACHE
    max_tokens = call.max_tokens or min(route.facts.output or 8192, 32_000)
    thinking = thinking_fields(call, max_tokens)
    sampling: Json = (
        {} if dig(thinking, "thinking", "type") in ("enabled", "adaptive") else call.sampling
    )
    if "temperature" in sampling:  # it may not come with top_p, and its range ends at 1
        sampling = {"temperature": min(1, sampling["temperature"])}
    mode, named = call.tool_choice
    choice = (
        {"type": "tool", "name": named}
        if named
        else {"type": "any" if mode == "required" else mode}
    )
    schema = dig(call.request, "response_format", "json_schema", "schema")
    output = as_dict(thinking.get("output_config")) | present(
        format=schema and {"type": "json_schema", "schema": schema}
    )
    body: Json = {
        "model": route.model,
        "messages": turns,
        "max_tokens": max_tokens,
        "stream": True,
        **sampling,
        **thinking,
    }
    body |= present(
        system=system and [{"type": "text", "text": system, "cache_control": _CACHE}],
        tools=tools,
        tool_choice=choice if tools and mode != "auto" else None,
        stop_sequences=call.stops,
        output_config=output,
    )
    return Outgoing(
        urls.join(route.base_url, "/v1/messages"), body, {"anthropic-version": "2023-06-01"}
    )


def thinking_fields(call: Call, max_tokens: int) -> Json:
    if (
        call.effort in ("", "none")
        or call.route.facts.reasoning is False
        or call.tool_choice[0] == "required"
    ):
        return {}
    if "max" in call.route.facts.efforts:  # the models that choose their own budget
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": call.accepted_effort}}
    budget = min(_THINKING_BUDGETS.get(call.effort, 24_000), max_tokens * 3 // 4)
    replies = [message for message in call.messages if message["role"] == "assistant"]
    # Thinking cannot start in the middle of a tool loop that began without it.
    unsigned_loop = call.messages[-1]["role"] == "tool" and not dig(replies[-1:], 0, "_opaque")
    return (
        {}
        if budget < 1024 or unsigned_loop
        else {"thinking": {"type": "enabled", "budget_tokens": budget}}
    )


def _turn(message: Json) -> tuple[str, list[Json]]:
    blocks = [_block(part) for part in history.parts_of(message)]
    if message["role"] == "tool":
        return "user", [
            {"type": "tool_result", "tool_use_id": message["tool_call_id"]}
            | present(content=blocks)
        ]
    if message["role"] != "assistant":
        return "user", blocks
    uses = [
        {"type": "tool_use", "id": call["id"], "name": name, "input": arguments}
        for call, name, arguments in history.calls_of(message)
    ]
    return "assistant", [
        *as_dicts(message.get("_opaque")),
        *blocks,
        *uses,
    ] if blocks or uses else []


def _block(part: Json) -> Json:
    if "text" in part:
        return {"type": "text", "text": part["text"]}
    if inline := history.inline_image(part):
        return {
            "type": "image",
            "source": {"type": "base64", "media_type": inline[0], "data": inline[1]},
        }
    return {"type": "image", "source": {"type": "url", "url": history.image_url(part)}}


async def read(stream: AsyncIterator[Json]) -> AsyncIterator[Json]:
    counts: Json = {}
    calls: dict[int, int] = {}  # block index → call index
    without_arguments: set[int] = set()
    thoughts: dict[int, Json] = {}
    stop = ""
    async for event in stream:
        index, change = event.get("index", 0), as_dict(event.get("delta"))
        match event.get("type"), change.get("type"):
            case "content_block_delta", "text_delta":
                yield chunks.delta(content=change["text"])
            case "content_block_delta", "input_json_delta" if (
                index in calls and change["partial_json"]
            ):
                without_arguments.discard(index)
                yield chunks.call_arguments(calls[index], change["partial_json"])
            case "content_block_delta", "thinking_delta":
                thoughts[index]["thinking"] += change["thinking"]
                yield chunks.delta(reasoning_content=change["thinking"])
            case "content_block_delta", "signature_delta":
                thoughts[index]["signature"] = (
                    thoughts[index].get("signature", "") + change["signature"]
                )
            case "content_block_start", _:
                block = event["content_block"]
                if block["type"] == "tool_use":
                    without_arguments.add(index)
                    yield chunks.call_start(
                        calls.setdefault(index, len(calls)), block["id"], block["name"]
                    )
                elif block["type"] in ("thinking", "redacted_thinking"):
                    thoughts[index] = block
            case "content_block_stop", _ if index in thoughts:
                yield chunks.delta(_opaque=[thoughts.pop(index)])
            case "content_block_stop", _ if index in without_arguments:
                yield chunks.call_arguments(calls[index], "{}")
            case "message_start" | "message_delta", _:
                counts |= present(**as_dict(event.get("usage") or dig(event, "message", "usage")))
                stop = change.get("stop_reason") or stop
            case "message_stop", _:
                yield chunks.finish(_FINISHES.get(stop, "tool_calls" if calls else "stop"))
                cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
                prompt = chunks.total(counts, "input_tokens", *cached)
                yield chunks.usage(
                    prompt,
                    counts.get("output_tokens"),
                    read=counts.get(cached[0]),
                    written=counts.get(cached[1]),
                )
                return
            case _ if event.get("error") or dig(event, "base_resp", "status_code"):
                raise classify_event(event)
            case _:
                pass
    raise cut_short()
