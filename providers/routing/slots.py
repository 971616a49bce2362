"""Every place where a home names a model, each resolved to the route it really gets."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from ..directory import MOA
from ..errors import DeckError
from ..home.yaml_text import KeyPath
from ..route import Route
from ..shapes import as_dict, as_list, as_text
from ..switching import naming
from ..switching.resolve import (
    global_route,
    moa_aggregator,
    names_a_provider,
    resolve,
    slot_route,
)

if TYPE_CHECKING:
    from ..deck import Deck

Kind = Literal["main", "fallback", "task", "delegation", "moa", "alias"]
DELEGATION = "delegation"
_VISION_STAND_INS = ("openrouter", "nous", "deepinfra")


class Slot(Struct, frozen=True):
    kind: Kind
    name: str
    path: KeyPath
    route: Route
    auto: str = ""  # how "auto" came to this route

    @property
    def role(self) -> str:
        return self.kind if self.name in ("", self.kind) else f"{self.kind} {self.name}"


def fallback_paths(deck: Deck) -> list[KeyPath]:
    """`fallback_providers`, then `fallback_model`. Each is a list or one mapping."""
    paths: list[KeyPath] = []
    for section in ("fallback_providers", "fallback_model"):
        value = deck.config.get(section)
        if as_dict(value):
            paths.append((section,))
        paths += [(section, at) for at in range(len(as_list(value)))]
    return paths


def fallbacks(deck: Deck) -> list[Slot]:
    chain: dict[tuple[str, str, str], Slot] = {}
    for path in fallback_paths(deck):
        settings = as_dict(deck.config.get(*path))
        if as_text(settings.get("provider")) and as_text(settings.get("model")):
            route = slot_route(deck, settings)
            place = (route.provider.name, route.model, route.base_url)
            chain.setdefault(place, Slot("fallback", str(len(chain) + 1), path, route))
    return list(chain.values())


def task_names(deck: Deck) -> list[str]:
    auxiliary = as_dict(deck.config.get("auxiliary"))
    configured = (str(name) for name, value in auxiliary.items() if as_dict(value))
    return list(dict.fromkeys([*deck.hermes.rules.side_tasks, *configured, DELEGATION]))


def task_kind(name: str) -> Kind:
    return "delegation" if name == DELEGATION else "task"


def task_path(name: str) -> KeyPath:
    return (DELEGATION,) if name == DELEGATION else ("auxiliary", name)


def pinned_side_tasks(deck: Deck) -> list[Slot]:
    """Those that name a provider of their own, and so do not follow the main model."""
    return [slot for name in task_names(deck) if (slot := side_task(deck, name, None))]


def side_task(deck: Deck, name: str, main: Route | None) -> Slot | None:
    slot = partial(Slot, task_kind(name), name, task_path(name))
    settings = as_dict(deck.config.get(*task_path(name)))
    model = as_text(settings.get("model"))
    if names_a_provider(settings):
        provider = deck.directory.find(as_text(settings.get("provider")))
        usual = (provider and provider.profile.default_aux_model) or deck.config.model.model
        return slot(slot_route(deck, {**settings, "model": model or usual}))
    if main is None:
        return None
    if model:
        return slot(resolve(deck, naming.on_provider(deck, main.provider, model), as_hermes=True))
    if main.provider.name == MOA and (aggregator := moa_aggregator(deck, main.model)):
        return slot(slot_route(deck, aggregator), "the MoA aggregator")
    if name == "vision" and main.facts.vision is False and (stand_in := _vision_stand_in(deck)):
        return slot(stand_in, "the main model has no vision")
    return slot(main, "the main model")


def _vision_stand_in(deck: Deck) -> Route | None:
    for provider in (deck.directory.own[name] for name in _VISION_STAND_INS):
        if deck.pools.is_ready(provider):
            model = provider.profile.default_vision_model() or provider.profile.default_aux_model
            return slot_route(deck, {"provider": provider.name, "model": model})
    return None


def moa_members(deck: Deck) -> Iterator[Slot]:
    for preset, base in deck.config.moa_presets.items():
        references = range(len(as_list(deck.config.get(*base, "reference_models"))))
        members = {f"reference {at + 1}": (*base, "reference_models", at) for at in references}
        for role, path in (members | {"aggregator": (*base, "aggregator")}).items():
            if settings := as_dict(deck.config.get(*path)):
                yield Slot("moa", f"{preset} {role}", path, slot_route(deck, settings))


def aliases(deck: Deck) -> Iterator[Slot]:
    paths: dict[str, KeyPath] = {
        str(name).lower(): (*section, name)
        for section in (("model", "aliases"), ("model_aliases",))  # the later one wins
        for name in as_dict(deck.config.get(*section))
    }
    for name, target in naming.user_aliases(deck).items():
        try:
            route = resolve(deck, naming.choose(deck, name))
        except DeckError:
            route = slot_route(deck, target)
        yield Slot("alias", name, paths[name], route)


def all_slots(deck: Deck) -> list[Slot]:
    main = global_route(deck)
    return [
        *([Slot("main", "", ("model",), main)] if main else []),
        *fallbacks(deck),
        *(slot for name in task_names(deck) if (slot := side_task(deck, name, main))),
        *moa_members(deck),
        *aliases(deck),
    ]
