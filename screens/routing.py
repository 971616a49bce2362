"""The Routing tab: every model that the home names."""

from __future__ import annotations

from collections.abc import Callable

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from ..providers import background
from ..providers.deck import Deck
from ..providers.route import Choice
from ..providers.routing import edits, rehearsal, slots
from ..providers.routing.compare import key_health
from ..providers.routing.slots import Slot
from ..providers.switching import report
from ..providers.switching.change import Change
from ..providers.switching.consequences import unusable
from ..providers.switching.probe import probe
from ..providers.switching.resolve import resolve
from ..providers.text import short_count
from ..widgets.line_table import Column, LineTable
from ..widgets.sheet import Sheet
from ..widgets.tones import Cell, Toned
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
        Binding(
            "enter,e",
            "change",
            "Change",
            priority=True,
            id="routing.change",
            tooltip="Give this role another model",
        ),
        Binding("a", "add_fallback", "Add fallback", id="routing.add-fallback"),
        Binding(
            "d",
            "remove",
            "Delete",
            id="routing.remove",
            tooltip="Remove it; a side task goes back to auto",
        ),
        Binding(
            "P", "presets", "Presets", id="routing.presets", tooltip="Save or apply a whole routing"
        ),
        Binding("A", "add_other", "Add alias/MoA", id="routing.add-other"),
        Binding(
            "left_square_bracket",
            "move(-1)",
            "Earlier",
            id="routing.up",
            tooltip="Move this fallback up the chain",
        ),
        Binding(
            "right_square_bracket",
            "move(1)",
            "Later",
            id="routing.down",
            tooltip="Move this fallback down the chain",
        ),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        columns: list[Column[Slot]] = [
            Column(
                "Role",
                lambda s: Toned(
                    s.role.removeprefix("task "), "strong" if s.kind in ("main", "fallback") else ""
                ),
                20,
            ),
            Column(
                "Model",
                lambda s: Toned(
                    f"{'auto → ' * bool(s.auto)}{s.route.model}", "muted" if s.auto else "accent"
                ),
                16,
                grow=3,
            ),
            Column("Provider", lambda s: _dimmed(s, s.route.provider.name), 9, grow=1, needs=90),
            Column(
                "Context",
                lambda s: _dimmed(
                    s, f"{'~' * s.route.window.guess}{short_count(s.route.window.tokens)}"
                ),
                7,
                right=True,
            ),
            Column("In / out $", lambda s: _dimmed(s, report.prices(s.route)), 14, right=True),
            Column(" Keys", self._health, 12, grow=1),
            Column("", lambda s: Toned(s.auto or s.route.api_mode, "muted"), 28, needs=135),
        ]
        self.table = LineTable[Slot](columns, id="slots")
        self.table.border_title = "Routing"
        self.rehearsal = Sheet(id="rehearsal", classes="pane", gap=1)
        self.rehearsal.border_title = "Rehearsal: what Hermes would do (nothing is sent)"

    def body(self) -> ComposeResult:
        yield self.table
        yield self.rehearsal

    def _health(self, slot: Slot) -> Cell:
        if slot.route.problem or (
            slot.kind in ("main", "fallback")
            and unusable(self.deck, slot.route)
            and not slot.route.needs_key
        ):
            return Toned(" ✗ unusable", "bad")
        usable = slot.route.credential or not slot.route.needs_key
        return Toned(
            f" {'●' if usable else '✗'} {key_health(slot.route).removesuffix(' ready')}",
            "muted" if slot.auto else "good" if usable else "bad",
        )

    def fill(self) -> None:
        self.table.empty = str(
            self.deck.config.error or "No model is chosen yet. Press Enter to pick the main one."
        )
        self.table.show(
            slots.all_slots(self.deck),
            lambda slot: (slot.kind, slot.route.name if slot.kind == "fallback" else slot.name),
        )
        self._rehearse()

    @flow
    async def _rehearse(self) -> None:
        chat = (await background.off_loop(self.workspace.read_context)).chat
        rows: list[list[Cell]] = []
        for failure, question in rehearsal.FAILURES.items() if self.deck.config.model.model else ():
            stops = rehearsal.rehearse(self.deck, failure, chat)[1:]
            landing = next((at for at, stop in enumerate(stops) if stop.answers), None)
            lines = [
                Toned(str(stop), "" if stop.answers else "warn")
                for stop in stops[: None if landing is None else landing + 1]
            ]
            lines += [Toned(rehearsal.NOTHING_LEFT, "warn")] * (landing is None)
            rows.extend(
                [Toned(question if at == 0 else "", "muted"), line] for at, line in enumerate(lines)
            )
        self.rehearsal.show(rows or [[Toned("There is nothing to rehearse yet.", "muted")]])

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

            async def ask_endpoint() -> None:
                if await background.off_loop(probe, self.deck, resolve(self.deck, choice)):
                    self.workspace.use(self.deck.after_probing())

            await ask(
                self,
                ChangeDialog(self.workspace, lambda deck: make(deck, choice), finish=ask_endpoint),
            )

    @on(LineTable.Selected)
    def _selected(self) -> None:
        self.action_change()

    @flow
    async def action_change(self) -> None:
        slot = self.table.current
        if slot and slot.kind != "main":
            await self._with_picked_model(
                f"Model for {slot.role}", lambda deck, choice: edits.reassign(deck, slot, choice)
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
            await self._with_picked_model(
                f"Model for {name}", lambda deck, choice: edits.set_alias(deck, name, choice)
            )
        elif name:
            await self._with_picked_model(
                f"New {role}",
                lambda deck, choice: edits.set_moa_member(
                    deck, name, choice, aggregator=role == "aggregator"
                ),
            )

    @flow
    async def action_remove(self) -> None:
        if slot := self.table.current:
            await ask(self, ChangeDialog(self.workspace, lambda deck: edits.remove(deck, slot)))

    @flow
    async def action_move(self, step: int) -> None:
        if slot := self.table.current:
            await ask(
                self,
                ChangeDialog(
                    self.workspace,
                    lambda deck: edits.move_fallback(deck, slot, int(slot.name) + step),
                ),
            )

    @flow
    async def action_presets(self) -> None:
        await ask(self, PresetsDialog(self.workspace))


def _dimmed(slot: Slot, text: str) -> Cell:
    return Toned(text, "muted" if slot.auto else "")
