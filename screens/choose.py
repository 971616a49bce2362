"""Pick one of a few things."""

from __future__ import annotations

from collections.abc import Mapping

from textual import on
from textual.app import ComposeResult

from ..widgets.bars import bind
from ..widgets.line_table import Column, LineTable
from ..widgets.tones import muted
from .base import Dialog


class Choose(Dialog[str]):
    BINDINGS = [bind("enter", "choose", "Choose", first=True)]

    def __init__(self, title: str, options: Mapping[str, str], current: str = "") -> None:
        """`options` maps each name to its description."""
        super().__init__(title)
        width = min(30, max(map(len, options), default=1)) + 1
        columns: list[Column[str]] = [
            Column("", str, width),
            Column("", lambda name: muted(options[name]), 10, grow=1),
        ]
        self.table = LineTable[str](columns, id="options")
        self.table.styles.height = min(14, len(options))
        self._names, self._current = list(options), current

    def body(self) -> ComposeResult:
        yield self.table

    def on_mount(self) -> None:
        self.table.show(self._names)
        if self._current in self._names:
            self.table.go_to(self._names.index(self._current))

    @on(LineTable.Selected)
    def action_choose(self) -> None:
        self.close(self.table.current)
