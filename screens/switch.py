"""The switch dialog: the plan, its reasons, and the choice of scope."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll

from ..providers import background
from ..providers.errors import DeckError, StalePlan
from ..providers.route import Choice
from ..providers.switching import report
from ..providers.switching.config_edits import can_keep_pin
from ..providers.switching.plan import Context, Plan, apply, plan_switch
from ..providers.switching.probe import probe
from ..providers.switching.resolve import key_problem
from ..providers.switching.scope import SCOPES, Scope
from ..providers.text import parse_count
from ..widgets.bars import Toggles
from ..widgets.sheet import Sheet
from ..widgets.tones import Cell, Toned, app_of, plain
from . import key_flows
from .base import HELP, Dialog, ask, flow, tell
from .change import STALE, note_rows
from .confirm import SCROLL_KEYS
from .form import Field, Form
from .progress import Progress
from .switch_rows import comparison_rows, section_rows
from .workspace import Workspace

_SECTIONS = {
    "window": "w Why this window",
    "tools": "l Folded tools",
    "diff": "d config.yaml changes",
}
_SCOPE_MEANINGS = {
    "session": "modeldeck's chat, run and serve",
    "global": "new Hermes chats",
    "once": "the next request",
}
_ROOM_FOR_EVERYTHING = 30  # lines


class SwitchDialog(Dialog[Plan]):
    BINDINGS = [
        Binding("enter", "apply", "Apply", id="switch.apply"),
        Binding("a", "add_key", "Add a key", id="switch.add-key"),
        Binding("t", "try", "Try it", id="switch.try", tooltip="Send two tiny real requests"),
        Binding(
            "m",
            "measure",
            "Measure tools",
            id="switch.measure",
            tooltip="Start each MCP server once",
        ),
        Binding(
            "p", "pin", "Pin window", id="switch.pin", tooltip="Pin or unpin this route's window"
        ),
        Binding(
            "P",
            "keep_pin",
            "Keep old pin",
            id="switch.keep-pin",
            tooltip="Keep it under the old model's entry",
        ),
        Binding("s", "scope('session')", "Session scope", show=False, id="switch.session"),
        Binding("g", "scope('global')", "Global scope", show=False, id="switch.global"),
        Binding("o", "scope('once')", "Once", show=False, id="switch.once"),
        Binding(
            "right,tab",
            "next_scope(1)",
            "Next scope",
            show=False,
            priority=True,
            id="switch.next-scope",
        ),
        Binding(
            "left",
            "next_scope(-1)",
            "Previous scope",
            show=False,
            priority=True,
            id="switch.previous-scope",
        ),
        Binding("w", "section('window')", "Why this window", show=False, id="switch.window"),
        Binding("l", "section('tools')", "List the folded tools", show=False, id="switch.tools"),
        Binding("d", "section('diff')", "config.yaml changes", show=False, id="switch.diff"),
        *SCROLL_KEYS,
        HELP,
    ]

    def __init__(
        self, workspace: Workspace, choice: Choice, scope: Scope, *, refresh: bool = False
    ) -> None:
        super().__init__("Switch model", "-large")
        self._workspace, self._choice, self._ask_again = workspace, choice, refresh
        self._scope: Scope = scope
        self._facts = workspace.last_context or Context.unread(workspace.deck)
        self._section = "diff" if scope == "global" else ""
        self._keep_old_pin = self._applying = False
        self._finished = asyncio.Event()
        self._trial: list[str] = []
        self.table, self.notes, self.details = (
            Sheet(id="comparison"),
            Sheet(id="notes", gap=1),
            Sheet(id="details"),
        )
        self._sections, self._scopes = Toggles("sections"), Toggles("scopes")
        self.plan = self._replan()

    def body(self) -> ComposeResult:
        # In a short window the table alone fills the dialog, and a warning must not be missed.
        short = app_of(self).size.height < _ROOM_FOR_EVERYTHING
        self.notes.set_class(short, "-first")
        upper = (self.notes, self.table) if short else (self.table, self.notes)
        yield VerticalScroll(*upper, self._sections, self.details)

    def foot(self) -> ComposeResult:
        yield self._scopes

    def on_mount(self) -> None:
        self.call_after_refresh(self._finish_plan)

    @flow
    async def _finish_plan(self) -> None:
        """Adds what needs the disk or the network. Until then the dialog shows what is known."""
        self._finished.clear()
        workspace = self._workspace
        asking = asyncio.create_task(
            background.off_loop(
                partial(probe, workspace.deck, self.plan.after.route, again=self._ask_again)
            )
        )
        self._facts = await background.off_loop(workspace.read_context)
        self._replan()
        if await asking:
            workspace.use(workspace.deck.after_probing())
        self._finished.set()
        self._replan()

    def _replan(self) -> Plan:
        self.plan = plan = plan_switch(
            self._workspace.sync(),
            self._choice,
            self._scope,
            self._facts,
            keep_old_pin=self._keep_old_pin,
        )
        self.table.show(comparison_rows(plan))
        self.notes.show([*note_rows(plan.change), *([line[0], line[2:]] for line in self._trial)])
        self.details.show(section_rows(plan, self._section))
        self._sections.show(
            [
                (
                    Toned(
                        f"{'▾' if name == self._section else '▸'} {label}",
                        "accent" if name == self._section else "muted",
                    ),
                    f"screen.section('{name}')",
                )
                for name, label in _SECTIONS.items()
            ]
        )
        choices: list[tuple[Cell, str]] = [
            (
                Toned(
                    f"({'•' if scope == self._scope else ' '}) {scope[0]} {scope.capitalize()}",
                    "strong" if scope == self._scope else "muted",
                ),
                f"screen.scope('{scope}')",
            )
            for scope in SCOPES
        ]
        self._scopes.show([*choices, (Toned(_SCOPE_MEANINGS[self._scope], "accent"), "")])
        self.frame.border_subtitle = plain(
            plan.basis if self._finished.is_set() else "asking the endpoint…"
        )
        if self.is_mounted:
            self.refresh_bindings()
        return plan

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        plan, deck = self.plan, self._workspace.deck
        offered = {
            "apply": not plan.change.blockers or not self._finished.is_set(),
            "add_key": bool(key_problem(plan.after.route)),
            "try": not key_problem(plan.after.route) and not plan.after.route.problem,
            "measure": plan.after.folding.lower_bound,
            "keep_pin": bool(
                plan.dropped_pin and plan.before and can_keep_pin(deck, plan.before.route)
            ),
        }
        return action == "cancel" or (offered.get(action, True) and not self._applying)

    def action_scope(self, scope: Scope) -> None:
        self._scope = scope
        self._section = self._section or ("diff" if scope == "global" else "")
        self._replan()

    def action_next_scope(self, step: int) -> None:
        self.action_scope(SCOPES[(SCOPES.index(self._scope) + step) % len(SCOPES)])

    def action_section(self, name: str) -> None:
        self._section = "" if name == self._section else name
        self._replan()
        self.call_after_refresh(
            self.query_one(VerticalScroll).scroll_to_widget, self._sections, animate=False, top=True
        )

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)

    def action_keep_pin(self) -> None:
        self._keep_old_pin = not self._keep_old_pin
        self._replan()

    @flow
    async def action_pin(self) -> None:
        def read(typed: str) -> Choice:
            if typed.strip() and not parse_count(typed):
                raise DeckError("Give a number of tokens, such as 131072 or 200k.")
            return replace(self._choice, pin=parse_count(typed))

        field = Field(
            "Tokens",
            str(self._choice.pin or self.plan.after.route.window.best.tokens),
            "empty: no pin",
        )
        about = "The pin holds for this route only. Leave it empty to unpin."
        self._choice = await ask(self, Form("Pin the window", [field], read, about)) or self._choice
        self._replan()

    @flow
    async def action_add_key(self) -> None:
        await key_flows.add_credential(self, self._workspace, self.plan.after.route.provider)
        self._replan()
        self._finish_plan()

    @flow
    async def action_measure(self) -> None:
        from ..providers.switching import mcp_client

        async def measure(report: Callable[[str], None]) -> dict[str, str]:
            return await mcp_client.measure(
                self._workspace.deck, lambda name, cause: report(f"{name}: {cause or 'measured'}")
            )

        for name, cause in (
            await ask(self, Progress("Measuring MCP servers", measure)) or {}
        ).items():
            tell(self, f"{name}: {cause}", failed=True)
        self._finish_plan()

    @flow
    async def action_try(self) -> None:
        from ..providers.session.trial import try_route

        route = self.plan.after.route
        steps = await ask(
            self,
            Progress(f"Trying {route.name}", lambda _: try_route(self._workspace.runtime, route)),
        )
        self._trial = [str(step) for step in steps or ()]
        self._finish_plan()

    @flow
    async def action_apply(self) -> None:
        self._applying, seen = True, self.plan
        try:
            await self._finished.wait()
            if _substance(self.plan) != _substance(seen) or self.plan.change.blockers:
                return tell(
                    self, "The finished preview differs. Look it over, then press Enter again."
                )
            if self._workspace.conversation and self._scope != "global":
                await self._workspace.runtime.prepare(replace(self.plan.after.route, approved=True))
            await background.off_loop(apply, self._workspace.deck, self.plan)
            tell(self, f"{report.outcome(self.plan)} u undoes it.")
            self._workspace.use(self._workspace.deck.reread())
            return self.close(self.plan)
        except StalePlan:
            self._replan()
            return tell(self, STALE)
        finally:
            self._applying = False


def _substance(plan: Plan) -> tuple[object, ...]:
    """What the user agreed to. A guess that a fact has replaced needs no second look."""
    return plan.change.after, plan.change.session, plan.change.warnings
