"""Long work, with what it has done so far and a way to stop it."""

from __future__ import annotations

import asyncio
from collections import deque

from textual.app import ComposeResult

from ..providers.errors import DeckError
from ..widgets.sheet import Sheet
from ..widgets.tones import muted
from .base import Dialog, Result, Work, flow, tell

_SHOWN_LINES = 12


class Progress(Dialog[Result]):
    def __init__(self, title: str, work: Work[Result], *, stoppable: bool = True) -> None:
        super().__init__(title)
        self._work, self._stoppable = work, stoppable
        self._lines: deque[str] = deque(maxlen=_SHOWN_LINES)
        self.sheet = Sheet([[muted("Working…")]])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "cancel" or self._stoppable

    def body(self) -> ComposeResult:
        yield self.sheet

    def _add(self, line: str) -> None:
        self._lines.append(line)
        self.sheet.show([*([line] for line in self._lines), [muted("Working…")]])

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
