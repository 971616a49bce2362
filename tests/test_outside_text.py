"""Marked keys and hostile text are planted everywhere; neither may come out."""

import json
import re

import pytest

from modeldeck.screens.models import ModelsTab
from support import key
from support.catalogue import catalogue, row, use_catalogue
from support.driving import driving
from support.home import tools
from support.upstream import Fail, Raw, Say

NASTY = "[bold red]x[/][/oops]\x1b]0;title\x07\x9b2J\u202e"
STEERING = re.compile("[\x07\x9b\u202e]|\x1b")
COMMANDS = [
    "status", "status --refresh", "models --all", "providers", "keys list", "keys check",
    "keys bridge", "tools", "keys secure --dry-run", "routing", "fallback", "fallback rehearse",
    "doctor", "compare m1", "ask hi", "ask hi", "switch m2 --global --yes --why",
    "switch glm-x --provider zai --global --yes", "history", "undo --yes",
    "preset save p", "preset list", "preset export p", "try m1", "session end",
]  # fmt: skip


@pytest.fixture(autouse=True)
def planted(home, upstream, monkeypatch):
    def echo(seen):
        return Fail(400, f"{NASTY} you sent {seen.key}")

    use_catalogue(
        home,
        monkeypatch,
        catalogue(
            zai={"glm-x": row(name=NASTY), NASTY: row(release_date=NASTY)}, **{NASTY: {"m1": row()}}
        ),
    )
    servers = home.cache_tools(**{NASTY: tools(1)}) | {
        "other": {"command": "x", "env": {"TOKEN": key("mcp")}}
    }
    home.configure(
        model={
            "provider": "custom",
            "default": "m1",
            "base_url": upstream.url,
            "api_key": key("inline"),
        },
        providers={
            "lab": {
                "name": NASTY,
                "base_url": f"https://user:{key('url')}@lab.example/v1?api_key={key('query')}",
            }
        },
        auxiliary={NASTY: {"provider": NASTY, "model": NASTY, "api_key": key("task")}},
        mcp_servers=servers,
    )
    home.variables(GLM_API_KEY=key("env"), GLM_BASE_URL=upstream.url)
    failed = {"last_status": "exhausted", "last_error_message": f"{NASTY} {key('row')}"}
    home.pool(
        "zai", {"access_token": key("row"), "label": NASTY, "base_url": upstream.url} | failed
    )
    upstream.pages["/v1/models"] = lambda seen: (
        echo(seen)
        if seen.key == key("env")
        else Raw({"data": [{"id": n} for n in ("m1", "m2", NASTY)]})
    )
    upstream.script, upstream.answer = [Say([NASTY, *key("inline")])], echo


@pytest.mark.parametrize("flags", [["--verbose"], ["--json"]])
def test_commands(home, flags):
    for command in COMMANDS:
        result = home.run(*command.split(), *flags, code=None)
        assert "sk-marked" not in result.output and not STEERING.search(result.output), command
        if flags == ["--json"] and result.exit_code != 2:
            json.loads(result.stdout)
    assert all(file.stat().st_mode & 0o777 == 0o600 for file in home.files_holding("sk-marked"))


async def test_screens(home):
    tour = [
        "",
        ".",
        "/oops⏎",
        "g",
        "w",
        "l",
        "t",
        "⎋",
        "c",
        "⎋v",
        "⎋⎋hjjjjj",
        "je",
        "⎋2",
        "T",
        "e",
        "⎋d",
        "⎋3",
        "⏎",
        "⎋5",
        "4hi⏎",
        "hi⏎",
        "⎋?",
    ]
    async with driving((160, 45)) as ui:
        for keys in tour:
            await ui.press(keys)
            await ui.settle()
            await ui.pilot.pause(0.15)
            shown = ui.text + ui.messages
            assert "sk-marked" not in shown + ui.app.export_screenshot() and not STEERING.search(
                shown
            ), keys
        assert "[/oops]" in ui.text and "you sent …" in ui.app.screen_stack[0].transcript.text


async def test_a_crash_report(home, monkeypatch, capsys):
    def crash(tab):
        secret = tab.deck.config.model.key.reveal()
        raise ValueError(secret)

    monkeypatch.setattr(ModelsTab, "action_mark", crash)
    with pytest.raises(ValueError):
        async with driving() as ui:
            await ui.pilot.press("space")
    report = "".join(capsys.readouterr())
    assert "ValueError: …" in report and "sk-marked" not in report
