"""Adds or edits a custom endpoint, and shows what it serves. The default model is not touched."""

from __future__ import annotations

from functools import partial

from textual.app import ComposeResult
from textual.containers import VerticalScroll

from ..providers import background, urls
from ..providers.catalog.endpoint import Endpoint, Listing, LiveModel
from ..providers.catalog.local_servers import HOW_TO_RAISE
from ..providers.credentials.reveal import reveal
from ..providers.directory import CUSTOM, Provider
from ..providers.errors import DeckError
from ..providers.hermes_rules import MINIMUM_WINDOW
from ..providers.profile import API_MODES
from ..providers.routing.endpoints import checked_url, save_endpoint
from ..providers.switching import api_mode
from ..providers.text import count, plural
from ..widgets.bars import bind
from ..widgets.sheet import Sheet
from ..widgets.tones import Cell, Rows, bad, good, muted, warn
from .base import flow
from .form import Field, Form
from .workspace import Workspace

Values = tuple[str, str, str, str]


class EndpointForm(Form[Values]):
    BINDINGS = [bind("ctrl+t", "list_models", "List its models")]

    def __init__(self, workspace: Workspace, provider: Provider | None) -> None:
        self._workspace, self._provider = workspace, provider
        entry = provider and provider.entry
        url = urls.without_secrets(provider.profile.base_url) if provider else ""
        fields = [
            Field("Name", provider.name if provider else "", "lab"),
            Field("Address", url, "http://127.0.0.1:8080/v1"),
            Field("api_mode", entry.api_mode if entry else "", "optional: else by the address"),
            Field("Key variable", entry.key_env if entry else "", "optional: or add a key later"),
        ]
        super().__init__("Edit the endpoint" if entry else "Add an endpoint", fields, self._checked)
        self.served = Sheet(id="served")

    def body(self) -> ComposeResult:
        yield from super().body()
        yield VerticalScroll(self.served, can_focus=False)

    def on_mount(self) -> None:
        if self._provider:
            self.action_list_models()

    def _checked(self, name: str, url: str, mode: str, variable: str) -> Values:
        if mode.strip() not in ("", *API_MODES):
            raise DeckError(f"api_mode is one of {', '.join(API_MODES)}.")
        values = (name.strip(), url, mode.strip(), variable.strip())
        save_endpoint(self._workspace.deck, *values)
        return values

    @flow
    async def action_list_models(self) -> None:
        deck = self._workspace.deck
        _, typed_url, typed_mode, variable = (entry.value.strip() for entry in self.inputs)
        url, rules = checked_url(typed_url), deck.hermes.rules
        self.served.show([[muted(f"Asking {urls.display(url)}…")]])
        mode = api_mode.parse(typed_mode, rules) or api_mode.for_url(url, rules)
        key = await background.off_loop(self._key_for, url, variable)
        endpoint = Endpoint(deck.registry.profiles[CUSTOM], url, key, api_mode=mode)
        asking = partial(deck.listings.refresh, endpoint, self_hosted=True)
        self.served.show(_served_rows(await background.off_loop(asking)))

    def _key_for(self, url: str, variable: str) -> str:
        """An edited address never gets the keys of the old one."""
        deck, provider = self._workspace.deck, self._provider
        if provider and urls.origin(provider.profile.base_url) != urls.origin(url):
            return ""
        if key := provider and deck.pools.next_key(provider):
            return reveal(deck, key)
        return deck.env.values.get(variable, "")


def _served_rows(listing: Listing) -> Rows:
    if listing.error:
        return [[bad(f"✗ {listing.error}")]]
    models = list(listing.models.items())
    rows: Rows = [[good(f"{listing.server or 'It'} serves {plural(len(models), 'model')}")]]
    if listing.server and any(live.too_small for _, live in models):
        rows.append([warn(f"Hermes needs {MINIMUM_WINDOW:,}: {HOW_TO_RAISE[listing.server]}.")])
    return rows + [[name, _window(live)] for name, live in models[:200]]


def _window(live: LiveModel) -> Cell:
    if live.context:
        return warn(count(live.context)) if live.too_small else count(live.context)
    return muted(f"not loaded, at most {live.trained:,}" if live.trained else "window not given")
