"""The Models tab."""

from __future__ import annotations

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal

from ..providers import background, preferences
from ..providers.catalog.model import Model
from ..providers.directory import CUSTOM, Provider
from ..providers.errors import DeckError
from ..providers.route import Choice
from ..providers.switching.resolve import global_choice
from ..providers.text import slug
from ..widgets.bars import bind
from ..widgets.line_table import LineTable
from ..widgets.model_browser import ModelBrowser
from ..widgets.model_detail import model_rows, pool_rows
from ..widgets.provider_pane import ProviderPane
from ..widgets.sheet import Sheet
from ..widgets.tones import (
    Cell,
    accent,
    good,
    plain,
    retitle,
    warn,
)
from .base import Tab, ask, flow, tell
from .workspace import Workspace

_MOST_MARKS = 4
_NO_NEWS = "The catalogue is up to date. None of your models changed."


class ModelsTab(Tab):
    TAB = "models"
    AUTO_FOCUS = "#models"
    BINDINGS = [
        bind("slash", "search", "Search", first=True),
        bind("enter", "select", "Switch", "Preview a switch to this model", first=True),
        bind("f", "favourite", "Favourite"),
        bind(
            "c",
            "compare",
            "Compare",
            "The marked models side by side, or this one at every provider",
        ),
        bind("space", "mark", "Mark", "Mark this model for comparing"),
        bind("a", "add_key", "Add key", "Add a key for this provider, or sign in"),
        bind(
            "e", "endpoint", "Endpoint", "Add a custom endpoint, or edit the one chosen on the left"
        ),
        bind("v", "plot", "Plot", "Plot price against context for this query"),
        bind("r", "refresh_lists", "Refresh", "Fetch the catalogue and your providers' lists"),
        bind("left,h", "focus_on(False)", "Left", "Go to the providers", show=False),
        bind("right,l", "focus_on(True)", "Right", "Go to the models", show=False),
        bind("escape", "clear", "Clear", "Clear the search and the marks", show=False),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.providers = ProviderPane()
        self.browser = ModelBrowser(workspace.deck)
        self.detail = Sheet(id="detail", classes="pane", gap=1)
        self.pool = Sheet(id="pool", classes="pane", gap=1, clip=True)
        self._marked: list[Model] = []

    def body(self) -> ComposeResult:
        with Horizontal():
            yield self.providers
            with Container(id="main"):
                yield self.browser
                yield Container(self.detail, self.pool, id="side")

    def fill(self) -> None:
        liked = preferences.read(self.deck)
        badges: dict[str, Cell] = dict.fromkeys(liked.favourites, warn("★"))
        in_use = ((global_choice(self.deck), good("●")), (self.deck.session.choice, warn("◆")))
        badges |= {f"{choice.provider} {choice.model}": mark for choice, mark in in_use if choice}
        self.browser.badges = badges | {model.key: accent("✓") for model in self._marked}
        self.providers.fill(self.deck, liked)
        if group := self.providers.current:
            self.browser.group = group
        self.browser.use(self.deck)
        self._describe()

    def tick(self) -> None:
        provider = self._provider
        if provider and any(key.cooling_until for key in self.deck.pools.keys(provider)):
            self.pool.show(pool_rows(self.deck, provider))

    @property
    def _provider(self) -> Provider | None:
        group, model = self.providers.current, self.browser.table.current
        return (group and group.provider) or (model and self.deck.directory.find(model.provider))

    @on(LineTable.Highlighted, "#providers")
    def _narrow(self) -> None:
        if (group := self.providers.current) and group.name != self.browser.group.name:
            self.browser.group = group
            self.browser.refill()

    def on_descendant_focus(self) -> None:
        """In a narrow window the providers make way for a search, so that ids can be told apart."""
        search = self.browser.search
        searching = self.focused is search or bool(search.value)
        self.providers.set_class(searching and self.focused is not self.providers, "-aside")

    @on(LineTable.Highlighted, "#models")
    def _describe_soon(self) -> None:
        self.call_after_refresh(self._describe)  # the rows are drawn first

    def _describe(self) -> None:
        model, provider = self.browser.table.current, self._provider
        retitle(self.detail, model.id if model else "Model")
        self.detail.show(model_rows(self.deck, provider, model) if model and provider else [])
        retitle(self.pool, f"Keys · {provider.name}" if provider else "Keys")
        self.pool.show(pool_rows(self.deck, provider) if provider else [])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("select", "search") or self.focused is not self.browser.search

    def action_select(self) -> None:
        if self.focused is self.providers:
            self.browser.table.focus()
        else:
            self.browser.table.action_select()

    def action_search(self) -> None:
        self.set_focus(self.browser.search)

    def action_focus_on(self, models: bool) -> None:
        pane = self.browser.table if models else self.providers
        pane.remove_class("-aside")
        self.set_focus(pane)

    def action_clear(self) -> None:
        self.browser.search.value, self._marked = "", []
        self.providers.remove_class("-aside")
        self.fill()

    def action_mark(self) -> None:
        if model := self.browser.table.current:
            others = [marked for marked in self._marked if marked.key != model.key]
            self._marked = others if others != self._marked else [*others, model][-_MOST_MARKS:]
            self.fill()

    @flow
    async def action_favourite(self) -> None:
        if model := self.browser.table.current:
            await background.off_loop(preferences.toggle_favourite, self.deck, model.key)
            self.fill()

    @flow
    async def on_model_browser_chosen(self, event: ModelBrowser.Chosen) -> None:
        from .picker import chosen

        group = self.providers.current
        self.set_focus(self.browser.table)
        provider = group.provider.name if group and group.provider else ""
        await self._switch(chosen(self.deck, event, provider))

    async def _switch(self, choice: Choice | None) -> None:
        from ..providers.switching.scope import choose_scope
        from .switch import SwitchDialog

        if choice and self.is_active:
            await ask(self, SwitchDialog(self.workspace, choice, choose_scope(self.deck)))

    @flow
    async def action_compare(self) -> None:
        from . import compare

        models, current = self._marked, self.browser.table.current
        if current and len(models) < 2 and current not in models:
            models = [*models, current]
        if models[1:]:
            await ask(self, compare.side_by_side(self.deck, models))
        elif models:
            await self._switch(await ask(self, compare.Offers(self.deck, models[0])))

    @flow
    async def action_plot(self) -> None:
        from ..providers.routing.compare import route_of
        from .plot import Plot

        model = await ask(self, Plot(self.browser.table.rows))
        await self._switch(model and route_of(self.deck, model).choice)

    @flow
    async def action_add_key(self) -> None:
        from .key_flows import add_credential

        provider = self._provider
        if provider is None or provider.name == CUSTOM or provider.origin == "local":
            raise DeckError("Choose a provider. An endpoint needs a name before a key: press e.")
        await add_credential(self, self.workspace, provider)
        self.update_lists(asked=False)

    @flow
    async def action_endpoint(self) -> None:
        from ..providers.routing.endpoints import save_endpoint
        from .change import ChangeDialog
        from .endpoint import EndpointForm

        chosen = self.providers.current and self.providers.current.provider
        editable = chosen if chosen and chosen.origin in ("config", "local") else None
        if not (values := await ask(self, EndpointForm(self.workspace, editable))):
            return
        if await ask(self, ChangeDialog(self.workspace, lambda deck: save_endpoint(deck, *values))):
            self.workspace.sync()
            self.catch_up()
            self.providers.go_to_name(slug(values[0]))
            self.update_lists(asked=False)

    def action_refresh_lists(self) -> None:
        self.update_lists(asked=True)

    @flow
    async def update_lists(self, *, asked: bool) -> None:
        """The catalogue and each provider's live list, in the background."""
        from ..providers.switching.probe import probe_configured

        self.browser.border_subtitle = plain(f"{self.deck.catalog.description} · refreshing")
        if await background.off_loop(lambda: probe_configured(self.deck, again=asked)):
            self.workspace.use(self.deck.after_probing())
        try:
            if asked or self.deck.catalogs.due:
                from ..providers.routing.news import refresh_catalog

                news = await background.off_loop(refresh_catalog, self.deck)
                self.workspace.use(self.deck.reread())
                if news or asked:
                    tell(self, "\n".join(news) or _NO_NEWS)
        except DeckError:
            if asked:
                raise
        finally:
            self.browser.border_subtitle = plain(self.deck.catalog.description)
        await background.off_loop(self.deck.shelf.index(hidden=False).warm)
