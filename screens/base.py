"""What tabs and dialogs have in common."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.dom import DOMNode
from textual.screen import ModalScreen, Screen

from ..providers.deck import Deck
from ..providers.errors import DeckError
from ..providers.switching.resolve import global_route, resolve
from ..providers.text import printable, short_count
from ..widgets.bars import KeyBar, TopBar, bind
from ..widgets.tones import Rows, app_of, bad, muted, plain, warn
from .workspace import Workspace

Result = TypeVar("Result")
Owner = TypeVar("Owner", bound=DOMNode)
Arguments = ParamSpec("Arguments")

_WIDTHS = [(0, "-narrow"), (100, "-medium"), (140, "-wide"), (180, "-huge")]
_HEIGHTS = [(0, "-short"), (32, "-high")]
HELP = bind("question_mark,f1", "app.help", "Help", "List the keys that work here")


def tell(node: DOMNode, message: str, *, failed: bool = False) -> None:
    """One message at a time: a stack of them would cover a small window."""
    app_of(node).clear_notifications()
    app_of(node).notify(
        printable(message),
        severity="error" if failed else "information",
        markup=False,
        timeout=10 if failed else 6,
    )


async def ask(node: DOMNode, dialog: Screen[Result]) -> Result:
    """Show a dialog and wait for its answer."""
    app_of(node).clear_notifications()
    return await app_of(node).push_screen(dialog, wait_for_dismiss=True)


def flow(
    steps: Callable[Concatenate[Owner, Arguments], Coroutine[Any, Any, object]],
) -> Callable[Concatenate[Owner, Arguments], None]:
    """Run as a worker, so that it can wait for dialogs and threads. A refusal becomes a message."""

    @wraps(steps)
    def start(node: Owner, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> None:
        async def guarded() -> None:
            try:
                await steps(node, *arguments, **keywords)
            except DeckError as error:
                tell(node, str(error), failed=True)

        node.run_worker(guarded, name=steps.__name__, group=steps.__name__)  # pyright: ignore[reportUnknownMemberType]

    return start


Work = Callable[[Callable[[str], None]], Awaitable[Result]]
"""Long work, given a way to report its progress."""


class Tab(Screen[None]):
    TAB = ""
    HORIZONTAL_BREAKPOINTS, VERTICAL_BREAKPOINTS = _WIDTHS, _HEIGHTS

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._top_bar = TopBar(self.TAB)
        self._showing: Deck | None = None

    @property
    def deck(self) -> Deck:
        return self.workspace.deck

    def compose(self) -> ComposeResult:
        # Textual applies breakpoints only after a first frame, drawn in the wrong layout.
        for room, steps in zip(app_of(self).size, (_WIDTHS, _HEIGHTS), strict=True):
            self.add_class(max(step for step in steps if step[0] <= room)[1])
        yield self._top_bar
        yield from self.body()
        yield KeyBar()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def fill(self) -> None:
        """Show the current deck."""

    def tick(self) -> None:
        """Called each second while this tab is in front."""

    def on_mount(self) -> None:
        self.catch_up()

    def on_screen_resume(self) -> None:
        self.workspace.sync()
        self.catch_up()

    def catch_up(self) -> None:
        if self._showing is not self.deck:
            self._showing = self.deck
            self._top_bar.show(*_route_wordings(self.deck))
            self.fill()


def _route_wordings(deck: Deck) -> Rows:
    if error := deck.config.error:
        where = f"{error.path.name}{f', line {error.line}' if error.line else ''}"
        return [[bad(f"✗ {where}: {error.cause}")], [bad(f"✗ {where}")]]
    own = deck.session.once or deck.session.choice
    route = resolve(deck, own) if own else global_route(deck)
    if route is None:
        return [[muted("no model chosen yet")]]
    profile = "" if deck.home.profile == "default" else f"{deck.home.profile} › "
    lasting = "once" if deck.session.once else "session"
    scope = warn(f"{profile}{lasting} ") if own else muted(f"{profile}global ")
    window = muted(f" · {route.window.size(short_count)}")
    return [[scope, route.name, window], [scope, route.model, window], [scope, route.model]]


class Dialog(ModalScreen[Result | None]):
    BINDINGS = [
        bind("escape", "cancel", "Cancel"),
        Binding("ctrl+c", "cancel", show=False),
        Binding("k", "scroll(-1)", show=False),
        Binding("j", "scroll(1)", show=False),
    ]

    def __init__(self, title: str, size: str = "") -> None:
        super().__init__()
        self.frame = Vertical(classes=f"dialog {size}")
        self.frame.border_title = plain(title)

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()
            yield Vertical(*self.foot(), KeyBar(), id="foot")

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def foot(self) -> ComposeResult:
        """What stays in view above the keys while the body scrolls."""
        return ()

    def action_scroll(self, lines: int) -> None:
        for body in self.query(VerticalScroll):  # none, if the key came ahead of the first frame
            body.scroll_relative(y=lines, animate=False)

    def action_cancel(self) -> None:
        self.close(None)

    def close(self, result: Result | None) -> None:
        if self.is_active:
            self.dismiss(result)
