"""Saves, applies and deletes presets."""

from __future__ import annotations

from functools import partial

from textual import on
from textual.app import ComposeResult

from ..providers.routing import presets
from ..widgets.bars import bind
from ..widgets.line_table import Column, LineTable
from ..widgets.tones import muted
from .base import Dialog, ask, flow
from .change import ChangeDialog
from .confirm import Confirm
from .form import Field, Form
from .workspace import Workspace

_EMPTY = "No presets yet. Press a to save the main model, fallbacks and side tasks under a name."


class PresetsDialog(Dialog[None]):
    BINDINGS = [
        bind("enter", "apply", "Preview", first=True),
        bind("a", "save", "Save the present routing"),
        bind("d", "delete", "Delete"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Presets", "-large")
        self._workspace = workspace
        self._saved = presets.saved(workspace.deck)
        columns: list[Column[str]] = [
            Column("", str, 16),
            Column("", lambda name: muted(self._saved[name].summary), 20, grow=1),
        ]
        self.table = LineTable[str](columns, id="presets", empty=_EMPTY)

    def body(self) -> ComposeResult:
        yield self.table

    def on_screen_resume(self) -> None:
        self._saved = presets.saved(self._workspace.deck)
        self.table.show(list(self._saved), str)
        self.refresh_bindings()

    @on(LineTable.Selected)
    def _selected(self) -> None:
        self.action_apply()

    @flow
    async def action_apply(self) -> None:
        if name := self.table.current:
            dialog = ChangeDialog(self._workspace, partial(presets.plan_apply, name=name))
            if await ask(self, dialog):
                self.close(None)

    @flow
    async def action_save(self) -> None:
        deck = self._workspace.sync()
        preset = presets.capture(deck)
        save = partial(presets.save, deck, preset=preset)
        await ask(self, Form("Save a preset", [Field("Name")], save, preset.summary))

    @flow
    async def action_delete(self) -> None:
        name = self.table.current
        if name and await ask(self, Confirm("Delete the preset?", [[name]])):
            presets.delete(self._workspace.deck, name)
            self.on_screen_resume()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._saved) or action not in ("apply", "delete")
