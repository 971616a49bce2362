"""Live traffic through `serve`, whether it runs in this app or in another terminal."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from operator import attrgetter

from textual import on
from textual.app import ComposeResult

from ..providers.session import traffic
from ..providers.session.traffic import Served
from ..providers.text import count, price
from ..widgets.bars import bind
from ..widgets.line_table import Column, LineTable
from ..widgets.sheet import Sheet
from ..widgets.tones import Rows, bad, good, muted, warn
from .base import Dialog, flow
from .workspace import Workspace


class TrafficDialog(Dialog[None]):
    BINDINGS = [
        bind("S", "toggle_serving", "Start or stop serving"),
        bind("escape", "cancel", "Close"),
    ]

    def __init__(self, workspace: Workspace, toggle: Callable[[], Awaitable[None]]) -> None:
        super().__init__("Serve", "-large -tall")
        self._workspace, self._toggle = workspace, toggle
        columns: list[Column[Served]] = [
            Column("Time", lambda r: muted(time.strftime("%H:%M:%S", time.localtime(r.at))), 8),
            Column("Route", lambda r: bad(f"✗ {r.route}") if r.failure else r.route, 14, grow=3),
            Column("Key", lambda r: r.key, 6, grow=1),
            Column("Hops", lambda r: warn(str(len(r.hops) or "")), 4, right=True),
            Column(
                "First", lambda r: f"{r.first_token:.2f}s" if r.first_token else "", 6, right=True
            ),
            Column("Total", lambda r: f"{r.duration:.1f}s", 6, right=True, needs=90),
            Column("In", lambda r: count(r.prompt_tokens), 7, right=True),
            Column("Out", lambda r: count(r.completion_tokens), 6, right=True),
            Column("Cost $", lambda r: price(r.cost), 7, right=True),
        ]
        empty = "No requests yet. Prompts and replies are never stored."
        self.table = LineTable[Served](columns, id="traffic", empty=empty)
        self.status = Sheet(id="about")
        self.hops = Sheet(id="outcome")

    def body(self) -> ComposeResult:
        yield self.status
        yield self.table
        yield self.hops

    def on_mount(self) -> None:
        self._read()
        self.set_interval(0.5, self._read)

    def _read(self) -> None:
        seen = traffic.read(self._workspace.deck)
        if seen.running:
            status = good(f"● Serving on http://127.0.0.1:{seen.port}/v1")
            self.status.show([[status], [muted("`modeldeck serve --print-token` prints its key.")]])
        else:
            self.status.show([[muted("○ Not serving. Press S to start.")]])
        if seen.requests != self.table.rows:
            following_newest = self.table.cursor == 0
            self.table.show(seen.requests, None if following_newest else attrgetter("at"))

    @on(LineTable.Highlighted)
    def _describe(self) -> None:
        rows: Rows = []
        if request := self.table.current:
            rows = [[warn(f"↪ {hop}")] for hop in request.hops[-4:]]
            if request.failure:
                rows.append([bad(f"✗ {request.failure}")])
        self.hops.show(rows)

    @flow
    async def action_toggle_serving(self) -> None:
        await self._toggle()
        self._read()
