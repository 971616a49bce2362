"""A table that draws only the rows in view, so its cost does not grow with its length."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, Generic, TypeVar

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Size
from textual.message import Message
from textual.reactive import reactive
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ..providers.text import one_line
from .tones import (
    Cell,
    Themed,
    Tone,
    Toned,
    accent,
    muted,
    palette,
    toned,
)

Row = TypeVar("Row")


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: str
    cell: Callable[[Row], Cell]
    width: int
    grow: int = 0  # its share of the room that is left over
    right: bool = False
    needs: int = 0  # it is shown only in a table at least this wide
    sort: str = ""
    path: bool = False  # when it is too long, an id loses what stands before its last slash


class LineTable(Themed, ScrollView, Generic[Row], can_focus=True):
    virtual_size = reactive(Size(0, 0))  # Textual's own lays out the whole screen on each change
    COMPONENT_CLASSES = {"line-table--cursor"}
    BINDINGS = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "move(-1000000000)", show=False),
        Binding("end", "move(1000000000)", show=False),
        Binding("enter", "select", show=False),
    ]

    class _Event(Message):
        def __init__(self, table: LineTable[Any]) -> None:
            super().__init__()
            self.table = table
            self.set_sender(table)  # else it stops at a parent that caused it

        @property
        def control(self) -> LineTable[Any]:
            return self.table

    class Highlighted(_Event):
        pass

    class Selected(_Event):
        pass

    class SortRequested(Message):
        def __init__(self, sort: str) -> None:
            super().__init__()
            self.sort = sort

    def __init__(self, columns: Sequence[Column[Row]], *, id: str, empty: str = "") -> None:
        super().__init__(id=id)
        self.columns, self.empty = columns, empty
        self.rows: Sequence[Row] = ()
        self.cursor = 0
        self.sorted_by: tuple[str, str] = ("", "")  # a column's `sort`, and its arrow
        self._heading = int(any(column.title for column in columns))
        self._room = 0
        self._layout: list[tuple[Column[Row], int]] = []

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: Sequence[Row], same: Callable[[Row], object] | None = None) -> None:
        """With `same`, the cursor stays on the row it was on, or near its place."""
        place = 0
        if same and (current := self.current) is not None:
            wanted = same(current)
            place = next((at for at, row in enumerate(rows) if same(row) == wanted), self.cursor)
        self.rows = rows
        self.virtual_size = Size(0, len(rows) + self._heading)
        # The scrollbar takes a fifth of a frame to draw, so the rows do not wait for it.
        self.call_after_refresh(self._scroll_update, self.virtual_size)
        self.go_to(place)

    def use_columns(self, columns: Sequence[Column[Row]]) -> None:
        self.columns = columns
        self._fit_columns()

    def go_to(self, place: int) -> None:
        self.cursor = max(0, min(place, len(self.rows) - 1))
        room = max(1, self.size.height - self._heading)
        lowest = self.cursor - room + 1
        highest = min(self.cursor, max(0, len(self.rows) - room))
        top = min(max(self.scroll_offset.y, lowest), highest)
        if top != self.scroll_offset.y:
            self.scroll_to(y=top, animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Highlighted(self))

    def action_move(self, step: int) -> None:
        self.go_to(self.cursor + step)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.size.height - 2))

    def action_select(self) -> None:
        self.post_message(self.Selected(self))

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) is None:
            return
        if spot.y < self._heading:
            edge = 1
            for column, width in self._layout:
                if edge <= spot.x <= edge + width and column.sort:
                    self.post_message(self.SortRequested(column.sort))
                edge += width + 1
        elif (place := spot.y - self._heading + self.scroll_offset.y) < len(self.rows):
            self.go_to(place)
            if event.chain > 1:
                self.action_select()

    def on_resize(self) -> None:
        self._fit_columns()
        self.go_to(self.cursor)

    def _fit_columns(self) -> None:
        self._room = self.scrollable_content_region.width
        shown = [column for column in self.columns if self._room >= column.needs]
        spare = self._room - 1 - sum(column.width + 1 for column in shown)
        shares = sum(column.grow for column in shown) or 1
        self._layout = [(c, max(1, c.width + spare * c.grow // shares)) for c in shown]

    def _cursor_tones(self) -> dict[Tone, Style]:
        highlight = self.get_component_rich_style("line-table--cursor").bgcolor
        return palette(self, self.tones[""] + Style(bgcolor=highlight, bold=self.has_focus))

    def render_line(self, y: int) -> Strip:
        if not self._room:
            self._fit_columns()
        place = y - self._heading + round(self.scroll_y)
        styles = self.tones
        pointer, cells = " ", list[Toned]()
        if y < self._heading:
            cells = [self._heading_cell(column, width) for column, width in self._layout]
        elif place < len(self.rows):
            if place == self.cursor:
                pointer = "▸" if self.has_focus else "▹"
                styles = self._cursor_tones()
            for column, width in self._layout:
                text, tone = toned(column.cell(self.rows[place]))
                cells.append(Toned(_fit(one_line(text), width, column), tone))
        elif not self.rows:
            lines = _wrapped(self.empty, self._room - 4)
            at = y - self._heading - (self.size.height > len(lines) + 2)
            cells = [muted(f" {lines[at]}")] if 0 <= at < len(lines) else []
        # Fewer segments are cheaper all the way to the terminal.
        cells.insert(0, Toned(" ") if pointer == " " else accent(pointer))
        runs = groupby(cells, key=attrgetter("tone"))
        segments = [Segment("".join(cell.text for cell in run), styles[tone]) for tone, run in runs]
        return Strip(segments).adjust_cell_length(self._room, styles[""])

    def _heading_cell(self, column: Column[Row], width: int) -> Toned:
        arrow = self.sorted_by[1] if column.sort and column.sort == self.sorted_by[0] else ""
        title = _fit(column.title + arrow, width, column)
        return accent(title) if arrow else muted(title)


def _fit(text: str, width: int, column: Column[Any]) -> str:
    if column.path and len(text) > width and "/" in text:
        text = re.sub(r"(?<!\S)\S*/", "…/", text)
    spare = width - cell_len(text)
    if spare < 0:
        return set_cell_size(text, width - 1) + "… "
    return f"{' ' * spare}{text} " if column.right else f"{text}{' ' * spare} "


def _wrapped(text: str, width: int) -> list[str]:
    from textwrap import wrap

    return [
        one_line(line)
        for paragraph in text.split("\n")
        for line in wrap(paragraph, max(10, width)) or [""]
    ]
