"""The Keys tab."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult

from ..providers import background, urls
from ..providers.credentials import bridge, manage, reverts
from ..providers.credentials.check import Verdict, check
from ..providers.credentials.credential import KEYRING, Credential, readiness
from ..providers.directory import Provider
from ..providers.text import clock_time, joined, plural
from ..widgets.bars import bind
from ..widgets.line_table import Column, LineTable
from ..widgets.model_detail import key_mark, key_state
from ..widgets.sheet import Sheet
from ..widgets.tones import (
    Cell,
    Rows,
    Tone,
    Toned,
    bad,
    good,
    labelled,
    muted,
    plain,
    strong,
)
from . import key_flows
from .base import Tab, ask, flow, tell
from .change import ChangeDialog
from .choose import Choose
from .confirm import Confirm
from .form import Field, Form
from .progress import Progress
from .workspace import Workspace

_STRATEGIES = {
    "fill_first": "use the first key until it fails",
    "round_robin": "take turns",
    "random": "any ready key",
    "least_used": "the key with the fewest requests",
}
_VERDICT_TONES: dict[str, Tone] = {"valid": "good", "invalid": "bad", "no credit": "bad"}
_NEED_A_KEY = ("check", "keyring", "remove", "rename", "move", "reset", "strategy")
_EMPTY = (
    "No keys yet. Press a to add one.\n"
    "Keys in .env, the shell, config.yaml and Hermes's logins show up here too."
)


class KeyRow(NamedTuple):
    provider: Provider
    key: Credential
    place: int


class KeysTab(Tab):
    TAB = "keys"
    BINDINGS = [
        bind("a", "add", "Add", "Add a key, or sign in"),
        bind("t", "check(False)", "Test", "Test this key, at no cost"),
        bind("T", "check(True)", "Test all", "Test every key, at no cost"),
        bind("K", "keyring", "Keyring", "Move keys into or out of the OS keyring"),
        bind("d", "remove", "Delete"),
        bind("e", "rename", "Rename"),
        bind("left_square_bracket", "move(-1)", "Earlier", "Move this key up its pool"),
        bind("right_square_bracket", "move(1)", "Later", "Move this key down its pool"),
        bind("z", "reset", "Reset", "End this key's cooldown"),
        bind("s", "strategy", "Strategy", "Choose how this pool picks its next key"),
        bind("L", "login", "Log in", "Sign in with OAuth"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._verdicts: dict[tuple[str, str], Verdict] = {}
        columns: list[Column[KeyRow]] = [
            Column("Provider", _provider_cell, 10, grow=1),
            Column("", lambda r: key_mark(r.key), 1),
            Column("Label", lambda r: r.key.label, 17, grow=1),
            Column("Key", lambda r: muted(r.key.masked), 5),
            Column("Where", _place_cell, 12, grow=1),
            Column("Endpoint", lambda r: muted(urls.host(r.key.endpoint)), 16, grow=2, needs=105),
            Column("Status", lambda r: key_state(r.key, self.deck.pools.is_next(r.key)), 13),
            Column("Cause", lambda r: muted(r.key.explanation()), 16, grow=3, needs=130),
            Column("Uses", lambda r: f"{r.key.uses:,}", 5, right=True, needs=85),
            Column(" Test", self._verdict_cell, 10),
        ]
        self.table = LineTable[KeyRow](columns, id="keys", empty=_EMPTY)
        self.detail = Sheet(id="key-detail", classes="pane")

    def body(self) -> ComposeResult:
        yield self.table
        yield self.detail

    def _verdict_cell(self, row: KeyRow) -> Cell:
        if verdict := self._verdicts.get((row.key.pool, row.key.fingerprint)):
            return Toned(f" {verdict.state}", _VERDICT_TONES.get(verdict.state, "muted"))
        return ""

    def fill(self) -> None:
        rows = [
            KeyRow(provider, key, place)
            for provider in self.deck.pools.with_keys()
            for place, key in enumerate(self.deck.pools.keys(provider), 1)
        ]
        self.table.show(rows, lambda row: (row.provider.name, row.key.id))
        self.table.border_title = f"Keys · {len(rows)}"
        self.table.border_subtitle = (
            "keyring bridge installed" if bridge.installed(self.deck) else ""
        )
        self.refresh_bindings()

    def tick(self) -> None:
        if any(row.key.cooling_until or row.key.expires_at for row in self.table.rows):
            self.table.refresh()
            self._describe()

    @on(LineTable.Highlighted)
    def _describe(self) -> None:
        deck, row = self.deck, self.table.current
        troubles = [deck.auth.error, deck.env.error, *reverts.noticed(deck)]
        rows: Rows = [[bad(f"✗ {trouble}")] for trouble in troubles if trouble]
        title = f"{row.provider.name} · {row.key.label}" if row else "Trouble"
        self.detail.display = bool(row or rows)
        self.detail.border_title = plain(title)
        self.detail.show(rows + (self._facts(row.provider, row.key) if row else []))

    def _facts(self, provider: Provider, key: Credential) -> Rows:
        pools = self.deck.pools
        verdict = self._verdicts.get((key.pool, key.fingerprint))
        until = key.expires_at if key.ready() else None
        expiry = f"token good until {clock_time(until)}" if until else None
        facts = {
            "Pool": f"{readiness(pools.keys(provider))}; strategy {pools.strategy(provider)}",
            "Sent to": urls.display(key.endpoint),
            "Status": joined("; ", key.status(), key.explanation(), expiry),
            "Test": joined("; ", *verdict) if verdict else "",
        }
        return labelled(facts)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.table.rows) or action not in _NEED_A_KEY

    @property
    def _row(self) -> KeyRow:
        assert self.table.current
        return self.table.current

    async def _choose_provider(
        self, title: str, offered: Callable[[Provider], bool]
    ) -> Provider | None:
        configured, row = self.deck.pools.configured, self.table.current
        everything = sorted(
            self.deck.directory.everything(), key=lambda p: p.name not in configured
        )
        providers = filter(offered, everything)
        options = {each.name: each.profile.retired or each.profile.label for each in providers}
        name = await ask(self, Choose(title, options, row.provider.name if row else ""))
        return self.deck.directory.require(name) if name else None

    @flow
    async def action_add(self) -> None:
        if provider := await self._choose_provider("Add a key for", lambda each: each.takes_keys):
            await key_flows.add_credential(self, self.workspace, provider)

    @flow
    async def action_login(self) -> None:
        if provider := await self._choose_provider("Sign in to", lambda each: each.signs_in):
            await key_flows.sign_in(self, self.workspace, provider)

    @flow
    async def action_rename(self) -> None:
        key = self._row.key
        rename = partial(manage.rename, self.deck, key)
        await ask(self, Form("Rename the key", [Field("Label", key.label)], rename))

    @flow
    async def action_move(self, step: int) -> None:
        provider, key, place = self._row
        await background.off_loop(manage.move, self.deck, provider, key, place + step)
        self.workspace.sync()

    @flow
    async def action_reset(self) -> None:
        provider, key, _ = self._row
        tell(self, await background.off_loop(manage.reset, self.deck, provider, key))
        self.workspace.sync()

    @flow
    async def action_remove(self) -> None:
        provider, key, _ = self._row
        if await ask(self, Confirm("Remove the key?", [[manage.removal_effect(key)]])):
            await background.off_loop(manage.remove, self.deck, provider, key)
            self.workspace.sync()

    @flow
    async def action_strategy(self) -> None:
        provider = self._row.provider
        title = f"How {provider.name} picks a key"
        current = self.deck.pools.strategy(provider)
        if strategy := await ask(self, Choose(title, _STRATEGIES, current)):
            plan = partial(manage.plan_strategy, provider=provider, strategy=strategy)
            await ask(self, ChangeDialog(self.workspace, plan))

    @flow
    async def action_check(self, everything: bool) -> None:
        keys = [row.key for row in (self.table.rows if everything else [self._row])]
        slots = asyncio.Semaphore(16)

        async def check_one(key: Credential, report: Callable[[str], None]) -> None:
            async with slots:
                verdict = await background.off_loop(check, self.deck, key)
            self._verdicts[key.pool, key.fingerprint] = verdict
            report(f"{key.provider} {key.label}: {verdict.state}")

        async def check_all(report: Callable[[str], None]) -> None:
            await asyncio.gather(*(check_one(key, report) for key in keys))

        await ask(self, Progress(f"Testing {plural(len(keys), 'key')}", check_all))
        self.fill()

    @flow
    async def action_keyring(self) -> None:
        await key_flows.manage_keyring(self, self.deck)


def _provider_cell(row: KeyRow) -> Cell:
    return strong(row.provider.name) if row.place == 1 else muted(row.provider.name)


def _place_cell(row: KeyRow) -> Cell:
    return good(row.key.place) if row.key.store == KEYRING else row.key.place
