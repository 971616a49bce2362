"""Previewed changes to fallbacks, side tasks, MoA members, aliases and endpoints."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import urls
from ..directory import CUSTOM, MOA
from ..errors import DeckError
from ..findings import Edit
from ..home.data_edits import ABSENT
from ..home.yaml_text import KeyPath
from ..route import Choice, Route
from ..shapes import Json, as_dict, as_list, dig, present
from ..switching import consequences
from ..switching.change import Change, draft
from ..switching.config_edits import entry_edits
from ..switching.resolve import global_route, key_problem, resolve
from ..text import slug
from . import slots
from .slots import Slot

if TYPE_CHECKING:
    from ..deck import Deck

ROUTE_FIELDS = ("provider", "model", "base_url", "api_key", "key_env", "api_key_env", "api_mode")
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(slug(name)):
        raise DeckError(f"{name!r} will not do as a name: use letters, digits, dots and hyphens.")
    return slug(name)


def slot_fields(route: Route) -> Json:
    """What a slot must say to reach the route. A key is named, never copied."""
    url = route.choice.base_url if route.provider.built_in else ""
    return present(provider=route.provider.name, model=route.model, base_url=url)


def _assignment(deck: Deck, path: KeyPath, route: Route) -> Iterator[Edit]:
    old, fields = as_dict(dig(deck.config.raw, *path)), slot_fields(route)
    same_endpoint = all(
        (old.get(name) or None) == fields.get(name) for name in ("provider", "base_url")
    )
    yield from (((*path, name), value) for name, value in fields.items())
    if not same_endpoint:
        yield from (
            ((*path, name), ABSENT) for name in ROUTE_FIELDS if old.get(name) and name not in fields
        )
    yield from entry_edits(deck, route)


def loses_key(deck: Deck, path: KeyPath, edits: list[Edit]) -> list[str]:
    gone = any(value is ABSENT and edited in (path, (*path, "api_key")) for edited, value in edits)
    inline = str(dig(deck.config.raw, *path, "api_key") or "${")
    return (
        ["Its inline key leaves config.yaml; undo brings it back."]
        if gone and "${" not in inline
        else []
    )


def fitness(deck: Deck, route: Route, *, runs_the_agent: bool) -> tuple[list[str], list[str]]:
    """Warnings and blockers. A side task may have a small window; a fallback may not."""
    warnings = [f"{route.model} is deprecated."] * route.facts.deprecated
    if route.provider.origin == "catalogue":
        warnings.append(
            f"Your key will go to {urls.host(route.base_url)}, "
            "an address from the community catalogue."
        )
    if route.provider.name == CUSTOM and any(key.source == "model_config" for key in route.keys):
        warnings.append(
            "Its key is in the model block, which only the main model reads. "
            "Give the endpoint an entry."
        )
    if not runs_the_agent:
        return warnings, [reason for reason in (route.problem or key_problem(route),) if reason]
    warnings += ["This model cannot call tools, which an agent needs."] * (
        route.facts.calls_tools is False
    )
    return warnings, consequences.unusable(deck, route)


def assign(deck: Deck, kind: slots.Kind, name: str, path: KeyPath, choice: Choice) -> Change:
    """Point one slot at a model."""
    route = resolve(deck, choice)
    edits = list(_assignment(deck, path, route))
    whole_chat = (
        kind in ("fallback", "delegation") or name == "compression" or name.endswith("aggregator")
    )
    warnings, blockers = fitness(deck, route, runs_the_agent=whole_chat)
    if name == "vision" and route.facts.vision is False:
        blockers.append(f"{route.model} cannot see images.")
    if route.provider.name == MOA and kind == "moa":
        blockers.append("A MoA member cannot itself be MoA.")
    if kind == "fallback":
        main = global_route(deck)
        if main and route.same_place(main):
            blockers.append(f"{route.name} is the main model, so it cannot stand in for it.")
        taken = [s.route for s in slots.fallbacks(deck) if s.path != path]
        blockers += [f"{route.name} is already in the chain."] * any(
            route.same_place(other) for other in taken
        )
    title = f"{kind} {name} → {route.name}"
    return draft(
        deck, title, edits, warnings=warnings + loses_key(deck, path, edits), blockers=blockers
    )


def reassign(deck: Deck, slot: Slot, choice: Choice) -> Change:
    if slot.kind == "alias":  # the short form has no room for an address, and this one beats it
        return set_alias(deck, slot.name, choice)
    _require_unmoved(deck, slot)
    return assign(deck, slot.kind, slot.name, slot.path, choice)


def _require_unmoved(deck: Deck, slot: Slot) -> None:
    """A place in a list may hold something else after another program's edit."""
    if not any(
        now.path == slot.path and now.route.choice == slot.route.choice
        for now in slots.all_slots(deck)
    ):
        raise DeckError(f"{slot.role} has been changed by another program. Choose it again.")


def _chain(deck: Deck) -> list[Json]:
    return [dig(deck.config.raw, *path) for path in slots.fallback_paths(deck)]


def chain_edits(deck: Deck, chain: list[Json]) -> list[Edit]:
    """One list, so that its order is the whole order."""
    folded: list[Edit] = (
        [(("fallback_model",), ABSENT)] if deck.config.raw.get("fallback_model") else []
    )
    return [(("fallback_providers",), chain), *folded]


def add_fallback(deck: Deck, choice: Choice) -> Change:
    position = len(slots.fallback_paths(deck))
    checked = assign(deck, "fallback", str(position + 1), ("fallback_providers", position), choice)
    route = resolve(deck, choice)
    edits = [*chain_edits(deck, [*_chain(deck), slot_fields(route)]), *entry_edits(deck, route)]
    return draft(deck, checked.title, edits, warnings=checked.warnings, blockers=checked.blockers)


def fallback_at(deck: Deck, position: int) -> Slot:
    chain = slots.fallbacks(deck)
    if not 1 <= position <= len(chain):
        raise DeckError(f"There is no fallback {position}: the chain has {len(chain)}.")
    return chain[position - 1]


def move_fallback(deck: Deck, slot: Slot, position: int) -> Change:
    _require_unmoved(deck, slot)
    chain, paths = _chain(deck), slots.fallback_paths(deck)
    target = paths.index(fallback_at(deck, position).path)
    chain.insert(target, chain.pop(paths.index(slot.path)))
    return draft(deck, f"fallback {slot.route.name} to place {position}", chain_edits(deck, chain))


def remove(deck: Deck, slot: Slot) -> Change:
    """A side task goes back to auto; anything else leaves the config."""
    _require_unmoved(deck, slot)
    edits: list[Edit] = [(slot.path, ABSENT)]
    if slot.kind == "main" or slot.name.endswith("aggregator"):
        raise DeckError("That one cannot be left empty. Change it instead.")
    if slot.kind in ("task", "delegation"):
        settings = as_dict(dig(deck.config.raw, *slot.path))
        if set(settings) - set(ROUTE_FIELDS):
            edits = [((*slot.path, name), ABSENT) for name in ROUTE_FIELDS if settings.get(name)]
    return draft(deck, f"removal of {slot.role}", edits, warnings=loses_key(deck, slot.path, edits))


def set_task(deck: Deck, name: str, choice: Choice) -> Change:
    if name not in slots.task_names(deck):
        raise DeckError(
            f"There is no side task {name!r}. There is: {', '.join(slots.task_names(deck))}."
        )
    return assign(
        deck,
        "delegation" if name == slots.DELEGATION else "task",
        name,
        slots.task_path(name),
        choice,
    )


def set_alias(deck: Deck, name: str, choice: Choice) -> Change:
    return assign(deck, "alias", name := checked_name(name), ("model_aliases", name), choice)


def set_moa_member(deck: Deck, preset: str, choice: Choice, *, aggregator: bool) -> Change:
    moa = as_dict(deck.config.get("moa"))
    unnamed = bool(moa.get("aggregator") or moa.get("reference_models")) and not moa.get("presets")
    if unnamed and preset != "default":
        raise DeckError(
            "`moa:` holds one unnamed preset, `default`. Move it under `presets` to have several."
        )
    base: KeyPath = ("moa",) if unnamed else ("moa", "presets", checked_name(preset))
    if aggregator:
        return assign(deck, "moa", f"{preset} aggregator", (*base, "aggregator"), choice)
    place = len(as_list(deck.config.get(*base, "reference_models")))
    return assign(
        deck, "moa", f"{preset} reference {place + 1}", (*base, "reference_models", place), choice
    )
