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
from .errors import ProviderError, cut_short, missing_extra
from .http_events import httpx

_FINISHES = {
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "content_filter",
    "content_filtered": "content_filter",
}


_USAGE = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")


def _botocore(module: str) -> Any:
    try:
        return importlib.import_module(f"botocore.{module}")
    except ImportError:
        raise missing_extra("Bedrock", "bedrock") from None


def build(call: Call) -> Outgoing:
    _botocore("eventstream")  # find out before anything is sent and paid for
    route = call.route
    system = history.instructions(call.messages)
    claude = "anthropic.claude" in route.model
    thinking = thinking_fields(call) if claude else {}
    turns = history.alternating(map(_turn, history.dialogue(call.messages)))
    if claude and route.facts.caches_prompts:
        turns[-1]["content"].append({"cachePoint": {"type": "default"}})
    inference = present(
        maxTokens=call.required_max_tokens if claude else call.max_tokens,
        temperature=None if thinking else call.sampling.get("temperature"),
        stopSequences=call.stops,
    )
    body = present(
        messages=turns,
        system=system and [{"text": system}],
        inferenceConfig=inference,
        toolConfig=_tool_config(call),
        additionalModelRequestFields=thinking,
    )
    path = f"/model/{quote(route.model, safe='')}/converse-stream"
    return Outgoing(urls.join(route.base_url, path), body, {})


def _tool_config(call: Call) -> Json:
    functions = history.functions_of(call.request, "inputSchema")
    if not functions:  # a history with tool blocks is refused unless their tools are declared
        names = {name for message in call.messages for _, name, _ in history.calls_of(message)}
        used = [{"function": {"name": name}} for name in sorted(names)]
        functions = history.functions_of({"tools": used}, "inputSchema")
    specs = [each | {"inputSchema": {"json": each["inputSchema"]}} for each in functions]
    config: Json = {"tools": [{"toolSpec": spec} for spec in specs]}
    mode, named = call.tool_choice
    if mode == "required":
        config["toolChoice"] = {"tool": {"name": named}} if named else {"any": {}}
    return config if specs else {}


def _turn(message: Json) -> tuple[str, list[Json]]:
    blocks = [_block(part) for part in history.parts_of(message)]
    if message["role"] == "tool":
        result = {"toolUseId": message["tool_call_id"], "content": blocks or [{"text": "(empty)"}]}
        return "user", [{"toolResult": result}]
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
    kind = inline[0].partition("/")[2].replace("jpg", "jpeg")
    return {"image": {"format": kind, "source": {"bytes": inline[1]}}}


@cache
def _aws_session(profile: str, key_id: str, secret: str, token: str) -> Any:
    session = _botocore("session").Session(profile=profile or None)
    if key_id and secret:
        session.set_credentials(key_id, secret, token or None)
    return session


def sign(call: Call, request: httpx.Request) -> None:
    """SigV4 from the AWS credential chain, for when there is no bearer key. May block."""
    names = ("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    named = re.search(r"bedrock-runtime[^.]*\.([a-z0-9-]+)\.", request.url.host)
    region = named[1] if named else "us-east-1"
    headers = {"Content-Type": "application/json"}
    signed = _botocore("awsrequest").AWSRequest("POST", str(request.url), headers, request.content)
    try:
        session = _aws_session(*(call.around.env.get(name, "") for name in names))
        credentials = session.get_credentials()
        frozen = credentials and credentials.get_frozen_credentials()
        _botocore("auth").SigV4Auth(frozen, "bedrock", region).add_auth(signed)
    except _botocore("exceptions").BotoCoreError as error:
        raise ProviderError("unavailable", f"AWS credentials: {error}") from None
    request.headers.update(dict(signed.headers))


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
                payload["type"] = message.headers.get(":exception-type")
                raise classify_event({"error": payload})
            yield {message.headers[":event-type"]: payload}


async def read(stream: AsyncIterator[Json]) -> AsyncIterator[Json]:
    calls: dict[int, int] = {}  # block index → call index
    thought: Json = {}
    stopped = False
    async for event in stream:
        [(kind, payload)] = event.items()
        index = payload.get("contentBlockIndex", 0)
        change = as_dict(payload.get("delta"))
        if use := dig(payload, "start", "toolUse"):
            calls[index] = len(calls)
            yield chunks.call_start(calls[index], use["toolUseId"], use["name"])
        elif "text" in change:
            yield chunks.delta(content=change["text"])
        elif "toolUse" in change:
            yield chunks.call_arguments(calls[index], change["toolUse"]["input"])
        elif reasoning := as_dict(change.get("reasoningContent")):
            thought |= {name: thought.get(name, "") + piece for name, piece in reasoning.items()}
            yield chunks.delta(reasoning_content=reasoning.get("text", ""))
        elif kind == "contentBlockStop" and thought:
            if "redactedContent" not in thought:
                thought = {"reasoningText": {"text": ""} | thought}
            yield chunks.delta(_opaque=[{"reasoningContent": thought}])
            thought = {}
        elif kind == "messageStop":
            stopped = True
            yield chunks.finish(_FINISHES.get(payload["stopReason"], "stop"))
        elif counts := as_dict(payload.get("usage")):
            yield chunks.usage_beside_cache(counts, *_USAGE)
    if not stopped:
        raise cut_short()
