"""A chat that keeps its history across switches, runs tools and compresses itself."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing
from typing import Literal, NamedTuple

from msgspec.structs import replace

from .. import background
from ..errors import DeckError
from ..home.activity import ChatSize
from ..route import Route
from ..secrets import StreamRedactor, redact
from ..shapes import Json
from ..switching import compression, naming, window_cache
from ..switching.plan import Context, Plan, apply, plan_switch
from ..switching.probe import probe
from ..switching.resolve import resolve
from ..switching.scope import Scope
from ..wire import chunks, history
from ..wire.call import Approve
from ..wire.errors import ProviderError
from .compress import compressed
from .exchange import Exchange, Hop
from .runtime import Runtime
from .toolbox import Toolbox

_MOST_TOOL_STEPS = 50
_MOST_COMPRESSIONS = 3
_CHUNKS_PER_TURN = 32  # one read may bring hundreds, and other tasks, such as a screen, must run
_SHOWN: dict[str, Literal["text", "reasoning"]] = {
    "reasoning_content": "reasoning",
    "content": "text",
}


class Event(NamedTuple):
    """`restart`: discard the reply so far. `reply`: one reply is whole, and `text` sums it up."""

    kind: Literal["text", "reasoning", "hop", "restart", "tool", "note", "reply"]
    text: str = ""


Listener = Callable[[Event], object]


class Conversation:
    def __init__(
        self, runtime: Runtime, *, system: str = "", approve: Approve | None = None
    ) -> None:
        self.runtime, self.approve = runtime, approve
        self.messages: list[Json] = [{"role": "system", "content": system}] if system else []
        self.toolbox: Toolbox | None = None
        self.may_restart = True  # False where shown text cannot be taken back
        self._counted = (0, 0)  # the provider's token count, and how many messages it covers
        self._learned: dict[str, int] = {}

    @property
    def size(self) -> ChatSize | None:
        if not self.messages:
            return None
        tokens, covered = self._counted
        tokens += history.estimate_tokens(self.messages[covered:])
        return ChatSize(tokens, "this chat", estimated=not covered)

    def clear(self) -> None:
        self.messages = list(filter(history.is_instruction, self.messages))
        self._counted = (0, 0)

    async def switch(self, model: str, provider: str = "", scope: Scope = "session") -> Plan:
        """Raises DeckError, and changes nothing, unless the new route is ready to use."""
        deck = self.runtime.deck
        choice = naming.choose(deck, model, provider)
        await background.off_loop(probe, deck, resolve(deck, choice))
        plan = plan_switch(deck.reread(), choice, scope, Context.read(deck, self.size))
        if not plan.change.blockers:
            await self.runtime.prepare(replace(plan.after.route, approved=True))
        await background.off_loop(apply, deck, plan)
        return plan

    async def send(
        self, content: str | Sequence[Json], listen: Listener = lambda _: None
    ) -> Exchange:
        """One turn. If it fails or is cancelled, only finished tool steps stay in the history."""
        route = await self.runtime.take_route()
        asked = history.from_user(content if isinstance(content, str) else list(content))
        self.messages.append(asked)
        try:
            for _ in range(_MOST_TOOL_STEPS):
                exchange = await self._reply(route, listen)
                results = await self._run_tools(exchange.message, listen)
                self.messages += [exchange.message | {"content": exchange.reply.text}, *results]
                if exchange.prompt_tokens:
                    tokens = exchange.prompt_tokens + (exchange.completion_tokens or 0)
                    self._counted = (tokens, len(self.messages) - len(results))
                if not results:
                    return exchange
            raise DeckError(f"Stopped after {_MOST_TOOL_STEPS} tool steps.")
        except BaseException:
            if self.messages[-1] == asked:
                self.messages.pop()
            raise

    def _as_learned(self, route: Route) -> Route:
        if tokens := self._learned.get(route.name):
            return replace(route, window=replace(route.window, tokens=tokens, guess=False))
        return route

    def threshold(self, route: Route) -> int | None:
        route = self._as_learned(route)
        return compression.forecast(self.runtime.deck, route, as_hermes=False).threshold_tokens

    async def _reply(self, route: Route, listen: Listener) -> Exchange:
        def on_hop(hop: Hop) -> None:
            listen(Event("hop", str(hop)))

        size, limit = self.size, self.threshold(route)
        if size and limit and size.tokens >= limit and len(self.messages) > 2:
            await self._compress(route, limit, listen)
        for _ in range(_MOST_COMPRESSIONS):
            exchange = Exchange(on_hop=on_hop, approve=self.approve)
            try:
                return await self._stream(route, exchange, listen)
            except ProviderError as error:
                if "compress" not in error.steps:
                    raise
                refused_by = exchange.route or route
                if error.limit and error.limit < refused_by.window.tokens:
                    await self._learn(refused_by, error.limit, listen)
                if not (limit := self.threshold(refused_by)):
                    raise
                limit = min(limit, history.estimate_tokens(self.messages))
                await self._compress(refused_by, limit, listen)
        raise DeckError("The chat still does not fit after compressing it.")

    async def _learn(self, route: Route, window: int, listen: Listener) -> None:
        self._learned[route.name] = window
        await background.off_loop(window_cache.learn, self.runtime.deck, route, window)
        listen(Event("note", f"{route.name} says its window is {window:,}."))

    async def _stream(self, route: Route, exchange: Exchange, listen: Listener) -> Exchange:
        shown: dict[str, StreamRedactor] = {}

        def restart() -> None:
            shown.clear()
            listen(Event("restart"))

        exchange.on_restart = restart if self.may_restart else None
        request: Json = {"messages": self.messages}
        if self.toolbox:
            request["tools"] = self.toolbox.offer(self._as_learned(route).window.tokens)
        async with aclosing(self.runtime.stream(request, exchange, route=route)) as stream:
            async for chunk in stream:
                for field, kind in _SHOWN.items():
                    if piece := chunks.delta_of(chunk).get(field):
                        shown[field] = shown.get(field) or StreamRedactor()
                        listen(Event(kind, shown[field].feed(piece)))
                if exchange.reply.chunks % _CHUNKS_PER_TURN == 0:
                    await asyncio.sleep(0)
        for field, redactor in shown.items():
            if rest := redactor.rest():
                listen(Event(_SHOWN[field], rest))
        if (reason := exchange.reply.finish_reason) in ("length", "content_filter"):
            listen(Event("note", f"The provider cut this reply short ({reason})."))
        listen(Event("reply", exchange.summary))
        return exchange

    async def _compress(self, route: Route, threshold: int, listen: Listener) -> None:
        before = history.estimate_tokens(self.messages)
        route = self._as_learned(route)
        self.messages = await compressed(self.runtime, route, self.messages, threshold)
        self._counted = (0, 0)
        after = history.estimate_tokens(self.messages)
        listen(Event("note", f"Compressed the chat from about {before:,} to {after:,} tokens."))

    async def _run_tools(self, message: Json, listen: Listener) -> list[Json]:
        results: list[Json] = []
        for call, name, arguments in history.calls_of(message):
            toolbox = self.toolbox
            result = await toolbox.run(name, arguments) if toolbox else "Tools are turned off."
            listen(Event("tool", f"{name}: {redact(result)[:200]}"))
            results.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return results
