import sys

import pytest

from modeldeck.providers.session.exchange import Exchange
from modeldeck.providers.session.runtime import Runtime
from support import ROOT


@pytest.mark.parametrize(
    ("answer", "option"), [(True, "allow_once"), (False, "reject_once"), (None, "reject_once")]
)
async def test_permission_requests_go_to_the_user(home, answer, option):
    asked = []

    async def approve(title, details):
        asked.append(title)
        return answer

    home.configure(model={"provider": "copilot-acp", "default": "gpt-5.4"})
    home.variables(
        HERMES_COPILOT_ACP_COMMAND=sys.executable,
        HERMES_COPILOT_ACP_ARGS=ROOT / "tests/support/acp_agent.py",
    )
    request = {
        "messages": [{"role": "user", "content": "hi"}],
        "tools": [{"function": {"name": option}}],
    }
    async with Runtime() as runtime:
        exchange = await runtime.complete(
            request, Exchange(approve=None if answer is None else approve)
        )
    assert exchange.reply.tool_calls[0]["function"]["name"] == option
    assert asked == ([] if answer is None else ["Delete files"])
