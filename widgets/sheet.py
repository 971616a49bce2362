"""A few rows of text in aligned columns, wrapped to the room there is."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from textwrap import wrap

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from textual.geometry import Size
from textual.strip import Strip

from ..providers.text import printable
from .tones import Cell, Themed, Toned, toned

_NARROWEST = 8


class Sheet(Themed):
    """A row with one cell spans the whole width.

    With `clip`, other rows take one line each. With `notes`, each ends in a remark, which gives
    up its own column when room is short.
    """

    def __init__(
        self,
        rows: Sequence[Sequence[Cell]] = (),
        *,
        id: str | None = None,
        classes: str | None = None,
        gap: int = 2,
        clip: bool = False,
        notes: bool = False,
    ) -> None:
        super().__init__(id=id, classes=classes)
        self._gap, self._clip, self._notes = gap, clip, notes
        self._set(rows)

    def _set(self, rows: Sequence[Sequence[Cell]]) -> None:
        self._rows = [
            [Toned(printable(text).expandtabs(4), tone) for text, tone in map(toned, row)]
            for row in rows
        ]
        self._wrapped: tuple[int, list[list[Toned]]] = (-1, [])

    @property
    def text(self) -> str:
        return "\n".join("  ".join(cell.text for cell in row) for row in self._rows)

    def show(self, rows: Sequence[Sequence[Cell]]) -> None:
        earlier = self._rows
        self._set(rows)
        if self._rows != earlier:
            self.refresh(layout=self.styles.height is None or self.styles.height.is_auto)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render_line(self, y: int) -> Strip:
        room, styles = self.size.width, self.tones
        lines = self._lines(room)
        cells = lines[y] if y < len(lines) else ()
        strip = Strip(Segment(text, styles[tone]) for text, tone in cells)
        return strip.adjust_cell_length(room, styles[""])

    def _lines(self, room: int) -> list[list[Toned]]:
        if self._wrapped[0] != room:
            widths, lines = self._widths(room), list[list[Toned]]()
            for row in self._rows:
                lines += self._row_lines(row, widths if row[1:] else [room])
            self._wrapped = room, lines
        return self._wrapped[1]

    def _widths(self, room: int) -> list[int]:
        rows = [[cell_len(cell.text) for cell in row] for row in self._rows if row[1:]]
        if self._notes and self._too_wide(rows, room):
            rows = [[*row[:-2], row[-2] + self._gap + row[-1]] for row in rows]
        widths = [min(room, max(column)) for column in zip_longest(*rows, fillvalue=0)]
        for _ in range(sum(widths) + self._gap * (len(widths) - 1) - room):
            if widths and max(widths) > _NARROWEST:
                last_widest = len(widths) - 1 - widths[::-1].index(max(widths))
                widths[last_widest] -= 1
        return widths

    def _too_wide(self, rows: list[list[int]], room: int) -> bool:
        return sum(max(column) + self._gap for column in zip(*rows, strict=True)) > room + self._gap

    def _row_lines(self, row: list[Toned], widths: list[int]) -> list[list[Toned]]:
        if len(row) > len(widths):
            return self._with_note(row[:-1], row[-1], widths)
        if len(row) == len(widths) > 2 and not row[-1].text:  # its neighbour may use the room
            row, widths = row[:-1], [*widths[:-2], widths[-2] + self._gap + widths[-1]]
        fit = _clipped if self._clip and row[1:] else _wrap
        pieces = [fit(cell.text, max(1, width)) for cell, width in zip(row, widths, strict=False)]
        return [
            [
                Toned(text + " " * (width + self._gap - cell_len(text)), cell.tone)
                for text, width, cell in zip(line, widths, row, strict=False)
            ]
            for line in zip_longest(*pieces, fillvalue="")
        ] or [[]]

    def _with_note(self, row: list[Toned], note: Toned, widths: list[int]) -> list[list[Toned]]:
        """The note shares the last column: after its cell if both fit, else beneath it."""
        used = cell_len(row[-1].text)
        spare = widths[-1] - used - self._gap
        if not note.text:
            return self._row_lines(row, widths)
        if cell_len(note.text) <= spare:
            return self._row_lines([*row, note], [*widths[:-1], used, spare])
        indent = [Toned("")] * (len(row) - 1)
        return self._row_lines(row, widths) + self._row_lines([*indent, note], widths)


def _clipped(text: str, width: int) -> list[str]:
    return [text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"]


def _wrap(text: str, width: int) -> list[str]:
    if cell_len(text) <= width and "\n" not in text:
        return [text]
    lines = (line for paragraph in text.split("\n") for line in wrap(paragraph, width) or [" "])
    return [piece for line in lines for piece in chop_cells(line, width)]
