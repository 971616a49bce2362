"""Shortens a history by summarising its middle."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import DeckError
from ..route import Route
from ..routing import slots
from ..shapes import Json, as_count, as_dict, as_number
from ..switching.consequences import unusable
from ..wire import history

if TYPE_CHECKING:
    from .runtime import Runtime

_ASK = (
    "Summarise this part of a conversation for the assistant that will continue it. Keep the "
    "goals, decisions, facts, names, numbers and open questions."
)
SUMMARY_HEADING = "[Summary of the earlier conversation]"


def split(messages: list[Json], keep_first: int, keep_last: int, budget: int) -> tuple[int, int]:
    """Where the middle starts and ends. Neither cut separates a tool call from its results."""
    cuts = [at for at, message in enumerate(messages) if message["role"] != "tool"]
    sizes = [history.estimate_tokens([message]) for message in messages]
    opening = _opening(messages)
    early = (at for at in cuts if at <= opening + keep_first and sum(sizes[opening:at]) <= budget)
    start = max(early, default=0)
    recent = (at for at in cuts if at >= max(start + 1, len(messages) - keep_last))
    return start, next((at for at in recent if sum(sizes[at:]) <= budget), cuts[-1])


def _opening(messages: list[Json]) -> int:
    return 1 if history.is_instruction(messages[0]) else 0


async def compressed(
    runtime: Runtime, route: Route, messages: list[Json], threshold: int
) -> list[Json]:
    deck = runtime.deck
    settings = as_dict(deck.config.get("compression"))
    budget = int(threshold * (as_number(settings.get("target_ratio")) or 0.2))
    keep_first = as_count(settings.get("protect_first_n")) or 3
    keep_last = as_count(settings.get("protect_last_n")) or 20
    start, end = split(messages, keep_first, keep_last, budget)
    if start >= end:
        start = _opening(messages)
    if start >= end:
        window = route.window.prompt_limit
        raise DeckError(f"The last message alone does not fit the window of {window:,}.")

    task = slots.side_task(deck, "compression", route)
    writer = task.route if task and not task.auto and not unusable(deck, task.route) else route
    transcript = history.as_transcript(messages[start:end])
    summary = ""
    piece = min(writer.window.prompt_limit, threshold) * 2  # characters: about half of what fits
    for at in range(0, len(transcript), piece):
        question = history.from_user(f"{_ASK}\n\n{summary}\n\n{transcript[at : at + piece]}")
        request = {"messages": [question], "max_tokens": max(256, min(budget, 8000))}
        summary = (await runtime.complete(request, route=writer)).reply.text
        if not summary.strip():
            raise DeckError("The summary came back empty, so the history was left as it is.")
    kept = [*messages[:start], history.from_user(f"{SUMMARY_HEADING}\n{summary}"), *messages[end:]]
    # Signed reasoning was bound to the old history.
    return [history.without_reasoning(message) for message in kept]
