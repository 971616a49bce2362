"""A plan in words and rows, for the dialog and the command line alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .. import urls
from ..home.activity import USAGE_DAYS
from ..route import Answer, Route, Window
from ..text import age, count, joined, plural, price
from .folding import Folding
from .mcp_tools import Server
from .plan import Outlook, Plan


class Row(NamedTuple):
    label: str
    before: str
    after: str
    note: str = ""


def key_in_use(route: Route) -> str:
    key = route.credential
    return f"{key.label} {key.masked}" if key else route.key_health


def _staleness(answer: Answer) -> str:
    stale = answer.tokens and 0 < answer.as_of < time.time() - 60
    return f"{age(answer.as_of)} old" if stale else ""


def _compresses_at(side: Outlook) -> str:
    tokens = side.compression.threshold_tokens
    return count(tokens) if tokens else "never"


def _spent(side: Outlook) -> str:
    return "unknown" if side.monthly_cost is None else f"${price(side.monthly_cost)}"


def _window_note(window: Window) -> str:
    cap = f"input ≤ {window.input_cap:,}" if window.input_cap else ""
    return joined("; ", joined(", ", window.source, _staleness(window.chosen)), cap)


def _fold_note(folding: Folding) -> str:
    if not folding.deferrable_tokens:
        return ""
    size = f"{'≥' if folding.lower_bound else ''}{folding.deferrable_tokens:,}"
    if folding.folded:
        return f"{size} → {count(folding.sent_tokens)} tokens"
    return f"{size} tokens; folds at {folding.threshold_tokens:,}"


def comparison(plan: Plan) -> Iterator[Row]:
    route, chat = plan.after.route, plan.context.chat

    def row(label: str, cell: Callable[[Outlook], str], note: str = "") -> Row:
        return Row(label, cell(plan.before) if plan.before else "–", cell(plan.after), note)

    pool = route.key_health if route.credential else ""
    tier = f"more above {route.facts.rates[1].above:,}" if route.facts.rates[1:] else ""
    yield row("Model", lambda side: side.route.model)
    yield row("Provider", lambda side: side.route.provider.name)
    yield row("Endpoint", lambda side: urls.display(side.route.base_url) or "none")
    yield row("api_mode", lambda side: side.route.api_mode, route.mode_reason)
    yield row("Key", lambda side: key_in_use(side.route), pool)
    yield row("Context", lambda side: side.route.window.size(), _window_note(route.window))
    yield row("Compresses at", _compresses_at, plan.after.compression.reason)
    yield row("Tools", lambda side: side.folding.summary, _fold_note(plan.after.folding))
    if other := plan.other_folding:
        label = "  if session" if plan.scope == "global" else "  if global"
        yield Row(label, "", other.summary, _fold_note(other))
    yield row("Abilities", lambda side: side.route.facts.described(", "))
    yield row("In / out $", lambda side: side.route.facts.prices(), tier)
    if chat and chat.tools:
        sent = f"{plural(len(chat.tools), 'tool')}, {sum(size for _, size in chat.tools):,} tokens"
        yield Row("Agent sends", "", sent, "its last request")
    if plan.context.usage:
        yield row(f"Last {USAGE_DAYS} days", _spent, "at your usage")


def why_window(window: Window) -> Iterator[Row]:
    """Each source's answer. `before` marks the one that won."""
    for answer in window.answers:
        won = answer is window.best
        notes = ["Hermes uses this"] if answer is window.assumed and not won else []
        if answer.hermes and answer.hermes != answer.tokens:
            notes.append(f"Hermes reads {answer.hermes:,}")
        note = joined("; ", *notes, answer.note, _staleness(answer))
        tokens = count(answer.tokens) if answer.tokens else "–"
        yield Row(answer.source, "▸" if won else "", tokens, note)


def tools_by_server(servers: Sequence[Server], folding: Folding | None) -> Iterator[Row]:
    for server in servers:
        if not server.source:
            yield Row(server.name, "?", "not measured")
            continue
        tools = plural(len(server.tools), "tool")
        weight = f"{'≥' if server.partial else ''}{server.tokens:,} tokens"
        detail = folding.detail.get(server.name, "folded") if folding else ""
        yield Row(server.name, tools, weight, f"{detail} ({server.source})")
    if folding and folding.deferred_core:
        most = f"up to {len(folding.deferred_core)}"
        yield Row("built in", most, "not measured", "folded by `defer`")


def folding_rule(folding: Folding) -> str:
    window = f"a window of {folding.window:,} ({folding.window_source})"
    if folding.tier is None:
        rule = f"MCP tools fold from {folding.threshold_tokens:,} tokens, for {window}."
    else:
        rule = (
            f"This Hermes always folds. The listing may take {folding.threshold_tokens:,} tokens, "
            f"for {window}: tier {folding.tier}."
        )
    return (
        f"{rule} Folded tools stay callable through tool_search, tool_describe and tool_call. "
        "Core tools never fold."
    )


def outcome(plan: Plan) -> str:
    """What has and has not changed, once the plan is applied."""
    name = plan.after.route.name
    if plan.scope == "global":
        return (
            f"New Hermes chats start on {name}. Running chats, and chats with their own /model, "
            "keep their model until you type /model there."
        )
    if plan.scope == "once":
        return f"The next request goes to {name}. Hermes's config is unchanged."
    return f"modeldeck's session is now on {name}. Hermes's config is unchanged."
