import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual.events import Key

from modeldeck.providers.catalog.model import Model, Rates
from modeldeck.widgets.price_plot import best_buys
from support import CASES, ROOT, key
from support.driving import driving
from support.home import cooling
from support.upstream import Hang, Raw, Say

START = "model:\n  default: claude-opus-5  # daily\n  provider: anthropic\n"


@pytest.fixture(autouse=True)
def on_anthropic(home):
    home.write("config.yaml", START)
    home.variables(ANTHROPIC_API_KEY=key("a"), GLM_API_KEY=key("z"))


async def test_find_preview_commit_and_undo(home):
    async with driving() as ui:
        await ui.press("/glm-4.5⏎", then="Compresses at")
        assert all(
            fact in ui.text
            for fact in (
                "chat_completions",
                "131,072",
                "models.dev",
                "nothing to fold",
                "Loses image input",
            )
        )
        await ui.press("g", then="+  provider: zai")
        await ui.settle()
        await ui.press("⏎", then="global zai · glm-4.5")
        assert ui.keys_pressed <= 12 and home.settings["model"] == {
            "default": "glm-4.5",
            "provider": "zai",
        }
        await ui.press("u", then="+  provider: anthropic")
        await ui.press("⏎", then="global anthropic")
    assert home.config.read_text() == START


async def test_a_session_shows_in_the_header_until_it_is_ended(home):
    async with driving() as ui:
        await ui.press("/glm-5⏎⏎", then="session zai · glm-5")
        await ui.press("x", then="global anthropic")
    assert home.config.read_text() == START


async def test_the_panes_follow_the_cursor_and_the_files(home):
    async with driving() as ui:
        await ui.press("/glm-4.5↓", then="Keys · zai")
        home.pool("zai", {"source": "env:GLM_API_KEY"} | cooling(600))
        await ui.see("None ready until")
        await ui.press("f", then="★")
        await ui.press("⎋hjj", then=" 1 of 6,")
        await ui.press("kkl.", then="hidden ones too")
        await ui.press("/embedding", then="8K  embedding model")


async def test_the_mouse_sorts_chooses_and_changes_tabs(home):
    async with driving() as ui:
        await ui.click("In $", then="sort:price")
        await ui.click("In $", then="sort:-price")
        await ui.pilot.click("#models", offset=(5, 3), times=2)
        await ui.click("g Global", then="(•) g Global")
        await ui.click("cancel")
        await ui.click("Routing", then="Rehearsal")


async def test_an_id_in_no_list_can_be_typed(home):
    async with driving() as ui:
        await ui.press("/GLM-zz99", then="as an id")
        await ui.press("⏎", then="zai does not list GLM-zz99")


async def test_a_first_run_reaches_a_working_model(home, upstream):
    home.config.unlink()
    home.variables(DEEPSEEK_BASE_URL=upstream.url)
    async with driving((80, 24)) as ui:
        await ui.press("/deepseek-v4-pro provider:deepseek⏎", then="deepseek has no key")
        await ui.press("a", then="It goes in auth.json")
        await ui.paste(f'\n"{key("new")}"\n')
        await ui.press("⏎", then="1 of 1 ready")
        await ui.settle()
        await ui.press("⏎", then="session ")
        await ui.press("4hi⏎", then="hello there")
    assert upstream.asked[0].key == key("new")


async def test_a_broken_config_still_lets_you_browse(home):
    home.write("config.yaml", broken := (CASES / "configs/broken-tab-indent.yaml").read_bytes())
    async with driving() as ui:
        assert "config.yaml, line 4" in ui.text.splitlines()[0]
        await ui.press("/glm-5⏎g", then="✗ /")
        await ui.press("⏎⎋2345")
    assert home.config.read_bytes() == broken


async def test_the_plan_that_is_applied_is_the_finished_one(home, upstream):
    async with driving() as ui:
        home.use(upstream, "m1", providers={"lab": {"base_url": upstream.url, "models": ["slow"]}})
        upstream.pages["/v1/models"] = Raw(
            {"data": [{"id": "slow", "context_length": 8192}]}, delay=1
        )
        await ui.see("global lab")
        await ui.press("/slow lab⏎", then="asking the endpoint")
        assert "guess: the default" in ui.text
        await ui.press("g⏎", then="Hermes needs 64,000")
    assert home.settings["model"]["default"] == "m1"


async def test_a_file_edited_under_the_dialog_is_previewed_again(home):
    async with driving() as ui:
        await ui.press("/glm-5⏎g")
        await ui.settle()
        home.write("config.yaml", START + "# theirs\n")
        await ui.press("⏎", then="changed since the preview")
        assert "claude" in home.config.read_text()
        await ui.press("⏎", then="global zai")
    assert home.config.read_text().endswith("# theirs\n")


async def test_pinning_measuring_and_trying_from_the_dialog(home, upstream):
    home.use(
        upstream,
        mcp_servers={
            "sums": {
                "command": sys.executable,
                "args": [str(ROOT / "tests/support/mcp_server.py"), "15"],
            }
        },
    )
    upstream.answer = lambda seen: Say(seen.body["messages"][-1]["content"], call=("get_code", {}))
    async with driving((160, 45)) as ui:
        await ui.press("/m2 lab⏎", then="not measured")
        await ui.press("m", then="20 sent in full")
        await ui.press("p100k⏎", then="20 folded, still callable")
        await ui.press("w", then="▸ pinned")
        await ui.press("l", then="add, pad0")
        await ui.press("t", then="tool result")
        await ui.settle()
        await ui.press("g⏎", then="global lab · m2 · 100K")
    assert home.settings["model"]["context_length"] == 100_000


async def test_the_endpoint_form_shows_windows_and_leaves_the_default(home, upstream):
    async with driving() as ui:
        await ui.press("elab⇥")
        await ui.paste(upstream.url.removeprefix("http://") + "/chat/completions")
        await ui.pilot.press("ctrl+t")
        await ui.see("32,768")
        await ui.press("⏎", then="+  lab:")
        await ui.press("⏎", then="● lab")
    assert home.config.read_text() == f"{START}providers:\n  lab:\n    base_url: {upstream.url}\n"


async def test_comparing_one_model_at_its_providers(home):
    async with driving() as ui:
        await ui.press("/glm-4.5↓c", then="cheapest first")
        assert ui.keys_pressed < 20 and "1 of 1 ready" in ui.text and "no key" in ui.text
        await ui.press("⎋ jjjjc", then="≠ Provider")
        await ui.press("⎋v", then="Cheapest for their window")
        await ui.press("⏎", then="Switch model")


async def test_help_and_the_palette_fit_the_focus(home):
    async with driving((120, 50)) as ui:
        await ui.press("?", then="ctx>=200k in<1")
        await ui.press("⎋2?", then="End this key's cooldown")
        await ui.press("⎋")
        await ui.pilot.press("ctrl+p")
        await ui.press("doctor", then="Go to the tab")
        for _ in range(2):  # faster than the palette can close
            ui.app.post_message(Key("enter", "\r"))
        await ui.see("Cause and fix")
        await ui.pilot.press("ctrl+p")
        await ui.press("theme⏎", then="solarized")
        await ui.press("nord⏎")
        await ui.until(lambda: ui.app.theme == "nord")
    async with driving() as ui:
        assert ui.app.theme == "nord"


async def test_quitting_does_not_wait_for_a_hung_endpoint(home, upstream):
    upstream.pages["/v1/models"] = Hang()
    home.use(upstream)
    async with driving(settle=False) as ui:
        await ui.until(lambda: upstream.seen)
        await ui.pilot.press("q")
    assert ui.app.return_code == 0


async def test_a_first_run_with_a_server_of_your_own(home, serve):
    home.config.unlink()
    home.variables()
    server = serve({"own": 100_000})
    async with driving((80, 24)) as ui:
        await ui.see("e adds your server")
        await ui.press(f"elab⇥{server.url}⏎", then="+providers:")
        await ui.press("⏎", then=" 1 of 6,")
        await ui.press("⏎", then="100,000")
        await ui.settle()
        await ui.press("⏎", then="session ")
        await ui.press("4hi⏎", then="hello there")


async def test_an_edited_address_never_gets_the_old_ones_key(home, serve):
    old, new = serve({"m1": 100_000}), serve({"m1": 100_000})
    home.configure(providers={"lab": {"base_url": old.url, "key_env": "LAB_KEY"}})
    home.variables(LAB_KEY=key("lab"))
    home.pool("custom:lab", {"source": "env:LAB_KEY"} | cooling(600))
    async with driving() as ui:
        await ui.click("◐ lab")
        await ui.press("e⇥", then="It serves")
        await ui.paste(new.url)
        await ui.pilot.press("ctrl+t")
        await ui.until(lambda: new.seen)
    assert not any(seen.key for seen in new.seen)


@given(st.lists(st.tuples(st.sampled_from([None, 8, 32, 128]), st.sampled_from([0, 1, 2, 3]))))
def test_the_best_buys_are_exactly_the_offers_that_nothing_beats(offers):
    models = [Model("p", "m", context=size, rates=(Rates(cost, 0),)) for size, cost in offers]
    paid = {(size, cost) for size, cost in offers if size and cost}
    unbeaten = [a for a in paid if not any(b[0] >= a[0] and b[1] <= a[1] for b in paid - {a})]
    assert [(m.context, m.input_price) for m in best_buys(models)] == sorted(unbeaten)
