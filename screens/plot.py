"""The current query as a plot, above the models that nothing else beats on price and window."""

from __future__ import annotations

from collections.abc import Sequence

from textual import on
from textual.app import ComposeResult

from ..providers.catalog.model import Model
from ..providers.text import plural, price, short_count
from ..widgets.bars import bind
from ..widgets.line_table import Column, LineTable
from ..widgets.price_plot import PricePlot
from ..widgets.tones import muted
from .base import Dialog


class Plot(Dialog[Model]):
    BINDINGS = [bind("enter", "choose", "Preview a switch", first=True)]

    def __init__(self, models: Sequence[Model]) -> None:
        self._plot = PricePlot(models)
        title = f"Input price against context: {plural(self._plot.plotted, 'model')}"
        super().__init__(title, "-large -tall")
        columns: list[Column[Model]] = [
            Column("◆ Cheapest for their window", lambda m: m.id, 28, grow=2, path=True),
            Column("Provider", lambda m: muted(m.provider), 12, grow=1),
            Column("Context", lambda m: short_count(m.context), 7, right=True),
            Column("In $", lambda m: price(m.input_price), 7, right=True),
        ]
        empty = "No model here has both a price and a window."
        self.table = LineTable[Model](columns, id="best", empty=empty)

    def body(self) -> ComposeResult:
        yield self._plot
        yield self.table

    def on_mount(self) -> None:
        self.table.show(self._plot.best)

    @on(LineTable.Highlighted)
    def _mark(self) -> None:
        self._plot.chosen = self.table.current
        self._plot.refresh()

    @on(LineTable.Selected)
    def action_choose(self) -> None:
        self.close(self.table.current)
