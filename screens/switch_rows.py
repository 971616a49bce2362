"""A plan as the rows that the switch dialog shows."""

from __future__ import annotations

from ..providers.switching import report
from ..providers.switching.plan import Plan
from ..providers.text import short_count
from ..widgets.bars import gauge
from ..widgets.tones import Cell, Toned
from .change import diff_rows


def comparison_rows(plan: Plan) -> list[list[Cell]]:
    rows: list[list[Cell]] = [["", Toned("Now", "muted"), Toned("After", "muted"), ""]]
    for label, before, after, note in report.comparison(plan):
        rows.append(
            [
                Toned(label, "muted"),
                before,
                Toned(after, "" if after == before else "accent"),
                Toned(note, "muted"),
            ]
        )
    if chat := plan.context.chat:
        window = plan.after.route.window.tokens
        bar = gauge(chat.tokens, plan.after.compression.threshold_tokens, window, 11)
        rows.append(
            [
                Toned("Latest chat", "muted"),
                f"{'~' * chat.estimated}{short_count(chat.tokens)} tokens",
                Toned(
                    f"{bar} {chat.tokens / window:.0%}", "warn" if plan.compresses_chat else "good"
                ),
                Toned(chat.source, "muted"),
            ]
        )
    return rows


def section_rows(plan: Plan, section: str) -> list[list[Cell]]:
    folding = plan.after.folding
    if section == "window":
        answers = report.why_window(plan.after.route.window)
        return [
            [
                Toned(f"{won or ' '} {source}", "strong" if won else "muted"),
                f"{tokens:>9}",
                Toned(note, "muted"),
            ]
            for source, won, tokens, note in answers
        ]
    if section == "tools":
        rows: list[list[Cell]] = [[Toned(report.folding_rule(folding), "muted")]]
        for server, row in zip(
            folding.servers, report.tools_by_server(folding.servers, folding), strict=False
        ):
            names = [tool.original or tool.name for tool in server.tools]
            rows.append(list(row))
            if names:
                rows.append([Toned(", ".join(names[:40]) + ", …" * (len(names) > 40), "muted")])
        return rows
    return (
        diff_rows(plan.change) or [[Toned("config.yaml stays as it is.", "muted")]]
        if section
        else []
    )
