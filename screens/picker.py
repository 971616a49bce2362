"""Picks a model for a fallback, a side task or an alias, with the Models tab's own browser."""

from __future__ import annotations

from textual.app import ComposeResult

from ..providers.deck import Deck
from ..providers.errors import DeckError
from ..providers.route import Choice
from ..providers.switching import naming
from ..widgets.model_browser import ModelBrowser
from .base import Dialog, tell


def chosen(deck: Deck, event: ModelBrowser.Chosen, provider_name: str = "") -> Choice:
    if event.model is None:
        return naming.choose(deck, event.typed, provider_name)
    return naming.on_provider(deck, deck.directory.require(event.model.provider), event.model.id)


class Picker(Dialog[Choice]):
    def __init__(self, title: str, deck: Deck) -> None:
        super().__init__(title, "-large -tall")
        self._browser = ModelBrowser(deck)

    def body(self) -> ComposeResult:
        yield self._browser

    def on_mount(self) -> None:
        self._browser.refill()

    def on_model_browser_chosen(self, event: ModelBrowser.Chosen) -> None:
        try:
            self.close(chosen(self._browser.deck, event))
        except DeckError as error:
            tell(self, str(error), failed=True)
