"""Favourites, recent models and the theme. They are the user's, across all homes."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from msgspec import Struct, field

from .errors import FileError

if TYPE_CHECKING:
    from .deck import Deck

_KEPT_RECENTS = 20


class Preferences(Struct):
    favourites: list[str] = field(default_factory=list[str])  # as `Model.key`
    recents: list[str] = field(default_factory=list[str])  # newest first
    theme: str = ""

    @property
    def favourite_pairs(self) -> list[tuple[str, str]]:
        """Each favourite's provider and model id."""
        parted = (key.partition(" ") for key in self.favourites)
        return [(provider, model) for provider, _, model in parted]


def read(deck: Deck) -> Preferences:
    return deck.own.peek("preferences", Preferences) or Preferences()


@contextmanager
def editing(deck: Deck) -> Generator[Preferences]:
    with deck.own.editing("preferences", Preferences) as preferences:
        yield preferences


def toggle_favourite(deck: Deck, key: str) -> None:
    with editing(deck) as preferences:
        if key in preferences.favourites:
            preferences.favourites.remove(key)
        else:
            preferences.favourites.append(key)


def note_recent(deck: Deck, key: str) -> None:
    with suppress(FileError), editing(deck) as preferences:
        preferences.recents = list(dict.fromkeys([key, *preferences.recents]))[:_KEPT_RECENTS]
