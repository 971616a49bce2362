"""The search box and the model table, for the Models tab and for every picker."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.geometry import Size
from textual.message import Message
from textual.reactive import reactive
from textual.widgets import Input

from ..providers.catalog.model import Model
from ..providers.catalog.query import MAX_LENGTH, ORDERS, Query, QueryError, parse
from ..providers.text import joined, price, short_count
from .bars import Toggles, bind
from .line_table import Column, LineTable
from .provider_pane import EVERYTHING, Group
from .tones import Cell, good, muted, plain, retitle, warn

if TYPE_CHECKING:
    from ..providers.deck import Deck


class _SearchBox(Input):
    virtual_size = reactive(Size(0, 0))  # as in LineTable: typing must not lay out the screen
    BINDINGS = [
        bind("enter", "submit", "Preview"),
        bind("down,tab", "app.focus_next", "To the table"),
        bind("escape", "leave", "Done"),
    ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "leave" or not self.screen.is_modal  # there Esc closes the dialog

    def action_leave(self) -> None:
        self.screen.focus_next()


class ModelBrowser(Vertical):
    BINDINGS = [
        bind("s", "next_sort", "Sort", "Sort by the next column"),
        bind(
            "full_stop",
            "toggle_hidden",
            "Hidden",
            "Show or hide the models that do not suit an agent",
        ),
    ]

    class Chosen(Message):
        """A row was chosen or, when no row matches, an id was typed."""

        def __init__(self, model: Model | None, typed: str) -> None:
            super().__init__()
            self.model, self.typed = model, typed

    def __init__(self, deck: Deck) -> None:
        super().__init__()
        self.deck = deck
        self.group: Group = EVERYTHING
        self.badges: dict[str, Cell] = {}  # by `Model.key`
        self.ready = deck.pools.ready
        self._hidden = False
        self._parsed = Query()
        self._shown_for: str | None = None
        self.search = _SearchBox(
            placeholder="/ sonnet, or vision ctx>=200k ready",
            compact=True,
            max_length=MAX_LENGTH,
        )
        self.search.cursor_blink = False
        self._count = Toggles("count", right=True)
        self.table = LineTable[Model](self._columns(), id="models")

    def compose(self) -> ComposeResult:
        yield Horizontal(self.search, self._count, id="search")
        yield self.table

    def _columns(self) -> list[Column[Model]]:
        def dollars(value: float | None) -> Cell:
            return muted(price(value)) if value is None else price(value)

        def name(model: Model) -> Cell:
            return muted(model.id) if model.hidden else model.id

        def provider(model: Model) -> Cell:
            return good(model.provider) if model.provider in self.ready else muted(model.provider)

        def context(model: Model) -> Cell:
            size = short_count(model.context)
            return warn(f"{size}!") if model.suspect else size

        always: list[Column[Model]] = [
            Column("", lambda m: self.badges.get(m.key, ""), 1),
            Column("Model", name, 18, grow=3, sort="name", path=True),
            Column("Provider", provider, 10, grow=1, sort="provider"),
            Column("Context", context, 8, right=True, sort="context"),
        ]
        if self._hidden:
            return [*always, Column(" Hidden as", lambda m: f" {m.hidden}", 16, grow=1)]
        return [
            *always,
            Column("In $", lambda m: dollars(m.input_price), 6, right=True, sort="price"),
            Column("Out $", lambda m: dollars(m.output_price), 6, right=True, sort="out"),
            Column(" Abilities", lambda m: muted(" " + " ".join(m.abilities)), 23, needs=112),
            Column(" Released", lambda m: muted(f" {m.released}"), 11, needs=88, sort="newest"),
        ]

    def use(self, deck: Deck) -> None:
        self.deck, self.ready = deck, deck.pools.ready
        self.border_subtitle = plain(deck.catalog.description)
        self.refill(keep_place=True)

    def refill(self, *, keep_place: bool = False) -> None:
        self._shown_for = self.search.value
        try:
            self._parsed = parse(self.search.value)
        except QueryError as error:
            retitle(self, str(error))  # while a filter is half typed, the rows stay
            return
        rows = self.group.narrow(self.deck.shelf.search(self._parsed, hidden=self._hidden))
        sort = self._parsed.sort
        descending = sort and ORDERS[sort.removeprefix("-")][1] != sort.startswith("-")
        self.table.sorted_by = (sort.removeprefix("-"), "↓" if descending else "↑")
        typed = " ".join(self._parsed.words)
        self.table.empty = joined(
            "\n",
            self.group.empty if self._parsed == Query() else "No model matches.",
            typed and f"Enter uses “{typed}” as an id.",
            typed and (None if self._hidden else ". shows the hidden ones too."),
        )
        self.table.show(rows, (lambda model: (model.provider, model.id)) if keep_place else None)
        total = len(self.deck.shelf.index(hidden=self._hidden).rows)
        self._count.show([(muted(f"{len(rows):,} of {total:,}"), "")])
        part = None if self.group.name == EVERYTHING.name else self.group.name
        retitle(self, joined(" · ", "Models", part, "hidden ones too" if self._hidden else None))

    def on_mount(self) -> None:
        # A watcher runs at once, so the rows change in the same frame as the text.
        self.watch(self.search, "value", self._typed, init=False)

    def _typed(self) -> None:
        if self.search.value != self._shown_for:
            self.refill()

    @on(Input.Submitted)
    @on(LineTable.Selected)
    def _chosen(self, event: Message) -> None:
        event.stop()
        self._typed()
        words = [word for word in self.search.value.split() if word.lower() in self._parsed.words]
        if self.table.current or words:
            self.post_message(self.Chosen(self.table.current, " ".join(words)))

    @on(LineTable.SortRequested)
    def _sort_by_heading(self, event: LineTable.SortRequested) -> None:
        self._sort(f"-{event.sort}" if self._parsed.sort == event.sort else event.sort)

    def action_next_sort(self) -> None:
        cycle = ["", "price", "context", "newest", "name", ""]
        self._sort(cycle[cycle.index(self._parsed.sort) + 1] if self._parsed.sort in cycle else "")

    def _sort(self, sort: str) -> None:
        """Through the query, so the box always says what the table shows."""
        terms = [term for term in self.search.value.split() if not term.lower().startswith("sort:")]
        self._parsed = replace(self._parsed, sort=sort)
        self.search.value = " ".join([*terms, *([f"sort:{sort}"] if sort else [])])

    def action_toggle_hidden(self) -> None:
        self._hidden = not self._hidden
        self.table.use_columns(self._columns())
        self.refill(keep_place=True)
