"""Models side by side, and one model at every provider."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ..catalog.model import Model
from ..errors import DeckError
from ..route import Route
from ..switching import naming
from ..switching.resolve import resolve
from ..text import count, price

if TYPE_CHECKING:
    from ..deck import Deck


def route_of(deck: Deck, model: Model) -> Route:
    return resolve(deck, naming.on_provider(deck, deck.directory.require(model.provider), model.id))


def _yes_no(value: bool | None) -> str:
    return {None: "?", True: "yes", False: "no"}[value]


_ASPECTS: dict[str, Callable[[Route], str]] = {
    "Model": lambda route: route.model,
    "Provider": lambda route: route.provider.name,
    "api_mode": lambda route: route.api_mode,
    "Key": lambda route: route.key_health,
    "Context": lambda route: route.window.size(),
    "Max output": lambda route: count(route.facts.output),
    "Input $": lambda route: price(route.facts.input_price),
    "Output $": lambda route: price(route.facts.output_price),
    "Cached input $": lambda route: price(route.facts.cached_price),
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
    prefix, _, bare = name.partition(":")
    if named := deck.directory.find(prefix) if bare else None:
        providers = [named]
    else:
        bare = name
        providers = sorted(deck.shelf.providers, key=lambda each: not naming.makes(each, name))
    for provider in providers:
        if model := deck.shelf.find(provider, naming.listed_as(deck, provider, bare)):
            return model
    near = naming.near_misses(bare, [m for each in providers for m in deck.shelf.models(each)])
    hint = f" Did you mean {', '.join(near)}?" if near else ""
    raise DeckError(f"No provider lists {name}.{hint}")
