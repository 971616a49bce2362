"""Input price against context window, both on logarithmic axes."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from rich.segment import Segment
from textual.geometry import Size
from textual.strip import Strip

from ..providers.catalog.model import Model
from ..providers.text import short_count
from .tones import Themed, Toned, good, muted, warn

_MARGIN = 9
_CHEAPEST = 0.01  # free models sit on the floor
_CONTEXT_TICKS = (2_000, 8_000, 32_000, 128_000, 400_000, 1_000_000, 4_000_000, 10_000_000)
_PRICE_TICKS = (1000, 100, 10, 1, 0.1, 0.01)


def best_buys(models: Sequence[Model]) -> list[Model]:
    """The models that no other beats on both price and window. A free tier is not a price."""
    cheapest: dict[int, Model] = {}  # for each window
    for model in models:
        if model.context and model.rates and (dollars := model.rates[0].input):
            rival = cheapest.get(model.context)
            if rival is None or dollars < rival.rates[0].input:
                cheapest[model.context] = model
    frontier: list[Model] = []
    for _, model in sorted(cheapest.items(), reverse=True):
        if not frontier or model.rates[0].input < frontier[-1].rates[0].input:
            frontier.append(model)
    return frontier[::-1]


class PricePlot(Themed):
    def __init__(self, models: Sequence[Model]) -> None:
        super().__init__()
        offers = Counter((m.context, m.rates[0].input) for m in models if m.context and m.rates)
        self.plotted = offers.total()
        self.best = best_buys(models)
        self._points = [(_point(*offer), sellers) for offer, sellers in offers.items()]
        self._crowds: dict[Size, defaultdict[int, Counter[int]]] = {}
        self.chosen: Model | None = None
        xs, ys = zip(*[point for point, _ in self._points] or [(5.0, 0.0)], strict=True)
        self._x_range, self._y_range = _span(xs), _span(ys)

    def _cell(self, point: tuple[float, float], size: Size) -> tuple[int, int]:
        (left, right), (low, high) = self._x_range, self._y_range
        column = round((point[0] - left) / (right - left) * (size.width - _MARGIN - 2))
        return column, round((high - point[1]) / (high - low) * (size.height - 3))

    def _crowd(self, y: int) -> Counter[int]:
        """How many models fall in each column of this line."""
        if (size := self.size) not in self._crowds:
            self._crowds = {size: defaultdict(Counter)}
            for point, models in self._points:
                column, line = self._cell(point, size)
                self._crowds[size][line][column] += models
        return self._crowds[size][y]

    def render_line(self, y: int) -> Strip:
        width = self.size.width - _MARGIN - 1
        rows = self.size.height - 2
        if y > rows or rows < 2:
            cells = [muted(f"{'context':<{_MARGIN}}{self._context_labels(width)}")]
        elif y == rows:
            cells = [muted(f"{'└':>{_MARGIN}}{'─' * width}")]
        else:
            marks, label = self._marks(y), self._price_labels().get(y, "│")
            cells = [
                muted(f"{label:>{_MARGIN}}"),
                *(marks.get(x, Toned(" ")) for x in range(width)),
            ]
        strip = Strip(Segment(text, self.tones[tone]) for text, tone in cells)
        return strip.simplify().adjust_cell_length(self.size.width, self.tones[""])

    def _context_labels(self, width: int) -> str:
        line = ""
        for tokens in _CONTEXT_TICKS:
            column, label = self._cell((math.log10(tokens), 0), self.size)[0], short_count(tokens)
            if len(line) <= column <= width - len(label):
                line = f"{line:<{column}}{label} "
        return line

    def _price_labels(self) -> dict[int, str]:
        lines = (self._cell((0, math.log10(dollars)), self.size)[1] for dollars in _PRICE_TICKS)
        return {y: f"${dollars:g} ┤" for y, dollars in zip(lines, _PRICE_TICKS, strict=True)}

    def _marks(self, y: int) -> dict[int, Toned]:
        marks = {x: Toned(_dot(models)) for x, models in self._crowd(y).items()}
        for model in sorted(self.best, key=lambda model: model is self.chosen):  # it goes on top
            x, line = self._cell(_point(model.context, model.input_price), self.size)
            if line == y:
                marks[x] = warn("✚") if model is self.chosen else good("◆")
        return marks


def _point(context: int | None, dollars: float | None) -> tuple[float, float]:
    return math.log10(context or 1), math.log10(max(_CHEAPEST, dollars or 0))


def _span(values: Sequence[float]) -> tuple[float, float]:
    """Never empty, even for a single point."""
    return min(values), max(*values, min(values) + 0.3)


def _dot(models: int) -> str:
    if models < 3:
        return "·"
    return "•" if models < 15 else "●"
