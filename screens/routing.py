"""The Routing tab: every model that the home names."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.containers import VerticalScroll

from ..providers import background
from ..providers.deck import Deck
from ..providers.home.activity import ChatSize
from ..providers.route import KEYLESS, Choice
from ..providers.routing import edits, rehearsal, slots
from ..providers.routing.slots import Slot
from ..providers.switching.change import Change
from ..providers.switching.consequences import small_window
from ..providers.text import short_count
from ..widgets.bars import bind
from ..widgets.line_table import Column, LineTable
from ..widgets.sheet import Sheet
from ..widgets.tones import Cell, Rows, accent, bad, good, muted, strong, warn
from .assign import AssignDialog
from .base import Tab, ask, flow
from .change import ChangeDialog
from .choose import Choose
from .form import Field, Form
from .picker import Picker
from .presets import PresetsDialog
from .switch import SwitchDialog
from .workspace import Workspace

_OTHER_ROLES = {
    "alias": "a short name for a model",
    "reference": "an adviser in a MoA preset",
    "aggregator": "the model that answers in a MoA preset",
}


class RoutingTab(Tab):
    TAB = "routing"
    BINDINGS = [
        bind("enter,e", "change", "Change", "Give this role another model", first=True),
        bind("a", "add_fallback", "Add fallback"),
        bind("d", "remove", "Delete", "Remove it; a side task goes back to auto"),
        bind("P", "presets", "Presets", "Save or apply a whole routing"),
        bind("A", "add_other", "Add alias/MoA"),
        bind("left_square_bracket", "move(-1)", "Earlier", "Move this fallback up the chain"),
        bind("right_square_bracket", "move(1)", "Later", "Move this fallback down the chain"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        columns: list[Column[Slot]] = [
            Column("Role", _role, 17, grow=1),
            Column("Model", _model, 22, grow=2, path=True),
            Column("Provider", lambda s: _dimmed(s, s.route.provider.name), 9, grow=1, needs=90),
            Column(
                "Context", lambda s: _dimmed(s, s.route.window.size(short_count)), 7, right=True
            ),
            Column("In / out $", lambda s: _dimmed(s, s.route.facts.prices()), 14, right=True),
            Column(" Keys", self._health, 11, grow=1),
            Column("", lambda s: muted(s.auto or s.route.api_mode), 28, grow=2, needs=135),
        ]
        self.table = LineTable[Slot](columns, id="slots")
        self.table.border_title = "Routing"
        self.rehearsal = Sheet(gap=1)

    def body(self) -> ComposeResult:
        yield self.table
        pane = VerticalScroll(self.rehearsal, id="rehearsal", classes="pane")
        pane.border_title = "Rehearsal: what Hermes would do (nothing is sent)"
        yield pane

    def _health(self, slot: Slot) -> Cell:
        route = slot.route
        too_small = slot.kind in ("main", "fallback") and small_window(self.deck, route)
        if route.problem or too_small:
            return bad(" ✗ unusable")
        usable = not route.lacks_key
        state = route.key_health.removesuffix(" ready").replace(KEYLESS, "keyless")
        health = f" {'●' if usable else '✗'} {state}"
        if slot.auto:
            return muted(health)
        return good(health) if usable else bad(health)

    def fill(self) -> None:
        unchosen = "No model is chosen yet. Press Enter to pick the main one."
        self.table.empty = str(self.deck.config.error or unchosen)
        self.table.show(slots.all_slots(self.deck), _identity)
        self._rehearse()

    @flow
    async def _rehearse(self) -> None:
        chat = (await background.off_loop(self.workspace.read_context)).chat
        rows = _rehearsal_rows(self.deck, chat) if self.deck.config.model.model else []
        self.rehearsal.show(rows or [[muted("There is nothing to rehearse yet.")]])

    @on(LineTable.Highlighted)
    def _offer_keys(self) -> None:
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        slot = self.table.current
        offered = {
            "move": slot and slot.kind == "fallback",
            "remove": slot and slot.kind != "main" and not slot.auto,
        }
        return bool(offered.get(action, True))

    async def _with_picked_model(self, title: str, make: Callable[[Deck, Choice], Change]) -> None:
        if choice := await ask(self, Picker(title, self.deck)):
            await ask(self, AssignDialog(self.workspace, choice, make))

    @on(LineTable.Selected)
    def _selected(self) -> None:
        self.action_change()

    @flow
    async def action_change(self) -> None:
        slot = self.table.current
        if slot and slot.kind != "main":
            await self._with_picked_model(
                f"Model for {slot.role}", partial(edits.reassign, slot=slot)
            )
        elif choice := await ask(self, Picker("Main model", self.deck)):
            await ask(self, SwitchDialog(self.workspace, choice, "global"))

    @flow
    async def action_add_fallback(self) -> None:
        await self._with_picked_model("Add a fallback", edits.add_fallback)

    @flow
    async def action_add_other(self) -> None:
        role = await ask(self, Choose("Add", _OTHER_ROLES))
        field = Field("Name") if role == "alias" else Field("MoA preset", "default")
        name = role and await ask(self, Form(f"New {role}", [field], edits.checked_name))
        if name and role == "alias":
            await self._with_picked_model(f"Model for {name}", partial(edits.set_alias, name=name))
        elif name:
            add = partial(edits.set_moa_member, preset=name, aggregator=role == "aggregator")
            await self._with_picked_model(f"New {role}", add)

    @flow
    async def action_remove(self) -> None:
        if slot := self.table.current:
            await ask(self, ChangeDialog(self.workspace, lambda deck: edits.remove(deck, slot)))

    @flow
    async def action_move(self, step: int) -> None:
        if slot := self.table.current:
            move = partial(edits.move_fallback, slot=slot, position=int(slot.name) + step)
            await ask(self, ChangeDialog(self.workspace, move))

    @flow
    async def action_presets(self) -> None:
        await ask(self, PresetsDialog(self.workspace))


def _identity(slot: Slot) -> tuple[str, str]:
    """A fallback's name is its place, which a move changes."""
    return slot.kind, slot.route.name if slot.kind == "fallback" else slot.name


def _role(slot: Slot) -> Cell:
    name = slot.role.removeprefix("task ")
    return strong(name) if slot.kind in ("main", "fallback") else name


def _model(slot: Slot) -> Cell:
    return muted(f"auto → {slot.route.model}") if slot.auto else accent(slot.route.model)


def _dimmed(slot: Slot, text: str) -> Cell:
    return muted(text) if slot.auto else text


def _rehearsal_rows(deck: Deck, chat: ChatSize | None) -> Rows:
    """After each failure, the stops up to the one that answers."""
    rows: Rows = []
    for failure, question in rehearsal.FAILURES.items():
        lines: list[Cell] = []
        for stop in rehearsal.rehearse(deck, failure, chat)[1:]:
            lines.append(str(stop) if stop.answers else warn(str(stop)))
            if stop.answers:
                break
        else:
            lines.append(warn(rehearsal.NOTHING_LEFT))
        rows.extend([muted("" if at else question), line] for at, line in enumerate(lines))
    return rows
