"""The switch dialog: the plan, its reasons, and the choice of scope."""

from __future__ import annotations

import asyncio
from functools import partial

from msgspec.structs import replace
from textual.app import ComposeResult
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
from ..widgets.bars import Toggles, bind
from ..widgets.sheet import Sheet
from ..widgets.tones import Rows, app_of, plain
from . import key_flows
from .base import HELP, Dialog, ask, flow, tell
from .change import STALE, note_rows
from .form import Field, Form
from .progress import Progress
from .switch_rows import comparison_rows, scope_toggles, section_rows, section_toggles
from .workspace import Workspace

_ROOM_FOR_EVERYTHING = 30  # lines


class SwitchDialog(Dialog[Plan]):
    BINDINGS = [
        bind("enter", "apply", "Apply"),
        bind("a", "add_key", "Add a key"),
        bind("t", "try", "Try it", "Send two tiny real requests"),
        bind("m", "measure", "Measure tools", "Start each MCP server once"),
        bind("p", "pin", "Pin window", "Pin or unpin this route's window"),
        bind("P", "keep_pin", "Keep old pin", "Keep it under the old model's entry"),
        bind("s", "scope('session')", "Session scope", show=False),
        bind("g", "scope('global')", "Global scope", show=False),
        bind("o", "scope('once')", "Once", show=False),
        bind("right,tab", "next_scope(1)", "Next scope", show=False, first=True),
        bind("left", "next_scope(-1)", "Previous scope", show=False, first=True),
        bind("w", "section('window')", "Why this window", show=False),
        bind("l", "section('tools')", "List the folded tools", show=False),
        bind("d", "section('diff')", "config.yaml changes", show=False),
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
        self._trial: Rows = []
        self.table = Sheet(id="comparison", notes=True)
        self.notes = Sheet(id="notes", gap=1)
        self.details = Sheet(id="details")
        self._sections = Toggles("sections")
        self._scopes = Toggles("scopes")
        self.plan = self._replan()

    def body(self) -> ComposeResult:
        # In a short window the table alone fills the dialog, and a warning must not be missed.
        short = app_of(self).size.height < _ROOM_FOR_EVERYTHING
        self.frame.set_class(short, "-short")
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
        ask_endpoint = partial(probe, workspace.deck, self.plan.after.route, again=self._ask_again)
        asking = asyncio.create_task(background.off_loop(ask_endpoint))
        self._facts = await background.off_loop(workspace.read_context)
        self._replan()
        if await asking:
            workspace.use(workspace.deck.after_probing())
        self._finished.set()
        self._replan()

    def _replan(self) -> Plan:
        deck, keep = self._workspace.sync(), self._keep_old_pin
        plan = plan_switch(deck, self._choice, self._scope, self._facts, keep_old_pin=keep)
        self.plan = plan
        self.table.show(comparison_rows(plan))
        self.notes.show(note_rows(plan.change) + self._trial)
        self.details.show(section_rows(plan, self._section))
        self._sections.show(section_toggles(self._section))
        self._scopes.show(scope_toggles(self._scope))
        finished = self._finished.is_set()
        self.frame.border_subtitle = plain(plan.basis if finished else "asking the endpoint…")
        if self.is_mounted:
            self.refresh_bindings()
        return plan

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        plan, deck = self.plan, self._workspace.deck
        route, old = plan.after.route, plan.old_route
        offered = {
            "apply": not plan.change.blockers or not self._finished.is_set(),
            "add_key": route.lacks_key,
            "try": not key_problem(route) and not route.problem,
            "measure": plan.after.folding.lower_bound,
            "keep_pin": plan.dropped_pin and old and can_keep_pin(deck, old),
        }
        return action == "cancel" or (bool(offered.get(action, True)) and not self._applying)

    def action_scope(self, scope: Scope) -> None:
        self._scope = scope
        self._section = self._section or ("diff" if scope == "global" else "")
        self._replan()

    def action_next_scope(self, step: int) -> None:
        self.action_scope(SCOPES[(SCOPES.index(self._scope) + step) % len(SCOPES)])

    def action_section(self, name: str) -> None:
        self._section = "" if name == self._section else name
        self._replan()
        self.call_after_refresh(self._sections.scroll_visible, animate=False, top=True)

    def action_keep_pin(self) -> None:
        self._keep_old_pin = not self._keep_old_pin
        self._replan()

    @flow
    async def action_pin(self) -> None:
        def read(typed: str) -> Choice:
            if typed.strip() and not parse_count(typed):
                raise DeckError("Give a number of tokens, such as 131072 or 200k.")
            return replace(self._choice, pin=parse_count(typed))

        suggested = self._choice.pin or self.plan.after.route.window.best.tokens
        field = Field("Tokens", str(suggested), "empty: no pin")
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

        measure = partial(mcp_client.measure, self._workspace.deck)
        failures = await ask(self, Progress("Measuring MCP servers", measure)) or {}
        if failures:
            tell(self, "\n".join(f"{name}: {why}" for name, why in failures.items()), failed=True)
        self._finish_plan()

    @flow
    async def action_try(self) -> None:
        from ..providers.session.trial import try_route

        runtime, route = self._workspace.runtime, self.plan.after.route
        steps = await ask(
            self, Progress(f"Trying {route.name}", lambda _: try_route(runtime, route))
        )
        self._trial = [[step.mark, f"{step.name:<12} {step.detail}"] for step in steps or ()]
        self.call_after_refresh(self.notes.scroll_visible, animate=False)
        self._finish_plan()

    @flow
    async def action_apply(self) -> None:
        self._applying, seen = True, self.plan
        try:
            await self._finished.wait()
            if _substance(self.plan) != _substance(seen) or self.plan.change.blockers:
                tell(self, "The finished preview differs. Look it over, then press Enter again.")
            else:
                await self._commit(self.plan)
        except StalePlan:
            self._replan()
            tell(self, STALE)
        finally:
            self._applying = False

    async def _commit(self, plan: Plan) -> None:
        workspace = self._workspace
        if workspace.conversation and plan.scope != "global":
            await workspace.runtime.prepare(replace(plan.after.route, approved=True))
        await background.off_loop(apply, workspace.deck, plan)
        tell(self, f"{report.outcome(plan)} u undoes it.")
        workspace.use(workspace.deck.reread())
        self.close(plan)


def _substance(plan: Plan) -> tuple[object, ...]:
    """What the user agreed to. A guess that a fact has replaced needs no second look."""
    return plan.change.after, plan.change.session, plan.change.warnings
