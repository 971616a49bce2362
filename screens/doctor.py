"""The Doctor tab."""

from __future__ import annotations

import os

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from ..providers import background
from ..providers.errors import DeckError
from ..providers.findings import Finding
from ..providers.routing import doctor
from ..providers.text import plural
from ..widgets.line_table import Column, LineTable
from ..widgets.sheet import Sheet
from ..widgets.tones import Cell, Toned, plain
from .base import Tab, ask, flow
from .change import ChangeDialog
from .workspace import Workspace

_MARKS = {
    "error": Toned("✗ error", "bad"),
    "warning": Toned("! warning", "warn"),
    "note": Toned("· note", "muted"),
}


class DoctorTab(Tab):
    TAB = "doctor"
    BINDINGS = [
        Binding(
            "enter",
            "fix(False)",
            "Fix",
            priority=True,
            id="doctor.fix",
            tooltip="Preview the fix for this finding",
        ),
        Binding(
            "F",
            "fix(True)",
            "Fix all",
            id="doctor.fix-all",
            tooltip="Preview every fix that needs no decision",
        ),
        Binding(
            "r",
            "ask_endpoints",
            "Refresh",
            id="doctor.again",
            tooltip="Examine the home and its endpoints again",
        ),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        home = f"{self.deck.home.path}{os.sep}"
        columns: list[Column[Finding]] = [
            Column("", lambda finding: _MARKS[finding.level], 10),
            Column("", lambda finding: finding.message.removeprefix(home), 20, grow=1),
            Column("", lambda finding: Toned("⏎ fix" * finding.fixable, "good"), 5),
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
        counts = (
            plural(number, level)
            for level in _MARKS
            if (number := sum(f.level == level for f in findings))
        )
        self.table.border_title = plain(" · ".join(["Doctor", *counts]))

    @on(LineTable.Highlighted)
    def _describe(self) -> None:
        rows: list[list[Cell]] = []
        if finding := self.table.current:
            rows = [[Toned("Cause", "muted"), f"{finding.message}."]]
            rows += [
                [
                    Toned("Fix" if finding.fixable else "To do", "muted"),
                    f"{finding.fix[:1].upper()}{finding.fix[1:]}.",
                ]
            ] * bool(finding.fix)
        self.detail.show(rows)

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
        chosen = {
            f.message
            for f in (self.table.rows if everything else [self.table.current])
            if f and f.fixable
        }
        if not chosen:
            raise DeckError("That needs a decision of yours, so there is no automatic fix.")

        def found() -> list[Finding]:
            return [finding for finding in doctor.examine(self.deck) if finding.message in chosen]

        await ask(
            self,
            ChangeDialog(
                self.workspace,
                lambda deck: doctor.plan_fix(deck, found()),
                lambda deck, change: doctor.fix(deck, found(), change),
            ),
        )
