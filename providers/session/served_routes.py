"""The model names that `serve` treats as routes. Any other name means the current route."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from .. import preferences
from ..errors import DeckError
from ..route import Route
from ..routing import slots
from ..switching import naming
from ..switching.resolve import current_route, global_route, resolve

if TYPE_CHECKING:
    from ..deck import Deck

CURRENT = "modeldeck"


def listed(deck: Deck) -> dict[str, Route]:
    """Routes are named `provider:model`, a form that no agent sends by accident."""
    current = current_route(deck)
    routes = [current, global_route(deck), *(slot.route for slot in slots.fallbacks(deck))]
    for name, model in preferences.read(deck).favourite_pairs:
        with suppress(DeckError):
            choice = naming.on_provider(deck, deck.directory.require(name), model)
            routes.append(resolve(deck, choice))
    usable = [route for route in routes if route and route.approved and not route.problem]
    return (
        ({CURRENT: current} if current else {})
        | {slot.name: slot.route for slot in slots.aliases(deck)}
        | {f"{route.provider.name}:{route.model}": route for route in reversed(usable)}
    )


def named(deck: Deck, name: str) -> Route | None:
    if name.lower() in naming.user_aliases(deck):
        return resolve(deck, naming.choose(deck, name))
    return listed(deck).get(name) if ":" in name else None
