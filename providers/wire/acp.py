"""An agent behind the Agent Client Protocol, such as `copilot --acp`, run as a subprocess.

It is an agent, not a model: it gets the conversation as text, and runs tools of its own,
each with the user's permission. The caller's tools are offered in the prompt.
"""

from __future__ import annotations

import asyncio
import importlib
import re
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path
from typing import Any

from ..secrets import names_a_secret
from ..shapes import Json, as_dict, as_dicts, as_text, dig, from_json, is_dict, to_json
from ..switching.mcp_client import as_wire
from . import chunks, history
from .call import Call
from .errors import ProviderError, missing_extra

_START_SECONDS = 60
_TOOL_CALL = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)
_FINISHES = {"max_tokens": "length", "max_turn_requests": "length", "refusal": "content_filter"}
_ITS_OWN_KEYS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")


class _Client:
    def __init__(self, call: Call, sdk: Any) -> None:
        self._approve, self._schema = call.approve, sdk.schema
        self.updates: asyncio.Queue[Json | None] = asyncio.Queue()

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self.updates.put_nowait(as_wire(update))

    async def request_permission(
        self, session_id: str, tool_call: Any, options: list[Any], **_: Any
    ) -> Any:
        """With nobody to ask, the answer is no."""
        asked = as_wire(tool_call)
        title = as_text(asked.get("title")) or "a tool"
        details = to_json(asked.get("rawInput", ""))
        allowed = self._approve and await self._approve(title, details)
        kind = "allow_once" if allowed else "reject_once"
        if option := next((each for each in options if each.kind == kind), None):
            outcome = self._schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
        else:
            outcome = self._schema.DeniedOutcome(outcome="cancelled")
        return self._schema.RequestPermissionResponse(outcome=outcome)


async def stream(call: Call) -> AsyncGenerator[Json]:
    try:
        sdk: Any = importlib.import_module("acp")
    except ImportError:
        raise missing_extra("ACP", "acp") from None
    client = _Client(call, sdk)
    turn = asyncio.create_task(_take_turn(sdk, client, call))
    turn.add_done_callback(lambda _: client.updates.put_nowait(None))
    held: list[str] = []  # with tools on offer, the text may turn out to be a call
    try:
        while update := await client.updates.get():
            text = dig(update, "content", "text")
            if text and update["sessionUpdate"] == "agent_thought_chunk":
                yield chunks.delta(reasoning_content=text)
            elif text and update["sessionUpdate"] == "agent_message_chunk":
                if call.request.get("tools"):
                    held.append(text)
                else:
                    yield chunks.delta(content=text)
        result = turn.result()
    except (OSError, TimeoutError, sdk.RequestError) as error:
        # The agent may already have acted, so it is never simply asked again.
        raise ProviderError("unknown", f"the ACP agent failed: {error!r}", final=True) from None
    finally:
        turn.cancel()
        await asyncio.wait([turn])
    if text := _TOOL_CALL.sub("", "".join(held)).strip():
        yield chunks.delta(content=text)
    calls = list(_calls_in("".join(held)))
    for chunk in calls:
        yield chunk
    yield chunks.ending(_FINISHES.get(result["stopReason"]), calls)
    if counts := as_dict(result.get("usage")):
        yield chunks.usage(counts.get("inputTokens"), counts.get("outputTokens"))


async def _take_turn(sdk: Any, client: _Client, call: Call) -> Json:
    variables = {
        name: value
        for name, value in call.around.env.items()
        if name in _ITS_OWN_KEYS or not names_a_secret(name)
    }
    command = call.profile.command(call.around)
    quiet = {"stderr": asyncio.subprocess.DEVNULL}
    process = sdk.spawn_agent_process(client, *command, env=variables, transport_kwargs=quiet)
    async with process as (agent, _):
        async with asyncio.timeout(_START_SECONDS):
            await agent.initialize(protocol_version=sdk.PROTOCOL_VERSION)
            session_id = await _open_session(agent, call.route.model)
        prompt = sdk.schema.TextContentBlock(type="text", text=_prompt(call))
        return as_wire(await agent.prompt(session_id=session_id, prompt=[prompt]))


async def _open_session(agent: Any, model: str) -> str:
    session = as_wire(await agent.new_session(cwd=str(Path.cwd()), mcp_servers=[]))
    session_id = session["sessionId"]
    for option in as_dicts(session.get("configOptions")):
        offered = [each.get("value") for each in as_dicts(option.get("options"))]
        if option.get("category") == "model" and model in offered:
            await agent.set_config_option(
                config_id=option["id"], session_id=session_id, value=model
            )
    return session_id


def _prompt(call: Call) -> str:
    transcript = history.as_transcript(call.messages, longest_result=100_000)
    prompt = f"Write the assistant's next turn in this conversation.\n\n{transcript}"
    if functions := history.functions_of(call.request):
        example = '<tool_call>{"name": "NAME", "arguments": {}}</tool_call>'
        prompt += f"\n\nTo use one of these tools, reply with {example}\n{to_json(functions)}"
    return prompt


def _calls_in(text: str) -> Iterator[Json]:
    for index, written in enumerate(_TOOL_CALL.findall(text)):
        if not is_dict(wanted := from_json(written)):
            raise ProviderError("format_error", "the ACP agent wrote a tool call that is not JSON")
        yield chunks.whole_call(index, None, as_text(wanted.get("name")), wanted.get("arguments"))
