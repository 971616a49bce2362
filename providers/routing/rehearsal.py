"""What Hermes would do after a failure, worked out without sending anything."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..errors import DeckError
from ..home.activity import ChatSize
from ..route import Route
from ..switching.consequences import unusable
from ..switching.report import prices
from ..switching.resolve import global_route
from ..text import price
from . import slots

if TYPE_CHECKING:
    from ..deck import Deck

Failure = Literal["429", "down"]
FAILURES: dict[Failure, str] = {"429": "If the key gets a 429", "down": "If the provider is down"}
NOTHING_LEFT = "✗ Nothing else can answer, so the request fails."


class Stop(NamedTuple):
    provider: str
    model: str
    key: str
    answers: bool
    detail: str

    def __str__(self) -> str:
        key = f" with {self.key}" if self.key else ""
        return f"{'→' if self.answers else '✗'} {self.provider} · {self.model}{key}: {self.detail}"


def rehearse(deck: Deck, failure: Failure, chat: ChatSize | None) -> list[Stop]:
    """Each stop in order. The first that `answers` is where the request lands."""
    main = global_route(deck)
    if main is None:
        raise DeckError("There is no main model yet.")
    return list(_stops(deck, main, failure, chat))


def _stops(deck: Deck, main: Route, failure: Failure, chat: ChatSize | None) -> Iterator[Stop]:
    ready = [key for key in main.keys if key.ready(main.model)]
    happens = (
        "rate limited; Hermes tries it once more first"
        if failure == "429"
        else "down; Hermes retries, and never changes key for this"
    )
    yield Stop(main.provider.name, main.model, ready[0].label if ready else "", False, happens)
    if failure == "429" and not deck.pools.lacks_pool(main.provider):
        yield from (
            Stop(main.provider.name, main.model, key.label, True, _terms(main, chat))
            for key in ready[1:]
        )
    for route in (slot.route for slot in slots.fallbacks(deck) if not slot.route.same_place(main)):
        label = route.credential.label if route.credential else ""
        reasons = unusable(deck, route)
        if failure == "down" and route.base_url == main.base_url:
            reasons = ["It is at the same provider."]
        yield Stop(
            route.provider.name,
            route.model,
            label,
            not reasons,
            reasons[0] if reasons else _terms(route, chat),
        )


def _terms(route: Route, chat: ChatSize | None) -> str:
    terms = [f"${prices(route)} per million" if route.facts.rates else "price unknown"]
    if chat:
        cost, limit = route.facts.cost(chat.tokens, chat.tokens, 0), route.window.prompt_limit
        terms.append(
            f"your chat of {chat.tokens:,} "
            f"{'fits' if chat.tokens < limit else 'must be compressed to fit'} {limit:,}"
        )
        terms += [] if cost is None else [f"${price(cost)} to send it"]
    else:
        terms.append(f"window {route.window.tokens:,}")
    return ", ".join(terms)
