"""What Hermes would do after a failure, worked out without sending anything."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..errors import DeckError
from ..home.activity import ChatSize
from ..route import Route
from ..switching.consequences import unusable
from ..switching.resolve import global_route
from ..text import price
from . import slots

if TYPE_CHECKING:
    from ..deck import Deck

Failure = Literal["429", "down"]
FAILURES: dict[Failure, str] = {"429": "If the key gets a 429", "down": "If the provider is down"}
_HAPPENS: dict[Failure, str] = {
    "429": "rate limited; Hermes tries it once more first",
    "down": "down; Hermes retries, and never changes key for this",
}

NOTHING_LEFT = "✗ Nothing else can answer, so the request fails."


class Stop(NamedTuple):
    provider: str
    model: str
    key: str
    answers: bool
    detail: str

    def __str__(self) -> str:
        key = f" with the key {self.key}" if self.key else ""
        return f"{'→' if self.answers else '✗'} {self.provider} · {self.model}{key}: {self.detail}"


def rehearse(deck: Deck, failure: Failure, chat: ChatSize | None) -> list[Stop]:
    """Each stop in order. The first that `answers` is where the request lands."""
    main = global_route(deck)
    if main is None:
        raise DeckError("There is no main model yet.")
    return list(_stops(deck, main, failure, chat))


def _stops(deck: Deck, main: Route, failure: Failure, chat: ChatSize | None) -> Iterator[Stop]:
    first, *others = [key.label for key in main.keys if key.ready(main.model)] or [""]
    yield Stop(main.provider.name, main.model, first, False, _HAPPENS[failure])
    if failure == "429" and not deck.pools.lacks_pool(main.provider):
        for label in others:
            yield Stop(main.provider.name, main.model, label, True, _terms(main, chat))
    for route in (slot.route for slot in slots.fallbacks(deck) if not slot.route.same_place(main)):
        label = route.credential.label if route.credential else ""
        reasons = unusable(deck, route)
        if failure == "down" and route.base_url == main.base_url:
            reasons = ["It is at the same provider."]
        if failure == "429" and _only_the_limited_key(main, route):
            reasons = ["Its only ready key is the one that was limited."]
        detail = reasons[0] if reasons else _terms(route, chat)
        yield Stop(route.provider.name, route.model, label, not reasons, detail)


def _terms(route: Route, chat: ChatSize | None) -> str:
    rates = f"${route.facts.prices()} per million" if route.facts.rates else "price unknown"
    if chat is None:
        return f"{rates}, window {route.window.size()}"
    cost = route.facts.cost(chat.tokens, chat.tokens, 0)
    limit = route.window.prompt_limit
    fits = "fits" if chat.tokens < limit else "must be compressed to fit"
    resending = "" if cost is None else f", ${price(cost)} to send it"
    return f"{rates}, your {chat.tokens:,}-token chat {fits} {limit:,}{resending}"


def _only_the_limited_key(main: Route, fallback: Route) -> bool:
    ready = {key.fingerprint for key in fallback.keys if key.ready(fallback.model)}
    limited = main.credential
    per_model = main.provider.profile.limits_per_model
    return limited is not None and ready == {limited.fingerprint} and not per_model
