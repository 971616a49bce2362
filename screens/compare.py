"""Marked models side by side, and one model at every provider."""

from __future__ import annotations

from collections.abc import Sequence

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from ..providers.catalog.model import Model
from ..providers.deck import Deck
from ..providers.route import Choice, Route
from ..providers.routing import compare
from ..providers.text import plural, price, short_count
from ..widgets.line_table import Column, LineTable
from ..widgets.tones import Cell, Toned
from .base import Dialog
from .confirm import Notice


def side_by_side(deck: Deck, models: Sequence[Model]) -> Notice:
    rows: list[list[Cell]] = []
    for aspect, values in compare.side_by_side([compare.route_of(deck, model) for model in models]):
        differs = len(set(values)) > 1
        rows.append(
            [
                Toned(f"{'≠' if differs else ' '} {aspect}", "muted"),
                *(Toned(v, "accent" if differs else "muted") for v in values),
            ]
        )
    return Notice("Side by side", rows, "-large")


class Offers(Dialog[Choice]):
    BINDINGS = [Binding("enter", "choose", "Preview a switch", priority=True, id="offers.choose")]

    def __init__(self, deck: Deck, model: Model) -> None:
        self._routes = [
            compare.route_of(deck, copy)
            for copy in deck.shelf.index(hidden=bool(model.hidden)).copies_of(model)
        ]
        super().__init__(
            f"{model.name or model.id}: {plural(len(self._routes), 'offer')}, cheapest first",
            "-large -tall",
        )
        columns: list[Column[Route]] = [
            Column("Provider", lambda r: r.provider.name, 12, grow=1),
            Column("Model", lambda r: Toned(r.model, "muted"), 12, grow=2, needs=90),
            Column("In $", lambda r: price(r.facts.input_price), 6, right=True),
            Column("Out $", lambda r: price(r.facts.output_price), 6, right=True),
            Column("Context", lambda r: short_count(r.facts.context), 7, right=True),
            Column(" api_mode", lambda r: Toned(f" {r.api_mode}", "muted"), 19),
            Column(
                "Keys",
                lambda r: Toned(compare.key_health(r), "good" if r.credential else "muted"),
                12,
            ),
        ]
        self.table = LineTable[Route](columns, id="offers")

    def body(self) -> ComposeResult:
        yield self.table

    def on_mount(self) -> None:
        self.table.show(self._routes)

    @on(LineTable.Selected)
    def action_choose(self) -> None:
        self.close(self.table.current and self.table.current.choice)
