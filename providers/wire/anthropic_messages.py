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
_USAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_THINKING_BUDGETS = {"minimal": 1024, "low": 4000, "medium": 8000, "high": 16_000}
_FINISHES = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "tool_use": "tool_calls",
    "refusal": "content_filter",
}


def build(call: Call) -> Outgoing:
    turns = history.alternating(map(_turn, history.dialogue(call.messages)))
    system = history.instructions(call.messages)
    tools = history.functions_of(call.request, "input_schema")
    # One breakpoint covers the tools and the system prompt; two more follow the conversation.
    for turn in [turn for turn in turns if turn["role"] == "user"][-2:]:
        turn["content"][-1]["cache_control"] = _CACHE
    if tools and not system:
        tools[-1]["cache_control"] = _CACHE

    thinking = thinking_fields(call)
    output = as_dict(thinking.get("output_config"))
    if schema := call.json_format[1]:
        output["format"] = {"type": "json_schema", "schema": schema}
    body: Json = {
        "model": call.route.model,
        "messages": turns,
        "max_tokens": call.required_max_tokens,
        "stream": True,
        **(thinking or _sampling(call)),  # thinking allows no sampling settings
    }
    body |= present(
        system=system and [{"type": "text", "text": system, "cache_control": _CACHE}],
        tools=tools,
        tool_choice=tools and _tool_choice(call),
        stop_sequences=call.stops,
        output_config=output,
    )
    url = urls.join(call.route.base_url, "/v1/messages")
    return Outgoing(url, body, {"anthropic-version": "2023-06-01"})


def _sampling(call: Call) -> Json:
    if "temperature" in call.sampling:  # it may not come with top_p, and its range ends at 1
        return {"temperature": min(1, call.sampling["temperature"])}
    return call.sampling


def _tool_choice(call: Call) -> Json:
    mode, named = call.tool_choice
    if named:
        return {"type": "tool", "name": named}
    return {} if mode == "auto" else {"type": "any" if mode == "required" else mode}


def thinking_fields(call: Call) -> Json:
    facts, forces_a_tool = call.route.facts, call.tool_choice[0] == "required"
    if call.effort in ("", "none") or facts.reasoning is False or forces_a_tool:
        return {}
    if "max" in facts.efforts:  # the models that choose their own budget
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": call.accepted_effort}}
    budget = min(_THINKING_BUDGETS.get(call.effort, 24_000), call.required_max_tokens * 3 // 4)
    replies = [message for message in call.messages if message["role"] == "assistant"]
    # Thinking cannot start in the middle of a tool loop that began without it.
    unsigned_loop = call.messages[-1]["role"] == "tool" and not dig(replies[-1:], 0, "_opaque")
    if budget < 1024 or unsigned_loop:
        return {}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _turn(message: Json) -> tuple[str, list[Json]]:
    blocks = [_block(part) for part in history.parts_of(message)]
    if message["role"] == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"]}
        return "user", [result | present(content=blocks)]
    if message["role"] != "assistant":
        return "user", blocks
    blocks += [
        {"type": "tool_use", "id": call["id"], "name": name, "input": arguments}
        for call, name, arguments in history.calls_of(message)
    ]
    return "assistant", blocks and [*as_dicts(message.get("_opaque")), *blocks]


def _block(part: Json) -> Json:
    if "text" in part:
        return {"type": "text", "text": part["text"]}
    source = {"type": "url", "url": history.image_url(part)}
    if inline := history.inline_image(part):
        source = {"type": "base64", "media_type": inline[0], "data": inline[1]}
    return {"type": "image", "source": source}


async def read(stream: AsyncIterator[Json]) -> AsyncIterator[Json]:
    counts: Json = {}
    calls: dict[int, int] = {}  # block index → call index
    without_arguments: set[int] = set()
    thoughts: dict[int, Json] = {}
    stop = ""
    async for event in stream:
        index = event.get("index", 0)
        change = as_dict(event.get("delta"))
        match event.get("type"), change.get("type"):
            case "content_block_delta", "text_delta":
                yield chunks.delta(content=change["text"])
            case "content_block_delta", "input_json_delta" if index in calls:
                if fragment := change["partial_json"]:
                    without_arguments.discard(index)
                    yield chunks.call_arguments(calls[index], fragment)
            case "content_block_delta", "thinking_delta":
                thoughts[index]["thinking"] += change["thinking"]
                yield chunks.delta(reasoning_content=change["thinking"])
            case "content_block_delta", "signature_delta":
                thought = thoughts[index]
                thought["signature"] = thought.get("signature", "") + change["signature"]
            case "content_block_start", _:
                block = event["content_block"]
                if block["type"] == "tool_use":
                    without_arguments.add(index)
                    calls[index] = len(calls)
                    yield chunks.call_start(calls[index], block["id"], block["name"])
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
                yield chunks.ending(_FINISHES.get(stop), calls)
                yield chunks.usage_beside_cache(counts, *_USAGE)
                return
            case _ if event.get("error") or dig(event, "base_resp", "status_code"):
                raise classify_event(event)
            case _:
                pass
    raise cut_short()
