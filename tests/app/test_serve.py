import asyncio
import gc
import sys
import tracemalloc

import aiohttp
import openai
import pytest

from modeldeck.app.serve import Server
from modeldeck.providers.session import traffic
from support import key
from support.upstream import Fail, Say

HI = [{"role": "user", "content": "hi"}]
TOOLS = [
    {
        "type": "function",
        "function": {"name": "add", "parameters": {"type": "object", "properties": {}}},
    }
]


@pytest.fixture
async def server(home, upstream):
    claude = {"base_url": upstream.url, "api_mode": "anthropic_messages", "api_key": key("claude")}
    home.use(
        upstream,
        "m1",
        key("a"),
        key("b"),
        providers={"claude": claude},
        model_aliases={"deep": {"provider": "claude", "model": "m2"}},
    )
    async with Server(home.deck, 0) as running:
        yield running


@pytest.fixture
async def sdk(server):
    async with openai.AsyncOpenAI(
        base_url=server.base_url, api_key=server.token, max_retries=0
    ) as client:
        yield client


@pytest.fixture
async def http(server):
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(
        f"{server.base_url}/",
        headers={"Authorization": f"Bearer {server.token}"},
        connector=connector,
    ) as client:
        yield client


async def test_any_model_name_means_the_current_route_and_the_reply_names_it(home, sdk, upstream):
    reply = await sdk.chat.completions.create(model="gpt-4o", messages=HI, extra_body={"top_k": 5})
    assert (reply.model, reply.choices[0].message.content, reply.usage.total_tokens) == (
        "m1",
        "hello there",
        15,
    )
    assert upstream.asked[0].body["top_k"] == 5 and upstream.keys_seen == {key("a")}
    home.run("switch", "m2")
    names = ("gpt-4o", "lab:m1", "deep", "lab:unlisted")
    assert [
        (await sdk.chat.completions.create(model=name, messages=HI)).model for name in names
    ] == ["m2", "m1", "m2", "m2"]
    assert {m.id: m.context_length async for m in sdk.models.list()} == {
        "modeldeck": 200_000,
        "deep": 200_000,
        "lab:m1": 131_072,
        "lab:m2": 200_000,
    }


async def test_a_stream_under_way_finishes_where_it_began(home, sdk, upstream):
    upstream.script = [Say(list("slowly"), pause=0.05)]
    stream = await sdk.chat.completions.create(model="x", messages=HI, stream=True)
    home.run("switch", "m2")
    chunks = [chunk async for chunk in stream]
    assert "".join(c.choices[0].delta.content or "" for c in chunks) == "slowly" and {
        c.model for c in chunks
    } == {"m1"}


async def test_signatures_survive_a_tool_loop_with_an_agent_that_drops_them(sdk, upstream):
    upstream.script = [Say("", call=("add", {"a": 1}), thought="hmm")]
    async with sdk.chat.completions.stream(model="deep", messages=HI, tools=TOOLS) as stream:
        [call] = (await stream.get_final_completion()).choices[0].message.tool_calls
    bare = {
        "role": "assistant",
        "tool_calls": [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": "add", "arguments": call.function.arguments},
            }
        ],
    }
    await sdk.chat.completions.create(
        model="deep",
        messages=[*HI, bare, {"role": "tool", "tool_call_id": call.id, "content": "1"}],
        tools=TOOLS,
    )
    sent = upstream.asked[1].body
    assert sent["messages"][1]["content"][0] == {
        "type": "thinking",
        "thinking": "hmm",
        "signature": "signed",
    }
    assert "cache_control" in str(sent)


async def test_an_overflow_comes_back_in_the_wording_that_makes_agents_compress(
    home, sdk, upstream
):
    upstream.script = [Fail(400, "Range of input length should be [1, 99000]")]
    with pytest.raises(
        openai.BadRequestError, match="maximum context length is 99000 tokens"
    ) as refusal:
        await sdk.chat.completions.create(model="x", messages=HI)
    assert refusal.value.code == "context_length_exceeded"
    home.run("switch", "m1")
    with pytest.raises(openai.BadRequestError, match="maximum context length is 131072 tokens"):
        await sdk.chat.completions.create(
            model="x", messages=[{"role": "user", "content": "word " * 200_000}]
        )
    assert len(upstream.asked) == 1


async def test_a_broken_stream_ends_in_an_error(sdk, upstream):
    upstream.script = [Say(cut=True)]
    with pytest.raises(openai.APIError, match="broke off"):
        async for _ in await sdk.chat.completions.create(model="x", messages=HI, stream=True):
            pass


async def test_traffic_is_recorded_without_its_text_and_feeds_the_preview(home, sdk, upstream):
    upstream.script = [Fail(429, "saw private words"), Say("private reply", prompt_tokens=120_000)]
    await sdk.chat.completions.create(
        model="x", messages=[{"role": "user", "content": "private words"}], tools=TOOLS
    )
    while not (seen := traffic.read(home.deck)).requests:
        await asyncio.sleep(0.05)
    assert (seen.requests[0].route, seen.requests[0].key, len(seen.requests[0].hops)) == (
        "lab · m1",
        "k2",
        1,
    )
    assert not home.files_holding("private")
    assert home.preview("m1")["compression"] | {"reason": ""} == {
        "threshold_tokens": 98_304,
        "chat_tokens": 120_000,
        "compresses_next": True,
        "reason": "",
    }


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        ({"Authorization": "Bearer wrong"}, {"messages": HI}, 401),
        ({"Authorization": ""}, {"messages": HI}, 401),
        ({"Host": "evil.example"}, {"messages": HI}, 403),
        ({"Origin": "https://evil.example"}, {"messages": HI}, 403),
        ({"Origin": "null"}, {"messages": HI}, 403),
        ({}, [], 400),
        ({}, {"messages": []}, 400),
        ({}, {"messages": [{"role": "wizard"}]}, 400),
        ({}, {"messages": [{"role": "tool", "content": "x"}]}, 400),
        ({}, {"messages": HI, "n": 2}, 400),
    ],
)
async def test_bad_requests_get_an_openai_shaped_error(http, upstream, headers, body, status):
    async with http.post("chat/completions", json=body, headers=headers) as reply:
        assert (reply.status, (await reply.json())["error"]["type"]) == (
            status,
            "invalid_request_error",
        )
    assert not upstream.seen


async def test_an_oversized_request_is_refused_unread(server):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.runtime.own_port)
    writer.write(
        (
            "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {server.token}\r\nContent-Length: {2**30}\r\n\r\n"
        ).encode()
    )
    assert b" 413 " in await reader.readline()
    writer.close()


async def test_a_route_that_points_back_is_refused(home, server, sdk):
    home.configure(
        model={
            "provider": "custom",
            "default": "m",
            "base_url": server.base_url,
            "api_key": server.token,
        }
    )
    with pytest.raises(openai.InternalServerError, match="points back"):
        await sdk.chat.completions.create(model="x", messages=HI)


async def test_a_slow_client_holds_the_upstream_back_and_leaving_cancels_it(http, upstream):
    upstream.script = [Say(["x" * 20_000] * 2500)]
    async with http.post("chat/completions", json={"messages": HI, "stream": True}) as reply:
        await reply.content.readline()
        await asyncio.sleep(1)
        assert upstream.open_streams == 1
        reply.close()
    async with asyncio.timeout(10):
        while upstream.open_streams:
            await asyncio.sleep(0.02)


async def test_200_streams_with_switches_and_a_failing_key(home, http, upstream):
    def echo(seen):
        number = str(seen.body).partition("number ")[2].partition("!")[0]
        failing = seen.key == key("a") and int(number) > 20
        return Fail(429) if failing else Say([f"<{number}>"] * 5, pause=0.2)

    async def one(number):
        await asyncio.sleep(number / 400)
        if number % 50 == 49:
            home.run("switch", "m2", "--provider", "claude" if number % 100 == 49 else "lab")
        request = {"messages": [{"role": "user", "content": f"number {number}!"}], "stream": True}
        async with http.post("chat/completions", json=request) as reply:
            text = await reply.text()
        return text.count("<"), text.count(f"<{number}>"), text.endswith("[DONE]\n\n")

    upstream.answer = echo
    assert await asyncio.gather(*map(one, range(200))) == [(5, 5, True)] * 200
    assert upstream.keys_seen == {key("a"), key("b"), key("claude")}


async def test_memory_stays_flat(http, upstream):
    async def burst(requests):
        for _ in range(requests):
            async with http.post(
                "chat/completions", json={"messages": HI, "stream": True}
            ) as reply:
                await reply.read()
        upstream.seen.clear()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -await burst(250) + await burst(300) < 150_000
    finally:
        tracemalloc.stop()


def test_run_live_gives_a_command_the_endpoint_and_not_the_keys(home, upstream, monkeypatch):
    for name in ("GLM_API_KEY", "ANTHROPIC_TOKEN", "OTHERS", "SPARE"):
        monkeypatch.setenv(name, key(name))
    monkeypatch.setenv("WORK", key("row"))
    monkeypatch.setenv("USER", "ollama")
    home.pool("openrouter", {"source": "env:WORK"})
    local = {"base_url": "http://127.0.0.1:9/v1", "api_key": "ollama"}
    other = {"base_url": "https://other.example/v1", "api_key": "${OTHERS}"}
    spare = {"provider": "deepseek", "model": "deepseek-chat", "key_env": "SPARE"}
    entries = {"other": other, "mine": local}
    home.use(upstream, "m1", key("a"), providers=entries, fallback_providers=[spare])
    script = (
        "import openai, os; "
        "print(openai.OpenAI().chat.completions.create(model='x', messages=[{'role': "
        "'user', 'content': 'hi'}]).model, 'sk-marked' in str(os.environ), "
        "os.environ['USER']); exit(7)"
    )
    with home.spawn("run", "--live", "--", sys.executable, "-c", script) as command:
        assert (command.communicate()[0], command.returncode) == ("m1 False ollama\n", 7)
    assert not traffic.read(home.deck).running
