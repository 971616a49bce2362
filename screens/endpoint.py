"""Adds or edits a custom endpoint, and shows what it serves. The default model is not touched."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll

from ..providers import background, urls
from ..providers.catalog.endpoint import Endpoint, Listing
from ..providers.catalog.local_servers import HOW_TO_RAISE
from ..providers.credentials.reveal import reveal
from ..providers.directory import CUSTOM, Provider
from ..providers.errors import DeckError
from ..providers.hermes_rules import MINIMUM_WINDOW
from ..providers.profile import API_MODES
from ..providers.routing.endpoints import checked_url, save_endpoint
from ..providers.switching import api_mode
from ..providers.text import count, plural
from ..widgets.sheet import Sheet
from ..widgets.tones import Cell, Toned
from .base import flow
from .form import Field, Form
from .workspace import Workspace

Values = tuple[str, str, str, str]


class EndpointForm(Form[Values]):
    BINDINGS = [Binding("ctrl+t", "list_models", "List its models", id="endpoint.list")]

    def __init__(self, workspace: Workspace, provider: Provider | None) -> None:
        self._workspace, self._provider = workspace, provider
        entry = provider and provider.entry
        fields = [
            Field("Name", provider.name if provider else "", "lab"),
            Field(
                "Address",
                urls.without_secrets(provider.profile.base_url) if provider else "",
                "http://127.0.0.1:8080/v1",
            ),
            Field(
                "api_mode", entry.api_mode if entry else "", "optional: it follows from the address"
            ),
            Field(
                "Key variable", entry.key_env if entry else "", "optional: or add a key afterwards"
            ),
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
        deck, url = self._workspace.deck, checked_url(self.inputs[1].value)
        self.served.show([[Toned(f"Asking {urls.display(url)}…", "muted")]])
        mode = api_mode.parse(self.inputs[2].value.strip(), deck.hermes.rules) or api_mode.for_url(
            url, deck.hermes.rules
        )
        own = self._provider and deck.pools.next_key(self._provider)
        moved = own and urls.origin(own.endpoint) != urls.origin(url)
        key = (
            ""
            if moved
            else await background.off_loop(reveal, deck, own)
            if own
            else deck.env.values.get(self.inputs[3].value.strip(), "")
        )
        endpoint = Endpoint(deck.registry.profiles[CUSTOM], url, key, api_mode=mode)
        listing = await background.off_loop(
            lambda: deck.listings.refresh(endpoint, self_hosted=True)
        )
        self.served.show(_served_rows(listing))


def _served_rows(listing: Listing) -> list[list[Cell]]:
    if listing.error:
        return [[Toned(f"✗ {listing.error}", "bad")]]
    rows: list[list[Cell]] = [
        [Toned(f"{listing.server or 'It'} serves {plural(len(listing.models), 'model')}", "good")]
    ]
    small = False
    for name, live in list(listing.models.items())[:200]:
        too_small = (live.context or MINIMUM_WINDOW) < MINIMUM_WINDOW
        small |= too_small
        unknown = f"not loaded, at most {live.trained:,}" if live.trained else "window not given"
        rows.append(
            [
                name,
                Toned(count(live.context), "warn" if too_small else "")
                if live.context
                else Toned(unknown, "muted"),
            ]
        )
    if small and listing.server:
        rows.append(
            [Toned(f"Hermes needs {MINIMUM_WINDOW:,}: {HOW_TO_RAISE[listing.server]}.", "warn")]
        )
    return rows
