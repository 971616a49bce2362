import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeldeck.providers.errors import DeckError
from modeldeck.providers.session.compress import SUMMARY_HEADING, split
from modeldeck.providers.session.conversation import Conversation
from modeldeck.providers.session.runtime import Runtime
from modeldeck.providers.session.toolbox import Toolbox
from support import ROOT, key
from support.upstream import Fail, Say


@pytest.fixture
async def chat(home, upstream):
    entries = {
        mode: {"base_url": upstream.url, "api_mode": mode}
        for mode in ("anthropic_messages", "codex_responses")
    }
    sums = {"command": sys.executable, "args": [str(ROOT / "tests/support/mcp_server.py"), "15"]}
    home.use(upstream, providers=entries, mcp_servers={"sums": sums})
    async with Runtime() as runtime:
        yield Conversation(runtime, system="Be brief.")


async def test_history_crosses_protocols_and_reasoning_stays_with_its_issuer(chat, upstream):
    upstream.answer = lambda seen: Say(f"reply {len(upstream.asked)}", thought="hmm")
    for provider in (
        "anthropic_messages",
        "anthropic_messages",
        "codex_responses",
        "codex_responses",
        "lab",
    ):
        await chat.switch("m1", provider)
        await chat.send("next")
    bodies = [str(seen.body) for seen in upstream.asked]
    assert [("signed" in body, "sealed" in body) for body in bodies] == [
        (False, False),
        (True, False),
        (False, False),
        (False, True),
        (False, False),
    ]
    assert all(f"reply {number}" in bodies[-1] for number in (1, 2, 3, 4))


async def test_a_failed_switch_leaves_the_old_route_whole(home, chat, upstream):
    home.variables(GLM_API_KEY=key("z"))
    for model, provider in (("small", ""), ("glm-5", "zai"), ("x", "deepseek")):
        with pytest.raises(DeckError):
            await chat.switch(model, provider)
    assert (await chat.send("hi")).route.name == "lab · m1"


async def test_once_lasts_one_turn_with_all_its_tool_steps(chat, upstream):
    await chat.switch("m2", scope="once")
    upstream.script = [Say("", call=("any", {}))]
    await chat.send("one")
    await chat.send("two")
    assert [seen.body["model"] for seen in upstream.asked] == ["m2", "m2", "m1"]


async def test_a_failed_turn_leaves_no_trace(chat, upstream):
    upstream.script = [Fail(400)]
    with pytest.raises(DeckError):
        await chat.send("hi")
    assert [message["role"] for message in chat.messages] == ["system"]


async def test_folded_tools_work_ask_first_and_unfold_on_a_larger_window(chat, upstream):
    answers = [False, True]

    async def approve(name, details):
        return answers.pop(0)

    chat.toolbox = Toolbox(chat.runtime.deck, approve)
    assert await chat.toolbox.start() == {}
    await chat.switch("m1")
    add = {"name": "mcp__sums__add", "arguments": {"a": 2, "b": 3}}
    steps = [
        ("tool_search", {"query": "add numbers"}),
        ("tool_describe", add),
        ("tool_call", add),
        ("tool_call", add),
    ]
    upstream.script = [Say("", call=step) for step in steps]
    await chat.send("2 + 3?")
    found, described, declined, result = (
        m["content"] for m in chat.messages if m["role"] == "tool"
    )
    assert (
        found.startswith("mcp__sums__add")
        and '"integer"' in described
        and "declined" in declined
        and result == "5"
    )
    await chat.switch("m2")
    await chat.send("thanks")
    await chat.toolbox.close()
    assert [len(upstream.asked[at].body["tools"]) for at in (0, -1)] == [3, 16]


async def fill(chat):
    for turn in range(12):
        await chat.send(f"turn {turn} " + "x" * 20_000)


async def test_past_the_threshold_the_middle_is_summarised(chat, upstream):
    await chat.switch("m1")
    await fill(chat)
    upstream.script = [Say(prompt_tokens=99_000), Say("first half"), Say("the gist")]
    await chat.send("full now")
    await chat.send("last")
    sent = str(upstream.asked[-1].body)
    assert (
        SUMMARY_HEADING in sent
        and "turn 0 " in sent
        and "turn 5 " not in sent
        and "turn 11 " in sent
    )


async def test_an_overflow_teaches_the_true_window(home, chat, upstream):
    await fill(chat)
    upstream.script = [Fail(400, "This model's maximum context length is 70000 tokens")]
    notes = []
    await chat.send("more", notes.append)
    assert any("Compressed" in event.text for event in notes)
    assert home.json("status")["global"]["context"]["tokens"] == 70_000


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 400)), min_size=1, max_size=12),
    st.integers(0, 4),
    st.integers(1, 9),
    st.integers(10, 300),
)
def test_compression_never_parts_a_call_from_its_results(turns, first, last, budget):
    messages = [
        {"role": role, "content": "x" * size}
        for results, size in turns
        for role in ("user", "assistant", *["tool"] * results)
    ]
    start, end = split(messages, first, last, budget)
    assert messages[start]["role"] != "tool" and messages[end]["role"] != "tool"


def test_try_reports_each_step_and_switches_nothing(home, upstream):
    home.use(upstream, "m1", key("a"))
    upstream.answer = lambda seen: Say(
        seen.body["messages"][-1]["content"],
        call=None if seen.body["messages"][1:] else ("get_code", {}),
    )
    assert [step["passed"] for step in home.json("try", "m2")["steps"]] == [True] * 4
    upstream.answer = lambda seen: (
        Fail(400, "does not support tools") if "tools" in seen.body else Say()
    )
    assert [step["passed"] for step in home.json("try", "m2", code=1)["steps"]] == [
        True,
        True,
        False,
        None,
    ]
    upstream.answer = lambda _: Fail(401)
    assert [step["passed"] for step in home.json("try", "m2", code=1)["steps"]] == [
        False,
        None,
        None,
        None,
    ]
    assert home.json("status")["session"] is None
