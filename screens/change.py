"""Previews any change to config.yaml, and applies exactly what it showed."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from textual.binding import Binding

from ..providers import background
from ..providers.deck import Deck
from ..providers.errors import StalePlan
from ..providers.switching.change import Change, commit
from ..widgets.tones import Cell, Tone, Toned
from .base import flow, tell
from .confirm import Notice
from .workspace import Workspace

_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad"}
STALE = "Something changed since the preview. This is the new one."


def diff_rows(change: Change) -> list[list[Cell]]:
    return [
        [Toned(line, _DIFF_TONES.get(line[0], "muted"))] for line in change.diff.splitlines()[:400]
    ]


def note_rows(change: Change) -> list[list[Cell]]:
    blockers: list[list[Cell]] = [
        [Toned("✗", "bad"), Toned(text, "bad")] for text in change.blockers
    ]
    return blockers + [[Toned("!", "warn"), text] for text in change.warnings]


class ChangeDialog(Notice):
    BINDINGS = [
        Binding("enter", "apply", "Apply", id="change.apply"),
        Binding("escape", "cancel", "Cancel", id="change.cancel"),
    ]

    def __init__(
        self,
        workspace: Workspace,
        make: Callable[[Deck], Change],
        apply: Callable[[Deck, Change], None] = commit,
        finish: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`finish` learns more in the background; nothing is applied until it has."""
        self._finish, self._finished = finish, asyncio.Event()
        self._workspace, self._make, self._apply = workspace, make, apply
        self._change = make(workspace.sync())
        self._applying = False
        super().__init__(self._change.title[:1].upper() + self._change.title[1:], self._rows())

    def _rows(self) -> list[list[Cell]]:
        return diff_rows(self._change) + note_rows(self._change) or [
            [Toned("config.yaml stays as it is.", "muted")]
        ]

    @flow
    async def on_mount(self) -> None:
        if self._finish:
            await self._finish()
            self._preview_again()
        self._finished.set()

    def _preview_again(self) -> None:
        self._change = self._make(self._workspace.sync())
        self.sheet.show(self._rows())
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "apply" or not (self._applying or self._change.blockers)

    @flow
    async def action_apply(self) -> None:
        self._applying, seen = True, self._change
        try:
            await self._finished.wait()
            if self._change != seen:
                raise StalePlan
            await background.off_loop(self._apply, self._workspace.deck, self._change)
            self._workspace.use(self._workspace.deck.reread())
            self.close(True)
        except StalePlan:
            self._preview_again()
            tell(self, STALE)
        finally:
            self._applying = False
