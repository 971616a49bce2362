"""The record of one request: who answered, by way of which failures, how fast and at what cost."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from ..route import Route
from ..shapes import Json, as_count, as_dict
from ..text import joined, price
from ..wire.call import Approve
from ..wire.chunks import Reply
from ..wire.errors import ProviderError


class Hop(NamedTuple):
    route: str
    key: str
    kind: str
    cause: str
    then: str

    def __str__(self) -> str:
        who = f"{self.route} ({self.key})" if self.key else self.route
        return f"{who}: {self.cause.rstrip('.')} → {self.then}"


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

    def failed(self, error: ProviderError, then: str) -> None:
        """Note a failure of the route and key in use, and what happens next."""
        self.hop(Hop(self.route_name, self.key_label, error.kind, str(error), then))

    @property
    def route_name(self) -> str:
        return self.route.name if self.route else ""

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
        tokens = self.completion_tokens
        streaming = self.duration - (self.first_token or 0)
        return tokens / streaming if tokens and streaming > 0.001 else None

    @property
    def cost(self) -> float | None:
        if not self.route or not (prompt := self.prompt_tokens):
            return None
        details = as_dict(self.reply.usage.get("prompt_tokens_details"))
        read = as_count(details.get("cached_tokens")) or 0
        written = as_count(details.get("cache_write_tokens")) or 0
        fresh = max(0, prompt - read - written)
        own = self.route.facts.cost(prompt, fresh, self.completion_tokens or 0, read, written)
        return None if own is None else own + self.side_cost

    @property
    def figures(self) -> str:
        first, speed, cost = self.first_token, self.tokens_per_second, self.cost
        return joined(
            " · ",
            self.key_label,
            None if first is None else f"first token {first:.2f} s",
            None if speed is None else f"{speed:,.0f} tokens/s",
            "cost unknown" if cost is None else f"${price(cost)}",
        )

    @property
    def summary(self) -> str:
        return f"{self.route_name or 'no route'} · {self.figures}"
