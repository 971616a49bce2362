"""Pick one thing from a list. A long list can be narrowed by typing."""

from __future__ import annotations

from collections.abc import Mapping

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from ..widgets.bars import bind
from ..widgets.line_table import Column, LineTable
from ..widgets.tones import muted
from .base import Dialog

_ROWS_IN_VIEW = 14


class Choose(Dialog[str]):
    ALWAYS_FILTERS = False
    BINDINGS = [
        bind("enter", "choose", "Choose", first=True),
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
    ]

    def __init__(self, title: str, options: Mapping[str, str], current: str = "") -> None:
        """`options` maps each name to its description."""
        super().__init__(title)
        self._options, self._current = options, current
        width = min(30, max(map(len, options), default=1)) + 1
        columns: list[Column[str]] = [
            Column("", str, width),
            Column("", lambda name: muted(options[name]), 10, grow=1),
        ]
        self.table = LineTable[str](columns, id="options", empty="Nothing matches.")
        self.table.styles.height = min(_ROWS_IN_VIEW, len(options))

    def body(self) -> ComposeResult:
        if self.ALWAYS_FILTERS or len(self._options) > _ROWS_IN_VIEW:
            box = Input(placeholder="type to narrow the list", compact=True, id="filter")
            box.cursor_blink = False
            yield box
        yield self.table

    def on_mount(self) -> None:
        names = list(self._options)
        self.table.show(names)
        if self._current in names:
            self.table.go_to(names.index(self._current))

    @on(Input.Changed)
    def _narrow(self, event: Input.Changed) -> None:
        typed = event.value.strip().lower()
        names = [
            name for name, about in self._options.items() if typed in f"{name} {about}".lower()
        ]
        self.table.show(sorted(names, key=lambda name: not name.lower().startswith(typed)))

    def action_move(self, step: int) -> None:
        self.table.action_move(step)

    @on(LineTable.Selected)
    def action_choose(self) -> None:
        if self.table.current:
            self.close(self.table.current)
