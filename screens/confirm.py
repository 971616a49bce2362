"""A message to read, or a question to answer with Enter or Esc."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll

from ..widgets.bars import bind
from ..widgets.sheet import Sheet
from ..widgets.tones import Cell, strong
from .base import Dialog


class Notice(Dialog[bool]):
    BINDINGS = [
        bind("escape", "cancel", "Close"),
        Binding("enter,q", "done", show=False),
    ]

    def __init__(self, title: str, rows: Sequence[Sequence[Cell]], size: str = "") -> None:
        super().__init__(title, size)
        self.sheet = Sheet(rows)

    def body(self) -> ComposeResult:
        yield VerticalScroll(self.sheet)

    def action_done(self) -> None:
        self.action_cancel()


class Confirm(Notice):
    BINDINGS = [
        bind("enter,y", "agree", "Yes"),
        bind("escape,n", "cancel", "No"),
    ]

    def action_agree(self) -> None:
        self.close(True)


class ToolApproval(Notice):
    """It opens unasked, perhaps while the user is typing, so no key of ordinary text answers it."""

    BINDINGS = [
        bind("ctrl+r", "run_tool", "Run it"),
        bind("escape", "cancel", "Decline"),
    ]

    def __init__(self, name: str, details: str) -> None:
        super().__init__("Run this tool?", [[strong(name)], [details]])

    def action_run_tool(self) -> None:
        self.close(True)

    def action_done(self) -> None:
        """Enter and q close other notices."""
