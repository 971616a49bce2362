"""OpenAI's chat completions. Fields that we do not know pass through, both ways."""

from __future__ import annotations

import os
import re
from collections.abc import AsyncIterator

import msgspec

from .. import urls
from ..profile import ProviderProfile
from ..shapes import Json, as_dict, as_dicts, as_list, as_text, dig, present
from . import chunks, history
from .call import Call, Outgoing
from .classify import classify_event
from .errors import cut_short
from .http_events import DONE, httpx, server_sent

events = server_sent

_DECIDED_HERE = (
    "model",
    "max_tokens",
    "max_completion_tokens",
    "temperature",
    "top_p",
    "reasoning_effort",
    "reasoning",
    "think",
)
_OPENAI_REASONER = re.compile(r"(^|/)(gpt-([5-9]|\d\d)\b|o[134]\b)|codex")


def build(call: Call) -> Outgoing:
    route, profile, context = call.route, call.profile, call.hook_context
    reasoner = bool(_OPENAI_REASONER.search(route.model.lower()))
    at_openai = urls.in_domain(route.base_url, "openai.com", "openai.azure.com")
    extra, top = profile.build_api_kwargs_extras(**context)
    headers = as_dict(top.pop("extra_headers", None))
    if type(profile).build_api_kwargs_extras is ProviderProfile.build_api_kwargs_extras:
        extra = profile.build_extra_body(**context) or present(
            reasoning_effort=call.accepted_effort if route.facts.efforts else ""
        )
    body = {name: value for name, value in call.request.items() if name not in _DECIDED_HERE}
    body |= {
        "model": route.model,
        "messages": profile.prepare_messages(
            [_message(call, each, reasoner) for each in call.messages]
        ),
        "stream": True,
        "stream_options": as_dict(body.get("stream_options")) | {"include_usage": True},
        **call.sampling,
    }
    if tokens := call.max_tokens:
        body[
            "max_completion_tokens"
            if at_openai or (reasoner and not profile.aggregator)
            else "max_tokens"
        ] = tokens
    body |= top | profile.build_extra_body(**context) | extra
    return Outgoing(urls.join(route.base_url, "/chat/completions"), body, headers)


def _message(call: Call, message: Json, reasoner: bool) -> Json:
    if history.is_instruction(message):
        return message | {"role": "developer" if reasoner else "system"}
    if message["role"] == "tool" and not call.profile.supports_vision_tool_messages:
        return message | {"content": history.text_of(message)}
    if message["role"] != "assistant":
        return message
    sent = {name: value for name, value in message.items() if name != "_opaque"}
    if not sent.get("tool_calls"):
        sent.pop("reasoning_content", None)  # only a tool loop needs it, and some servers refuse it
    elif call.profile.replays_reasoning:
        sent.setdefault("reasoning_content", " ")
    return sent


async def read(stream: AsyncIterator[Json]) -> AsyncIterator[Json]:
    calls, finished = _CallIndexes(), False
    try:
        async for event in stream:
            if event is DONE:
                if not finished:
                    yield chunks.finish("tool_calls" if calls.ids else "stop")
                return
            if event.get("error") or dig(event, "base_resp", "status_code"):
                raise classify_event(event)
            choices = event["choices"] = as_list(event.get("choices"))
            for choice in choices:
                _normalise(choice, calls)
                finished = finished or bool(choice.get("finish_reason"))
            yield event
    except httpx.HTTPError:
        if not finished:
            raise
    if not finished:
        raise cut_short()


class _CallIndexes:
    """Some servers leave `index` out or give every call the same one, so a new id starts a call."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self._by_theirs: dict[object, int] = {}

    def assign(self, fragment: Json) -> None:
        theirs, call_id = fragment.get("index"), as_text(fragment.get("id"))
        named = dig(fragment, "function", "name")
        if theirs not in self._by_theirs or (named and call_id and call_id not in self.ids):
            fragment["id"] = (
                call_id if call_id and call_id not in self.ids else f"call_{os.urandom(8).hex()}"
            )
            self._by_theirs[theirs] = len(self.ids)
            self.ids.append(fragment["id"])
        else:
            fragment.pop("id", None)
        fragment["index"] = self._by_theirs[theirs]


def _normalise(choice: Json, calls: _CallIndexes) -> None:
    delta = choice["delta"] = as_dict(choice.get("delta") or choice.pop("message", None))
    if not isinstance(delta.get("content"), str | None):
        delta["content"] = history.text_of(delta)
    if thought := delta.pop("reasoning", None):
        delta["reasoning_content"] = delta.get("reasoning_content") or str(thought)
    for fragment in as_dicts(delta.get("tool_calls")):
        calls.assign(fragment)
        if arguments := as_dict(dig(fragment, "function", "arguments")):
            fragment["function"]["arguments"] = msgspec.json.encode(arguments).decode()
    if choice.get("finish_reason") == "error":
        raise cut_short()
    if choice.get("finish_reason") == "stop" and calls.ids:
        choice["finish_reason"] = "tool_calls"
