"""A few fields and a submit step. A refusal is shown in place, so nothing typed is lost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.events import Paste
from textual.widgets import Input, Label

from ..providers import background
from ..providers.errors import DeckError
from ..providers.text import one_line
from ..widgets.bars import bind
from ..widgets.sheet import Sheet
from ..widgets.tones import bad, muted
from .base import Dialog, Result, flow


class Field(NamedTuple):
    label: str
    value: str = ""
    hint: str = ""
    secret: bool = False


class _Entry(Input):
    BINDINGS = [bind("enter", "submit", "Save")]

    def _on_paste(self, event: Paste) -> None:
        # Input keeps only a paste's first line, which may be blank or half of something.
        event.text = " ".join(event.text.split())


class Form(Dialog[Result]):
    BINDINGS = [
        bind("tab,down", "move(True)", "Next field", first=True),
        bind("up", "move(False)", "Previous field", show=False, first=True),
    ]

    def __init__(
        self, title: str, fields: Sequence[Field], submit: Callable[..., Result], about: str = ""
    ) -> None:
        """`submit` gets the fields' values, and runs on a thread."""
        super().__init__(title)
        self._labels = [field.label for field in fields]
        self._submit = submit
        self.inputs = [
            _Entry(one_line(f.value), placeholder=f.hint, password=f.secret, compact=True)
            for f in fields
        ]
        self.about = Sheet([[muted(about)]] if about else [], id="about")
        self.outcome = Sheet(id="outcome")
        self._busy = False

    def body(self) -> ComposeResult:
        yield self.about
        for label, entry in zip(self._labels, self.inputs, strict=True):
            yield Horizontal(Label(label), entry, classes="field")
        yield self.outcome

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "move" or len(self.inputs) > 1

    def action_move(self, onward: bool) -> None:
        (self.focus_next if onward else self.focus_previous)()

    def action_cancel(self) -> None:
        if not self._busy:
            self.close(None)

    @on(Input.Submitted)
    @flow
    async def _submitted(self, _: Input.Submitted) -> None:
        if self._busy:
            return
        self._busy = True
        self.outcome.show([[muted("Working…")]])
        try:
            values = [entry.value for entry in self.inputs]
            self.close(await background.off_loop(self._submit, *values))
        except DeckError as error:
            self.outcome.show([[bad(f"✗ {error}")]])
        finally:
            self._busy = False
