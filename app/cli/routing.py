"""Fallbacks, side tasks, aliases and MoA presets."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import click

from ...providers.deck import Deck
from ...providers.errors import DeckError
from ...providers.route import Choice
from ...providers.routing import edits, rehearsal, slots
from ...providers.routing.slots import Slot
from ...providers.shapes import Json
from ...providers.switching.change import Change
from ...providers.switching.plan import Context
from ...providers.switching.probe import probe
from ...providers.switching.resolve import resolve
from .choosing import choose
from .common import (
    Group,
    dry_run_option,
    json_option,
    open_deck,
    preview_and_commit,
    print_columns,
    print_json,
    provider_option,
    report_findings,
    say,
    yes_option,
)

_COLUMNS: dict[str, Callable[[Slot], str]] = {
    "Role": lambda slot: slot.role,
    "Route": lambda slot: slot.route.name,
    ">Context": lambda slot: slot.route.window.size(),
    ">In / out $": lambda slot: slot.route.facts.prices(),
    "Keys": lambda slot: slot.route.key_health,
    "": lambda slot: slot.auto and f"auto: {slot.auto}",
}


def _slot_json(slot: Slot) -> Json:
    return {"kind": slot.kind, "name": slot.name, "auto": slot.auto or None, **slot.route.to_json()}


def _print_slots(deck: Deck, found: list[Slot], as_json: bool) -> None:
    if deck.config.error:
        raise deck.config.error
    report_findings(deck)
    if as_json:
        print_json([_slot_json(slot) for slot in found])
    elif found:
        print_columns(found, _COLUMNS)
    else:
        say("None yet.")


def _with_model(
    make: Callable[[Deck, Choice], Change], model: str, provider: str, yes: bool, dry_run: bool
) -> None:
    def prepare(deck: Deck) -> Change:
        choice = choose(deck, model, provider)
        probe(deck, resolve(deck, choice))
        return make(deck.after_probing(), choice)

    preview_and_commit(prepare, yes, dry_run)


@click.group("fallback", cls=Group)
def fallback_command() -> None:
    """Manage the chain of models that stand in when the main one fails.

    \b
    Example: modeldeck fallback add glm-5 --provider zai
    """


@fallback_command.command("list")
@json_option
def list_fallbacks(as_json: bool) -> None:
    """List the chain in order."""
    deck = open_deck()
    _print_slots(deck, slots.fallbacks(deck), as_json)


@fallback_command.command("add")
@click.argument("model")
@provider_option
@dry_run_option
@yes_option
def add_fallback(model: str, provider: str, dry_run: bool, yes: bool) -> None:
    """Add a model at the end of the chain."""
    _with_model(edits.add_fallback, model, provider, yes, dry_run)


@fallback_command.command("remove")
@click.argument("position", type=int)
@dry_run_option
@yes_option
def remove_fallback(position: int, dry_run: bool, yes: bool) -> None:
    """Remove the fallback at a position."""

    def make(deck: Deck) -> Change:
        return edits.remove(deck, edits.fallback_at(deck, position))

    preview_and_commit(make, yes, dry_run)


@fallback_command.command("move")
@click.argument("position", type=int)
@click.argument("to", type=int)
@dry_run_option
@yes_option
def move_fallback(position: int, to: int, dry_run: bool, yes: bool) -> None:
    """Move a fallback to another position."""

    def make(deck: Deck) -> Change:
        return edits.move_fallback(deck, edits.fallback_at(deck, position), to)

    preview_and_commit(make, yes, dry_run)


@fallback_command.command("rehearse")
@json_option
def rehearse(as_json: bool) -> None:
    """Show what would run next after a failure. Nothing is sent."""
    deck = open_deck()
    chat = Context.read(deck).chat
    stops = {failure: rehearsal.rehearse(deck, failure, chat) for failure in rehearsal.FAILURES}
    if as_json:
        print_json({failure: [stop._asdict() for stop in each] for failure, each in stops.items()})
        return
    for failure, question in rehearsal.FAILURES.items():
        say("\n  ".join([f"{question}:", *map(str, stops[failure])]))
        if not any(stop.answers for stop in stops[failure]):
            say(f"  {rehearsal.NOTHING_LEFT}")


@click.group("routing", cls=Group)
def routing_command() -> None:
    """Show every model that the home names, and set side tasks, aliases and MoA.

    \b
    Example: modeldeck routing task vision gemini-3.5-flash --provider gemini
    """


@routing_command.command("list")
@json_option
def list_routing(as_json: bool) -> None:
    """List them all, with "auto" resolved."""
    deck = open_deck()
    _print_slots(deck, slots.all_slots(deck), as_json)


@routing_command.command("task")
@click.argument("name")
@click.argument("model")
@provider_option
@dry_run_option
@yes_option
def set_task(name: str, model: str, provider: str, dry_run: bool, yes: bool) -> None:
    """Give a side task, or delegation, a model of its own."""
    _with_model(partial(edits.set_task, name=name), model, provider, yes, dry_run)


@routing_command.command("alias")
@click.argument("name")
@click.argument("model")
@provider_option
@dry_run_option
@yes_option
def set_alias(name: str, model: str, provider: str, dry_run: bool, yes: bool) -> None:
    """Make NAME stand for a model."""
    _with_model(partial(edits.set_alias, name=name), model, provider, yes, dry_run)


@routing_command.command("moa")
@click.argument("preset")
@click.argument("model")
@click.option("--aggregator", is_flag=True, help="Make it the aggregator, not another reference.")
@provider_option
@dry_run_option
@yes_option
def set_moa(
    preset: str, model: str, aggregator: bool, provider: str, dry_run: bool, yes: bool
) -> None:
    """Add a model to a mixture-of-agents preset."""
    make = partial(edits.set_moa_member, preset=preset, aggregator=aggregator)
    _with_model(make, model, provider, yes, dry_run)


@routing_command.command("remove")
@click.argument("role", nargs=-1, required=True)
@dry_run_option
@yes_option
def remove_role(role: tuple[str, ...], dry_run: bool, yes: bool) -> None:
    """Remove a role as `routing list` names it. A side task goes back to auto."""

    def make(deck: Deck) -> Change:
        typed = " ".join(role)
        found = [slot for slot in slots.all_slots(deck) if typed in (slot.role, slot.name)]
        if len(found) != 1:
            matches = f"{typed!r} matches {len(found)}"
            raise DeckError(f"Name one role as `modeldeck routing` lists it; {matches}.")
        return edits.remove(deck, found[0])

    preview_and_commit(make, yes, dry_run)
