"""What a catalogue refresh changed for the models that a home uses or has as favourites."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import preferences
from ..catalog.model import Model
from ..switching.resolve import session_route
from . import slots

if TYPE_CHECKING:
    from ..deck import Deck


def refresh_catalog(deck: Deck) -> list[str]:
    """Refresh, and return the news. Raises DeckError if the catalogue could not be fetched."""
    old = deck.catalog
    new = deck.catalogs.refresh()
    lines: list[str] = []
    for name, model_id in sorted(_followed(deck)):
        provider = deck.directory.find(name)
        if provider and (before := old.find(provider.catalog_id, model_id)):
            after = new.find(provider.catalog_id, model_id)
            lines += [f"{name} · {model_id} {change}." for change in _changes(before, after)]
    return lines


def _followed(deck: Deck) -> set[tuple[str, str]]:
    routes = [session_route(deck), *(slot.route for slot in slots.all_slots(deck))]
    used = {(route.provider.name, route.model) for route in routes if route}
    return used.union(preferences.read(deck).favourite_pairs)


def _changes(before: Model, after: Model | None) -> Iterator[str]:
    if after is None:
        yield "was removed"
        return
    if after.deprecated and not before.deprecated:
        yield "is now deprecated"
    if before.prices() != after.prices():
        yield f"was repriced: {before.prices('$')} → {after.prices('$')}"
