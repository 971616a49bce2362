"""Answers a request on the current route, through its keys and then its fallbacks."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Self

from msgspec import Struct

from .. import background, urls
from ..credentials.rotation import Rotation
from ..deck import Deck
from ..directory import MOA
from ..home import journal
from ..route import Choice, Route, Session
from ..routing import slots
from ..shapes import Json
from ..switching.resolve import required_route, resolve
from ..wire import history
from ..wire.errors import BrokenStream, ProviderError
from ..wire.transport import Transport, protocol_for
from . import moa
from .attempts import Attempts, obtain_key
from .exchange import Exchange, Hop


class Policy(Struct, frozen=True):
    retries: int = 2  # on one key, for failures that may pass
    backoff_seconds: float = 0.25  # doubled each time
    longest_wait_seconds: float = 10  # for a rate limit, when nothing else could answer
    silence_seconds: float = 300  # reasoning models and local servers think for minutes
    route_rest_seconds: float = 30  # a route that is down goes to the back of the chain this long


class Runtime:
    """Share one between all requests of a program. It follows changes to the home."""

    def __init__(self, deck: Deck | None = None, policy: Policy | None = None) -> None:
        self._deck = deck or Deck()
        self.policy = policy or Policy()
        self.transport = Transport(self.policy.silence_seconds)
        self.rotation = Rotation()
        self.session_id = os.urandom(8).hex()
        self.own_port: int | None = None  # set by `serve`, so that no route can point back at it
        self.advice = moa.AdviceCache()
        self._route: Route | None = None
        self._fallbacks: list[Route] | None = None
        self._down_until: dict[str, float] = {}
        self._saving: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await background.off_loop(self.rotation.save, self.deck)
        await self.transport.close()

    @property
    def deck(self) -> Deck:
        if (current := self._deck.current()) is not self._deck:
            self.use(current)
        return self._deck

    def use(self, deck: Deck) -> None:
        self._deck, self._route, self._fallbacks = deck, None, None

    @property
    def route(self) -> Route:
        """The session's route, else the global one."""
        return self._route_in(self.deck)

    def _route_in(self, deck: Deck) -> Route:
        self._route = self._route or required_route(deck)
        return self._route

    async def take_route(self) -> Route:
        """As `route`, but a `once` switch comes first, and is used up."""
        deck = self.deck
        if not deck.session.once:
            return self._route_in(deck)
        once = await background.off_loop(self._take_once)
        return resolve(self.deck, once) if once else self.route

    def _take_once(self) -> Choice | None:
        with journal.locked(self._deck.state):
            session = self._deck.reread().session
            if session.once:
                self._deck.state.save("session", Session(session.choice))
            return session.once

    async def prepare(self, route: Route) -> None:
        """Get the key and connection pool ready, or raise. Call it before committing a switch."""
        self.require_sendable(route)
        await obtain_key(self.deck, route, route.credential)
        if route.provider.name != MOA and not hasattr(protocol_for(route), "stream"):
            self.transport.pool_for(route)

    def require_sendable(self, route: Route) -> None:
        problem = route.problem
        if not route.approved:
            problem = f"{urls.host(route.base_url)} is from the catalogue, and has not been chosen."
        if self.own_port and urls.is_own_port(route.base_url, self.own_port):
            problem = "This route points back at `modeldeck serve`. Switch the session elsewhere."
        if problem:
            raise ProviderError("unavailable", problem)

    async def stream(
        self,
        request: Json,
        exchange: Exchange | None = None,
        *,
        route: Route | None = None,
        fallback: bool = True,
    ) -> AsyncGenerator[Json]:
        """Chat-completion chunks for a chat-completions request. Raises ProviderError."""
        exchange = exchange or Exchange()
        primary = route or await self.take_route()
        failure: ProviderError | None = None
        try:
            for candidate in self._chain(primary, request, exchange) if fallback else [primary]:
                if failure:
                    exchange.failed(failure, f"falling back to {candidate.name}")
                has_successor = fallback and candidate is primary and self._fallback_routes()
                attempt = self._on_route(candidate, request, exchange, not has_successor)
                try:
                    async with aclosing(attempt) as chunks:
                        async for chunk in chunks:
                            yield chunk
                    self._down_until.pop(candidate.name, None)
                    return
                except ProviderError as error:
                    if isinstance(error, BrokenStream) or "fallback" not in error.steps:
                        raise
                    failure = self._give_up_on(candidate, error)
            assert failure
            raise failure
        finally:
            exchange.duration = time.perf_counter() - exchange.began
            self.save_soon()

    async def complete(
        self,
        request: Json,
        exchange: Exchange | None = None,
        *,
        route: Route | None = None,
        fallback: bool = True,
    ) -> Exchange:
        """The whole reply. Nothing was shown yet, so one that breaks off is asked for again."""
        exchange = exchange or Exchange()
        exchange.on_restart = exchange.on_restart or (lambda: None)
        async for _ in self.stream(request, exchange, route=route, fallback=fallback):
            pass
        return exchange

    def save_soon(self) -> None:
        """Cooldowns go to auth.json beside the request, never ahead of it."""
        if self.rotation.save_due:
            task = asyncio.create_task(background.off_loop(self.rotation.save, self._deck))
            self._saving.add(task)
            task.add_done_callback(self._saved)

    def _saved(self, task: asyncio.Task[None]) -> None:
        self._saving.discard(task)
        if not task.cancelled():
            self.save_soon()

    def _on_route(
        self, route: Route, request: Json, exchange: Exchange, last_resort: bool
    ) -> AsyncGenerator[Json]:
        exchange.route, exchange.key_label = route, ""
        if route.provider.name == MOA:
            return moa.stream(self, route, request, exchange)
        return Attempts(self, route, request, exchange, last_resort).run()

    def _give_up_on(self, route: Route, error: ProviderError) -> ProviderError:
        if "retry" in error.steps:
            self._down_until[route.name] = time.monotonic() + self.policy.route_rest_seconds
        if error.kind == "model_not_found":
            return ProviderError(error.kind, f"{route.name}: {error}", status=error.status)
        return error

    def _fallback_routes(self) -> list[Route]:
        if self._fallbacks is None:
            self._fallbacks = [slot.route for slot in slots.fallbacks(self._deck)]
        return self._fallbacks

    def _chain(self, primary: Route, request: Json, exchange: Exchange) -> Iterator[Route]:
        resting: list[Route] = []
        for route in self._candidates(primary, request, exchange):
            if self._down_until.get(route.name, 0) > time.monotonic() and self._fallback_routes():
                resting.append(route)
                cause = "it failed moments ago"
                exchange.hop(Hop(route.name, "", "unavailable", cause, "trying it last"))
            else:
                yield route
        yield from resting

    def _candidates(self, primary: Route, request: Json, exchange: Exchange) -> Iterator[Route]:
        yield primary
        size = history.estimate_tokens(request["messages"], request.get("tools"))
        for route in self._fallback_routes():
            if size > (limit := route.window.prompt_limit):
                cause = f"a chat of about {size:,} tokens does not fit {limit:,}"
                exchange.hop(Hop(route.name, "", "context_overflow", cause, "skipped"))
            elif not route.same_place(primary):
                yield route
