"""Amazon Bedrock's Converse API. botocore supplies the signing and the binary event framing."""

from __future__ import annotations

import importlib
import re
from collections.abc import AsyncGenerator, AsyncIterator
from functools import cache
from typing import Any
from urllib.parse import quote

import msgspec

from .. import urls
from ..shapes import Json, as_dict, as_dicts, dig, present
from . import chunks, history
from .anthropic_messages import thinking_fields
from .call import Call, Outgoing
from .classify import classify_event
from .errors import ProviderError, cut_short
from .http_events import httpx

_FINISHES = {
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "content_filter",
    "content_filtered": "content_filter",
}


def _botocore(module: str) -> Any:
    try:
        return importlib.import_module(f"botocore.{module}")
    except ImportError:
        raise ProviderError(
            "unavailable", "Bedrock needs the `bedrock` extra: pip install '.[bedrock]'"
        ) from None


def build(call: Call) -> Outgoing:
    _botocore("eventstream")  # find out before anything is sent and paid for
    functions = history.functions_of(call.request)
    if not functions:  # a history with tool blocks is refused unless their tools are declared
        names = {name for message in call.messages for _, name, _ in history.calls_of(message)}
        functions = history.functions_of(
            {"tools": [{"function": {"name": name}} for name in sorted(names)]}
        )
    specs = [
        {
            "toolSpec": {
                "name": f["name"],
                "description": f["description"],
                "inputSchema": {"json": f["parameters"]},
            }
        }
        for f in functions
    ]
    mode, named = call.tool_choice
    choice = (
        {"tool": {"name": named}}
        if named
        else {"any": as_dict(None)}
        if mode == "required"
        else None
    )
    claude, system = "anthropic.claude" in call.route.model, history.instructions(call.messages)
    max_tokens = call.max_tokens or (
        min(call.route.facts.output or 8192, 32_000) if claude else None
    )
    thinking = thinking_fields(call, max_tokens) if claude and max_tokens else {}
    sampling = {} if thinking else call.sampling
    turns = history.alternating(
        _turn(message) for message in call.messages if not history.is_instruction(message)
    )
    if claude and any(rates.cache_read for rates in call.route.facts.rates):
        turns[-1]["content"].append({"cachePoint": {"type": "default"}})
    body = present(
        messages=turns,
        system=system and [{"text": system}],
        inferenceConfig=present(
            maxTokens=max_tokens, temperature=sampling.get("temperature"), stopSequences=call.stops
        ),
        toolConfig=specs and present(tools=specs, toolChoice=choice),
        additionalModelRequestFields=thinking,
    )
    return Outgoing(
        urls.join(
            call.route.base_url, f"/model/{quote(call.route.model, safe='')}/converse-stream"
        ),
        body,
        {},
    )


def _turn(message: Json) -> tuple[str, list[Json]]:
    blocks = [_block(part) for part in history.parts_of(message)]
    if message["role"] == "tool":
        return "user", [
            {
                "toolResult": {
                    "toolUseId": message["tool_call_id"],
                    "content": blocks or [{"text": "(empty)"}],
                }
            }
        ]
    if message["role"] != "assistant":
        return "user", blocks
    uses = [
        {"toolUse": {"toolUseId": call["id"], "name": name, "input": arguments}}
        for call, name, arguments in history.calls_of(message)
    ]
    return "assistant", [*as_dicts(message.get("_opaque")), *blocks, *uses]


def _block(part: Json) -> Json:
    if "text" in part:
        return {"text": part["text"]}
    if not (inline := history.inline_image(part)):
        raise ProviderError("format_error", "Bedrock takes images only as data: URLs")
    return {
        "image": {
            "format": inline[0].partition("/")[2].replace("jpg", "jpeg"),
            "source": {"bytes": inline[1]},
        }
    }


@cache
def _aws_session(profile: str, key_id: str, secret: str, token: str) -> Any:
    session = _botocore("session").Session(profile=profile or None)
    if key_id and secret:
        session.set_credentials(key_id, secret, token or None)
    return session


def sign(call: Call, request: httpx.Request) -> None:
    """SigV4 from the AWS credential chain, for when there is no bearer key. May block."""
    names = ("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    region = re.search(r"bedrock-runtime[^.]*\.([a-z0-9-]+)\.", request.url.host)
    unsigned = _botocore("awsrequest").AWSRequest(
        "POST", str(request.url), {"Content-Type": "application/json"}, request.content
    )
    try:
        credentials = _aws_session(
            *(call.around.env.get(name, "") for name in names)
        ).get_credentials()
        frozen = credentials and credentials.get_frozen_credentials()
        _botocore("auth").SigV4Auth(
            frozen, "bedrock", region[1] if region else "us-east-1"
        ).add_auth(unsigned)
    except _botocore("exceptions").BotoCoreError as error:
        raise ProviderError("unavailable", f"AWS credentials: {error}") from None
    request.headers.update(dict(unsigned.headers))


async def events(response: httpx.Response) -> AsyncGenerator[Json]:
    framing = _botocore("eventstream")
    buffer = framing.EventStreamBuffer()
    async for block in response.aiter_bytes():
        buffer.add_data(block)
        try:
            messages = list(buffer)
        except framing.ParserError as error:
            raise ProviderError("server_error", f"a damaged event stream: {error}") from None
        for message in messages:
            payload = as_dict(msgspec.json.decode(message.payload or b"{}"))
            if message.headers.get(":message-type") != "event":
                raise classify_event(
                    {"error": payload | {"type": message.headers.get(":exception-type")}}
                )
            yield {message.headers[":event-type"]: payload}


async def read(stream: AsyncIterator[Json]) -> AsyncIterator[Json]:
    calls: dict[int, int] = {}  # block index → call index
    thought: Json = {}
    stopped = False
    async for event in stream:
        [(kind, payload)] = event.items()
        index, change = payload.get("contentBlockIndex", 0), as_dict(payload.get("delta"))
        if use := dig(payload, "start", "toolUse"):
            yield chunks.call_start(
                calls.setdefault(index, len(calls)), use["toolUseId"], use["name"]
            )
        elif "text" in change:
            yield chunks.delta(content=change["text"])
        elif "toolUse" in change:
            yield chunks.call_arguments(calls[index], change["toolUse"]["input"])
        elif reasoning := as_dict(change.get("reasoningContent")):
            thought |= {name: thought.get(name, "") + piece for name, piece in reasoning.items()}
            yield chunks.delta(reasoning_content=reasoning.get("text", ""))
        elif kind == "contentBlockStop" and thought:
            block = (
                thought
                if "redactedContent" in thought
                else {"reasoningText": {"text": ""} | thought}
            )
            yield chunks.delta(_opaque=[{"reasoningContent": block}])
            thought = {}
        elif kind == "messageStop":
            stopped = True
            yield chunks.finish(_FINISHES.get(payload["stopReason"], "stop"))
        elif counts := as_dict(payload.get("usage")):
            cached = ("cacheReadInputTokens", "cacheWriteInputTokens")
            prompt = chunks.total(counts, "inputTokens", *cached)
            yield chunks.usage(
                prompt,
                counts.get("outputTokens"),
                read=counts.get(cached[0]),
                written=counts.get(cached[1]),
            )
    if not stopped:
        raise cut_short()
