"""The record of one request: who answered, by way of which failures, how fast and at what cost."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from ..route import Route
from ..shapes import Json, as_count, dig
from ..text import price
from ..wire.call import Approve
from ..wire.chunks import Reply


class Hop(NamedTuple):
    route: str
    key: str
    kind: str
    cause: str
    then: str

    def __str__(self) -> str:
        return (
            f"{self.route}{f' ({self.key})' if self.key else ''}: "
            f"{self.cause.rstrip('.')} → {self.then}"
        )


class Exchange:
    """Pass one to `Runtime.stream` to watch a request, and read it afterwards.

    With `on_restart`, a reply that breaks off is asked for again, after the callback has been
    told to discard what arrived. Without it, a break is an error.
    """

    def __init__(
        self,
        *,
        on_hop: Callable[[Hop], object] | None = None,
        on_restart: Callable[[], object] | None = None,
        approve: Approve | None = None,
        rests_keys: bool = True,
    ) -> None:
        self.on_hop, self.on_restart, self.approve = on_hop, on_restart, approve
        self.rests_keys = rests_keys
        self.route: Route | None = None
        self.key_label = ""
        self.issuer = ""
        self.hops: list[Hop] = []
        self.reply = Reply()
        self.side_cost = 0.0  # what MoA's reference models cost
        self.began = time.perf_counter()
        self.first_token: float | None = None  # seconds after `began`
        self.duration = 0.0

    def hop(self, hop: Hop) -> None:
        self.hops.append(hop)
        if self.on_hop:
            self.on_hop(hop)

    @property
    def message(self) -> Json:
        return self.reply.message(self.issuer)

    @property
    def prompt_tokens(self) -> int | None:
        return as_count(self.reply.usage.get("prompt_tokens"))

    @property
    def completion_tokens(self) -> int | None:
        return as_count(self.reply.usage.get("completion_tokens"))

    @property
    def tokens_per_second(self) -> float | None:
        streaming = self.duration - (self.first_token or 0)
        return (
            self.completion_tokens / streaming
            if self.completion_tokens and streaming > 0.001
            else None
        )

    @property
    def cost(self) -> float | None:
        if not self.route or not (prompt := self.prompt_tokens):
            return None
        read, written = (
            as_count(dig(self.reply.usage, "prompt_tokens_details", name)) or 0
            for name in ("cached_tokens", "cache_write_tokens")
        )
        own = self.route.facts.cost(
            prompt, max(0, prompt - read - written), self.completion_tokens or 0, read, written
        )
        return None if own is None else own + self.side_cost

    @property
    def summary(self) -> str:
        parts = [self.route.name if self.route else "no route", self.key_label]
        parts += [f"first token {self.first_token:.2f} s"] if self.first_token is not None else []
        parts += [f"{speed:,.0f} tokens/s"] if (speed := self.tokens_per_second) else []
        parts.append("cost unknown" if self.cost is None else f"${price(self.cost)}")
        return " · ".join(filter(None, parts))
