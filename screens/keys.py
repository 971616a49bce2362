"""The Keys tab."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from ..providers import background, urls
from ..providers.credentials import bridge, manage, reverts, secure
from ..providers.credentials.check import Verdict, check
from ..providers.credentials.credential import KEYRING, Credential, readiness
from ..providers.directory import Provider
from ..providers.errors import DeckError
from ..providers.text import clock_time, plural
from ..widgets.line_table import Column, LineTable
from ..widgets.model_detail import key_mark, key_state
from ..widgets.sheet import Sheet
from ..widgets.tones import Cell, Tone, Toned, plain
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
        Binding("a", "add", "Add", id="keys.add", tooltip="Add a key, or sign in"),
        Binding("t", "check(False)", "Test", id="keys.check", tooltip="Test this key, at no cost"),
        Binding(
            "T",
            "check(True)",
            "Test all",
            id="keys.check-all",
            tooltip="Test every key, at no cost",
        ),
        Binding(
            "K",
            "keyring",
            "Keyring",
            id="keys.keyring",
            tooltip="Move keys into or out of the OS keyring",
        ),
        Binding("d", "remove", "Delete", id="keys.remove"),
        Binding("e", "rename", "Rename", id="keys.rename"),
        Binding(
            "left_square_bracket",
            "move(-1)",
            "Earlier",
            id="keys.up",
            tooltip="Move this key up its pool",
        ),
        Binding(
            "right_square_bracket",
            "move(1)",
            "Later",
            id="keys.down",
            tooltip="Move this key down its pool",
        ),
        Binding("z", "reset", "Reset", id="keys.reset", tooltip="End this key's cooldown"),
        Binding(
            "s",
            "strategy",
            "Strategy",
            id="keys.strategy",
            tooltip="Choose how this pool picks its next key",
        ),
        Binding("L", "login", "Log in", id="keys.login", tooltip="Sign in with OAuth"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._verdicts: dict[tuple[str, str], Verdict] = {}
        columns: list[Column[KeyRow]] = [
            Column(
                "Provider",
                lambda r: Toned(r.provider.name, "muted" if r.place > 1 else "strong"),
                11,
                grow=1,
            ),
            Column("", lambda r: key_mark(r.key), 1),
            Column("Label", lambda r: r.key.label, 15, grow=2),
            Column("Key", lambda r: Toned(r.key.masked, "muted"), 5),
            Column(
                "Where",
                lambda r: Toned(r.key.place, "good" if r.key.store == KEYRING else ""),
                11,
                grow=1,
            ),
            Column(
                "Endpoint",
                lambda r: Toned(urls.host(r.key.endpoint), "muted"),
                16,
                grow=1,
                needs=105,
            ),
            Column(
                "Status",
                lambda r: key_state(r.key, r.key == self.deck.pools.next_key(r.provider)),
                13,
            ),
            Column("Cause", lambda r: Toned(r.key.explanation(), "muted"), 16, grow=3, needs=130),
            Column("Uses", lambda r: f"{r.key.uses:,}", 5, right=True),
            Column(" Test", self._verdict_cell, 10),
        ]
        self.table = LineTable[KeyRow](columns, id="keys", empty=_EMPTY)
        self.detail = Sheet(id="key-detail", classes="pane")

    def body(self) -> ComposeResult:
        yield self.table
        yield self.detail

    def _verdict_cell(self, row: KeyRow) -> Cell:
        verdict = self._verdicts.get((row.key.pool, row.key.fingerprint))
        return (
            Toned(f" {verdict.state}", _VERDICT_TONES.get(verdict.state, "muted"))
            if verdict
            else ""
        )

    def fill(self) -> None:
        pools = self.deck.pools
        rows = [
            KeyRow(p, key, place)
            for p in pools.with_keys()
            for place, key in enumerate(pools.keys(p), 1)
        ]
        self.table.show(rows, lambda row: (row.provider.name, row.key.id))
        self.table.border_title = plain(f"Keys · {len(rows)}")
        self.table.border_subtitle = plain(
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
        troubles = [
            *map(str, filter(None, (deck.auth.error, deck.env.error))),
            *reverts.noticed(deck),
        ]
        rows: list[list[Cell]] = [[Toned(f"✗ {trouble}", "bad")] for trouble in troubles]
        self.detail.border_title = plain(
            f"{row.provider.name} · {row.key.label}" if row else "Pool"
        )
        if row:
            key, verdict = row.key, self._verdicts.get((row.key.pool, row.key.fingerprint))
            expiry = (
                f"token good until {clock_time(key.expires_at)}"
                if key.expires_at and key.ready()
                else ""
            )
            facts = {
                "Pool": (
                    f"{readiness(deck.pools.keys(row.provider))}; "
                    f"strategy {deck.pools.strategy(row.provider)}"
                ),
                "Sent to": urls.display(key.endpoint),
                "Status": "; ".join(filter(None, (key.status(), key.explanation(), expiry))),
                "Test": "; ".join(filter(None, verdict)) if verdict else "",
            }
            rows += [[Toned(label, "muted"), value] for label, value in facts.items() if value]
        self.detail.show(rows)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.table.rows) or action not in _NEED_A_KEY

    @property
    def _row(self) -> KeyRow:
        assert self.table.current
        return self.table.current

    async def _choose_provider(
        self, title: str, offered: Callable[[Provider], object]
    ) -> Provider | None:
        configured, row = self.deck.pools.configured, self.table.current
        providers = [
            p
            for p in self.deck.directory.everything()
            if offered(p) and (p.origin != "catalogue" or p.name in configured)
        ]
        options = {
            p.name: p.profile.retired or p.profile.label
            for p in sorted(providers, key=lambda p: p.name not in configured)
        }
        name = await ask(self, Choose(title, options, row.provider.name if row else ""))
        return self.deck.directory.require(name) if name else None

    @flow
    async def action_add(self) -> None:
        if provider := await self._choose_provider(
            "Add a key for", lambda provider: provider.takes_keys
        ):
            await key_flows.add_credential(self, self.workspace, provider)

    @flow
    async def action_login(self) -> None:
        if provider := await self._choose_provider(
            "Sign in to", lambda p: p.profile.login or p.profile.hermes_login
        ):
            await key_flows.sign_in(self, self.workspace, provider)

    @flow
    async def action_rename(self) -> None:
        key = self._row.key
        await ask(
            self,
            Form(
                "Rename the key",
                [Field("Label", key.label)],
                partial(manage.rename, self.deck, key),
            ),
        )

    @flow
    async def action_move(self, step: int) -> None:
        provider, key, place = self._row
        await background.off_loop(manage.move, self.deck, provider, key, place + step)
        self.workspace.sync()

    @flow
    async def action_reset(self) -> None:
        tell(
            self,
            await background.off_loop(manage.reset, self.deck, self._row.provider, self._row.key),
        )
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
        if strategy := await ask(
            self,
            Choose(
                f"How {provider.name} picks a key", _STRATEGIES, self.deck.pools.strategy(provider)
            ),
        ):
            await ask(
                self,
                ChangeDialog(
                    self.workspace, lambda deck: manage.plan_strategy(deck, provider, strategy)
                ),
            )

    @flow
    async def action_check(self, everything: bool) -> None:
        keys, slots = (
            [row.key for row in (self.table.rows if everything else [self._row])],
            asyncio.Semaphore(16),
        )

        async def one(key: Credential, report: Callable[[str], None]) -> None:
            async with slots:
                verdict = self._verdicts[key.pool, key.fingerprint] = await background.off_loop(
                    check, self.deck, key
                )
            report(f"{key.provider} {key.label}: {verdict.state}")

        await ask(
            self,
            Progress(
                f"Testing {plural(len(keys), 'key')}",
                lambda report: asyncio.gather(*(one(key, report) for key in keys)),
            ),
        )
        self.fill()

    @flow
    async def action_keyring(self) -> None:
        options = {
            "secure": "move plain keys into the keyring",
            "restore": "move them back into files",
            "check": "test the bridge against Hermes",
        }
        deck, step = (
            self.deck,
            await ask(self, Choose(bridge.describe(self.deck).partition(".")[0], options)),
        )
        if step in ("secure", "restore"):
            lines = secure.preview(deck, back=step == "restore")
            if not lines:
                raise DeckError("There are no keys to move.")
            if not await ask(self, Confirm("Move these keys?", [[line] for line in lines])):
                return

        def work(report: Callable[[str], None]) -> str:
            if step == "check":
                return f"{bridge.check(deck)} {bridge.describe(deck)}"
            return secure.secure(deck, report) if step == "secure" else secure.restore(deck)

        if step and (
            outcome := await ask(
                self,
                Progress(
                    "Keyring",
                    lambda report: background.off_loop(work, report),
                    lambda: step == "check",
                ),
            )
        ):
            tell(self, outcome)
