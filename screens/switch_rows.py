"""A plan as the rows that the switch dialog shows."""

from __future__ import annotations

from ..providers.switching import report
from ..providers.switching.plan import Plan
from ..providers.switching.scope import Scope
from ..providers.text import short_count
from ..widgets.bars import gauge
from ..widgets.tones import Cell, Rows, accent, good, muted, strong, warn
from .change import diff_rows

_SECTIONS = {
    "window": "w Why this window",
    "tools": "l Folded tools",
    "diff": "d config.yaml changes",
}
_SCOPES: dict[Scope, str] = {
    "session": "modeldeck's chat, run and serve",
    "global": "new Hermes chats",
    "once": "the next request",
}
_MOST_NAMES = 40


def comparison_rows(plan: Plan) -> Rows:
    rows: Rows = [["", muted("Now"), muted("After"), ""]]
    for label, before, after, note in report.comparison(plan):
        rows.append(
            [muted(label), before, after if after == before else accent(after), muted(note)]
        )
    if chat := plan.context.chat:
        window = plan.after.route.window.tokens
        bar = gauge(chat.tokens, plan.after.compression.threshold_tokens, window, 11)
        share = (warn if plan.compresses_chat else good)(f"{bar} {chat.tokens / window:.0%}")
        size = f"{chat.size(short_count)} tokens"
        rows.append([muted("Latest chat"), size, share, muted(chat.source)])
    return rows


def section_rows(plan: Plan, section: str) -> Rows:
    if section == "window":
        return [
            [
                strong(f"{won} {source}") if won else muted(f"  {source}"),
                f"{tokens:>9}",
                muted(note),
            ]
            for source, won, tokens, note in report.why_window(plan.after.route.window)
        ]
    if section == "tools":
        return _tool_rows(plan)
    return diff_rows(plan.change) if section == "diff" else []


def _tool_rows(plan: Plan) -> Rows:
    folding = plan.after.folding
    tools = {server.name: server.tools for server in folding.servers}
    rows: Rows = [[muted(report.folding_rule(folding))]]
    for row in report.tools_by_server(folding.servers, folding):
        rows.append(list(row))
        if names := [tool.original or tool.name for tool in tools.get(row.label, ())]:
            more = ", …" if len(names) > _MOST_NAMES else ""
            rows.append([muted(", ".join(names[:_MOST_NAMES]) + more)])
    return rows


def section_toggles(shown: str) -> list[tuple[Cell, str]]:
    return [
        (
            accent(f"▾ {label}") if name == shown else muted(f"▸ {label}"),
            f"screen.section('{name}')",
        )
        for name, label in _SECTIONS.items()
    ]


def scope_toggles(chosen: Scope) -> list[tuple[Cell, str]]:
    toggles: list[tuple[Cell, str]] = []
    for scope in _SCOPES:
        label = f"{scope[0]} {scope.capitalize()}"
        cell = strong(f"(•) {label}") if scope == chosen else muted(f"( ) {label}")
        toggles.append((cell, f"screen.scope('{scope}')"))
    return [*toggles, (accent(_SCOPES[chosen]), "")]
