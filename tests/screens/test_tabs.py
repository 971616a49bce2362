import asyncio
import sys

import aiohttp
import pytest

from modeldeck.providers.session import traffic
from support import ROOT, key
from support.driving import driving
from support.home import cooling
from support.upstream import Fail, Say


@pytest.fixture(autouse=True)
def on_anthropic(home):
    home.configure(model={"default": "claude-opus-5", "provider": "anthropic"})
    home.variables(ANTHROPIC_API_KEY=key("a"), GLM_API_KEY=key("z"))


async def test_managing_a_pool(home, upstream, vault):
    home.variables()
    home.use(upstream)
    home.pool(
        "custom:lab",
        {"access_token": key("1"), "base_url": upstream.url} | cooling(300),
        {"access_token": key("2"), "base_url": upstream.url},
    )
    async with driving() as ui:
        await ui.press("2", then="back in 4:5")
        await ui.press("z", then="k1 is ready")
        await ui.press("ework⏎", then="lab · work")
        await ui.press("]")
        await ui.until(lambda: [row["label"] for row in home.rows("custom:lab")] == ["k2", "work"])
        await ui.press("sj⏎", then="custom:lab: round_robin")
        await ui.press("⏎", then="strategy round_robin")
        await ui.press("T", then="proves nothing")
        await ui.press("K⏎", then="Move these keys?")
        await ui.press("⏎", then="bridge installed")
        await ui.press("d", then="Delete work")
        await ui.press("⏎", then="Keys · 1")
    assert not home.files_holding(key("1"), key("2"))


async def test_a_two_entry_fallback_chain(home):
    async with driving() as ui:
        await ui.press("3aglm⏎", then="+fallback_providers")
        await ui.press("⏎", then="fallback 1")
        await ui.press("ahaiku⏎", then="Fallback 2")
        await ui.press("⏎", then="claude-haiku-5-5")
        assert ui.keys_pressed < 20
        await ui.press("jj[", then="to place 1")
        await ui.press("⏎")
        await ui.until(
            lambda: (
                [each["provider"] for each in home.settings["fallback_providers"]]
                == ["anthropic", "zai"]
            )
        )


async def test_side_tasks_show_their_real_models_and_can_be_changed(home):
    async with driving() as ui:
        await ui.press("3", then="Rehearsal")
        assert ui.keys_pressed == 1 and ui.text.count("auto → claude-opus-5") == 17
        await ui.press("j⏎haiku⏎", then="+  vision:")
        await ui.press("⏎", then="claude-haiku-5-5")
        assert ui.keys_pressed < 20
        await ui.press("Pacheap⏎", then="; vision")
        await ui.press("⎋d", then="-  vision:")
        await ui.press("⏎")
        await ui.until(lambda: not home.settings["auxiliary"])
        await ui.press("P⏎", then="Preset cheap")
        await ui.press("⏎")
        await ui.until(lambda: home.settings["auxiliary"])


async def test_changing_profile(home):
    home.write("profiles/work/config.yaml", "model: {default: glm-5, provider: zai}\n")
    async with driving() as ui:
        await ui.press("Oj⏎", then="work › global zai · glm-5")


async def test_the_doctor_previews_a_fix(home):
    home.write("config.yaml", "model: {default: glm-5, provider: zai, context_length: 128k}\n")
    async with driving() as ui:
        await ui.press("5", then="needs a plain number")
        await ui.settle()
        await ui.press("⏎", then="context_length: 128000")
        await ui.press("⏎")
        await ui.until(lambda: "plain number" not in ui.text and "Cause and fix" in ui.text)
    assert home.settings["model"]["context_length"] == 128_000


async def test_a_chat_shows_hops_switches_in_place_and_can_be_stopped(home, upstream):
    home.use(upstream, "m1", key("1"), key("2"))
    upstream.script = [
        Fail(429),
        Say("partial", cut=True),
        Say("a **bold** answer"),
        Say("second"),
        Say(["tick "] * 999, pause=0.05),
    ]
    async with driving() as ui:
        await ui.press("4hi⏎", then="lab · m1 · k2 · first token")
        assert "next key, k2" in ui.text and "a bold answer" in ui.text and "partial" not in ui.text
        await ui.press("/model m2 --once⏎", then="(•) o Once")
        await ui.settle()
        await ui.press("⏎", then="once lab · m2")
        await ui.press("more⏎", then="lab · m2 · k2")
        await ui.press("go⏎", then="tick tick")
        await ui.press("⎋", then="Stopped")
        await ui.until(lambda: not upstream.open_streams)
    assert [seen.body["model"] for seen in upstream.asked[-2:]] == ["m2", "m1"]
    assert len(upstream.asked[-1].body["messages"]) == 5


async def test_a_tool_call_asks_first(home, upstream):
    home.use(
        upstream,
        mcp_servers={
            "sums": {
                "command": sys.executable,
                "args": [str(ROOT / "tests/support/mcp_server.py"), "0"],
            }
        },
    )
    upstream.script = [Say("", call=("mcp__sums__add", {"a": 20, "b": 22}))]
    async with driving() as ui:
        await ui.press("4/tools⏎", then="1 tool")
        await ui.press("sum⏎", then="Run this tool?")
        await ui.press("any query⏎")  # the next message, typed as the question appeared
        assert "Run this tool?" in ui.text and len(upstream.asked) == 1
        await ui.pilot.press("ctrl+r")
        await ui.see("mcp__sums__add: 42")


async def test_a_long_reply_arrives_whole(home, upstream):
    home.use(upstream)
    upstream.script = [
        Say(["word ", "`code` ", "end.\n\n", "```py\nx = 1\n```\n"] * 500 + ["finis"])
    ]
    async with driving() as ui:
        await ui.press("4hi⏎", then="finis")
        assert ui.app.screen.transcript.text.count("word ") == 500


async def test_serving_from_the_app(home, upstream, monkeypatch):
    monkeypatch.setattr(traffic, "DEFAULT_PORT", 0)
    monkeypatch.setenv("MODELDECK_SERVE_TOKEN", "token")
    home.use(upstream)
    async with (
        driving() as ui,
        aiohttp.ClientSession(headers={"Authorization": "Bearer token"}) as agent,
    ):
        await ui.press("SS", then="● Serving on")
        url = f"http://127.0.0.1:{traffic.read(home.deck).port}/v1/chat/completions"
        await asyncio.wait_for(
            agent.post(url, json={"messages": [{"role": "user", "content": "hi"}]}), 10
        )
        await ui.until(lambda: ui.app.screen.table.rows)
    assert not traffic.read(home.deck).running


async def test_ctrl_c_stops_a_reply_or_a_dialog_before_it_quits(home, upstream):
    home.use(upstream, "m1", key("a"))
    upstream.script = [Say(["word "] * 500, pause=0.1)]
    async with driving() as ui:
        await ui.press("4hi⏎", then="word")
        await ui.pilot.press("ctrl+c")
        await ui.see("Stopped.")
        await ui.press("!", then="hi!")
        await ui.press("⎋1e", then="list its models")
        await ui.pilot.press("ctrl+c")
        await ui.see("favourite")
        assert ui.app.is_running


@pytest.mark.parametrize("theme", ["modeldeck", "nord", "textual-light"])
async def test_the_saved_theme_is_there_from_the_start(home, theme):
    async with driving() as ui:
        ui.app.theme = theme
        await ui.settle()
    async with driving() as ui:
        wanted = ui.app.available_themes[theme].background
        assert ui.app.screen.styles.background.hex.lower() == wanted.lower()


async def test_the_chat_follows_after_a_resize_and_keeps_the_keyboard(home, upstream):
    home.use(upstream)
    upstream.script = [Say(f"reply {n}\n\nmore\n\nend {n}") for n in range(4)]
    async with driving((80, 24)) as ui:
        await ui.press("4")
        for n in range(2):
            await ui.press("hi⏎", then=f"end {n}")
            await ui.until(lambda: "stop the reply" not in ui.text)
        for size in ((120, 50), (80, 24)):
            await ui.pilot.resize_terminal(*size)
            await ui.pilot.pause(0.2)
        assert "end 1" in ui.text
        await ui.pilot.press("pageup")
        await ui.see("Messages go to")
        await ui.press("⎋14quick⏎", then="end 2")


async def test_an_endpoint_that_wants_a_key_says_so_and_lists_once_it_has_one(home, upstream):
    home.configure(providers={"lab": {"base_url": upstream.url}})
    listing = upstream.pages["/v1/models"]
    upstream.pages["/v1/models"] = lambda seen: listing if seen.key else Fail(401)
    async with driving() as ui:
        await ui.click("! lab", then="It asks for a key")
        assert "keys add lab" in home.preview("m1", "--provider", "lab")["warnings"][0]

        await ui.press("a", then="paste it here")
        await ui.paste(key("lab"))
        await ui.press("⏎", then="m2")


async def test_a_long_id_keeps_its_auto_mark(home):
    home.configure(model={"default": "anthropic/claude-sonnet-4.5", "provider": "openrouter"})
    async with driving((80, 24)) as ui:
        await ui.press("3", then="auto → …/claude-son")


async def test_a_command_from_the_palette_is_not_typed_into_the_chat(home):
    async with driving() as ui:
        await ui.press("4⎋", then=" write ")
        await ui.pilot.press("ctrl+p")
        await ui.press("doctor⏎", then="Cause and fix")
