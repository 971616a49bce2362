"""A plan in words and rows, for the dialog and the command line alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .. import urls
from ..credentials.credential import readiness
from ..home.activity import USAGE_DAYS
from ..route import Answer, Route, Window
from ..text import age, count, plural, price
from .folding import Folding
from .mcp_tools import Server, tokens_in
from .plan import Outlook, Plan


class Row(NamedTuple):
    label: str
    before: str
    after: str
    note: str = ""


def key_in_use(route: Route) -> str:
    if key := route.credential:
        return f"{key.label} {key.masked}"
    return route.ambient or (
        readiness(route.keys, route.model) if route.needs_key else "none needed"
    )


def window_size(window: Window) -> str:
    return f"{'~' if window.guess else ''}{window.tokens:,}"


def prices(route: Route) -> str:
    rates = route.facts.rates
    return f"{price(rates[0].input)} / {price(rates[0].output)}" if rates else "unknown"


def _staleness(answer: Answer) -> str:
    return (
        f"{age(answer.as_of)} old" if answer.tokens and 0 < answer.as_of < time.time() - 60 else ""
    )


def _abilities(route: Route) -> str:
    return (
        "unknown" if route.facts.tools is None else ", ".join(route.facts.abilities) or "text only"
    )


def _fold_note(folding: Folding) -> str:
    if not folding.deferrable_tokens:
        return ""
    size = f"{'≥' if folding.lower_bound else ''}{folding.deferrable_tokens:,}"
    if folding.folded:
        return f"{size} → {count(folding.sent_tokens)} tokens"
    return f"{size} tokens; folds at {folding.threshold_tokens:,}"


def comparison(plan: Plan) -> list[Row]:
    route = plan.after.route

    def row(label: str, cell: Callable[[Outlook], str], note: str = "") -> Row:
        return Row(label, cell(plan.before) if plan.before else "–", cell(plan.after), note)

    def compresses(side: Outlook) -> str:
        return (
            count(side.compression.threshold_tokens)
            if side.compression.threshold_tokens
            else "never"
        )

    cap = f"; input ≤ {route.window.input_cap:,}" if route.window.input_cap else ""
    tier = f"more above {route.facts.rates[1].above:,}" if route.facts.rates[1:] else ""
    rows = [
        row("Model", lambda side: side.route.model),
        row("Provider", lambda side: side.route.provider.name),
        row("Endpoint", lambda side: urls.display(side.route.base_url) or "none"),
        row("api_mode", lambda side: side.route.api_mode, route.mode_reason),
        row(
            "Key",
            lambda side: key_in_use(side.route),
            readiness(route.keys, route.model) if route.credential else "",
        ),
        row(
            "Context",
            lambda side: window_size(side.route.window),
            ", ".join(filter(None, (route.window.source, _staleness(route.window.chosen)))) + cap,
        ),
        row("Compresses at", compresses, plan.after.compression.reason),
        row("Tools", lambda side: side.folding.summary, _fold_note(plan.after.folding)),
        row("Abilities", lambda side: _abilities(side.route)),
        row("In / out $", lambda side: prices(side.route), tier),
    ]
    if other := plan.other_folding:
        rows.insert(
            8,
            Row(
                "  if session" if plan.scope == "global" else "  if global",
                "",
                other.summary,
                _fold_note(other),
            ),
        )
    if (chat := plan.context.chat) and chat.tools:
        sent = f"{plural(len(chat.tools), 'tool')}, {sum(size for _, size in chat.tools):,} tokens"
        rows.append(Row("Agent sends", "", sent, "its last request"))
    if plan.context.usage:

        def spent(side: Outlook) -> str:
            return "unknown" if side.monthly_cost is None else f"${price(side.monthly_cost)}"

        rows.append(row(f"Last {USAGE_DAYS} days", spent, "at your usage"))
    return rows


def why_window(window: Window) -> list[Row]:
    """Each source's answer. `before` marks the one that won."""
    rows: list[Row] = []
    for answer in window.answers:
        marks = (
            ["Hermes uses this"] if answer is window.assumed and answer is not window.best else []
        )
        if answer.hermes and answer.hermes != answer.tokens:
            marks.append(f"Hermes reads {answer.hermes:,}")
        note = "; ".join(filter(None, (*marks, answer.note, _staleness(answer))))
        rows.append(
            Row(
                answer.source,
                "▸" if answer is window.best else "",
                count(answer.tokens) if answer.tokens else "–",
                note,
            )
        )
    return rows


def _weight(server: Server) -> str:
    tokens = tokens_in(sum(tool.characters for tool in server.tools))
    return f"{'≥' if server.partial else ''}{tokens:,} tokens"


def tools_by_server(servers: Sequence[Server], folding: Folding | None) -> list[Row]:
    rows = [
        Row(
            server.name,
            plural(len(server.tools), "tool"),
            _weight(server),
            f"{folding.detail.get(server.name, 'folded') if folding else ''} ({server.source})",
        )
        if server.source
        else Row(server.name, "?", "not measured")
        for server in servers
    ]
    if folding and folding.deferred_core:
        rows.append(
            Row(
                "built in",
                f"up to {len(folding.deferred_core)}",
                "not measured",
                "folded by `defer`",
            )
        )
    return rows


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
    lasting = (
        "The next request goes to" if plan.scope == "once" else "modeldeck's session is now on"
    )
    return f"{lasting} {name}. Hermes's config is unchanged."
