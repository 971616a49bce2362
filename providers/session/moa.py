"""Mixture of agents: reference models advise in parallel, and the aggregator answers."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import TYPE_CHECKING

from ..directory import MOA
from ..home.config import is_off
from ..route import Route
from ..shapes import Json, as_count, as_dict, as_dicts, as_number, as_text, present
from ..state import short_hash
from ..switching.resolve import moa_preset, slot_route
from ..wire import history
from ..wire.errors import ProviderError
from .exchange import Exchange, Hop

if TYPE_CHECKING:
    from .runtime import Runtime

_MOST_REFERENCES = 8
_ASK = (
    "Another model will act on this conversation. Advise it: what is the best next answer or step?"
)
_INTRODUCTION = "Other models were asked for advice. Weigh it, then answer or act yourself."


class AdviceCache(dict[str, str]):
    """Recent advice, reused within a turn unless the preset asks at every tool step."""

    def keep(self, occasion: str, advice: str) -> None:
        self[occasion] = advice
        if len(self) > 64:
            del self[next(iter(self))]


async def stream(
    runtime: Runtime, route: Route, request: Json, exchange: Exchange
) -> AsyncGenerator[Json]:
    preset = moa_preset(runtime.deck, route.model)
    messages = request["messages"]
    slot = as_dict(preset.get("aggregator"))
    aggregator = slot_route(runtime.deck, slot)
    if not aggregator.model or aggregator.provider.name == MOA:
        cause = f"The MoA preset {route.model} needs an aggregator that is a real model."
        raise ProviderError("unavailable", cause)
    occasion = _occasion(runtime, route, preset, messages)
    if occasion not in runtime.advice:
        runtime.advice.keep(occasion, await _advice(runtime, preset, messages, exchange))
    advice = runtime.advice[occasion]
    request = request | present(
        messages=advice and [*messages, history.from_user(advice)],
        temperature=as_number(preset.get("aggregator_temperature")),
        reasoning_effort=slot.get("reasoning_effort"),
    )
    answer = runtime.stream(request, exchange, route=aggregator, fallback=False)
    async with aclosing(answer) as chunks:
        async for chunk in chunks:
            yield chunk


def _occasion(runtime: Runtime, route: Route, preset: Json, messages: list[Json]) -> str:
    turn = max((at for at, message in enumerate(messages) if message["role"] == "user"), default=0)
    steps = sum(message["role"] == "assistant" for message in messages[turn:])
    fanout = as_text(preset.get("fanout")) or runtime.deck.hermes.rules.moa_fanout
    every = 1 if fanout == "per_iteration" else as_count(fanout.partition(":")[2])
    asked = history.as_transcript(messages[: turn + 1])
    return short_hash(route.model, asked, steps // every if every else 0)


async def _advice(runtime: Runtime, preset: Json, messages: list[Json], exchange: Exchange) -> str:
    transcript = history.as_transcript(history.dialogue(messages))
    question = present(
        messages=[history.from_user(f"{transcript}\n\n{_ASK}")],
        temperature=as_number(preset.get("reference_temperature")),
        max_tokens=as_count(preset.get("reference_max_tokens")),
    )

    async def consult(slot: Json) -> str:
        route = slot_route(runtime.deck, slot)
        side = Exchange(on_hop=exchange.hop)
        request = question | present(reasoning_effort=slot.get("reasoning_effort"))
        try:
            if route.provider.name == MOA:
                raise ProviderError("unavailable", "a reference cannot itself be MoA")
            async with asyncio.timeout(as_number(preset.get("reference_timeout"))):
                await runtime.complete(request, side, route=route, fallback=False)
        except (ProviderError, TimeoutError) as error:
            cause = str(error) or "too slow"
            then = "going on without this reference"
            exchange.hop(Hop(route.name, side.key_label, "unavailable", cause, then))
            return ""
        exchange.side_cost += side.cost or 0
        return f"[{route.model}]\n{side.reply.text}"

    members = [] if is_off(preset.get("enabled")) else as_dicts(preset.get("reference_models"))
    asked = [slot for slot in members if not is_off(slot.get("enabled"))][:_MOST_REFERENCES]
    answers = list(filter(None, await asyncio.gather(*map(consult, asked))))
    return "\n\n".join([_INTRODUCTION, *answers]) if answers else ""
