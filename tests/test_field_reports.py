"""Faults that people met in other tools, each with the right result."""

import json
import time

import pytest

from modeldeck.providers.credentials import manage
from support import key
from support.catalogue import catalogue, row, use_catalogue
from support.driving import driving
from support.home import cooling, tools
from support.upstream import Fail, Hang, Raw

GLOBALLY = ("--global", "--yes")


def warned(plan, text):
    return any(text in line for line in plan["warnings"])


def test_01_a_provider_switch_leaves_nothing_behind(home, serve):
    a, b = serve({}), serve({})
    old = {
        "provider": "custom",
        "default": "alpha-1",
        "base_url": a.url,
        "api_mode": "codex_responses",
    }
    home.configure(
        model=old
        | {"api_key": key("a"), "api": key("a"), "key_env": "A_KEY", "api_key_env": "A_KEY"}
    )
    home.variables(DEEPSEEK_API_KEY=key("b"), DEEPSEEK_BASE_URL=b.url)
    plan = home.json("switch", "deepseek-v4-pro", "--provider", "deepseek", *GLOBALLY)
    home.run("ask", "hi")
    assert home.settings["model"] == {"provider": "deepseek", "default": "deepseek-v4-pro"}
    assert "-  api_key: …" in plan["diff"] and key("a") not in json.dumps(plan)
    [(name, rescued)] = home.settings["providers"].items()
    assert (rescued["base_url"], rescued["api_key"]) == (a.url, key("a"))
    home.run("switch", "alpha-1", "--provider", name)
    home.run("ask", "hi")
    assert (a.keys_seen, b.keys_seen) == ({key("a")}, {key("b")})


def test_02_one_provider_two_protocols(home, upstream, monkeypatch):
    use_catalogue(
        home,
        monkeypatch,
        catalogue(
            upstream.url,
            acme={"chat-1": row(), "msg-1": row(provider={"npm": "@ai-sdk/anthropic"})},
        ),
    )
    home.variables(ACME_API_KEY=key("a"))
    for model in ("chat-1", "msg-1", "chat-1"):
        home.run("switch", model, "--provider", "acme", *GLOBALLY)
        home.run("ask", "hi")
    assert [seen.path for seen in upstream.asked] == [
        "/v1/chat/completions",
        "/v1/messages",
        "/v1/chat/completions",
    ]
    assert home.settings["providers"]["acme"]["base_url"] == upstream.url


def test_03_a_pin_belongs_to_one_route(home, serve):
    relay = serve({"big-1": 272_000, "small-1": 128_000})
    home.configure(
        model={"default": "big-1", "provider": "relay", "context_length": 900_000},
        providers={"relay": {"base_url": relay.url}},
    )
    before = home.config.read_text()
    same = home.json("switch", "big-1", *GLOBALLY)
    assert same["to"]["context"]["source"] == "pinned" and warned(
        same, "above the live limit of 272,000"
    )
    assert home.json("switch", "small-1")["to"]["context"]["tokens"] == 128_000
    assert home.config.read_text() == before
    assert warned(home.preview("small-1", "--global"), "can be kept under that model's own entry")
    home.run("switch", "small-1", "--keep-pin", *GLOBALLY)
    assert "context_length" not in home.settings["model"]
    assert home.settings["providers"]["relay"]["models"] == {"big-1": {"context_length": 900_000}}


@pytest.mark.parametrize(
    ("parameters", "expected"), [("stop x\nnum_ctx 32768", 32_768), ("", 4096)]
)
def test_04_ollamas_trained_maximum_is_not_its_window(home, serve, parameters, expected):
    ollama = serve({"demo:latest": None})
    ollama.pages["/api/tags"] = Raw({"models": [{"name": "demo:latest"}]})
    ollama.pages["/api/ps"] = Raw({"models": [{"name": "demo:latest", "context_length": 4096}]})
    ollama.pages["/api/show"] = Raw(
        {"model_info": {"demo.context_length": 131_072}, "parameters": parameters}
    )
    plan = home.preview("demo", "--base-url", ollama.url, "--global")
    assert plan["to"]["context"]["tokens"] == expected
    assert "Hermes needs 64,000. Raise it on the server" in plan["blockers"][0]
    assert "pin" not in " ".join(plan["warnings"] + plan["blockers"]).lower()


@pytest.mark.parametrize(
    ("pages", "tokens", "source"),
    [
        (
            {
                "/v1/models": {
                    "data": [
                        {
                            "id": "/m/x.gguf",
                            "owned_by": "llamacpp",
                            "meta": {"n_ctx_train": 262_144, "n_ctx": 98_304},
                        }
                    ]
                }
            },
            98_304,
            "llama.cpp",
        ),
        (
            {"/v1/models": {"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 65_536}]}},
            65_536,
            "vLLM",
        ),
        (
            {
                "/api/tags": {"error": "?"},
                "/api/v1/models": {
                    "models": [{"key": "m", "loaded_instances": [], "max_context_length": 131_072}]
                },
            },
            131_072,
            "LM Studio: not loaded, at most",
        ),
    ],
)
def test_05_other_local_servers(home, serve, pages, tokens, source):
    server = serve()
    server.pages |= {path: Raw(body) for path, body in pages.items()}
    home.write(
        "context_length_cache.yaml",
        f"context_lengths: {{'m@{server.url}': 131072}}" if source == "vLLM" else "",
    )
    context = home.preview("m", "--base-url", server.url)["to"]["context"]
    assert (context["tokens"], context["source"]) == (tokens, source)
    assert {seen.method for seen in server.seen} == {"GET"}


def test_06_a_save_changes_only_what_was_asked(home, upstream):
    text = (
        f"# mine\nmodel:\n  default: m1\n  provider: custom\n  base_url: {upstream.url}\n"
        f"  api_key: ${{RELAY_KEY}}\nodd: [1]\n_config_version: 52\n"
    )
    home.write("config.yaml", text)
    home.variables(RELAY_KEY=key("a"))
    assert key("a") not in home.run("switch", "m2", "--verbose", *GLOBALLY).output
    assert home.config.read_text() == text.replace("m1", "m2")
    assert "masked" in home.run("keys", "add", "zai", stdin="sk-...1234", code=1).stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.yaml", "model: [a\n"),
        ("config.yaml", "- a\n"),
        ("config.yaml/x", ""),
        ("auth.json", '{"version": 1, "cred'),
        ("auth.json", "[]"),
        ("auth.json", '{"credential_pool": {"zai": 3}}'),
    ],
)
def test_07_unreadable_is_not_empty(home, name, content):
    home.variables(GLM_API_KEY=key("z"))
    file = home.write(name, content)
    command = (
        ("keys", "add", "zai")
        if name == "auth.json"
        else ("switch", "glm-5", "--provider", "zai", *GLOBALLY)
    )
    assert name.removesuffix("/x") in home.run(*command, stdin=key("b"), code=1).stderr
    assert file.read_text() == content


def test_08_line_ends_and_symlinks(home):
    target = home.write(
        "../dotfiles/hermes.yaml",
        b"model: {default: a}\r\nmodel:\r\n  default: b\r\ncustom_providers:\r\n"
        b"- name: old\r\n  base_url: https://a.example/v1\r\n",
    )
    target.chmod(0o640)
    home.config.symlink_to(target)
    for model in ("one", "two", "three"):
        assert warned(
            home.json("switch", model, "--provider", "old", *GLOBALLY), "`model` appears twice"
        )
    saved = target.read_bytes()
    assert home.config.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert saved.count(b"\n") == saved.count(b"\r\n") and saved.count(b"custom_providers") == 1
    assert home.settings["model"] == {"default": "three", "provider": "custom:old"}


@pytest.mark.parametrize("text", ['model: ""\n', "model: vendor/alpha-1\n", "agent: {}\n"])
def test_09_the_model_value_is_not_always_a_mapping(home, text):
    home.write("config.yaml", text)
    home.variables(GLM_API_KEY=key("z"))
    home.run("switch", "glm-5", "--provider", "zai", *GLOBALLY)
    assert home.settings["model"] == {"default": "glm-5", "provider": "zai"}


def test_10_both_provider_layouts(home, hermes_version):
    hermes_version("0.19.0")
    new = {"api": "https://b.example", "transport": "anthropic_messages", "models": ["m1"]}
    home.configure(
        custom_providers=[{"name": "old", "base_url": "https://a.example/v1"}],
        providers={"new": new},
    )
    assert {"new", "custom:old"} <= {row["name"] for row in home.json("providers")}
    home.run(
        "providers", "add", "new", "https://c.example", "--api-mode", "codex_responses", "--yes"
    )
    home.run("providers", "add", "old", "https://d.example/v1", "--yes")
    home.run("providers", "add", "third", "https://e.example/v1", "--yes")
    assert home.settings["providers"]["new"] == new | {
        "api": "https://c.example",
        "transport": "codex_responses",
    }
    assert home.settings["custom_providers"] == [
        {"name": "old", "base_url": "https://d.example/v1"}
    ]
    assert warned(home.preview("m1", "--global"), "gives new no key pool")


def test_11_session_and_global_are_different_commits(home, upstream):
    home.use(upstream)
    before = home.config.read_text()
    home.run("switch", "m2")
    home.run("switch", "small", *GLOBALLY, code=1)
    assert home.config.read_text() == before
    said = home.run("switch", "m2", *GLOBALLY).output
    assert "New Hermes chats start on" in said and "keep their model until you type /model" in said


def test_12_a_reset_sticks(home, hermes_version):
    hermes_version("0.19.0")
    resting = cooling(6 * 86_400) | {
        "failure_reason": "billing",
        "model_cooldowns": {"m": time.time() + 99},
    }
    home.pool("zai", {"access_token": key("a")} | resting, {"access_token": key("b")} | resting)
    stale = home.auth.read_text()
    assert "may put the cooldown back" in home.run("keys", "reset", "zai", "id1").output
    first, second = home.rows("zai")
    assert (
        first["last_status"] is first["last_error_reset_at"] is None and first["status_cleared_at"]
    )
    assert not {"model_cooldowns", "failure_reason"} & first.keys()
    assert second == json.loads(stale)["credential_pool"]["zai"][1]
    home.write("auth.json", stale)
    assert "Hermes has undone the reset of k1" in home.run("keys", "list").stderr


def test_13_a_new_key_does_not_inherit_the_old_keys_state(home, monkeypatch):
    home.pool(
        "zai",
        {"source": "env:GLM_API_KEY", "secret_fingerprint": "sha256:0000000000000000"}
        | cooling(999),
    )
    home.variables(GLM_API_KEY=key("new"))
    monkeypatch.setenv("GLM_API_KEY", key("shell"))
    assert [(k["store"], k["status"], k["next"]) for k in home.json("keys", "list")] == [
        (".env", "ok", True),
        ("shell", "shadowed", False),
    ]
    assert "clear the cooldown" in [finding["fix"] for finding in home.json("doctor")]
    home.run("doctor", "--fix", "--yes")
    assert home.rows("zai")[0]["last_status"] is None and key("new") not in home.auth.read_text()


def test_14_cooling_dead_and_missing_differ(home, upstream):
    home.use(upstream, "alpha-1")
    dead = {"last_status": "dead", "last_error_code": 401, "last_error_reason": "token_revoked"}
    rows = (cooling(1200), dead, {"model_cooldowns": {"alpha-1": time.time() + 7200}})
    home.pool(
        "custom:lab",
        *(
            {"access_token": key(f"k{n}"), "base_url": upstream.url} | state
            for n, state in enumerate(rows)
        ),
    )
    back = time.strftime("%H:%M", time.localtime(rows[0]["last_error_reset_at"]))
    assert f"none ready until {back}" in home.preview("alpha-1")["blockers"][0]
    assert f"until {back}" in home.run("ask", "hi", code=1).stderr and not upstream.asked
    assert home.preview("beta-1", "--provider", "lab")["to"]["key"]["id"] == "id3"
    second = home.json("keys", "list")[1]
    assert second["retry_at"] is None and "sign in again" in second["cause"]


def test_15_removal_sticks_and_spares_siblings(home, monkeypatch):
    monkeypatch.setenv("GLM_API_KEY", key("shell"))
    login = {"source": "manual:device_code", "auth_type": "oauth"}
    home.pool(
        "zai",
        {"source": "env:GLM_API_KEY"},
        login | {"access_token": key("a")},
        login | {"access_token": key("b")},
    )
    home.run("keys", "remove", "zai", "id1", "--yes")
    home.run("keys", "remove", "zai", "id2", "--yes")
    assert [(k["id"], k["status"]) for k in home.json("keys", "list")] == [("id3", "ok")]
    home.run("keys", "add", "zai", stdin=key("shell"))
    assert json.loads(home.auth.read_text())["suppressed_sources"]["zai"] == []


def test_16_another_process_writes_between_preview_and_commit(home):
    home.pool("zai", {"access_token": key("a"), "refresh_token": "r1"}, {"access_token": key("b")})
    deck = home.deck
    second = deck.pools.keys(deck.directory.require("zai"))[1]
    home.pool(
        "zai",
        {"access_token": key("a"), "refresh_token": "r2", "novel": 1},
        {"access_token": key("b")},
        {"access_token": key("c")},
    )
    expected = home.rows("zai")
    manage.rename(deck, second, "work")
    expected[1]["label"] = "work"
    assert home.rows("zai") == expected


def test_17_refresh_tokens_are_single_use(home, upstream):
    login = {
        "source": "device_code",
        "auth_type": "oauth",
        "access_token": key("old"),
        "refresh_token": "refresh-token-1",
        "expires_at": "2020-01-01T00:00:00Z",
    }
    home.pool("nous", login)
    home.use(upstream)
    home.write("profiles/work/config.yaml", home.config.read_text())
    for command in (
        "keys list",
        "keys check",
        "switch x --provider nous --dry-run",
        "preset save p",
        "switch m2 --global -y",
        "-p work preset apply p -y",
    ):
        home.run(*command.split(), code=None)
    assert home.files_holding("refresh-token-1") == [home.auth]
    home.pool("nous", login | {"refresh_token": "refresh-token-2"})
    home.run("undo", "--yes")
    assert home.rows("nous")[0]["refresh_token"] == "refresh-token-2"
    home.write("profiles/work/auth.json", home.auth.read_text())
    assert "hold the same refresh token" in home.run("doctor").output


def test_18_fallbacks_and_side_tasks_are_part_of_the_preview(home):
    side = {"compression": {"provider": "anthropic", "model": "claude-haiku-4-5"}}
    home.configure(
        model={"provider": "anthropic", "default": "claude-opus-5"},
        auxiliary=side,
        fallback_providers=[{"provider": "zai", "model": "glm-5"}],
    )
    home.variables(ANTHROPIC_API_KEY=key("a"), GLM_API_KEY=key("z"))
    plan = home.preview("deepseek-v4-pro", "--provider", "deepseek", "--global")
    assert "deepseek has no key" in plan["blockers"][0]
    assert warned(plan, "would reach the fallback zai · glm-5 at $1.00") and warned(
        plan, "compression (anthropic)"
    )


async def test_19_the_picker_never_waits_for_the_network(home, serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("MODELDECK_CATALOG", f"{server.root}/api.json")
    server.pages["/api.json"] = Raw(catalogue(zai={"glm-x": row()}))
    with monkeypatch.context() as past:
        then = time.time() - 9 * 86_400
        past.setattr(time, "time", lambda: then)
        home.deck.catalogs.refresh()
    server.pages |= {"/api.json": Hang(), "/v1/models": Fail(401)}
    home.configure(model={"provider": "zai", "default": "in-no-list"})
    home.variables(GLM_API_KEY=key("z"), GLM_BASE_URL=server.url)
    async with driving(settle=False) as ui:
        await ui.see("9 days old")
        await ui.see("the model list answered 401")
        assert "glm-x" in ui.text
        await ui.press("/in-no⏎", then="Switch model")


def test_20_catalogue_rows_can_be_wrong(home, upstream, monkeypatch):
    nothing = row(0, 0)
    del nothing["cost"]
    use_catalogue(
        home,
        monkeypatch,
        catalogue(
            zai={"x": row(20_000, 64_000), "y": nothing, "m1": row(1_000_000)},
            deepseek={"m1": row(200_000)},
        ),
    )
    rows = {model["id"]: model for model in home.json("models", "provider:zai")}
    assert rows["x"]["suspect"] and (rows["y"]["context"], rows["y"]["input_price"]) == (None, None)
    assert home.preview("y", "--provider", "zai")["to"]["context"]["guess"]
    assert home.preview("m1", "--provider", "deepseek")["to"]["context"]["tokens"] == 200_000
    home.variables(DEEPSEEK_API_KEY=key("d"), DEEPSEEK_BASE_URL=upstream.url)
    assert home.preview("m1", "--provider", "deepseek")["to"]["context"]["tokens"] == 131_072


@pytest.mark.parametrize(
    ("version", "expected"),
    [("0.19.0", [(False, 20_000), (True, 10_000)]), ("0.22.2", [(True, 4000), (True, 4000)])],
)
def test_21_folding_depends_on_the_version(home, upstream, hermes_version, version, expected):
    hermes_version(version)
    home.use(upstream, mcp_servers=home.cache_tools(s=tools(12, 3882)))
    plans = [
        home.preview("m2", "--global", "--pin", window)["folding"] for window in (200_000, 100_000)
    ]
    assert [(f["folded"], f["threshold_tokens"]) for f in plans] == expected
    assert plans[0]["deferrable_tokens"] == 12_000
    assert (
        "folded, still callable"
        in home.run("switch", "m2", "--global", "--pin", 100_000, "--dry-run").output
    )
    home.cache_tools(s=[{"name": "t", "inputSchema": {}}])
    assert home.preview("m2", "--global")["folding"]["lower_bound"]
    (home.path / "cache/mcp_schema_cache.json").unlink()
    assert home.preview("m2", "--global")["folding"]["deferrable_tokens"] is None
