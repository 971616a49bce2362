"""Marked models side by side, and one model at every provider."""

from __future__ import annotations

from collections.abc import Sequence

from textual import on
from textual.app import ComposeResult

from ..providers.catalog.model import Model
from ..providers.deck import Deck
from ..providers.route import Choice, Route
from ..providers.routing import compare
from ..providers.text import plural, price, short_count
from ..widgets.bars import bind
from ..widgets.line_table import Column, LineTable
from ..widgets.tones import Rows, accent, good, muted
from .base import Dialog
from .confirm import Notice


def side_by_side(deck: Deck, models: Sequence[Model]) -> Notice:
    rows: Rows = []
    for aspect, values in compare.side_by_side([compare.route_of(deck, model) for model in models]):
        mark, look = ("≠", accent) if len(set(values)) > 1 else (" ", muted)
        rows.append([muted(f"{mark} {aspect}"), *map(look, values)])
    return Notice("Side by side", rows, "-large")


class Offers(Dialog[Choice]):
    BINDINGS = [bind("enter", "choose", "Preview a switch", first=True)]

    def __init__(self, deck: Deck, model: Model) -> None:
        copies = deck.shelf.index(hidden=bool(model.hidden)).copies_of(model)
        self._routes = [compare.route_of(deck, copy) for copy in copies]
        title = f"{model.name or model.id}: {plural(len(copies), 'offer')}, cheapest first"
        super().__init__(title, "-large -tall")
        columns: list[Column[Route]] = [
            Column("Provider", lambda r: r.provider.name, 18, grow=1),
            Column("Model", lambda r: muted(r.model), 12, grow=2, path=True),
            Column("In $", lambda r: price(r.facts.input_price), 6, right=True),
            Column("Out $", lambda r: price(r.facts.output_price), 6, right=True),
            Column("Context", lambda r: short_count(r.facts.context), 7, right=True),
            Column(" api_mode", lambda r: muted(f" {r.api_mode}"), 19, needs=90),
            Column(" Keys", lambda r: (good if r.credential else muted)(f" {r.key_health}"), 13),
        ]
        self.table = LineTable[Route](columns, id="offers")

    def body(self) -> ComposeResult:
        yield self.table

    def on_mount(self) -> None:
        self.table.show(self._routes)

    @on(LineTable.Selected)
    def action_choose(self) -> None:
        self.close(self.table.current and self.table.current.choice)
