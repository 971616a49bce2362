"""Requests and replies, checked against each vendor's own SDK types."""

import base64
import json
import struct
import zlib

import botocore.session
import botocore.validate
import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as genai
from hypothesis import given
from hypothesis import strategies as st
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

from modeldeck.providers.session.runtime import Policy, Runtime
from modeldeck.providers.wire import history
from modeldeck.providers.wire.errors import ProviderError
from support import key
from support.upstream import Raw, Say

PIXEL = base64.b64encode(b"png").decode()
TOOL = {
    "type": "function",
    "function": {
        "name": "add",
        "description": "Adds.",
        "parameters": {"type": "object", "properties": {"a": {"type": "integer"}}},
    },
}
CALLS = [
    {
        "id": f"functions.add:{n}",
        "type": "function",
        "function": {"name": "add", "arguments": '{"a": 1}'},
    }
    for n in (0, 1)
]
REQUEST = {
    "messages": [
        {"role": "system", "content": "Be brief."},
        {
            "role": "user",
            "content": [
                {"type": "text", "text": "Sum"},
                {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}},
            ],
        },
        {
            "role": "assistant",
            "content": "",
            "tool_calls": CALLS,
            "reasoning_content": "foreign",
            "_opaque": [{"type": "foreign"}],
            "_issuer": "elsewhere",
        },
        *({"role": "tool", "tool_call_id": call["id"], "content": "2"} for call in CALLS),
        {"role": "user", "content": "Again"},
    ],
    "tools": [TOOL],
    "tool_choice": "auto",
    "temperature": 0.2,
    "stop": "END",
}
HELLO = {"messages": [{"role": "user", "content": "hi"}]}


async def complete(request=REQUEST):
    async with Runtime(policy=Policy(retries=0)) as runtime:
        return await runtime.complete(request)


def sse(*events):
    return Raw("".join(f"data: {json.dumps(event)}\n\n" for event in events), "text/event-stream")


def validate(kind, body):
    adapter = TypeAdapter(kind)
    # Iterable fields are checked only as they are read, and unknown fields are dropped.
    assert (
        adapter.dump_python(adapter.validate_python(body), mode="json", warnings=False).keys()
        == body.keys()
    )


@pytest.mark.parametrize("mode", ["chat_completions", "anthropic_messages", "codex_responses"])
async def test_one_interface_for_every_protocol(home, upstream, mode):
    home.use(upstream, "m1", key("a"), api_mode=mode)
    upstream.script = [Say("sure", call=("add", {"a": 2}), thought="hmm")]
    exchange = await complete()
    [sent], [call] = upstream.asked, exchange.reply.tool_calls
    assert (exchange.reply.text, call["function"]["arguments"], exchange.reply.finish_reason) == (
        "sure",
        '{"a": 2}',
        "tool_calls",
    )
    assert exchange.prompt_tokens == (100 if mode == "anthropic_messages" else 10)
    assert sent.key == key("a") and sent.headers["user-agent"].startswith("modeldeck/")
    assert (
        "foreign" not in str(sent.body)
        and "functions.add" not in str(sent.body)
        and PIXEL in str(sent.body)
    )
    if mode == "anthropic_messages":
        validate(
            MessageCreateParamsStreaming, {k: v for k, v in sent.body.items() if k != "temperature"}
        )
        assert [turn["role"] for turn in sent.body["messages"]] == ["user", "assistant", "user"]
        assert str(sent.body).count("cache_control") == 3
    if mode == "codex_responses":
        validate(ResponseCreateParamsStreaming, sent.body)


@pytest.mark.parametrize("mode", ["chat_completions", "anthropic_messages", "codex_responses"])
@pytest.mark.parametrize(
    "reply",
    [
        Say(cut=True),
        Raw("<html>", "text/html"),
        Raw({"error": {"message": "no"}}),
        Raw("data: [1\n\n", "text/event-stream"),
    ],
)
async def test_a_reply_that_is_not_whole_is_a_failure(home, upstream, mode, reply):
    home.use(upstream, api_mode=mode)
    upstream.script = [reply]
    with pytest.raises(ProviderError):
        await complete()


async def test_chat_servers_that_bend_the_format(home, upstream):
    def fragment(**call):
        return {"choices": [{"delta": {"tool_calls": [call]}}]}

    home.use(upstream)
    upstream.script = [
        sse(
            {"choices": [{"delta": {"reasoning": "hmm"}}]},
            fragment(id="a", function={"name": "one", "arguments": '{"x"'}),
            fragment(function={"arguments": ": 1}"}),
            fragment(id="b", function={"name": "two", "arguments": {"y": 2}}),
            {"choices": [{"delta": {}, "finish_reason": "stop"}]},
        )
    ]
    exchange = await complete(HELLO)
    assert [(name, given) for _, name, given in history.calls_of(exchange.message)] == [
        ("one", {"x": 1}),
        ("two", {"y": 2}),
    ]
    assert (exchange.reply.finish_reason, exchange.message["reasoning_content"]) == (
        "tool_calls",
        "hmm",
    )


async def test_gemini(home, upstream):
    home.configure(
        model={"provider": "gemini", "default": "gemini-3.5-flash"},
        agent={"reasoning_effort": "low"},
    )
    home.variables(GEMINI_API_KEY=key("g"), GEMINI_BASE_URL=f"{upstream.root}/v1beta")
    parts = [
        genai.Part(text="hmm", thought=True),
        genai.Part(
            function_call=genai.FunctionCall(name="add", args={"a": 2}), thought_signature=b"sig"
        ),
    ]
    reply = genai.GenerateContentResponse(
        candidates=[
            genai.Candidate(content=genai.Content(role="model", parts=parts), finish_reason="STOP")
        ],
        usage_metadata=genai.GenerateContentResponseUsageMetadata(
            prompt_token_count=9, candidates_token_count=2, thoughts_token_count=3
        ),
    )
    upstream.pages["/v1beta/models/gemini-3.5-flash:streamGenerateContent"] = sse(
        reply.model_dump(mode="json", by_alias=True, exclude_none=True)
    )
    exchange = await complete()
    result = {"role": "tool", "tool_call_id": exchange.reply.tool_calls[0]["id"], "content": "2"}
    await complete(REQUEST | {"messages": [*REQUEST["messages"], exchange.message, result]})

    sent = upstream.seen[-1]
    kinds = {
        "contents": list[genai.Content],
        "systemInstruction": genai.Content,
        "tools": list[genai.Tool],
        "toolConfig": genai.ToolConfig,
        "generationConfig": genai.GenerationConfig,
    }
    for name, value in sent.body.items():
        TypeAdapter(kinds[name]).validate_json(json.dumps(value))
    signatures = [
        part.get("thoughtSignature")
        for turn in sent.body["contents"]
        for part in turn["parts"]
        if "functionCall" in part
    ]
    assert signatures == [
        "skip_thought_signature_validator",
        None,
        base64.b64encode(b"sig").decode(),
    ]
    assert (
        sent.headers["x-goog-api-key"],
        exchange.completion_tokens,
        exchange.reply.finish_reason,
    ) == (key("g"), 5, "tool_calls")


CONVERSE = (
    botocore.session.Session()
    .get_service_model("bedrock-runtime")
    .operation_model("ConverseStream")
)


def frame(name, payload, kind="event"):
    if kind == "event":
        assert (
            not botocore.validate.ParamValidator()
            .validate({name: payload}, CONVERSE.output_shape.members["stream"])
            .has_errors()
        )
    fields = {":message-type": kind, f":{kind}-type": name}
    headers = b"".join(
        bytes([len(k)]) + k.encode() + b"\x07" + struct.pack(">H", len(v)) + v.encode()
        for k, v in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


@pytest.mark.parametrize(
    ("variables", "authorization"),
    [
        ({"AWS_BEARER_TOKEN_BEDROCK": key("b")}, "Bearer sk-"),
        (
            {"AWS_ACCESS_KEY_ID": "AKID", "AWS_SECRET_ACCESS_KEY": "secret"},
            "AWS4-HMAC-SHA256 Credential=AKID/",
        ),
    ],
)
async def test_bedrock(home, upstream, monkeypatch, variables, authorization):
    model = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
    monkeypatch.setattr(home.deck.registry.get("bedrock"), "base_url", upstream.root)
    home.configure(model={"provider": "bedrock", "default": model})
    home.variables(**variables)
    changes = [{"reasoningContent": {"text": "hmm"}}, {"reasoningContent": {"signature": "sig"}}]
    events = [
        frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": change}) for change in changes
    ]
    events += [
        frame("contentBlockStop", {"contentBlockIndex": 0}),
        frame(
            "contentBlockStart",
            {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "t1", "name": "add"}}},
        ),
        frame(
            "contentBlockDelta",
            {"contentBlockIndex": 1, "delta": {"toolUse": {"input": '{"a": 2}'}}},
        ),
        frame("messageStop", {"stopReason": "tool_use"}),
        frame(
            "metadata",
            {
                "usage": {
                    "inputTokens": 9,
                    "outputTokens": 2,
                    "totalTokens": 11,
                    "cacheReadInputTokens": 1,
                },
                "metrics": {"latencyMs": 1},
            },
        ),
    ]
    path = f"/model/{model}/converse-stream"
    upstream.pages[path] = Raw(b"".join(events), "application/vnd.amazon.eventstream")
    exchange = await complete()
    await complete(
        {
            "messages": [
                *REQUEST["messages"],
                exchange.message,
                {"role": "tool", "tool_call_id": "t1", "content": ""},
            ]
        }
    )

    for sent in upstream.seen:
        botocore.validate.validate_parameters(sent.body | {"modelId": model}, CONVERSE.input_shape)
        assert sent.headers["authorization"].startswith(authorization) and "toolConfig" in sent.body
    assert sent.body["messages"][-2]["content"][0] == {
        "reasoningContent": {"reasoningText": {"text": "hmm", "signature": "sig"}}
    }
    assert (exchange.prompt_tokens, exchange.reply.tool_calls[0]["function"]["arguments"]) == (
        10,
        '{"a": 2}',
    )
    upstream.pages[path] = Raw(
        frame("throttlingException", {"message": "Too many tokens"}, "exception"),
        "application/vnd.amazon.eventstream",
    )
    with pytest.raises(ProviderError) as refusal:
        await complete(HELLO)
    assert refusal.value.kind == "rate_limit"


async def test_azure_signs_with_its_own_header(home, upstream):
    home.configure(model={"provider": "azure", "default": "gpt-5.4", "base_url": upstream.url})
    home.variables(AZURE_FOUNDRY_API_KEY=key("z"))
    await complete(HELLO)
    assert (upstream.asked[0].path, upstream.asked[0].headers["api-key"]) == (
        "/v1/responses",
        key("z"),
    )


async def test_an_entrys_own_settings_apply(home, upstream):
    entry = {
        "base_url": upstream.url,
        "key_cmd": f"echo {key('cmd')}",
        "extra_body": {"top_k": 5},
        "extra_headers": {"X-Team": "a"},
    }
    home.use(upstream, providers={"lab": entry})
    await complete(HELLO)
    [sent] = upstream.asked
    assert (sent.key, sent.body["top_k"], sent.headers["x-team"]) == (key("cmd"), 5, "a")


@given(st.lists(st.sampled_from(["a", "call_0", "x.y:1", "z" * 50, ""]), max_size=6))
def test_tool_ids_become_portable_and_stay_paired(ids):
    messages = [
        m
        for i in ids
        for m in (
            {"role": "assistant", "tool_calls": [{"id": i}]},
            {"role": "tool", "tool_call_id": i},
        )
    ]
    sent = history.portable(messages, "issuer")
    called = [message["tool_calls"][0]["id"] for message in sent[::2]]
    assert called == [message["tool_call_id"] for message in sent[1::2]]
    assert len(set(called)) == len(called) and all(
        0 < len(i) <= 40 and i.replace("_", "").isalnum() for i in called
    )
