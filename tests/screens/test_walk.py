"""Every screen, on every kind of home, at the smallest size: it fits, and it can be left."""

import random

import pytest

from support import key
from support.driving import driving
from support.home import cooling, tools

PLACES = {
    "/glm-4.5⏎": "Switch model",
    "/glm-4.5⏎g": "Switch model",
    "/glm-4.5⏎p": "Pin the window",
    "?": "Keys",
    "/glm-5↓c": "cheapest first",
    "/glm-5↓ ↓ c": "Side by side",
    "v": "Input price",
    "e": "Add an endpoint",
    "a": "Add a key for",
    "2a": "Add a key for",
    "2L": "Sign in to",
    "3a": "Add a fallback",
    "3aglm-4.7⏎": "Fallback",
    "3A": "alias",
    "3P": "Presets",
    "S": "Not serving",
    "O": "Hermes profile",
}


def furnish(home, kind):
    if kind != "empty":
        home.configure(
            model={"default": "claude-sonnet-5", "provider": "anthropic", "context_length": "2M"},
            fallback_providers=[{"provider": "zai", "model": "glm-5"}],
            mcp_servers=home.cache_tools(notes=tools(24, 3500)),
        )
        home.variables(ANTHROPIC_API_KEY=key("work"))
        home.pool("zai", {"access_token": key("a")}, {"access_token": key("b")} | cooling(250))
        home.write("logs/agent.log", "[s] x API call #1: model=m provider=p in=112000 out=0\n")
    if kind == "broken":
        home.write("config.yaml", home.config.read_text().replace("  provider", "\tprovider"))
        home.write("auth.json", '{"version": 1,')
        home.write(".env", "not a setting\n")


@pytest.mark.parametrize("kind", ["empty", "typical", "broken"])
async def test_each_dialog_fits_and_a_click_leaves_it(home, kind):
    furnish(home, kind)
    before = home.snapshot()
    async with driving((80, 24)) as ui:
        for keys, title in PLACES.items():
            await ui.press(keys, then=title)
            await ui.settle()
            assert ui.app.screen.region.contains_region(ui.app.screen.frame.region), keys
            while (dialog := ui.app.screen).is_modal:
                await ui.click("esc c")
                await ui.until(lambda dialog=dialog: ui.app.screen is not dialog, keys)
            await ui.click("1 Models")
            await ui.press("⎋")
    assert home.snapshot() == before


@pytest.mark.parametrize("kind", ["empty", "typical", "broken"])
async def test_random_keys_clicks_and_resizes_never_crash(home, kind):
    furnish(home, kind)
    dice = random.Random(kind)
    keys = [*"1235/.?acdefgjklopstuvwxzAFKOPT[] ", *["enter", "escape", "down", "tab"] * 5]
    async with driving((80, 24)) as ui:
        for _ in range(60):
            width, height = ui.app.size
            if (chance := dice.random()) < 0.75:
                await ui.pilot.press(dice.choice(keys))
            elif chance < 0.95:
                await ui.pilot.click(offset=(dice.randrange(width), dice.randrange(1, height - 1)))
            else:
                await ui.pilot.resize_terminal(dice.randrange(20, 200), dice.randrange(5, 60))
        assert ui.app.is_running


async def test_a_whole_preview_is_in_view_at_the_smallest_size(home):
    furnish(home, "typical")
    async with driving((80, 24)) as ui:
        await ui.press("/glm-4.5⏎", then="Latest chat")
        assert "Loses image input" in ui.text and "Why this window" in ui.text


async def test_a_search_gets_the_room_of_the_providers_in_a_narrow_window(home):
    async with driving((80, 24)) as ui:
        await ui.press("/sonnet-4-5-2025↓", then="claude-sonnet-4-5-20250929")
        assert "Favourites" not in ui.text
        await ui.press("←↓↓", then="Models · Favourites")
        await ui.press("⎋", then="No favourites yet")


async def test_a_fallback_gets_its_missing_key_on_the_spot(home):
    furnish(home, "typical")
    async with driving() as ui:
        await ui.press("3adeepseek provider:deepseek⏎", then="deepseek has no key")
        await ui.press("a", then="paste it here")
        await ui.paste(key("d"))
        await ui.press("⏎", then="⏎ apply")
        await ui.press("⏎", then="fallback 2")
    assert home.settings["fallback_providers"][1]["provider"] == "deepseek"


async def test_a_key_can_be_added_for_any_provider_by_typing_its_name(home):
    async with driving() as ui:
        await ui.press("2agroq⏎", then="sent only to api.groq.com")


async def test_a_switch_blames_the_unreadable_file_and_not_a_missing_key(home):
    furnish(home, "typical")
    home.write("auth.json", "{")
    assert "auth.json, line 1" in home.preview("glm-5", "--provider", "zai")["blockers"][0]


async def test_keys_that_arrive_at_once_land_where_they_were_typed(home):
    async with driving() as ui:
        await ui.press("e", then="Add an endpoint")
        await ui.burst("lab⇥lab.example/v1⏎", then="+    base_url: https://lab.example/v1")
        await ui.press("⎋")
        await ui.burst("/qwen/qwen3", then=" qwen/qwen3  ")
        assert ui.app.screen.browser.search.value == "qwen/qwen3"
