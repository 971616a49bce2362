"""One request on one route: which key next, and what to do about each failure."""

from __future__ import annotations

import asyncio
import random
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import TYPE_CHECKING

from .. import background, urls
from ..credentials import logins
from ..credentials.cooldown import default_cooldown
from ..credentials.credential import OWN_LOGIN, Credential
from ..credentials.key_command import run_key_command
from ..credentials.reveal import at_hand, reveal
from ..credentials.rotation import identity
from ..errors import DeckError
from ..route import Route
from ..secrets import Secret
from ..shapes import Json, as_count, as_text
from ..switching.probe import probe
from ..switching.resolve import key_problem, with_key
from ..text import clock_time
from ..wire import chunks, history
from ..wire.call import Call, issuer
from ..wire.errors import BrokenStream, ProviderError
from .exchange import Exchange
from .simplify import simplified

if TYPE_CHECKING:
    from ..deck import Deck
    from .runtime import Runtime


async def obtain_key(deck: Deck, route: Route, key: Credential | None) -> Secret | None:
    try:
        if key:
            return Secret(at_hand(key) or await background.off_loop(reveal, deck, key))
        if command := as_text(route.settings.get("key_cmd")):
            return await background.off_loop(run_key_command, command)
        sign_in = route.provider.profile.ambient_token
        token = route.ambient and await background.off_loop(sign_in, deck.around)
        return Secret(token) if token else None
    except Exception as error:  # a cloud SDK raises its own kinds
        raise ProviderError("unavailable", str(error)) from None


class Attempts:
    def __init__(
        self, runtime: Runtime, route: Route, request: Json, exchange: Exchange, last_resort: bool
    ) -> None:
        self._runtime, self._deck, self._route = runtime, runtime.deck, route
        self._request, self._exchange, self._last_resort = request, exchange, last_resort
        self._given_up: set[str] = set()
        self._done_once: set[str] = set()  # remedies that are worth only one try
        self._retries = 0
        self._secret: Secret | None = None

    async def run(self) -> AsyncGenerator[Json]:
        self._runtime.require_sendable(self._route)
        key = self._next_key()
        if key is None and self._route.needs_key:
            raise self._no_key()
        exchange = self._exchange
        while True:
            held: list[Json] = []  # until the reply says something, a retry is invisible
            begun = False
            try:
                call = await self._call(key)
                async with aclosing(self._runtime.transport.stream(call)) as stream:
                    async for chunk in stream:
                        exchange.reply.add(chunk)
                        held.append(chunk)
                        if not begun and chunks.says_something(chunk):
                            exchange.first_token = time.perf_counter() - exchange.began
                            begun = True
                        while begun and held:
                            yield held.pop(0)
                if key:
                    self._runtime.rotation.mark_used(key)
                return
            except ProviderError as error:
                if begun:
                    if not exchange.on_restart:
                        raise BrokenStream(error.kind, f"The reply broke off ({error})") from None
                    exchange.on_restart()
                exchange.reply = chunks.Reply()
                key = await self._recover(error, key)

    def _next_key(self) -> Credential | None:
        route = self._route
        strategy = self._deck.pools.strategy(self._route.provider)
        return self._runtime.rotation.select(route.keys, strategy, route.model, self._given_up)

    def _no_key(self) -> ProviderError:
        route = self._route
        if not (back := self._runtime.rotation.back_at(route.keys, route.model)):
            return ProviderError("unavailable", key_problem(route))
        resting = f"{route.provider.name} has no key ready until {clock_time(back)}."
        remedy = "`modeldeck keys reset` ends a cooldown."
        return ProviderError("unavailable", f"{resting} {remedy}", retry_at=back)

    async def _call(self, key: Credential | None) -> Call:
        route = with_key(self._deck, self._route, key) if key else self._route
        exchange = self._exchange
        exchange.route = route
        exchange.key_label = key.label if key else ""
        exchange.issuer = issuer(route, key.fingerprint if key else "")
        self._secret = await obtain_key(self._deck, route, key)
        messages = history.portable(self._request["messages"], exchange.issuer)
        return Call(
            route=route,
            key=self._secret,
            request=self._request | {"messages": messages},
            around=self._deck.around,
            session_id=self._runtime.session_id,
            ollama_window=await self._ollama_window(route),
            approve=exchange.approve,
        )

    async def _ollama_window(self, route: Route) -> int | None:
        """The window that the user asked for, if the server is an Ollama that can be told."""
        chosen = route.window.tokens if route.window.source in ("pinned", "config") else None
        wanted = as_count(self._deck.config.get("model", "ollama_num_ctx")) or chosen
        if not wanted or not urls.is_local(route.base_url):
            return None
        if self._deck.listings.known(route.base_url) is None:
            await background.off_loop(probe, self._deck, route)
        listing = self._deck.listings.known(route.base_url)
        return wanted if listing and listing.server == "Ollama" else None

    async def _recover(self, error: ProviderError, key: Credential | None) -> Credential | None:
        """The key for the next attempt. Raises when this route has nothing left to try."""
        if error.kind == "rate_limit" and self._alone(key) and await self._wait(error):
            return key
        for step in error.steps:
            if step == "refresh" and key and await self._refresh(error, key):
                return key
            if step == "simplify" and self._first_time(error.kind):
                self._request = simplified(self._request, error)
                self._exchange.failed(error, "sending it again without that")
                return key
            if step == "rebuild":
                await self._runtime.transport.rebuild(self._exchange.route or self._route)
            elif step == "retry" and await self._wait(error):
                return key
            elif step == "bench" and key and self._exchange.rests_keys:
                self._bench(error, key)
            elif step == "rotate" and key:
                self._given_up.add(identity(key))
                if following := self._next_key():
                    self._exchange.failed(error, f"next key, {following.label}")
                    return following
        raise error

    def _first_time(self, remedy: str) -> bool:
        first = remedy not in self._done_once
        self._done_once.add(remedy)
        return first

    def _alone(self, key: Credential | None) -> bool:
        rotation, model = self._runtime.rotation, self._route.model
        others = (k for k in self._route.keys if k is not key and identity(k) not in self._given_up)
        return self._last_resort and not any(rotation.is_ready(other, model) for other in others)

    async def _wait(self, error: ProviderError) -> bool:
        policy = self._runtime.policy
        backoff = policy.backoff_seconds * 2**self._retries * random.uniform(0.5, 1)
        seconds = max(backoff, (error.retry_at or 0) - time.time())
        if error.final or self._retries >= policy.retries or seconds > policy.longest_wait_seconds:
            return False
        self._retries += 1
        self._exchange.failed(error, f"trying again in {seconds:.1f} s")
        await asyncio.sleep(seconds)
        return True

    async def _refresh(self, error: ProviderError, key: Credential) -> bool:
        if key.store != OWN_LOGIN or not self._secret or not self._first_time(key.id):
            return False
        try:
            await background.off_loop(logins.access_token, self._deck, key, self._secret.reveal())
        except DeckError:
            return False
        self._exchange.failed(error, "token refreshed")
        return True

    def _bench(self, error: ProviderError, key: Credential) -> None:
        status = 401 if error.kind.startswith("auth") else error.status
        rest = default_cooldown(status, error.kind, sole=len(self._route.keys) == 1)
        until = error.retry_at or time.time() + rest
        model = self._route.model if error.per_model else ""
        self._runtime.rotation.cool_down(key, status, error.code or error.kind, until, model)
