"""OpenAI's Responses API, used without server-side state."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator

from .. import urls
from ..shapes import Json, as_dict, as_dicts, as_text, dig, present
from . import chunks, history
from .call import Call, Outgoing
from .classify import classify_event
from .errors import cut_short
from .http_events import server_sent

events = server_sent


def build(call: Call) -> Outgoing:
    route = call.route
    mode, named = call.tool_choice
    functions = history.functions_of(call.request)
    tools = [{"type": "function", **function, "strict": False} for function in functions]
    effort = call.accepted_effort if route.facts.efforts or route.facts.reasoning is None else ""
    body = {
        "model": route.model,
        "input": [item for message in history.dialogue(call.messages) for item in _items(message)],
        "stream": True,
        "store": False,
        **call.sampling,
    }
    body |= present(
        instructions=history.instructions(call.messages),
        tools=tools,
        tool_choice=tools and ({"type": "function", "name": named} if named else mode),
        max_output_tokens=call.max_tokens and max(16, call.max_tokens),
        reasoning=effort and {"effort": effort, "summary": "auto"},
        include=["reasoning.encrypted_content"] if route.facts.reasoning or effort else None,
        prompt_cache_key=call.session_id,
    )
    if form := as_dict(call.request.get("response_format")):
        body["text"] = {"format": {"type": form.get("type"), **as_dict(form.get("json_schema"))}}
    return Outgoing(urls.join(route.base_url, "/responses"), body, {})


def _items(message: Json) -> Iterator[Json]:
    parts = [_part(part) for part in history.parts_of(message)]
    if message["role"] == "tool":
        has_image = any(part["type"] == "input_image" for part in parts)
        output = parts if has_image else history.text_of(message)
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": output}
    elif message["role"] == "assistant":
        yield from as_dicts(message.get("_opaque"))
        if parts:
            yield {"type": "message", "role": "assistant", "content": history.text_of(message)}
        for call, name, _ in history.calls_of(message):
            arguments = as_text(dig(call, "function", "arguments")) or "{}"
            yield {
                "type": "function_call",
                "call_id": call["id"],
                "name": name,
                "arguments": arguments,
            }
    else:
        yield {"type": "message", "role": "user", "content": parts}


def _part(part: Json) -> Json:
    if "text" in part:
        return {"type": "input_text", "text": part["text"]}
    return {
        "type": "input_image",
        "image_url": history.image_url(part),
        "detail": dig(part, "image_url", "detail") or "auto",
    }


async def read(stream: AsyncIterator[Json]) -> AsyncIterator[Json]:
    calls = 0
    async for event in stream:
        item = as_dict(event.get("item"))
        response = as_dict(event.get("response"))
        match event.get("type"), item.get("type"):
            case "response.output_text.delta" | "response.refusal.delta", _:
                yield chunks.delta(content=event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta", _:
                yield chunks.delta(reasoning_content=event["delta"])
            # Only the finished item is whole: servers differ in what the earlier events carry.
            case "response.output_item.done", "function_call":
                arguments = item.get("arguments") or "{}"
                yield chunks.call_start(calls, item["call_id"], item["name"], arguments)
                calls += 1
            case "response.output_item.done", "reasoning" if item.get("encrypted_content"):
                kept = {name: item.get(name) for name in ("type", "encrypted_content")}
                yield chunks.delta(_opaque=[kept | {"summary": item.get("summary") or []}])
            case "response.completed" | "response.incomplete", _:
                cut = dig(response, "incomplete_details", "reason")
                yield chunks.ending(cut and (cut if cut == "content_filter" else "length"), calls)
                counts = as_dict(response.get("usage"))
                yield chunks.usage(
                    counts.get("input_tokens"),
                    counts.get("output_tokens"),
                    read=dig(counts, "input_tokens_details", "cached_tokens"),
                    reasoning=dig(counts, "output_tokens_details", "reasoning_tokens"),
                )
                return
            case kind, _ if kind in ("response.failed", "error") or event.get("error"):
                error = response.get("error")
                raise classify_event({"error": error} if error else event)
            case _:
                pass
    raise cut_short()
