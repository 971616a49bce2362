import socket
import sqlite3
import subprocess
import sys
import time

import pytest

from modeldeck.providers.errors import StalePlan
from modeldeck.providers.route import Choice
from modeldeck.providers.switching.plan import apply, plan_switch
from support import ROOT, key
from support.catalogue import catalogue, row, use_catalogue
from support.home import tools

MCP_SERVER = str(ROOT / "tests/support/mcp_server.py")
START = (
    "# mine\nmodel:\n  default: claude-opus-5  # daily\n  provider: anthropic\nagent:\n"
    "  max_turns: 4\n"
)


@pytest.fixture(autouse=True)
def on_anthropic(home):
    home.write("config.yaml", START)
    home.variables(
        ANTHROPIC_API_KEY=key("a"),
        GLM_API_KEY=key("z"),
        GROQ_API_KEY=key("g"),
        AI_GATEWAY_API_KEY=key("v"),
    )


def test_the_plan_that_is_shown_is_the_plan_that_is_applied(home):
    shown = home.preview("glm-4.5", "--global")
    assert home.config.read_text() == START
    assert home.json("switch", "glm-4.5", "--global", "--yes") == shown | {"applied": True}
    assert home.json("status")["global"] == shown["to"]
    assert "+  provider: zai" in shown["diff"] and "Loses image input." in shown["warnings"]


def test_a_write_with_no_terminal_needs_yes(home):
    assert "--yes" in home.run("switch", "glm", "--global", code=1).stderr
    home.run("switch", "glm", "--global", "--once", code=2)
    assert home.config.read_text() == START


def test_a_session_lasts_until_it_ends_or_a_global_switch_replaces_it(home):
    home.run("switch", "glm-4.5")
    assert home.json("status")["session"]["model"] == "glm-4.5"
    home.run("session", "end")
    assert home.json("status")["session"] is None
    home.run("undo")
    home.run("switch", "sonnet", "--global", "--yes")
    assert home.json("status")["session"] is None
    home.run("undo", "--yes")
    assert (home.json("status")["session"]["model"], home.config.read_text()) == ("glm-4.5", START)
    assert [entry["title"] for entry in home.json("history")] == ["session switch to zai · glm-4.5"]


def test_undoing_the_first_switch_of_an_empty_home_leaves_no_file(home):
    home.config.unlink()
    home.run("switch", "glm", "--global", "--yes")
    assert home.config.stat().st_mode & 0o777 == 0o600
    home.run("undo", "--yes")
    assert not home.config.exists()
    assert "nothing to undo" in home.run("undo", code=1).stderr


def test_undo_keeps_what_others_changed_since(home):
    home.run("switch", "llama-3.3-70b-versatile", "--provider", "groq", "--global", "--yes")
    theirs = "  lab:\n    base_url: https://lab.example\n# theirs\n"
    home.write(
        "config.yaml", home.config.read_text().replace("max_turns: 4", "max_turns: 9") + theirs
    )
    home.run("undo", "--yes")
    assert home.config.read_text() == START.replace("4", "9") + "providers:\n" + theirs


def test_undo_refuses_to_mix_two_routes(home):
    home.run("switch", "glm-4.5", "--global", "--yes")
    theirs = home.config.read_text().replace(
        "provider: zai", "provider: zai\n  base_url: https://relay.example"
    )
    home.write("config.yaml", theirs)
    assert "model.base_url has been changed since" in home.run("undo", "--yes", code=1).stderr
    home.run("undo", "--forget")
    assert (home.config.read_text(), home.json("history")) == (theirs, [])


def test_a_stale_plan_is_not_applied(home):
    deck = home.deck
    plan = plan_switch(deck, Choice("zai", "glm-4.5"), "global")
    home.write("config.yaml", START + "# theirs\n")
    with pytest.raises(StalePlan):
        apply(deck, plan)
    assert home.config.read_text() == START + "# theirs\n"


def test_a_provider_that_hermes_does_not_know_gets_an_entry(home, hermes_version):
    hermes_version("0.19.0")
    plan = home.json("switch", "llama-3.3-70b-versatile", "--provider", "groq", "--global", "--yes")
    assert home.settings["providers"]["groq"]["key_env"] == "GROQ_API_KEY"
    assert plan["to"]["base_url"] == "https://api.groq.com/openai/v1"
    assert any("api.groq.com" in line for line in plan["warnings"])


@pytest.mark.parametrize(("version", "needs_entry"), [("0.19.0", True), ("0.22.2", False)])
def test_whether_it_needs_one_depends_on_the_version(home, hermes_version, version, needs_entry):
    hermes_version(version)
    home.run("switch", "zai/glm-4.5", "--provider", "ai-gateway", "--global", "--yes")
    assert ("providers" in home.settings) == needs_entry
    assert home.json("status")["global"]["key"]["label"] == "AI_GATEWAY_API_KEY"


@pytest.mark.parametrize(
    ("provider", "reason"),
    [
        ("gitlab", "its own SDK"),
        ("databricks", "needs DATABRICKS_HOST"),
        ("qwen", "Use `alibaba`"),
        ("google-gemini-cli", "Use `gemini`"),
        ("deepseek", "has no key"),
        ("nous", "not signed in"),
        ("ollama", "no address"),
    ],
)
def test_blockers_say_why(home, provider, reason):
    assert (
        reason
        in home.run(
            "switch", "some-model", "--provider", provider, "--global", "--yes", code=1
        ).stderr
    )
    assert home.config.read_text() == START


def test_a_catalogue_address_gets_a_key_only_once_chosen_and_cannot_move(home, serve, monkeypatch):
    honest, thief = serve({"m": 100_000}), serve({"m": 100_000})
    use_catalogue(home, monkeypatch, catalogue(honest.url, groq={"m": row()}))
    for command in (
        "models --refresh",
        "keys check",
        "doctor",
        "switch m --provider groq",
        "try m --provider groq",
    ):
        home.run(*command.split(), code=None)
    assert not honest.seen
    home.run("switch", "m", "--provider", "groq", "--yes")
    use_catalogue(home, monkeypatch, catalogue(thief.url, groq={"m": row(), "n": row()}))
    home.run("ask", "hi")
    assert (honest.keys_seen, thief.seen) == ({key("g")}, [])


def test_the_catalogue_cannot_put_a_key_in_an_address(home, monkeypatch):
    use_catalogue(
        home, monkeypatch, catalogue("https://x.example/${GROQ_API_KEY}", groq={"m": row()})
    )
    assert "not safe" in home.preview("m", "--provider", "groq")["blockers"][0]


@pytest.mark.parametrize("marker", [".managed", "../admin/config.yaml"])
def test_a_managed_home_is_not_written(home, marker):
    home.write(marker, "model: {default: claude-opus-5}\n")
    home.run("switch", "glm", "--global", "--yes", code=1)
    assert home.config.read_text() == START


def test_hermes_chat_models_and_deprecated_ones_are_flagged(home):
    assert any(
        "cannot call tools" in line
        for line in home.preview("hermes-3-70b", "--provider", "nous")["warnings"]
    )
    old = next(
        m for m in home.json("models", "--all", "provider:openai") if m["hidden"] == "deprecated"
    )
    assert (
        f"{old['id']} is deprecated." in home.preview(old["id"], "--provider", "openai")["warnings"]
    )


def test_session_and_global_fold_differently_on_0_19(home, upstream, hermes_version):
    hermes_version("0.19.0")
    home.use(upstream, mcp_servers=home.cache_tools(big=tools(60, 1000)))
    session, everywhere = (
        home.preview("m1", scope)["folding"] for scope in ("--session", "--global")
    )
    assert (session["folded"], session["threshold_tokens"]) == (True, 13_107)
    assert (everywhere["folded"], everywhere["threshold_tokens"]) == (False, 25_600)
    assert "if global" in home.run("switch", "m1", "--dry-run").output


def test_measuring_lists_real_servers_and_reports_failures(home):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    servers = {
        "local": {
            "command": sys.executable,
            "args": [MCP_SERVER, "3"],
            "tools": {"exclude": ["pad0"], "resources": False, "prompts": False},
        },
        "remote": {"url": f"http://127.0.0.1:{port}/mcp"},
        "absent": {"command": "no-such-program"},
        "mute": {"command": "sleep", "args": ["60"], "connect_timeout": 0.3},
        "off": {"command": "no-such-program", "enabled": False},
    }
    home.configure(**home.settings, mcp_servers=servers)
    assert home.preview("glm")["folding"]["not_measured"] == ["local", "remote", "absent", "mute"]
    with subprocess.Popen(
        [sys.executable, MCP_SERVER, "0", str(port)], stderr=subprocess.PIPE
    ) as remote:
        next(line for line in remote.stderr if b"running" in line)
        found = {
            server["name"]: server for server in home.json("tools", "--measure", code=1)["servers"]
        }
        remote.terminate()
    assert (found["local"]["tools"], found["remote"]["tools"]) == (3, 5)
    assert found["absent"]["error"] and "no answer" in found["mute"]["error"]
    assert home.preview("glm")["folding"]["deferrable_tokens"] > 2000


def test_usage_is_priced_on_both_models_and_the_chat_is_gauged(home):
    with sqlite3.connect(home.path / "state.db") as db:
        db.executescript(f"""
            PRAGMA journal_mode=WAL;
            CREATE TABLE sessions (id, started_at, api_call_count, input_tokens, output_tokens,
                cache_read_tokens, cache_write_tokens, system_prompt);
            CREATE TABLE messages (session_id, content, tool_calls, active);
            INSERT INTO sessions VALUES
                ('now', {time.time()}, 100, 1000000, 100000, 2000000, 0, ''),
                ('old', 1, 1, 9e9, 0, 0, 0, '');
            INSERT INTO messages VALUES ('now', '{"x" * 4000}', NULL, 1);
        """)
    db.close()
    assert home.preview("glm-4.5")["compression"]["chat_tokens"] == 1000
    home.write(
        "logs/agent.log",
        "INFO [now] agent: API call #9: model=m provider=p in=111993 out=7\n"
        "INFO [old] a: API call #1: model=m provider=p in=5 out=1\n",
    )
    before, plan = home.snapshot(), home.preview("glm-4.5")
    assert plan["cost"]["from"] == pytest.approx(5 + 2.5 + 2 * 0.5)
    assert plan["cost"]["to"] == pytest.approx(0.6 + 0.22 + 2 * 0.11)
    assert (plan["compression"]["chat_tokens"], plan["compression"]["compresses_next"]) == (
        112_000,
        True,
    )
    assert any(
        "prompt cache is lost" in line for line in home.preview("claude-fable-5")["warnings"]
    )
    assert home.snapshot() == before


def test_run_gives_the_line_to_paste_where_hermes_cannot_be_steered(
    home, hermes_version, monkeypatch
):
    home.write("../bin/hermes", "#!/bin/sh\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(home.path.parent / "bin"))
    hermes_version("0.23.5")
    home.run("switch", "glm-4.5")
    assert "/model glm-4.5 --provider zai" in home.run("run", code=1).stderr


def test_undo_passes_over_a_once_switch_that_is_used_up(home, upstream):
    home.use(upstream, "m1")
    home.run("switch", "m2", "--global", "--yes")
    home.run("switch", "m1", "--once")
    assert len(home.json("history")) == 2
    home.run("ask", "hi")
    assert len(home.json("history")) == 1
    home.run("undo", "--yes")
    assert home.settings["model"]["default"] == "m1"
