"""OpenAI's chat completions. Fields that we do not know pass through, both ways."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator

from .. import urls
from ..profile import ProviderProfile
from ..shapes import Json, as_dict, as_dicts, as_list, as_text, dig, present, to_json, without
from . import chunks, history
from .call import Call, Outgoing
from .classify import classify_event
from .errors import cut_short
from .http_events import DONE, httpx, server_sent

events = server_sent

_DECIDED_HERE = """model max_tokens max_completion_tokens temperature top_p reasoning_effort
    reasoning think""".split()
_OPENAI_REASONER = re.compile(r"(^|/)(gpt-([5-9]|\d\d)\b|o[134]\b)|codex")


def build(call: Call) -> Outgoing:
    route, profile, context = call.route, call.profile, call.hook_context
    reasoner = bool(_OPENAI_REASONER.search(route.model.lower()))
    messages = [_message(call, message, reasoner) for message in call.messages]
    body = without(call.request, *_DECIDED_HERE) | {
        "model": route.model,
        "messages": profile.prepare_messages(messages),
        "stream": True,
        "stream_options": as_dict(call.request.get("stream_options")) | {"include_usage": True},
        **call.sampling,
    }
    if tokens := call.max_tokens:
        at_openai = urls.in_domain(route.base_url, "openai.com", "openai.azure.com")
        renamed = at_openai or (reasoner and not profile.aggregator)
        body["max_completion_tokens" if renamed else "max_tokens"] = tokens

    fields = profile.build_extra_body(**context)
    extra, top = profile.build_api_kwargs_extras(**context)
    headers = as_dict(top.pop("extra_headers", None))
    no_hook = type(profile).build_api_kwargs_extras is ProviderProfile.build_api_kwargs_extras
    if no_hook and not fields and route.facts.efforts:
        fields = present(reasoning_effort=call.accepted_effort)
    body |= top | fields | extra
    return Outgoing(urls.join(route.base_url, "/chat/completions"), body, headers)


def _message(call: Call, message: Json, reasoner: bool) -> Json:
    if history.is_instruction(message):
        return message | {"role": "developer" if reasoner else "system"}
    if message["role"] == "tool" and not call.profile.supports_vision_tool_messages:
        return message | {"content": history.text_of(message)}
    if message["role"] != "assistant":
        return message
    sent = without(message, "_opaque")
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
                    yield chunks.ending(None, calls.ids)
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
        theirs = fragment.get("index")
        call_id = as_text(fragment.get("id"))
        named = dig(fragment, "function", "name")
        is_new = call_id and call_id not in self.ids
        if theirs not in self._by_theirs or (named and is_new):
            fragment["id"] = call_id if is_new else chunks.new_call_id()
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
            fragment["function"]["arguments"] = to_json(arguments)
    if choice.get("finish_reason") == "error":
        raise cut_short()
    if choice.get("finish_reason") == "stop" and calls.ids:
        choice["finish_reason"] = "tool_calls"
