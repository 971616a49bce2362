"""The one-line bars: tabs and route above, keys below."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from ..providers.text import one_line
from .tones import Cell, Themed, app_of, toned

TABS = ("models", "keys", "routing", "chat", "doctor")
_SHOWN_FIRST = ("enter", "slash", "a", "f", "c", "t", "u")


class _Bar(Themed):
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False

    def piece(self, cell: Cell, action: str = "", extra: Style | None = None) -> Segment:
        text, tone = toned(cell)
        style = self.tones[tone] + extra
        return Segment(one_line(text), style + Style(meta={"@click": action}) if action else style)


class TopBar(_Bar):
    def __init__(self, active: str) -> None:
        super().__init__()
        self._active = active
        self._status: Sequence[Sequence[Cell]] = ()

    @property
    def text(self) -> str:
        return "".join(toned(cell).text for cell in self._status[0]) if self._status else ""

    def show(self, *wordings: Sequence[Cell]) -> None:
        """The first wording that fits is drawn."""
        self._status = wordings
        self.refresh()

    def render_line(self, y: int) -> Strip:
        room = self.size.width
        left = [self.piece(" modeldeck ", extra=Style(bold=True))] if room >= 100 else []
        for number, name in enumerate(TABS, 1):
            action, active = f"app.tab('{name}')", name == self._active
            left.append(
                self.piece(
                    toned(f"{'  ' if number > 1 else ' '}{number} ")._replace(tone="muted"), action
                )
            )
            label = toned(name.capitalize())._replace(tone="accent" if active else "")
            left.append(self.piece(label, action, Style(bold=active, underline=active)))
        room -= Strip(left).cell_length + 1
        wordings = [Strip([self.piece(cell) for cell in wording]) for wording in self._status] or [
            Strip([])
        ]
        right = next((strip for strip in wordings if strip.cell_length < room), wordings[-1])
        gap = self.piece(" " * max(2, room - right.cell_length))
        return Strip([*left, gap, *right]).adjust_cell_length(self.size.width, self.tones[""])


class KeyBar(_Bar):
    """The keys that work now, as many as fit. Help and Esc always stay. Each can be clicked."""

    def on_mount(self) -> None:
        screen: Any = self.screen
        screen.bindings_updated_signal.subscribe(self, self._bindings_changed)

    def _bindings_changed(self, _: object) -> None:
        self.refresh()

    def render_line(self, y: int) -> Strip:
        offered: dict[str, list[Segment]] = {}
        kept: list[Segment] = []
        active = [each.binding for each in self.screen.active_bindings.values() if each.enabled]
        for binding in sorted(active, key=lambda binding: binding.key not in _SHOWN_FIRST):
            if binding.show and binding.description not in offered:
                action, key = (
                    f"app.simulate_key({binding.key!r})",
                    app_of(self).get_key_display(binding),
                )
                pair = [
                    self.piece(toned(f" {key}")._replace(tone="accent"), action, Style(bold=True)),
                    self.piece(
                        f" {binding.description[0].lower()}{binding.description[1:]} ", action
                    ),
                ]
                always = binding.key in ("question_mark", "escape")
                offered[binding.description] = [] if always else pair
                kept += pair * always
        room = self.size.width - Strip(kept).cell_length
        shown: list[Segment] = []
        for pair in offered.values():
            if (room := room - sum(cell_len(piece.text) for piece in pair)) >= 0:
                shown += pair
        return Strip([*shown, *kept]).adjust_cell_length(self.size.width, self.tones[""])


class Toggles(_Bar):
    """A row of labels, each of which runs an action when clicked."""

    def __init__(self, id: str, *, right: bool = False) -> None:
        super().__init__(id)
        self._right = right
        self._items: Sequence[tuple[Cell, str]] = ()

    def show(self, items: Sequence[tuple[Cell, str]]) -> None:
        if items != self._items:
            self._items = items
            self.refresh()

    def render_line(self, y: int) -> Strip:
        pieces = [
            piece
            for cell, action in self._items
            for piece in (self.piece(cell, action), self.piece("   "))
        ]
        if self._right:
            pieces.insert(0, self.piece(" " * (self.size.width + 2 - Strip(pieces).cell_length)))
        return Strip(pieces).adjust_cell_length(self.size.width, self.tones[""])


def gauge(used: int, compresses_at: int | None, window: int, width: int = 20) -> str:
    """█ in use, ▓ in use past the point of compression, ░ free, ▒ free but past that point."""
    filled = min(width, -(-used * width // window))
    limit = width if compresses_at is None else compresses_at * width // window
    cells = (
        ("█" if at < limit else "▓") if at < filled else ("░" if at < limit else "▒")
        for at in range(width)
    )
    return f"▕{''.join(cells)}▏"
