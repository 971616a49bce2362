"""Long work, with what it has done so far and a way to stop it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from textual.app import ComposeResult

from ..providers.errors import DeckError
from ..widgets.sheet import Sheet
from ..widgets.tones import Toned
from .base import Dialog, Result, Work, flow, tell

_SHOWN_LINES = 12


class Progress(Dialog[Result]):
    def __init__(
        self, title: str, work: Work[Result], on_cancel: Callable[[], bool] = lambda: True
    ) -> None:
        """`on_cancel` returns False if the work cannot be stopped now."""
        super().__init__(title)
        self._work, self._on_cancel = work, on_cancel
        self._lines: list[str] = []
        self.sheet = Sheet([[Toned("Working…", "muted")]])

    def body(self) -> ComposeResult:
        yield self.sheet

    def action_cancel(self) -> None:
        if self._on_cancel():
            self.close(None)

    def _add(self, line: str) -> None:
        self._lines.append(line)
        self.sheet.show(
            [*([line] for line in self._lines[-_SHOWN_LINES:]), [Toned("Working…", "muted")]]
        )

    @flow
    async def on_mount(self) -> None:
        loop = asyncio.get_running_loop()

        def report(line: str) -> None:
            loop.call_soon_threadsafe(self._add, line)

        try:
            self.close(await self._work(report))
        except DeckError as error:
            tell(self, str(error), failed=True)
            self.close(None)
