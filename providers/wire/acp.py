"""An agent behind the Agent Client Protocol, such as `copilot --acp`, run as a subprocess.

It is an agent, not a model: it gets the conversation as text, and runs tools of its own,
each with the user's permission. The caller's tools are offered in the prompt.
"""

from __future__ import annotations

import asyncio
import importlib
import os
import re
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path
from typing import Any

import msgspec

from ..secrets import names_a_secret
from ..shapes import Json, as_dict, as_dicts, as_text, dig
from ..switching.mcp_client import as_wire
from . import chunks, history
from .call import Call
from .errors import ProviderError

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
        details = msgspec.json.encode(asked.get("rawInput", "")).decode()
        allowed = self._approve and await self._approve(
            as_text(asked.get("title")) or "a tool", details
        )
        option = next(
            (o for o in options if o.kind == ("allow_once" if allowed else "reject_once")), None
        )
        if option is None:
            return self._schema.RequestPermissionResponse(
                outcome=self._schema.DeniedOutcome(outcome="cancelled")
            )
        selected = self._schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
        return self._schema.RequestPermissionResponse(outcome=selected)


async def stream(call: Call) -> AsyncGenerator[Json]:
    try:
        sdk: Any = importlib.import_module("acp")
    except ImportError:
        raise ProviderError(
            "unavailable", "ACP needs the `acp` extra: pip install '.[acp]'"
        ) from None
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
    yield chunks.finish(_FINISHES.get(result["stopReason"], "tool_calls" if calls else "stop"))
    if counts := as_dict(result.get("usage")):
        yield chunks.usage(counts.get("inputTokens"), counts.get("outputTokens"))


async def _take_turn(sdk: Any, client: _Client, call: Call) -> Json:
    variables = {
        n: v for n, v in call.around.env.items() if n in _ITS_OWN_KEYS or not names_a_secret(n)
    }
    quiet = {"stderr": asyncio.subprocess.DEVNULL}
    async with sdk.spawn_agent_process(
        client, *call.profile.command(call.around), env=variables, transport_kwargs=quiet
    ) as (agent, _):
        async with asyncio.timeout(_START_SECONDS):
            await agent.initialize(protocol_version=sdk.PROTOCOL_VERSION)
            session = as_wire(await agent.new_session(cwd=str(Path.cwd()), mcp_servers=[]))
            for option in as_dicts(session.get("configOptions")):
                offered = [each.get("value") for each in as_dicts(option.get("options"))]
                if option.get("category") == "model" and call.route.model in offered:
                    await agent.set_config_option(
                        config_id=option["id"],
                        session_id=session["sessionId"],
                        value=call.route.model,
                    )
        return as_wire(
            await agent.prompt(
                session_id=session["sessionId"],
                prompt=[sdk.schema.TextContentBlock(type="text", text=_prompt(call))],
            )
        )


def _prompt(call: Call) -> str:
    transcript = history.as_transcript(call.messages, longest_result=100_000)
    prompt = f"Write the assistant's next turn in this conversation.\n\n{transcript}"
    if functions := history.functions_of(call.request):
        example = '<tool_call>{"name": "NAME", "arguments": {}}</tool_call>'
        prompt += (
            f"\n\nTo use one of these tools, reply with {example}\n"
            f"{msgspec.json.encode(functions).decode()}"
        )
    return prompt


def _calls_in(text: str) -> Iterator[Json]:
    for index, written in enumerate(_TOOL_CALL.findall(text)):
        try:
            wanted = as_dict(msgspec.json.decode(written))
        except ValueError:
            raise ProviderError(
                "format_error", "the ACP agent wrote a tool call that is not JSON"
            ) from None
        arguments = msgspec.json.encode(as_dict(wanted.get("arguments"))).decode()
        yield chunks.call_start(
            index, f"call_{os.urandom(8).hex()}", as_text(wanted.get("name")), arguments
        )
