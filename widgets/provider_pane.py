"""The pane that narrows the model table to a provider or a group."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..providers.catalog.model import Model
from ..providers.directory import Provider
from ..providers.preferences import Preferences
from .line_table import Column, LineTable
from .model_browser import Narrow
from .tones import Cell, Toned

if TYPE_CHECKING:
    from ..providers.deck import Deck

_ORIGIN_MARKS = {"override": " ⚠", "plugin": " +"}


@dataclass(frozen=True)
class Group:
    mark: Cell
    name: str
    size: Cell
    narrow: Narrow
    provider: Provider | None = None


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
    return Toned(f"{number:,}" if number < 10_000 else f"{number // 1000}K", "muted")


def _shown(deck: Deck, provider: Provider) -> int:
    return sum(not model.hidden for model in deck.shelf.models(provider))


def _groups(deck: Deck, preferences: Preferences) -> Iterator[Group]:
    ready = deck.pools.ready

    def among(keys: list[str]) -> Narrow:
        places = {tuple(key.split(" ", 1)): at for at, key in enumerate(keys)}
        return lambda rows: sorted(
            (m for m in rows if (m.provider, m.id) in places),
            key=lambda m: places[m.provider, m.id],
        )

    def with_a_key(rows: Sequence[Model]) -> Sequence[Model]:
        return [model for model in rows if model.provider in ready]

    yield Group("", "All", _size(len(deck.shelf.index(hidden=False).rows)), lambda rows: rows)
    yield Group(
        Toned("●", "good"),
        "Ready",
        _size(sum(_shown(deck, deck.pools.configured[name]) for name in ready)),
        with_a_key,
    )
    yield Group(
        Toned("★", "warn"),
        "Favourites",
        _size(len(preferences.favourites)),
        among(preferences.favourites),
    )
    yield Group(
        Toned("↺", "muted"), "Recent", _size(len(preferences.recents)), among(preferences.recents)
    )


def _providers(deck: Deck) -> Iterator[Group]:
    configured, ready = deck.pools.configured, deck.pools.ready

    def rank(provider: Provider) -> tuple[bool, bool, str]:
        from_catalogue = provider.origin == "catalogue"
        return (
            provider.name not in configured and provider.origin != "override",
            from_catalogue,
            provider.name * from_catalogue,
        )

    for provider in sorted(deck.shelf.providers, key=rank):
        name, set_up = provider.name, provider.name in configured
        mark = (
            Toned("●", "good")
            if name in ready
            else Toned("◐", "warn")
            if set_up
            else Toned("○", "muted")
        )
        listing = deck.shelf.listing(provider) if set_up else None
        size = _size(_shown(deck, provider))
        if listing and listing.error and listing.status not in (200, 404):
            mark, size = Toned("!", "bad"), Toned(str(listing.status or "down"), "bad")
        label = name + _ORIGIN_MARKS.get(provider.origin, "")
        yield Group(
            mark,
            label,
            size,
            lambda rows, name=name: [m for m in rows if m.provider == name],
            provider,
        )
