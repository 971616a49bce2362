"""Previews any change to config.yaml, and applies exactly what it showed."""

from __future__ import annotations

from collections.abc import Callable

from ..providers import background
from ..providers.deck import Deck
from ..providers.errors import StalePlan
from ..providers.switching.change import Change, commit
from ..providers.text import sentence_case
from ..widgets.bars import bind
from ..widgets.tones import Rows, Tone, Toned, bad, muted, warn
from .base import flow, tell
from .confirm import Notice
from .workspace import Workspace

_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad"}
_MOST_LINES = 400
STALE = "Something changed since the preview. This is the new one."


def diff_rows(change: Change) -> Rows:
    lines = change.diff.splitlines()
    rows: Rows = [[Toned(line, _DIFF_TONES.get(line[0], "muted"))] for line in lines[:_MOST_LINES]]
    if rest := lines[_MOST_LINES:]:
        rows.append([muted(f"and {len(rest):,} more lines")])
    return rows or [[muted("config.yaml stays as it is.")]]


def note_rows(change: Change) -> Rows:
    blockers: Rows = [[bad("✗"), bad(text)] for text in change.blockers]
    return blockers + [[warn("!"), text] for text in change.warnings]


class ChangeDialog(Notice):
    BINDINGS = [
        bind("enter", "apply", "Apply"),
        bind("escape", "cancel", "Cancel"),
    ]

    def __init__(
        self,
        workspace: Workspace,
        make: Callable[[Deck], Change],
        apply: Callable[[Deck, Change], None] = commit,
    ) -> None:
        self._workspace, self._make, self._apply = workspace, make, apply
        self._change = make(workspace.sync())
        self._applying = False
        super().__init__(sentence_case(self._change.title), self._rows())

    async def _settled(self) -> None:
        """Returns once the preview is final."""

    def _rows(self) -> Rows:
        change = self._change
        return note_rows(change) + (diff_rows(change) if change.diff or not change.blockers else [])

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
            await self._settled()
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
