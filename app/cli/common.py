"""What all commands share: the home they work on, safe output, and confirming a change."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from ...providers import trace
from ...providers.errors import DeckError, StalePlan
from ...providers.secrets import redact
from ...providers.shapes import to_json
from ...providers.text import one_line, printable

if TYPE_CHECKING:
    from ...providers.deck import Deck
    from ...providers.switching.change import Change

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the change and stop.")
provider_option = click.option(
    "--provider", default="", metavar="NAME", help="Look for the model there."
)

_MOST_PREVIEWS = 100
_STEERS_A_TERMINAL = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # and JSON leaves it bare
Item = TypeVar("Item")


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        ctx.meta[option.name or ""] = value


def home_options(*, hidden: bool) -> list[click.Parameter]:
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember, "hidden": hidden}
    return [
        click.Option(["--profile", "-p"], metavar="NAME", help="The Hermes profile.", **shared),
        click.Option(["--no-plugins"], is_flag=True, help="Load none of your plugins.", **shared),
        click.Option(["--verbose", "-v"], is_flag=True, help="Log each resolution step.", **shared),
    ]


class Command(click.Command):
    """Accepts the top-level options after its own name too."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += home_options(hidden=True)


class Group(click.Group):
    """Runs its `list` command when it is given none."""

    command_class = Command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        unnamed = not args or (args[0].startswith("-") and args[0] not in ("-h", "--help"))
        listing = unnamed and "list" in self.commands and not ctx.resilient_parsing
        return super().parse_args(ctx, ["list", *args] if listing else args)


def open_deck() -> Deck:
    from ...providers.deck import Deck

    ctx = click.get_current_context()
    if ctx.meta.get("verbose"):
        trace.listeners.append(complain)
        ctx.call_on_close(trace.listeners.clear)
    return Deck(ctx.meta.get("profile"), plugins=not ctx.meta.get("no_plugins"))


def say(text: str = "", colour: str | None = None) -> None:
    click.secho(printable(text), fg=colour)


def complain(text: str) -> None:
    click.echo(printable(text), err=True)


def print_json(document: object) -> None:
    text = redact(msgspec.json.format(to_json(document)))
    click.echo(_STEERS_A_TERMINAL.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def print_table(rows: Iterable[Sequence[str]], headings: Sequence[str] = ()) -> None:
    """A heading that starts with `>` aligns its column on the right."""
    titles = [[heading.removeprefix(">") for heading in headings]] if headings else []
    table = [[one_line(cell) for cell in row] for row in (*titles, *rows)]
    widths = [min(60, max(map(len, column))) for column in zip(*table, strict=True)]
    right = {at for at, heading in enumerate(headings) if heading.startswith(">")}
    fields = (f"{{:{'>' if at in right else '<'}{width}}}" for at, width in enumerate(widths))
    template = "  ".join(fields)
    lines = [template.format(*row).rstrip() for row in table]
    if headings:
        lines[0] = click.style(lines[0], bold=True)
    if lines:
        click.echo("\n".join(lines))


def print_columns(items: Iterable[Item], columns: Mapping[str, Callable[[Item], str]]) -> None:
    print_table(([cell(item) for cell in columns.values()] for item in items), list(columns))


def report_findings(deck: Deck) -> bool:
    """Say what was off in the home's files. True if one could not be read at all."""
    for finding in deck.findings:
        complain(f"{finding.level.capitalize()}: {finding.message}")
    return any(finding.level == "error" for finding in deck.findings)


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise DeckError("Nothing was changed. With no terminal to ask on, add --yes.")
    click.confirm(printable(question), abort=True, err=True)


def print_change(change: Change) -> None:
    for line in change.diff.splitlines():
        say(line, {"+": "green", "-": "red"}.get(line[0]))
    for warning in change.warnings:
        say(f"! {warning}", "yellow")


def refuse_if_blocked(change: Change) -> None:
    if change.blockers:
        raise DeckError("\n".join(change.blockers))


def until_fresh(deck: Deck, attempt: Callable[[Deck], object]) -> None:
    """Preview again whenever another program wrote between the preview and the commit."""
    for _ in range(_MOST_PREVIEWS):
        try:
            attempt(deck)
        except StalePlan as stale:
            complain(f"{stale} Previewing again.")
            deck = deck.reread()
        else:
            return
    raise DeckError("Another program keeps changing config.yaml. Nothing was written.")


def preview_and_commit(make: Callable[[Deck], Change], yes: bool, dry_run: bool = False) -> None:
    from ...providers.switching.change import commit

    def attempt(deck: Deck) -> None:
        change = make(deck)
        refuse_if_blocked(change)
        print_change(change)
        if change.empty:
            say("Nothing to change.")
        elif not dry_run:
            confirm("Apply?", yes or change.before == change.after)
            commit(deck, change)
            say(f"Done: {change.title}.")

    until_fresh(open_deck(), attempt)
