"""One tiny real exchange that shows whether a route works for an agent."""

from __future__ import annotations

import os
from typing import NamedTuple

from msgspec.structs import replace

from .. import background
from ..route import Route
from ..shapes import Json
from ..switching.probe import probe
from ..wire.errors import ProviderError
from .exchange import Exchange
from .runtime import Runtime

_STEPS = ("auth", "streaming", "tool call", "tool result")
_TOOL = {
    "name": "get_code",
    "description": "Returns today's code.",
    "parameters": {"type": "object", "properties": {"topic": {"type": "string"}}},
}
_QUESTION = {"role": "user", "content": "Call get_code with topic 'test', then tell me the code."}
_MAX_TOKENS = 1024  # room for a little reasoning


class Step(NamedTuple):
    name: str
    passed: bool | None  # None: not reached
    detail: str = ""

    def __str__(self) -> str:
        return (
            f"{'·' if self.passed is None else '✓' if self.passed else '✗'} {self.name:<12} "
            f"{self.detail}"
        )


async def try_route(runtime: Runtime, route: Route) -> list[Step]:
    """Only this route is used: a fallback that answered would prove nothing about it."""
    route, steps = replace(route, approved=True), list[Step]()

    async def ask(*messages: Json, tools: bool = True) -> Exchange:
        offered = {"tools": [{"type": "function", "function": _TOOL}]} if tools else {}
        return await runtime.complete(
            {"messages": list(messages), "max_tokens": _MAX_TOKENS, **offered},
            Exchange(rests_keys=False),  # a failed trial must not lock out the model in use
            route=route,
            fallback=False,
        )

    refusal = ""
    try:
        try:
            first = await ask(_QUESTION)
        except ProviderError as error:
            if error.kind not in ("format_error", "model_not_found"):
                raise
            refusal, first = (
                str(error),
                await ask({"role": "user", "content": "Say OK."}, tools=False),
            )
        steps += [
            Step(
                "auth", True, "; ".join([first.key_label or "no key needed", *map(str, first.hops)])
            )
        ]
        steps += [
            Step(
                "streaming", first.reply.chunks > 1, first.summary.removeprefix(f"{route.name} · ")
            )
        ]
        calls = first.reply.tool_calls
        steps.append(
            Step(
                "tool call",
                bool(calls),
                calls[0]["function"]["name"] if calls else refusal or "it answered in text instead",
            )
        )
        if calls:
            code = os.urandom(3).hex()
            results = (
                {"role": "tool", "tool_call_id": call["id"], "content": code} for call in calls
            )
            second = await ask(_QUESTION, first.message, *results)
            used = code in second.reply.text.lower()
            steps.append(
                Step(
                    "tool result",
                    used,
                    f"{second.duration:.2f} s"
                    if used
                    else "accepted, but the answer did not use it",
                )
            )
    except ProviderError as error:
        about_key = error.kind in ("auth", "auth_permanent", "forbidden", "billing", "unavailable")
        steps += [] if steps or about_key else [Step("auth", None)]
        steps.append(Step(_STEPS[len(steps)], False, f"{error.kind}: {error}"))
    await background.off_loop(probe, runtime.deck, route)  # a local model is loaded by now
    return steps + [Step(name, None) for name in _STEPS[len(steps) :]]
