"""One tiny real exchange that shows whether a route works for an agent."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from typing import NamedTuple

from msgspec.structs import replace

from .. import background
from ..route import Route
from ..shapes import Json
from ..switching.probe import probe
from ..wire.errors import ProviderError
from ..wire.history import from_user
from .exchange import Exchange
from .runtime import Runtime

_STEPS = ("auth", "streaming", "tool call", "tool result")
_TOOL = {
    "name": "get_code",
    "description": "Returns today's code.",
    "parameters": {"type": "object", "properties": {"topic": {"type": "string"}}},
}
_QUESTION = from_user("Call get_code with topic 'test', then tell me the code.")
_MAX_TOKENS = 1024  # room for a little reasoning


class Step(NamedTuple):
    name: str
    passed: bool | None  # None: not reached
    detail: str = ""

    @property
    def mark(self) -> str:
        return {None: "·", True: "✓", False: "✗"}[self.passed]

    def __str__(self) -> str:
        return f"{self.mark} {self.name:<12} {self.detail}"


async def try_route(runtime: Runtime, route: Route) -> list[Step]:
    route = replace(route, approved=True)
    steps: list[Step] = []
    try:
        async for step in _steps(runtime, route):
            steps.append(step)
    except ProviderError as error:
        about_key = error.kind in ("auth", "auth_permanent", "forbidden", "billing", "unavailable")
        if not steps and not about_key:
            steps.append(Step("auth", None))
        steps.append(Step(_STEPS[len(steps)], False, f"{error.kind}: {error}"))
    await background.off_loop(probe, runtime.deck, route)  # a local model is loaded by now
    return steps + [Step(name, None) for name in _STEPS[len(steps) :]]


async def _steps(runtime: Runtime, route: Route) -> AsyncIterator[Step]:
    async def ask(*messages: Json, tools: bool = True) -> Exchange:
        request: Json = {"messages": list(messages), "max_tokens": _MAX_TOKENS}
        if tools:
            request["tools"] = [{"type": "function", "function": _TOOL}]
        # A failed trial must not lock out the model in use, and a fallback would prove nothing.
        exchange = Exchange(rests_keys=False)
        return await runtime.complete(request, exchange, route=route, fallback=False)

    why_no_call = "it answered in text instead"
    try:
        first = await ask(_QUESTION)
    except ProviderError as error:
        if error.kind not in ("format_error", "model_not_found"):
            raise
        why_no_call = str(error)
        first = await ask(from_user("Say OK."), tools=False)
    yield Step("auth", True, "; ".join([first.key_label or "no key needed", *map(str, first.hops)]))
    yield Step("streaming", first.reply.chunks > 1, first.figures)
    if not (calls := first.reply.tool_calls):
        yield Step("tool call", False, why_no_call)
        return
    yield Step("tool call", True, calls[0]["function"]["name"])
    code = os.urandom(3).hex()
    results = ({"role": "tool", "tool_call_id": call["id"], "content": code} for call in calls)
    second = await ask(_QUESTION, first.message, *results)
    if code in second.reply.text.lower():
        yield Step("tool result", True, f"{second.duration:.2f} s")
    else:
        yield Step("tool result", False, "accepted, but the answer did not use it")
