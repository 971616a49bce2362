import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from modeldeck.providers.session.runtime import Runtime
from support import key
from support.catalogue import catalogue, row, use_catalogue
from support.driving import driving
from support.peers import peer, turns
from support.plain_keys import PLAIN, plant_plain_keys
from support.upstream import Fail, Say


def test_hermes_follows_a_global_switch_and_its_undo_and_ignores_a_session(home, hermes, serve):
    a, b = serve({"m1": 131_072}), serve({"m2": 200_000})
    entry = {"base_url": b.url, "api_key": key("b"), "api_mode": "anthropic_messages"}
    home.configure(
        model={"provider": "custom", "default": "m1", "base_url": a.url, "api_key": key("a")},
        providers={"b": entry},
    )
    assert home.json("status")["hermes_version"] == "0.19.0"
    counts = []
    for command in ("switch m2 --provider b --session", "switch m2 --provider b --global", "undo"):
        home.run(*command.split(), "--yes")
        hermes.ask()
        counts.append((len(turns(a)), len(turns(b))))
    assert counts == [(1, 0), (1, 1), (2, 1)]
    assert (a.keys_seen, b.keys_seen) == ({key("a")}, {key("b")})


def test_hermes_reaches_a_catalogue_provider_through_the_added_entry(
    home, hermes, serve, monkeypatch
):
    server = serve({})
    use_catalogue(home, monkeypatch, catalogue(server.url, acme={"x": row(99_000)}))
    home.variables(ACME_API_KEY=key("a"))
    home.run("switch", "x", "--provider", "acme", "--global", "--yes")
    assert hermes.figures()["window"] == 99_000 and server.keys_seen == {key("a")}


@pytest.mark.parametrize("target", ["--provider other", "--provider zai", "--base-url URL"])
def test_run_starts_hermes_on_the_session_route(home, serve, upstream, target):
    other = serve({"m2": 200_000})
    home.use(
        upstream,
        "m1",
        key("a"),
        providers={"other": {"base_url": other.url, "api_key": key("b")}}
        if "other" in target
        else {},
    )
    home.variables(GLM_API_KEY=key("b"), GLM_BASE_URL=other.url)
    home.run("switch", "m2", *target.replace("URL", other.url).split())
    before = home.config.read_bytes()
    assert home.spawn("run", "--", "-z", "hi").communicate()[0].strip() == "hello there"
    assert [seen.body["model"] for seen in turns(other)] == ["m2"] and not upstream.asked
    assert (
        other.keys_seen == (set() if "URL" in target else {key("b")})
        and home.config.read_bytes() == before
    )


@pytest.mark.parametrize("provider", ["lab", "deepseek", "anthropic", "openrouter"])
async def test_three_keys_in_the_keyring_rotate_in_hermes(
    home, hermes, gnome_keyring, upstream, provider
):
    keys = [key(f"ring{number}") for number in (1, 2, 3)]
    home.use(upstream)
    if provider != "lab":
        home.configure(model={"provider": provider, "default": "deepseek-v4-pro"})
        home.variables(**{f"{provider.upper()}_BASE_URL": upstream.url})
    async with driving() as ui:
        await ui.press("2")
        for number, each in enumerate(keys, 1):
            await ui.press("a⏎", then="It goes in the OS keyring")
            await ui.paste(each)
            await ui.press("⏎", then=f"Keys · {number}")
        home.variables()  # each key now carries its own address
        upstream.answer = lambda seen: (
            Fail(402, "Insufficient balance") if seen.key == keys[0] else Say()
        )
        assert hermes.ask().strip() == "hello there"
        assert [seen.key for seen in turns(upstream)] == keys[:2]
        await ui.see("back in 59:")
    assert "Hermes gets 3 keys" in home.run("keys", "bridge", "check").output
    assert not home.files_holding(*keys)


def test_secured_keys_still_reach_hermes(home, hermes, gnome_keyring, upstream):
    plant_plain_keys(home, upstream)
    assert "Hermes was seen to get each one" in home.run("keys", "secure", "--yes").output
    hermes.ask()
    assert upstream.keys_seen == {PLAIN[0]} and not home.files_holding(*PLAIN)
    gnome_keyring.lock()
    assert "the keyring is locked" in home.run("keys", "secure", "--back", "--yes", code=1).stderr


def test_hermes_and_modeldeck_add_100_keys_side_by_side(home, hermes):
    keys = [key(f"{number:04}") for number in range(100)]

    def add(number):
        if number % 2:
            hermes.run("auth", "add", "deepseek", "--api-key", keys[number], "--label", str(number))
        else:
            home.spawn("keys", "add", "deepseek", "--store", "file").communicate(keys[number])

    with ThreadPoolExecutor(4) as writers:
        list(writers.map(add, range(100)))
    assert sorted(each["access_token"] for each in home.rows("deepseek")) == keys


@pytest.mark.parametrize(
    ("failure", "reply"), [("429", Fail(429, headers={"Retry-After": "1"})), ("down", Fail(503))]
)
def test_the_rehearsal_names_the_hop_that_hermes_takes(
    home, hermes, serve, upstream, failure, reply
):
    spare = serve({"m2": 200_000})
    home.use(
        upstream,
        "m1",
        key("a"),
        key("b"),
        providers={"spare": {"base_url": spare.url, "api_key": key("c")}},
    )
    home.run("fallback", "add", "m2", "--provider", "spare", "--yes")
    landing = next(stop for stop in home.json("fallback", "rehearse")[failure] if stop["answers"])
    upstream.answer = lambda seen: Say() if failure == "429" and seen.key == key("b") else reply
    assert hermes.ask().strip() == "hello there"
    last = (turns(spare) or turns(upstream))[-1]
    assert (landing["model"], {"k2": key("b"), "spare": key("c")}[landing["key"]]) == (
        last.body["model"],
        last.key,
    )


def test_hermes_uses_the_saved_side_task_route(home, hermes, serve, upstream):
    side = serve({"tiny": 131_072})
    home.use(
        upstream, "m1", key("a"), providers={"side": {"base_url": side.url, "api_key": key("s")}}
    )
    home.run("routing", "task", "title_generation", "tiny", "--provider", "side", "--yes")
    hermes.python("from agent.title_generator import generate_title; generate_title('hi', 'hello')")
    assert [(seen.body["model"], seen.key) for seen in side.asked] == [
        ("tiny", key("s"))
    ] and not upstream.asked


def test_hermes_loads_the_starter_plugin(home, hermes, upstream):
    home.run("providers", "new", "acme")
    home.variables(ACME_API_KEY=key("a"), ACME_BASE_URL=upstream.url)
    home.run("switch", "m1", "--provider", "acme", "--global", "--yes")
    hermes.ask()
    assert turns(upstream)[0].key == key("a")


def test_a_live_hermes_moves_to_another_protocol_between_a_tool_call_and_its_result(
    home, serve, upstream
):
    claude = serve({"m2": 200_000})
    home.use(
        upstream,
        "m1",
        key("a"),
        providers={
            "claude": {
                "base_url": claude.url,
                "api_key": key("c"),
                "api_mode": "anthropic_messages",
            }
        },
    )

    def switch_and_call(seen):
        home.spawn("switch", "m2", "--provider", "claude").wait()
        return Say("", call=("terminal", {"command": "echo $((6 * 7))"}))

    upstream.answer, claude.answer = switch_and_call, lambda _: Say("carried on")
    assert home.spawn("run", "--live", "--", "-z", "hi").communicate()[0].strip() == "carried on"
    [use], [result] = (turn["content"] for turn in turns(claude)[0].body["messages"][-2:])
    assert result["tool_use_id"] == use["id"] and "42" in json.dumps(result)
    assert (upstream.keys_seen, claude.keys_seen) == ({key("a")}, {key("c")})


async def test_acp_against_hermes_acp(home, upstream):
    home.use(upstream)
    home.variables(
        HERMES_COPILOT_ACP_COMMAND=peer("hermes/bin/hermes-acp"), HERMES_COPILOT_ACP_ARGS=""
    )
    home.run("switch", "any", "--provider", "copilot-acp")
    async with Runtime() as runtime:
        exchange = await runtime.complete(
            {"messages": [{"role": "user", "content": "a marked question"}]}
        )
    assert exchange.reply.text == "hello there" and "a marked question" in str(
        turns(upstream)[0].body
    )


def test_published_plugins_load_and_list_their_models(home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(peer("plugins")))
    names = ["cruise", "tokenlab", "apertis"]
    home.configure(plugins={"enabled": [*names, "tokenlab-provider", "zenmux"]})
    listed, complaints = home.spawn("providers", "--json").communicate()
    assert {row["name"] for row in json.loads(listed) if row["origin"] == "plugin"} == set(names)
    assert "needs Hermes's internals" in complaints
    for name in names:
        assert json.loads(home.spawn("models", f"provider:{name}", "--json").communicate()[0])


@pytest.mark.parametrize("client", ["llm", "opencode"])
def test_other_agents_complete_a_request(home, upstream, client, monkeypatch):
    home.use(upstream, "m1", key("a"), api_mode="anthropic_messages")
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": "{env:OPENAI_BASE_URL}", "apiKey": "{env:OPENAI_API_KEY}"},
        "models": {"modeldeck": {}},
    }
    home.write("../opencode.json", json.dumps({"provider": {"modeldeck": provider}}))
    for name in ("OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_PURE"):
        monkeypatch.setenv(name, "1")
    command = (
        [peer("llm/bin/llm"), "-m", "gpt-4o-mini", "hi"]
        if client == "llm"
        else [peer("opencode/node_modules/.bin/opencode"), "run", "-m", "modeldeck/modeldeck", "hi"]
    )
    said, complaints = home.spawn(
        "run", "--live", "--", *command, cwd=home.path.parent, stdin=subprocess.DEVNULL
    ).communicate(timeout=120)
    assert "hello there" in said, complaints
