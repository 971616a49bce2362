"""What `serve` has been doing, shared with the app through a file. It holds no prompt or reply."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct, field

from ..home.activity import ChatSize
from ..shapes import Json, as_dicts, as_text, dig

if TYPE_CHECKING:
    from ..deck import Deck
    from .exchange import Exchange

DEFAULT_PORT = 8643
KEPT_REQUESTS = 200
HEARTBEAT_SECONDS = 20


class Served(Struct):
    at: float
    route: str
    key: str
    hops: list[str]
    first_token: float | None
    duration: float
    prompt_tokens: int | None
    completion_tokens: int | None
    cost: float | None
    failure: str = ""  # its kind only: a provider's message may quote the prompt


class Traffic(Struct):
    port: int = 0
    alive_at: float = 0
    requests: list[Served] = field(default_factory=list[Served])
    agent: ChatSize | None = None  # the size and tools of the agent's latest real turn

    @property
    def running(self) -> bool:
        return time.time() - self.alive_at < 2 * HEARTBEAT_SECONDS

    def note(self, request: Json, size_in_bytes: int, exchange: Exchange, failure: str) -> None:
        served = Served(
            at=time.time(),
            route=exchange.route_name,
            key=exchange.key_label,
            hops=[f"{hop.route} {hop.key}: {hop.kind} → {hop.then}" for hop in exchange.hops],
            first_token=exchange.first_token,
            duration=exchange.duration,
            prompt_tokens=exchange.prompt_tokens,
            completion_tokens=exchange.completion_tokens,
            cost=exchange.cost,
            failure=failure,
        )
        self.requests = [served, *self.requests[: KEPT_REQUESTS - 1]]
        tools = as_dicts(request.get("tools"))
        if tools or not (self.agent and self.agent.tools):  # side tasks come without tools
            sizes = tuple(map(_name_and_tokens, tools))
            tokens = exchange.prompt_tokens or size_in_bytes // 4
            self.agent = ChatSize(tokens, "the agent's chat", not exchange.prompt_tokens, sizes)


def _name_and_tokens(tool: Json) -> tuple[str, int]:
    return as_text(dig(tool, "function", "name")), len(msgspec.json.encode(tool)) // 4


def bearer_token(deck: Deck) -> str:
    if chosen := os.environ.get("MODELDECK_SERVE_TOKEN", "").strip():
        return chosen
    with deck.own.editing("serve", dict[str, str]) as settings:
        return settings.setdefault("token", f"md-{os.urandom(24).hex()}")


def read(deck: Deck) -> Traffic:
    return deck.state.peek("traffic", Traffic) or Traffic()
