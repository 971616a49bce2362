"""Ollama's own chat API: the only one of its endpoints that obeys `num_ctx`."""

from __future__ import annotations

from collections.abc import AsyncIterator

from .. import urls
from ..shapes import Json, as_dict, as_dicts, present
from . import chunks, history
from .call import Call, Outgoing
from .classify import classify_event
from .errors import cut_short
from .http_events import json_lines

events = json_lines


def build(call: Call) -> Outgoing:
    as_json, schema = call.json_format
    options = present(num_ctx=call.ollama_window, num_predict=call.max_tokens, stop=call.stops)
    body = present(
        model=call.route.model,
        messages=[_message(message) for message in call.messages],
        tools=call.request.get("tools"),
        think=call.effort and call.effort != "none",
        format=schema or ("json" if as_json else None),
        options=options | call.sampling,
        truncate=False,  # else an overlong history is cut without a word
    )
    return Outgoing(urls.join(urls.without_v1(call.route.base_url), "/api/chat"), body, {})


def _message(message: Json) -> Json:
    role = "system" if history.is_instruction(message) else message["role"]
    images = filter(None, map(history.inline_image, history.parts_of(message)))
    calls = [
        {"id": call["id"], "function": {"name": name, "arguments": arguments}}
        for call, name, arguments in history.calls_of(message)
    ]
    return {"role": role, "content": history.text_of(message)} | present(
        images=[data for _, data in images],
        thinking=message.get("reasoning_content"),
        tool_calls=calls,
        tool_call_id=message.get("tool_call_id"),
    )


async def read(stream: AsyncIterator[Json]) -> AsyncIterator[Json]:
    calls = 0
    async for event in stream:
        if event.get("error"):
            raise classify_event(event)
        message = as_dict(event.get("message"))
        said = present(content=message.get("content"), reasoning_content=message.get("thinking"))
        if said:
            yield chunks.delta(**said)
        for call in as_dicts(message.get("tool_calls")):
            name = call["function"]["name"]
            arguments = call["function"].get("arguments")
            yield chunks.whole_call(calls, call.get("id"), name, arguments)
            calls += 1
        if event.get("done"):
            yield chunks.ending("length" if event.get("done_reason") == "length" else None, calls)
            yield chunks.usage(event.get("prompt_eval_count"), event.get("eval_count"))
            return
    raise cut_short()
