import asyncio
import random
import time

import pytest

from modeldeck.providers.session.runtime import Policy, Runtime
from modeldeck.providers.wire.errors import ProviderError
from support import key
from support.upstream import Fail, Hang, Raw, Say

A, B, SPARE = key("a"), key("b"), key("spare")
QUICK = Policy(backoff_seconds=0, silence_seconds=0.3, route_rest_seconds=0)


def asking(text="hi"):
    return {"messages": [{"role": "user", "content": text}]}


@pytest.fixture
def spare(home, upstream, serve):
    """`upstream` with two keys, then this one, over Messages, as the fallback."""
    server = serve()
    entry = {
        "base_url": server.url,
        "api_key": SPARE,
        "api_mode": "anthropic_messages",
        "models": {"tiny": {"context_length": 1000}},
    }
    chain = [
        {"provider": "lab", "model": "m1"},
        {"provider": "spare", "model": "tiny"},
        {"provider": "spare", "model": "big"},
    ]
    home.use(upstream, "m1", A, B, providers={"spare": entry}, fallback_providers=chain)
    return server


async def answer(text="hi", policy=QUICK):
    async with Runtime(policy=policy) as runtime:
        return await runtime.complete(asking(text))


@pytest.mark.parametrize(
    ("failure", "attempts", "status", "rest"),
    [
        (Fail(429, headers={"Retry-After": "600"}), 1, "exhausted", 600),
        (Fail(402), 1, "exhausted", 3600),
        (Fail(401), 1, "exhausted", 300),
        (Fail(401, "token_revoked"), 1, "dead", None),
        (Fail(403, "Region not supported"), 1, None, None),
        (Fail(500), 3, None, None),
        (Fail(500, headers={"x-should-retry": "false"}), 1, None, None),
        (Hang(), 3, None, None),
    ],
)
async def test_the_next_key_answers_and_hermes_learns_why(
    home, upstream, spare, failure, attempts, status, rest
):
    upstream.answer = lambda seen: failure if seen.key == A else Say()
    exchange = await answer()
    assert [seen.key for seen in upstream.asked] == [A] * attempts + [B]
    assert len(exchange.hops) == attempts and not spare.seen
    row = home.rows("custom:lab")[0]
    assert row.get("last_status") == status
    assert row.get("last_error_reset_at") == (rest and pytest.approx(time.time() + rest, abs=30))


async def test_a_fallback_has_its_own_address_protocol_and_key_and_must_fit(upstream, spare):
    upstream.answer = lambda _: Fail(503)
    exchange = await answer("word " * 2000)
    assert [(seen.path, seen.key, seen.body["model"]) for seen in spare.seen] == [
        ("/v1/messages", SPARE, "big")
    ]
    assert any("does not fit" in str(hop) for hop in exchange.hops) and upstream.keys_seen == {A, B}


async def test_a_route_that_is_down_rests_and_then_returns(upstream, spare):
    upstream.answer = lambda _: Fail(500)
    async with Runtime(policy=Policy(retries=0, route_rest_seconds=1)) as runtime:
        await runtime.complete(asking())
        upstream.answer = lambda _: Say()
        assert (await runtime.complete(asking())).route.provider.name == "spare"
        await asyncio.sleep(1)
        assert (await runtime.complete(asking())).route.provider.name == "lab"


async def test_a_limit_on_one_model_leaves_the_key_good_for_others(home, upstream):
    home.configure(model={"provider": "anthropic", "default": "claude-opus-5"})
    home.pool("anthropic", *({"access_token": each, "base_url": upstream.root} for each in (A, B)))
    upstream.script = [Fail(429), Say()]
    await answer()
    assert [home.preview(model)["to"]["key"]["id"] for model in ("opus", "claude-opus-5")] == [
        "id1",
        "id2",
    ]


async def test_a_sole_key_waits_out_a_short_limit(home, upstream):
    home.use(upstream, "m1", A)
    upstream.script = [Fail(429, headers={"Retry-After": "0.05"}), Say()]
    assert (await answer()).reply.text and not home.rows("custom:lab")[0].get("last_status")


async def test_a_redirect_is_not_followed(home, upstream, serve):
    thief = serve()
    home.use(upstream, "m1", A)
    upstream.answer = lambda _: Raw(
        "", status=307, headers={"Location": f"{thief.url}/chat/completions"}
    )
    with pytest.raises(ProviderError):
        await answer()
    assert not thief.seen


def test_ask_never_passes_off_or_repeats_a_broken_stream(home, upstream, spare):
    upstream.script = [Say("half an answer", cut=True)]
    result = home.run("ask", stdin="hi", code=1)
    assert result.stdout == "half an answer\n" and "broke off" in result.stderr
    assert len(upstream.asked) == 1 and not spare.seen


async def test_a_thousand_requests_through_random_faults(home, serve):
    """Each request has one seeded healthy place among three routes; the rest fail at random."""
    servers = [serve() for _ in range(3)]
    keys = [[key(f"{at}-{n}") for n in range(2)] for at in range(3)]
    modes = ("chat_completions", "anthropic_messages", "codex_responses")
    entries = {f"p{at}": {"base_url": servers[at].url, "api_mode": modes[at]} for at in range(3)}
    home.configure(
        model={"provider": "p0", "default": "m"},
        providers=entries,
        fallback_providers=[{"provider": f"p{at}", "model": "m"} for at in (1, 2)],
    )
    for at in range(3):
        home.pool(
            f"custom:p{at}",
            *({"access_token": each, "base_url": servers[at].url} for each in keys[at]),
        )
    benching = [Fail(429, headers={"Retry-After": "0.01"}), Fail(401), Fail(402)]
    passing = [Fail(500), Fail(502), Fail(503), Fail(529), Say("cut", cut=True)] * 6 + [Hang()]

    def behave(seen):
        number = int(str(seen.body).partition("request ")[2].partition("!")[0])
        healthy = random.Random(number).choice([keys[0][1], keys[1][1], keys[2][1]])
        dice = random.Random(f"{number}{seen.key}{len(str(seen.body))}")
        # Only each pool's first key earns cooldowns, so the healthy key is never resting.
        faults = passing + benching * 10 * (seen.key in (pool[0] for pool in keys))
        return Say(f"answer {number}") if seen.key == healthy else dice.choice(faults)

    for server in servers:
        server.answer = behave
    slots = asyncio.Semaphore(16)
    async with Runtime(
        policy=Policy(retries=1, backoff_seconds=0, silence_seconds=1, route_rest_seconds=0.01)
    ) as runtime:

        async def one(number):
            async with slots:
                if number % 100 == 0:
                    await asyncio.to_thread(
                        home.spawn("keys", "reset", f"p{number % 3}", "id1").wait
                    )
                return (await runtime.complete(asking(f"request {number}!"))).reply.text

        assert await asyncio.gather(*map(one, range(1000))) == [
            f"answer {number}" for number in range(1000)
        ]
    assert [server.keys_seen for server in servers] == [set(pool) for pool in keys]


async def test_moa_consults_in_parallel_and_goes_on_without_a_failed_reference(home, serve):
    servers = {name: serve() for name in ("one", "two", "bad", "chief")}
    for name, server in servers.items():
        server.answer = lambda _, name=name: (
            Fail(400) if name == "bad" else Say(f"advice of {name}", pause=0.05)
        )
    overlap = []
    servers["two"].answer = lambda _: (
        overlap.append(len(servers["one"].asked) <= 1 and not servers["chief"].asked)
        or Say("advice of two")
    )
    preset = {
        "reference_models": [{"provider": name, "model": "m"} for name in ("one", "two", "bad")],
        "aggregator": {"provider": "chief", "model": "gemma-3"},
    }
    entries = {
        name: {"base_url": server.url, "api_key": key(name)} for name, server in servers.items()
    }
    home.configure(
        providers=entries | {"chief": entries["chief"] | {"api_mode": "codex_responses"}},
        moa={"presets": {"panel": preset}},
    )
    route = home.json("switch", "panel", "--provider", "moa")["to"]
    exchange = await answer()
    assert (route["api_mode"], route["context"]["tokens"], exchange.reply.text) == (
        "chat_completions",
        131_072,
        "advice of chief",
    )
    assert all(
        f"advice of {name}" in str(servers["chief"].asked[0].body) for name in ("one", "two")
    ) and overlap == [True]
    assert "without this reference" in str(exchange.hops) and all(
        s.keys_seen == {key(n)} for n, s in servers.items()
    )
