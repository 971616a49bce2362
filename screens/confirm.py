"""A message to read, or a question to answer with Enter or Esc."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll

from ..widgets.sheet import Sheet
from ..widgets.tones import Cell
from .base import Dialog

SCROLL_KEYS = [
    Binding("k", "scroll(-1)", "Up", show=False, id="dialog.up"),
    Binding("j", "scroll(1)", "Down", show=False, id="dialog.down"),
]


class Notice(Dialog[bool]):
    BINDINGS = [
        Binding("escape", "cancel", "Close", id="notice.close"),
        Binding("enter,q", "cancel", show=False),
        *SCROLL_KEYS,
    ]

    def __init__(self, title: str, rows: Sequence[Sequence[Cell]], size: str = "") -> None:
        super().__init__(title, size)
        self.sheet = Sheet(rows)

    def body(self) -> ComposeResult:
        yield VerticalScroll(self.sheet)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)


class Confirm(Notice):
    BINDINGS = [
        Binding("enter,y", "agree", "Yes", id="confirm.yes"),
        Binding("escape,n", "cancel", "No", id="confirm.no"),
    ]

    def action_agree(self) -> None:
        self.close(True)
