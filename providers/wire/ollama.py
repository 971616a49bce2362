"""Ollama's own chat API: the only one of its endpoints that obeys `num_ctx`."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator

import msgspec

from .. import urls
from ..shapes import Json, as_dict, as_dicts, dig, present
from . import chunks, history
from .call import Call, Outgoing
from .classify import classify_event
from .errors import cut_short
from .http_events import json_lines

events = json_lines


def build(call: Call) -> Outgoing:
    wanted = as_dict(call.request.get("response_format"))
    body = present(
        model=call.route.model,
        messages=[_message(message) for message in call.messages],
        tools=call.request.get("tools"),
        think=call.effort and call.effort != "none",
        format=dig(wanted, "json_schema", "schema")
        or ("json" if wanted.get("type") == "json_object" else ""),
        options=present(
            num_ctx=call.ollama_window,
            num_predict=call.max_tokens,
            stop=call.stops,
            **call.sampling,
        ),
        truncate=False,  # else an overlong history is cut without a word
    )
    return Outgoing(urls.join(urls.without_v1(call.route.base_url), "/api/chat"), body, {})


def _message(message: Json) -> Json:
    role = "system" if history.is_instruction(message) else message["role"]
    return {"role": role, "content": history.text_of(message)} | present(
        images=[
            inline[1]
            for part in history.parts_of(message)
            if (inline := history.inline_image(part))
        ],
        thinking=message.get("reasoning_content"),
        tool_calls=[
            {"id": c["id"], "function": {"name": name, "arguments": given}}
            for c, name, given in history.calls_of(message)
        ],
        tool_call_id=message.get("tool_call_id"),
    )


async def read(stream: AsyncIterator[Json]) -> AsyncIterator[Json]:
    calls = 0
    async for event in stream:
        if event.get("error"):
            raise classify_event(event)
        message = as_dict(event.get("message"))
        if said := present(
            content=message.get("content"), reasoning_content=message.get("thinking")
        ):
            yield chunks.delta(**said)
        for call in as_dicts(message.get("tool_calls")):
            arguments = msgspec.json.encode(call["function"].get("arguments") or {}).decode()
            yield chunks.call_start(
                calls,
                call.get("id") or f"call_{os.urandom(8).hex()}",
                call["function"]["name"],
                arguments,
            )
            calls += 1
        if event.get("done"):
            yield chunks.finish(
                "length"
                if event.get("done_reason") == "length"
                else "tool_calls"
                if calls
                else "stop"
            )
            yield chunks.usage(event.get("prompt_eval_count"), event.get("eval_count"))
            return
    raise cut_short()
