"""Live traffic through `serve`, whether it runs in this app or in another terminal."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from ..providers.session import traffic
from ..providers.session.traffic import Served
from ..providers.text import count, price
from ..widgets.line_table import Column, LineTable
from ..widgets.sheet import Sheet
from ..widgets.tones import Cell, Toned
from .base import Dialog, flow
from .workspace import Workspace


class TrafficDialog(Dialog[None]):
    BINDINGS = [
        Binding("S", "toggle_serving", "Start or stop serving", id="traffic.toggle"),
        Binding("escape", "cancel", "Close", id="traffic.close"),
    ]

    def __init__(self, workspace: Workspace, toggle: Callable[[], Awaitable[None]]) -> None:
        super().__init__("Serve", "-large -tall")
        self._workspace, self._toggle = workspace, toggle
        columns: list[Column[Served]] = [
            Column(
                "Time", lambda r: Toned(time.strftime("%H:%M:%S", time.localtime(r.at)), "muted"), 8
            ),
            Column(
                "Route",
                lambda r: Toned(f"{'✗ ' * bool(r.failure)}{r.route}", "bad" if r.failure else ""),
                14,
                grow=3,
            ),
            Column("Key", lambda r: r.key, 6, grow=1),
            Column("Hops", lambda r: Toned(str(len(r.hops) or ""), "warn"), 4, right=True),
            Column(
                "First",
                lambda r: "" if r.first_token is None else f"{r.first_token:.2f}s",
                6,
                right=True,
            ),
            Column("Total", lambda r: f"{r.duration:.1f}s", 6, right=True, needs=90),
            Column("In", lambda r: count(r.prompt_tokens), 7, right=True),
            Column("Out", lambda r: count(r.completion_tokens), 6, right=True),
            Column("Cost $", lambda r: price(r.cost), 7, right=True),
        ]
        self.table = LineTable[Served](
            columns, id="traffic", empty="No requests yet. Prompts and replies are never stored."
        )
        self.status, self.hops = Sheet(id="about"), Sheet(id="outcome")

    def body(self) -> ComposeResult:
        yield self.status
        yield self.table
        yield self.hops

    def on_mount(self) -> None:
        self._read()
        self.set_interval(0.5, self._read)

    def _read(self) -> None:
        seen = traffic.read(self._workspace.deck)
        serving = (
            f"● Serving on http://127.0.0.1:{seen.port}/v1. "
            "`modeldeck serve --print-token` prints the key."
        )
        self.status.show(
            [
                [
                    Toned(serving, "good")
                    if seen.running
                    else Toned("○ Not serving. Press S to start.", "muted")
                ]
            ]
        )
        if seen.requests != self.table.rows:
            self.table.show(
                seen.requests, (lambda request: request.at) if self.table.cursor else None
            )

    @on(LineTable.Highlighted)
    def _describe(self) -> None:
        request = self.table.current
        rows: list[list[Cell]] = (
            [[Toned(f"↪ {hop}", "warn")] for hop in request.hops[-4:]] if request else []
        )
        self.hops.show(
            rows + ([[Toned(f"✗ {request.failure}", "bad")]] if request and request.failure else [])
        )

    @flow
    async def action_toggle_serving(self) -> None:
        await self._toggle()
        self._read()
