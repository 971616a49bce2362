"""Models side by side, one model at every provider, and what a catalogue refresh changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from .. import preferences
from ..catalog.model import Model
from ..catalog.store import Catalog
from ..credentials.credential import readiness
from ..errors import DeckError
from ..route import Route
from ..switching import naming
from ..switching.report import window_size
from ..switching.resolve import resolve, session_route
from ..text import count, price
from . import slots

if TYPE_CHECKING:
    from ..deck import Deck


def route_of(deck: Deck, model: Model) -> Route:
    return resolve(deck, naming.on_provider(deck, deck.directory.require(model.provider), model.id))


def key_health(route: Route) -> str:
    return readiness(route.keys, route.model) if route.needs_key else route.ambient or "none needed"


def _yes_no(value: bool | None) -> str:
    return "?" if value is None else "yes" if value else "no"


_ASPECTS: dict[str, Callable[[Route], str]] = {
    "Model": lambda route: route.model,
    "Provider": lambda route: route.provider.name,
    "api_mode": lambda route: route.api_mode,
    "Key": key_health,
    "Context": lambda route: window_size(route.window),
    "Max output": lambda route: count(route.facts.output),
    "Input $": lambda route: price(route.facts.input_price),
    "Output $": lambda route: price(route.facts.output_price),
    "Cached input $": lambda route: price(
        route.facts.rates[0].cache_read if route.facts.rates else None
    ),
    "Tools": lambda route: _yes_no(route.facts.calls_tools),
    "Vision": lambda route: _yes_no(route.facts.vision),
    "Reasoning": lambda route: _yes_no(route.facts.reasoning),
    "Open weights": lambda route: _yes_no(route.facts.open_weights),
    "Released": lambda route: route.facts.released or "?",
}


def side_by_side(routes: Sequence[Route]) -> list[tuple[str, list[str]]]:
    return [(aspect, [read(route) for route in routes]) for aspect, read in _ASPECTS.items()]


def find_model(deck: Deck, name: str) -> Model:
    """`MODEL` or `PROVIDER:MODEL`, whether or not there is a key for it."""
    prefix, _, rest = name.partition(":")
    named = deck.directory.find(prefix) if rest else None
    providers = (
        [named] if named else sorted(deck.shelf.providers, key=lambda p: not naming.makes(p, name))
    )
    for provider in providers:
        if model := deck.shelf.find(
            provider, naming.listed_as(deck, provider, rest if named else name)
        ):
            return model
    near = naming.near_misses(
        rest if named else name, [m for p in providers for m in deck.shelf.models(p)]
    )
    raise DeckError(
        f"No provider lists {name}." + (f" Did you mean {', '.join(near)}?" if near else "")
    )


def news(deck: Deck, old: Catalog, new: Catalog) -> list[str]:
    """What changed for the models that this home uses or has marked as favourites."""
    routes = [slot.route for slot in slots.all_slots(deck)] + [
        r for r in (session_route(deck),) if r
    ]
    used = {(route.provider.name, route.model) for route in routes}
    used |= {
        (key.partition(" ")[0], key.partition(" ")[2]) for key in preferences.read(deck).favourites
    }
    lines: list[str] = []
    for name, model_id in sorted(used):
        seller = provider.catalog_id if (provider := deck.directory.find(name)) else ""
        before, after = old.find(seller, model_id), new.find(seller, model_id)
        if before and not after:
            lines.append(f"{name} · {model_id} was removed.")
        if before and after and after.deprecated > before.deprecated:
            lines.append(f"{name} · {model_id} is now deprecated.")
        if (
            before
            and after
            and (before.input_price, before.output_price) != (after.input_price, after.output_price)
        ):
            was, now = (
                f"${price(m.input_price)} / ${price(m.output_price)}" for m in (before, after)
            )
            lines.append(f"{name} · {model_id} was repriced: {was} → {now}.")
    return lines


def refresh_catalog(deck: Deck) -> list[str]:
    """Refresh, and return the news. Raises DeckError if the catalogue could not be fetched."""
    old = deck.catalog
    return news(deck, old, deck.catalogs.refresh())
