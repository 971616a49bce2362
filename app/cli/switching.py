"""Switching, and taking a switch back."""

from __future__ import annotations

import time

import click
from msgspec.structs import replace

from ...providers.deck import Deck
from ...providers.errors import DeckError
from ...providers.home import journal
from ...providers.shapes import Json
from ...providers.switching import naming, report
from ...providers.switching.change import Change, commit
from ...providers.switching.plan import Plan, apply, plan_session_end, plan_switch
from ...providers.switching.probe import probe
from ...providers.switching.resolve import resolve
from ...providers.switching.scope import choose_scope
from ...providers.text import count, parse_count
from .choosing import choose
from .common import (
    Command,
    Group,
    confirm,
    dry_run_option,
    json_option,
    open_deck,
    preview_and_commit,
    print_change,
    print_json,
    print_table,
    provider_option,
    refuse_if_blocked,
    say,
    until_fresh,
    yes_option,
)
from .status import SERVER_HEADINGS


def _window(_: click.Context, __: click.Parameter, typed: str | None) -> int | None:
    tokens = parse_count(typed or "")
    if typed is not None and tokens is None:
        raise click.BadParameter("give a number of tokens, such as 131072 or 200k")
    return tokens


@click.command("switch", cls=Command)
@click.argument("model")
@provider_option
@click.option("--base-url", default="", metavar="URL", help="Use an endpoint that has no entry.")
@click.option("--session", is_flag=True, help="For modeldeck's own session (the usual default).")
@click.option("--global", "globally", is_flag=True, help="Write config.yaml, for new Hermes chats.")
@click.option("--once", is_flag=True, help="For the next request only.")
@click.option("--pin", metavar="TOKENS", callback=_window, help="Pin this route's window.")
@click.option("--unpin", is_flag=True, help="Drop this route's pin.")
@click.option("--keep-pin", is_flag=True, help="Keep the old model's pin under its own entry.")
@click.option("--why", is_flag=True, help="Also show each window source and each MCP server.")
@click.option("--refresh", is_flag=True, help="Fetch the catalogue and ask the endpoint again.")
@dry_run_option
@yes_option
@json_option
def switch_command(
    model: str,
    provider: str,
    base_url: str,
    session: bool,
    globally: bool,
    once: bool,
    pin: int | None,
    unpin: bool,
    keep_pin: bool,
    why: bool,
    refresh: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Preview a switch, then make it.

    \b
    MODEL is an id, one of your aliases, or a family such as sonnet or glm.
    Example: modeldeck switch glm-5 --provider zai --global
    """
    deck = open_deck()
    given = {"session": session, "global": globally, "once": once}
    flags = frozenset(name for name in given if given[name])
    try:
        scope = choose_scope(deck, flags, provider_named=bool(provider))
    except DeckError as error:
        raise click.UsageError(str(error)) from None
    if deck.config.error:
        raise deck.config.error
    if refresh:
        from .models import refreshed

        deck = refreshed(deck)
    probe(deck, resolve(deck, choose(deck, model, provider, base_url)), again=refresh)

    def attempt(deck: Deck) -> None:
        choice = naming.choose(deck, model, provider, base_url)
        choice = replace(choice, pin=pin) if pin or unpin else choice
        plan = plan_switch(deck, choice, scope, keep_old_pin=keep_pin)
        if not as_json:
            _print_plan(plan, why)
        try:
            refuse_if_blocked(plan.change)
            if not dry_run and not plan.change.empty:
                if as_json and not yes and plan.needs_confirming:
                    raise DeckError("Nothing was changed. With --json, add --yes to apply.")
                confirm("Apply?", yes or not plan.needs_confirming)
        except DeckError:
            if as_json:
                print_json(plan.to_json(applied=False))
            raise
        if not dry_run:
            apply(deck, plan)
        if as_json:
            print_json(plan.to_json(applied=not dry_run))
        elif not dry_run:
            say(f"\n{report.outcome(plan)}", "green")

    until_fresh(deck.after_probing(), attempt)


def _print_plan(plan: Plan, why: bool) -> None:
    rows = list(report.comparison(plan))
    if chat := plan.context.chat:
        rows.append(report.Row("Latest chat", "", chat.size(count), chat.source))
    print_table(rows, (f"Scope: {plan.scope}", "Now", "After", ""))
    say(f"Rules: {plan.basis}.\n")
    if why:
        window, folding = plan.after.route.window, plan.after.folding
        print_table(report.why_window(window), ("Window source", "", ">Answer", ""))
        say(f"\n{report.folding_rule(folding)}")
        if folding.servers or folding.deferred_core:
            print_table(report.tools_by_server(folding.servers, folding), SERVER_HEADINGS)
        say()
    print_change(plan.change)


@click.command("undo", cls=Command)
@click.option("--forget", is_flag=True, help="Drop the latest step without taking it back.")
@dry_run_option
@yes_option
def undo_command(forget: bool, dry_run: bool, yes: bool) -> None:
    """Take back the latest change, keeping what others changed since."""
    from ...providers.switching.undo import plan_undo

    def make(deck: Deck) -> Change:
        change = plan_undo(deck)
        if forget:
            return Change(f"skipped the {change.title}", undoes=change.undoes)
        return change

    preview_and_commit(make, yes, dry_run)


@click.command("history", cls=Command)
@json_option
def history_command(as_json: bool) -> None:
    """List the changes that can be undone, newest first."""
    from ...providers.switching.undo import undoable

    entries = [entry for _, entry in undoable(open_deck())]
    if as_json:
        print_json([_entry_json(entry) for entry in entries])
    elif entries:
        print_table((_minute(entry.at), entry.title) for entry in entries)
    else:
        say("Nothing to undo. Changes to keys are not kept here.")


def _minute(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def _entry_json(entry: journal.Entry) -> Json:
    diff = Change(entry.title, entry.before, entry.after).diff
    return {"at": entry.at, "title": entry.title, "diff": diff}


@click.group("session", cls=Group)
def session_command() -> None:
    """Manage modeldeck's own session."""


@session_command.command("end")
@yes_option
def end_session(yes: bool) -> None:
    """Return to the global route."""
    deck = open_deck()
    change = plan_session_end(deck)
    commit(deck, change)
    say("There was no session." if change.empty else "The session has ended.")
