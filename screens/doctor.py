"""The Doctor tab."""

from __future__ import annotations

import os
from collections import Counter

from textual import on
from textual.app import ComposeResult

from ..providers import background
from ..providers.errors import DeckError
from ..providers.findings import Finding
from ..providers.routing import doctor
from ..providers.text import plural, sentence_case
from ..widgets.bars import bind
from ..widgets.line_table import Column, LineTable
from ..widgets.sheet import Sheet
from ..widgets.tones import (
    Cell,
    bad,
    good,
    labelled,
    muted,
    plain,
    warn,
)
from .base import Tab, ask, flow
from .change import ChangeDialog
from .workspace import Workspace

_MARKS = {
    "error": bad("✗ error"),
    "warning": warn("! warning"),
    "note": muted("· note"),
}


class DoctorTab(Tab):
    TAB = "doctor"
    BINDINGS = [
        bind("enter", "fix(False)", "Fix", "Preview the fix for this finding", first=True),
        bind("F", "fix(True)", "Fix all", "Preview every fix that needs no decision"),
        bind("r", "ask_endpoints", "Refresh", "Examine the home and its endpoints again"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        home = f"{self.deck.home.path}{os.sep}"
        columns: list[Column[Finding]] = [
            Column("", lambda finding: _MARKS[finding.level], 10),
            Column("", lambda finding: finding.message.removeprefix(home), 20, grow=1),
            Column("", lambda finding: good("⏎ fix") if finding.fixable else "", 5),
        ]
        self.table = LineTable[Finding](columns, id="findings", empty="✓ Nothing is wrong.")
        self.detail = Sheet(id="finding", classes="pane")
        self.detail.border_title = "Cause and fix"

    def body(self) -> ComposeResult:
        yield self.table
        yield self.detail

    def on_mount(self) -> None:
        self.call_after_refresh(self.action_ask_endpoints)

    def fill(self) -> None:
        findings = doctor.examine(self.deck)
        self.table.show(findings, lambda finding: finding.message)
        levels = Counter(finding.level for finding in findings)
        counts = (plural(number, level) for level, number in levels.items())
        self.table.border_title = plain(" · ".join(["Doctor", *counts]))

    @on(LineTable.Highlighted)
    def _describe(self) -> None:
        facts: dict[str, Cell] = {}
        if finding := self.table.current:
            facts["Cause"] = f"{finding.message}."
            facts["Fix" if finding.fixable else "To do"] = (
                finding.fix and f"{sentence_case(finding.fix)}."
            )
        self.detail.show(labelled(facts))
        self.refresh_bindings()

    def _fixable(self, everything: object) -> set[str]:
        findings = self.table.rows if everything else [self.table.current]
        return {finding.message for finding in findings if finding and finding.fixable}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "fix" or bool(self._fixable(*parameters))

    @flow
    async def action_ask_endpoints(self) -> None:
        self.table.border_subtitle = "asking the endpoints…"
        await background.off_loop(doctor.ask_endpoints, self.deck)
        self.workspace.use(self.deck.reread())
        self.table.border_subtitle = plain(self.deck.hermes.basis)

    @on(LineTable.Selected)
    def _selected(self) -> None:
        self.action_fix(False)

    @flow
    async def action_fix(self, everything: bool) -> None:
        if not (chosen := self._fixable(everything)):
            raise DeckError("That needs a decision of yours, so there is no automatic fix.")

        def found() -> list[Finding]:
            return [finding for finding in doctor.examine(self.deck) if finding.message in chosen]

        dialog = ChangeDialog(
            self.workspace,
            lambda deck: doctor.plan_fix(deck, found()),
            lambda deck, change: doctor.fix(deck, found(), change),
        )
        await ask(self, dialog)
