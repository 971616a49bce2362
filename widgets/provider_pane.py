"""The pane that narrows the model table to a provider or a group."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..providers.catalog.model import Model
from ..providers.directory import Provider
from ..providers.preferences import Preferences
from .line_table import Column, LineTable
from .tones import Cell, bad, good, muted, warn

if TYPE_CHECKING:
    from ..providers.deck import Deck

Narrow = Callable[[Sequence[Model]], Sequence[Model]]
_UNLISTED = "No model is listed here. r asks again; or type / and an id."
_ORIGIN_MARKS = {"override": " ⚠", "plugin": " +"}


@dataclass(frozen=True)
class Group:
    mark: Cell
    name: str
    size: Cell
    narrow: Narrow
    empty: str  # what the table says when the group has no models
    provider: Provider | None = None


EVERYTHING = Group("", "All", "", lambda rows: rows, "The catalogue is empty. r fetches it.")


class ProviderPane(LineTable[Group]):
    def __init__(self) -> None:
        columns: list[Column[Group]] = [
            Column("", lambda group: group.mark, 1),
            Column("", lambda group: group.name, 6, grow=1),
            Column("", lambda group: group.size, 5, right=True, needs=22),
        ]
        super().__init__(columns, id="providers")
        self.border_title = "Providers"

    def fill(self, deck: Deck, preferences: Preferences) -> None:
        self.show([*_groups(deck, preferences), *_providers(deck)], lambda group: group.name)

    def go_to_name(self, name: str) -> None:
        self.go_to(next((at for at, group in enumerate(self.rows) if group.name == name), 0))


def _size(number: int) -> Cell:
    return muted(f"{number:,}" if number < 10_000 else f"{number // 1000}K")


def _shown(deck: Deck, provider: Provider) -> int:
    return sum(not model.hidden for model in deck.shelf.models(provider))


def _groups(deck: Deck, preferences: Preferences) -> Iterator[Group]:
    ready = deck.pools.ready

    def among(keys: list[str]) -> Narrow:
        places = {tuple(key.split(" ", 1)): at for at, key in enumerate(keys)}

        def narrow(rows: Sequence[Model]) -> Sequence[Model]:
            listed = (model for model in rows if (model.provider, model.id) in places)
            return sorted(listed, key=lambda model: places[model.provider, model.id])

        return narrow

    def with_a_key(rows: Sequence[Model]) -> Sequence[Model]:
        return [model for model in rows if model.provider in ready]

    usable = sum(_shown(deck, deck.pools.configured[name]) for name in ready)
    favourites, recents = preferences.favourites, preferences.recents
    yield replace(EVERYTHING, size=_size(len(deck.shelf.index(hidden=False).rows)))
    no_key = "No provider has a key yet. Choose one below, and press a."
    yield Group(good("●"), "Ready", _size(usable), with_a_key, no_key)
    no_favourite = "No favourites yet. f on a model makes it one."
    yield Group(warn("★"), "Favourites", _size(len(favourites)), among(favourites), no_favourite)
    no_recent = "The models that you switch to are listed here."
    yield Group(muted("↺"), "Recent", _size(len(recents)), among(recents), no_recent)


def _providers(deck: Deck) -> Iterator[Group]:
    """Those that are set up or need a look, then the built-in ones, then the rest by name."""
    configured, ready = deck.pools.configured, deck.pools.ready

    def rank(provider: Provider) -> tuple[bool, str]:
        ordinary = provider.name not in configured and provider.origin != "override"
        return ordinary, provider.name if provider.origin == "catalogue" else ""

    for provider in sorted(deck.shelf.providers, key=rank):
        mark, size = muted("○"), _size(_shown(deck, provider))
        if provider.name in configured:
            mark = good("●") if provider.name in ready else warn("◐")
            listing = deck.shelf.listing(provider)
            if listing and listing.error and listing.status not in (200, 404):
                mark = bad("!")
                size = bad(str(listing.status or "down"))
        label = provider.name + _ORIGIN_MARKS.get(provider.origin, "")
        yield Group(mark, label, size, _only(provider.name), _UNLISTED, provider)


def _only(provider: str) -> Narrow:
    return lambda rows: [model for model in rows if model.provider == provider]
