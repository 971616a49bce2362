"""Google's native Gemini API."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from urllib.parse import quote

from .. import urls
from ..shapes import Json, as_dict, as_dicts, dig, present
from . import chunks, history
from .call import Call, Outgoing
from .classify import classify_event
from .errors import ProviderError, cut_short
from .http_events import server_sent

events = server_sent

_UNSIGNED = "skip_thought_signature_validator"  # Google's stand-in for a call made by another model
_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}
_FINISHES = {"STOP": None, "MAX_TOKENS": "length"}  # every other reason is some filter's


def build(call: Call) -> Outgoing:
    mode, named = call.tool_choice
    as_json, schema = call.json_format
    declarations = history.functions_of(call.request, "parametersJsonSchema")
    system = history.instructions(call.messages)
    generation = present(
        temperature=call.sampling.get("temperature"),
        topP=call.sampling.get("top_p"),
        maxOutputTokens=call.max_tokens,
        stopSequences=call.stops,
        thinkingConfig=call.profile.build_extra_body(**call.hook_context).get("thinking_config"),
        responseMimeType="application/json" if as_json else None,
        responseJsonSchema=schema,
    )
    calling = present(mode=_MODES.get(mode), allowedFunctionNames=[named] if named else None)
    body = present(
        contents=history.alternating(_turns(history.dialogue(call.messages)), "parts"),
        systemInstruction=system and {"parts": [{"text": system}]},
        tools=declarations and [{"functionDeclarations": declarations}],
        toolConfig=declarations and {"functionCallingConfig": calling},
        generationConfig=generation,
    )
    model = quote(call.route.model.removeprefix("models/"), safe="")
    url = urls.join(call.route.base_url, f"/models/{model}:streamGenerateContent?alt=sse")
    return Outgoing(url, body, {})


def _turns(messages: list[Json]) -> Iterator[tuple[str, list[Json]]]:
    names: dict[str, str] = {}  # a result must name its function
    for message in messages:
        parts = [_part(part) for part in history.parts_of(message)]
        if message["role"] == "tool":
            name = names.get(message["tool_call_id"], "tool")
            result = {"name": name, "response": {"output": history.text_of(message)}}
            images = [part for part in parts if "text" not in part]
            parts = [{"functionResponse": result}, *images]
        for at, (call, name, arguments) in enumerate(history.calls_of(message)):
            names[call["id"]] = name
            signature = dig(call, "extra_content", "google", "thought_signature")
            signed = present(thoughtSignature=signature or (_UNSIGNED if at == 0 else None))
            parts.append({"functionCall": {"name": name, "args": arguments}} | signed)
        yield "model" if message["role"] == "assistant" else "user", parts


def _call(index: int, part: Json) -> Json:
    function = part["functionCall"]
    signature = part.get("thoughtSignature")
    extra = present(extra_content=signature and {"google": {"thought_signature": signature}})
    name, arguments = function["name"], function.get("args")
    return chunks.whole_call(index, function.get("id"), name, arguments, **extra)


def _part(part: Json) -> Json:
    if "text" in part:
        return {"text": part["text"]}
    if inline := history.inline_image(part):
        return {"inlineData": {"mimeType": inline[0], "data": inline[1]}}
    return {"fileData": {"fileUri": history.image_url(part)}}


async def read(stream: AsyncIterator[Json]) -> AsyncIterator[Json]:
    calls, ending, counts = 0, "", as_dict(None)
    async for event in stream:
        if event.get("error"):
            raise classify_event(event)
        if blocked := dig(event, "promptFeedback", "blockReason"):
            raise ProviderError("provider_policy_blocked", f"Gemini blocked the prompt: {blocked}")
        for part in as_dicts(dig(event, "candidates", 0, "content", "parts")):
            if part.get("functionCall"):
                yield _call(calls, part)
                calls += 1
            elif text := part.get("text"):
                field = "reasoning_content" if part.get("thought") else "content"
                yield chunks.delta(**{field: text})
        ending = dig(event, "candidates", 0, "finishReason") or ending
        counts = as_dict(event.get("usageMetadata")) or counts
    if not ending:
        raise cut_short()
    if ending in ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "OTHER"):
        raise ProviderError("server_error", f"Gemini stopped with {ending}")
    yield chunks.ending(_FINISHES.get(ending, "content_filter"), calls)
    yield chunks.usage(
        counts.get("promptTokenCount"),
        chunks.total(counts, "candidatesTokenCount", "thoughtsTokenCount"),
        read=counts.get("cachedContentTokenCount"),
        reasoning=counts.get("thoughtsTokenCount"),
    )
