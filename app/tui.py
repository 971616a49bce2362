"""The terminal app. It only wires the tabs, the shared keys and the endpoint together."""

from __future__ import annotations

import importlib
import sys
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from rich.text import Text
from textual.app import App
from textual.binding import Binding
from textual.screen import Screen
from textual.theme import Theme

from ..providers import background, preferences
from ..providers.deck import Deck
from ..providers.errors import DeckError
from ..providers.route import Session
from ..providers.text import printable
from ..screens.base import HELP, Tab, ask, flow, tell
from ..screens.models import ModelsTab
from ..screens.workspace import Workspace
from ..widgets.bars import TABS, bind

if TYPE_CHECKING:
    from .serve import Server

_THEME = Theme(
    name="modeldeck",
    primary="#6ea8e0",
    secondary="#8f9bb3",
    accent="#d7a65f",
    warning="#d7a65f",
    error="#e0707a",
    success="#7fbf8f",
    foreground="#d5d9e2",
    background="#14171f",
    surface="#1a1e28",
    panel="#232937",
)


class ModelDeck(App[None]):
    TITLE = "modeldeck"
    ENABLE_COMMAND_PALETTE = False
    DEFAULT_MODE = ModelsTab.TAB
    CSS_PATH = Path(__file__).parents[1] / "styles.tcss"
    BINDINGS = [
        bind("u", "undo", "Undo", "Preview undoing the latest change"),
        bind("x", "end_session", "End session", "End the session and return to the global route"),
        bind("H", "run_hermes", "Run Hermes", "Start Hermes on the session route"),
        bind("S", "traffic", "Serve", "Serve the session to agents, and watch the traffic"),
        bind("O", "profile", "Profile", "Open another Hermes profile", show=False),
        *(
            bind(str(number), f"tab('{name}')", name.capitalize(), "Go to the tab", show=False)
            for number, name in enumerate(TABS, 1)
        ),
        bind("ctrl+p", "palette", "Command palette", show=False, first=True),
        bind("q", "quit", "Quit"),
        Binding("ctrl+c", "quit", show=False),
        HELP,
    ]

    def __init__(self, deck: Deck) -> None:
        super().__init__()
        self.workspace = Workspace(deck)
        self.workspace.on_change = self._deck_changed
        self._server: Server | None = None
        self._opened = {ModelsTab.TAB}
        self.animation_level = "none"
        self.register_theme(_THEME)
        theme = self.available_themes.get(preferences.read(deck).theme, _THEME)
        if theme.dark:  # as Textual's default is, so the CSS need not be parsed a second time
            self.set_reactive(App.theme, theme.name)
            self.stylesheet.set_variables(self.get_css_variables())
        self.theme = theme.name
        self._models = ModelsTab(self.workspace)

    def get_default_screen(self) -> Screen[Any]:
        # Not as a mode's screen: from Python 3.12 that mounts before it is on the stack.
        return self._models

    def on_mount(self) -> None:
        self.add_mode(ModelsTab.TAB, self.get_default_screen)  # pyright: ignore[reportUnknownMemberType]
        self.call_after_refresh(self._after_first_paint)

    @flow
    async def _after_first_paint(self) -> None:
        self.set_interval(1, self._tick)
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        self._mention_findings()
        await background.off_loop(self._warm_up)
        background.resume_collecting()
        self._models.update_lists(asked=False)

    def _mention_findings(self) -> None:
        findings = sorted(self.workspace.deck.findings, key=lambda each: each.level != "error")
        if findings:
            first, others = findings[0], len(findings) - 1
            more = f" The Doctor tab has {others} more." if others else ""
            tell(self, f"{first.message}.{more}", failed=first.level == "error")

    def _warm_up(self) -> None:
        importlib.import_module("..screens.switch", __package__)
        importlib.import_module("..screens.picker", __package__)
        self.workspace.deck.shelf.index(hidden=False).warm()
        self.workspace.read_context()

    async def on_unmount(self) -> None:
        if self._server:
            await self._toggle_serving()
        await self.workspace.close()

    def _tick(self) -> None:
        self.workspace.sync()
        if self.screen_stack and isinstance(self.screen, Tab):
            self.screen.tick()

    def _deck_changed(self) -> None:
        if self.screen_stack and isinstance(self.screen, Tab):
            self.screen.catch_up()

    def _remember_theme(self, theme: Theme) -> None:
        if theme.name != (preferences.read(self.workspace.deck).theme or _THEME.name):
            with suppress(DeckError), preferences.editing(self.workspace.deck) as saved:
                saved.theme = theme.name

    def _fatal_error(self) -> None:
        # Textual's own report prints local variables, and those may hold a key.
        self._exit_renderables.append(Text(printable(traceback.format_exc())))
        self._close_messages_no_wait()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "end_session" or self.workspace.deck.session != Session()

    def action_tab(self, name: str) -> None:
        if name not in self._opened:
            self._opened.add(name)
            module = importlib.import_module(f"..screens.{name}", __package__)
            tab = partial(getattr(module, f"{name.capitalize()}Tab"), self.workspace)
            self.add_mode(name, tab)  # pyright: ignore[reportUnknownMemberType]
        self.clear_notifications()
        self.switch_mode(name)

    def action_help(self) -> None:
        from ..screens.help import Help

        self.push_screen(Help(self.screen))

    @flow
    async def action_palette(self) -> None:
        from ..screens.palette import Palette, run_palette

        if not isinstance(self.screen, Palette):
            await run_palette(self)

    @flow
    async def action_undo(self) -> None:
        from ..providers.switching.undo import plan_undo
        from ..screens.change import ChangeDialog

        if await ask(self, ChangeDialog(self.workspace, plan_undo)):
            tell(self, "Undone.")

    @flow
    async def action_end_session(self) -> None:
        from ..providers.switching.change import commit
        from ..providers.switching.plan import plan_session_end

        deck = self.workspace.sync()
        await background.off_loop(commit, deck, plan_session_end(deck))
        self.workspace.sync()

    @flow
    async def action_profile(self) -> None:
        from ..screens.choose import Choose

        home = self.workspace.deck.home
        options = {name: "in use" if name == home.profile else "" for name in home.profiles()}
        if name := await ask(self, Choose("Hermes profile", options, home.profile)):
            self.workspace.last_context = None
            self.workspace.use(self.workspace.deck.in_profile(name))

    @flow
    async def action_run_hermes(self) -> None:
        from ..providers.switching import launch
        from ..screens.key_flows import hand_over

        hand_over(self, partial(launch.run_hermes, self.workspace.sync(), ()))

    @flow
    async def action_traffic(self) -> None:
        from ..screens.traffic import TrafficDialog

        await ask(self, TrafficDialog(self.workspace, self._toggle_serving))

    async def _toggle_serving(self) -> None:
        from ..providers.session.traffic import DEFAULT_PORT
        from .serve import Server

        running, self._server = self._server, None
        if running:
            await running.__aexit__()
        else:
            self._server = await Server(self.workspace.deck, DEFAULT_PORT).__aenter__()


def open_app(deck: Deck) -> NoReturn:
    app = ModelDeck(deck)
    app.run()
    sys.exit(app.return_code)
