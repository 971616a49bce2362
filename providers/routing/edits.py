"""Previewed changes to fallbacks, side tasks, MoA members and aliases."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..directory import CUSTOM, MOA
from ..errors import DeckError
from ..findings import Edit
from ..home.data_edits import ABSENT
from ..home.yaml_text import KeyPath
from ..route import Choice, Route
from ..shapes import Json, as_dict, as_list, as_text, dig, present
from ..switching import consequences
from ..switching.change import Change, draft
from ..switching.config_edits import entry_edits
from ..switching.resolve import global_route, resolve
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
    old = as_dict(dig(deck.config.raw, *path))
    fields = slot_fields(route)
    for name, value in fields.items():
        yield (*path, name), value
    if any((old.get(name) or None) != fields.get(name) for name in ("provider", "base_url")):
        stale = (name for name in ROUTE_FIELDS if old.get(name) and name not in fields)
        yield from (((*path, name), ABSENT) for name in stale)
    yield from entry_edits(deck, route)


def loses_key(deck: Deck, path: KeyPath, edits: list[Edit]) -> list[str]:
    gone = any(value is ABSENT and edited in (path, (*path, "api_key")) for edited, value in edits)
    key = as_text(dig(deck.config.raw, *path, "api_key"))
    if gone and key and "${" not in key:
        return ["Its inline key leaves config.yaml; undo brings it back."]
    return []


def cautions(route: Route, *, runs_the_agent: bool) -> Iterator[str]:
    if route.turned_away:
        yield consequences.wants_key(route)
    if route.facts.deprecated:
        yield f"{route.model} is deprecated."
    if route.provider.origin == "catalogue":
        yield consequences.community_address(route)
    if route.provider.name == CUSTOM and any(key.source == "model_config" for key in route.keys):
        yield (
            "Its key is in the model block, which only the main model reads. "
            "Give the endpoint an entry."
        )
    if runs_the_agent and route.facts.calls_tools is False:
        yield consequences.NO_TOOLS


def _unfit_as_fallback(deck: Deck, route: Route, path: KeyPath) -> Iterator[str]:
    main = global_route(deck)
    if main and route.same_place(main):
        yield f"{route.name} is the main model, so it cannot stand in for it."
    if any(slot.path != path and route.same_place(slot.route) for slot in slots.fallbacks(deck)):
        yield f"{route.name} is already in the chain."


def assign(deck: Deck, kind: slots.Kind, name: str, path: KeyPath, choice: Choice) -> Change:
    """Point one slot at a model. Only one that gets the whole chat needs a full window."""
    route = resolve(deck, choice)
    edits = list(_assignment(deck, path, route))
    whole_chat = (
        kind in ("fallback", "delegation") or name == "compression" or name.endswith("aggregator")
    )
    warnings = [*cautions(route, runs_the_agent=whole_chat), *loses_key(deck, path, edits)]
    blockers = consequences.unusable(deck, route, needs_window=whole_chat)
    if name == "vision" and route.facts.vision is False:
        blockers.append(f"{route.model} cannot see images.")
    if route.provider.name == MOA and kind == "moa":
        blockers.append("A MoA member cannot itself be MoA.")
    if kind == "fallback":
        blockers += _unfit_as_fallback(deck, route, path)
    return draft(deck, f"{kind} {name} → {route.name}", edits, warnings=warnings, blockers=blockers)


def reassign(deck: Deck, choice: Choice, slot: Slot) -> Change:
    if slot.kind == "alias":  # the short form has no room for an address, and this one beats it
        return set_alias(deck, choice, slot.name)
    _require_unmoved(deck, slot)
    return assign(deck, slot.kind, slot.name, slot.path, choice)


def _require_unmoved(deck: Deck, slot: Slot) -> None:
    """A place in a list may hold something else after another program's edit."""
    now = [(each.path, each.route.choice) for each in slots.all_slots(deck)]
    if (slot.path, slot.route.choice) not in now:
        raise DeckError(f"{slot.role} has been changed by another program. Choose it again.")


def _chain(deck: Deck) -> list[Json]:
    return [dig(deck.config.raw, *path) for path in slots.fallback_paths(deck)]


def chain_edits(deck: Deck, chain: list[Json]) -> list[Edit]:
    """One list, so that its order is the whole order."""
    edits: list[Edit] = [(("fallback_providers",), chain)]
    if deck.config.raw.get("fallback_model"):
        edits.append((("fallback_model",), ABSENT))
    return edits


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


def set_task(deck: Deck, choice: Choice, name: str) -> Change:
    names = slots.task_names(deck)
    if name not in names:
        raise DeckError(f"There is no side task {name!r}. There is: {', '.join(names)}.")
    return assign(deck, slots.task_kind(name), name, slots.task_path(name), choice)


def set_alias(deck: Deck, choice: Choice, name: str) -> Change:
    name = checked_name(name)
    return assign(deck, "alias", name, ("model_aliases", name), choice)


def set_moa_member(deck: Deck, choice: Choice, preset: str, *, aggregator: bool) -> Change:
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
    path = (*base, "reference_models", place)
    return assign(deck, "moa", f"{preset} reference {place + 1}", path, choice)
