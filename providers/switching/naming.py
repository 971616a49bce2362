"""From what a user types to a choice of provider and model."""

from __future__ import annotations

import re
from contextlib import suppress
from shlex import quote
from typing import TYPE_CHECKING

from msgspec.structs import replace

from .. import trace, urls
from ..catalog import sellers
from ..catalog.model import Model
from ..directory import CUSTOM, Provider
from ..errors import DeckError
from ..route import Choice
from ..shapes import Json, as_dict, as_text
from .probe import find_local_servers
from .resolve import global_choice

if TYPE_CHECKING:
    from ..deck import Deck

FAMILIES = {
    "sonnet": "claude-sonnet",
    "opus": "claude-opus",
    "haiku": "claude-haiku",
    "gpt5": "gpt-5",
    "codex": r"(gpt-[\d.]+-)?codex",
    "llama": "(meta-)?llama",
    "nemotron": "(nvidia-|llama-.*)?nemotron",
} | {
    name: name
    for name in """claude gpt o3 o4 deepseek gemini grok qwen minimax kimi glm step mimo
    trinity""".split()
}

_SIDE_LINE = re.compile(
    r"flash|mini\b|nano|lite|air|turbo|highspeed|fast|preview|exp\b|free|realtime|\dv\b|vl\b|:"
)


Offer = tuple[Provider, str]  # and the provider's id for the model


class WhichProvider(DeckError):
    def __init__(
        self, opening: str, offers: list[Offer], command: str = "modeldeck switch"
    ) -> None:
        self.opening, self.offers = opening, offers
        lines = [f"{command} {quote(model)} --provider {each.name}" for each, model in offers[:8]]
        if offers[8:]:
            lines.append(f"and {len(offers) - 8} more")
        super().__init__("\n  ".join([opening, *lines]))


def user_aliases(deck: Deck) -> dict[str, Json]:
    aliases: dict[str, Json] = {}
    for name, target in as_dict(deck.config.get("model", "aliases")).items():
        first, slash, rest = as_text(target).partition("/")
        aliases[str(name).lower()] = (
            {"provider": first, "model": rest} if slash else {"model": first}
        )
    for name, target in as_dict(deck.config.get("model_aliases")).items():
        aliases[str(name).lower()] = {"provider": CUSTOM} | as_dict(target)
    return {name: target for name, target in aliases.items() if as_text(target.get("model"))}


def choose(deck: Deck, typed: str, provider_name: str = "", url: str = "") -> Choice:
    """Raises DeckError, listing what would work, when the name leaves real doubt."""
    name = typed.strip()
    if not name or not name.isprintable() or len(name) > 500 or "${" in name:
        raise DeckError(f"{typed[:60]!r} is not a model id.")
    if url:
        return at_url(deck, url, name)
    alias = user_aliases(deck).get(name.lower())
    if provider_name:
        provider = _provider(deck, provider_name)
        name = as_text(alias["model"]) if alias else name
        return on_provider(deck, provider, listed_as(deck, provider, name) or name)
    if alias:
        trace.step(f"{name} is an alias in config.yaml")
        return _from_alias(deck, alias)
    current = _current_provider(deck)
    if current and (model := listed_as(deck, current, name)):
        trace.step(f"{name} is {model} on the current provider")
        return on_provider(deck, current, model)
    return _elsewhere(deck, name, current)


def on_provider(deck: Deck, provider: Provider, model: str) -> Choice:
    """A provider that is already in use keeps its address, and the same route keeps its pin."""
    choice = Choice(provider.name, model)
    current = (deck.session.choice, global_choice(deck))
    in_use = [each for each in current if each and each.provider == provider.name]
    if in_use and provider.built_in:
        choice = replace(in_use[0], model=model, pin=None)
    elif provider.entry and provider.name == provider.catalog_id:
        choice = _per_model_protocol(deck, provider, choice)
    pins = (c.pin for c in in_use if c.model == model and c.base_url in ("", choice.base_url))
    return replace(choice, pin=next(pins, None))


def _per_model_protocol(deck: Deck, provider: Provider, choice: Choice) -> Choice:
    """One seller may serve its models in several protocols, each at its own path."""
    if any(model.npm for model in deck.catalog.models(provider.catalog_id)):
        with suppress(DeckError):
            seller = deck.catalog.sellers[provider.catalog_id]
            model = deck.shelf.find(provider, choice.model)
            url, mode = sellers.endpoint(seller, model, deck.env.values)
            if urls.origin(url) == urls.origin(deck.pools.address(provider)):
                return replace(choice, base_url=url, api_mode=mode)
    return choice


def at_url(deck: Deck, url: str, model: str) -> Choice:
    """An address gets only the keys that were added for it, and its own protocol."""
    url = urls.tidy(url)
    if (known := deck.directory.at(url)) and deck.pools.address(known) == url:
        return on_provider(deck, known, model)
    same_server = on_provider(deck, deck.directory.own[CUSTOM], model)
    return same_server if same_server.base_url == url else Choice(CUSTOM, model, url)


def near_misses(name: str, models: list[Model]) -> list[str]:
    from difflib import get_close_matches

    by_bare = {_bare(model.id): model.id for model in reversed(models)}
    return [by_bare[near] for near in get_close_matches(_bare(name), by_bare, cutoff=0.8)]


def _provider(deck: Deck, name: str) -> Provider:
    if name.endswith("-local") and not deck.directory.find(name):
        find_local_servers(deck)
        deck = deck.after_probing()
    return deck.directory.require(name)


def _current_provider(deck: Deck) -> Provider | None:
    session = deck.session.choice
    if session:
        return deck.directory.find(session.provider)
    return deck.global_provider if deck.config.model.model or deck.config.model.provider else None


def _from_alias(deck: Deck, alias: Json) -> Choice:
    model = as_text(alias["model"])
    named = as_text(alias.get("provider"))
    if url := as_text(alias.get("base_url")):
        return at_url(deck, url, model)
    provider = deck.directory.require(named) if named else _current_provider(deck)
    return on_provider(deck, provider, model) if provider else _elsewhere(deck, model, None)


def _bare(model_id: str) -> str:
    return model_id.lower().rpartition("/")[2]


def listed_as(deck: Deck, provider: Provider, name: str) -> str:
    """The provider's id for this name, or nothing."""
    models = deck.shelf.models(provider)
    for spelling in (provider.profile.model_id_for(name), name):
        if exact := deck.shelf.find(provider, spelling):
            return exact.id
    if family := FAMILIES.get(name.lower()):
        members = [m for m in models if not m.hidden and re.match(family, _bare(m.id))]
        return max(members, key=_recency).id if members else ""
    if provider.profile.aggregator and re.fullmatch(r"[^/:]+:[^/]+", name):
        slashed = name.replace(":", "/", 1)
        if any(m.id.startswith(slashed.partition("/")[0] + "/") for m in models):
            return slashed
    return next((m.id for m in models if "/" not in name and _bare(m.id) == name.lower()), "")


def _offers(deck: Deck, providers: list[Provider], name: str) -> list[Offer]:
    return [(each, model) for each in providers if (model := listed_as(deck, each, name))]


def _evident(offers: list[Offer], name: str) -> Offer | None:
    """The user's own declaration, else the maker, else the only one that is no reseller."""
    declared = [(p, model) for p, model in offers if p.entry and model in p.entry.models]
    if len(declared) == 1 and name.lower() not in FAMILIES:
        return declared[0]
    direct = [(p, model) for p, model in offers if not p.resells]
    makers = (offer for offer in direct if makes(offer[0], name))
    return next(makers, direct[0] if len(direct) == 1 else None)


def _recency(model: Model) -> tuple[object, ...]:
    """Highest version, then the main line over its variants, then the latest release."""
    bare = _bare(model.id)
    version = re.search(r"\d{1,2}(?![\db])([.p-]\d{1,2}(?![\db]))?", bare)
    number = float(re.sub("[p-]", ".", version[0])) if version else 0.0
    return number, not _SIDE_LINE.search(bare), model.released, -len(bare)


def makes(provider: Provider, name: str) -> bool:
    return _bare(FAMILIES.get(name.lower(), name)).startswith(provider.profile.families)


def _elsewhere(deck: Deck, name: str, current: Provider | None) -> Choice:
    ready = [deck.pools.configured[each] for each in sorted(deck.pools.ready)]
    offers = _offers(deck, ready, name)
    if evident := _evident(offers, name):
        trace.step(f"{name} is {evident[1]} on {evident[0].name}, which has a key")
        return on_provider(deck, *evident)
    is_family = name.lower() in FAMILIES
    if name.isalpha() and not is_family and not offers:
        nicknames = [Model("", nickname) for nickname in (*FAMILIES, *user_aliases(deck))]
        _refuse_near_miss(name, nicknames, current)
    if current and not is_family and not current.catalog_id:
        listing = deck.shelf.listing(current)
        if not (listing and listing.models):  # a private endpoint may serve any name
            return on_provider(deck, current, name)
    if offers:
        raise WhichProvider(f"{name} is not on the current provider. These have a key:", offers)
    if offers := _offers(deck, deck.shelf.providers, name):
        offers.sort(key=lambda offer: not makes(offer[0], name))
        raise WhichProvider(
            f"No provider with a key offers {name}. With a key, these would:", offers
        )
    return _unheard_of(deck, name, current, ready)


def _unheard_of(deck: Deck, name: str, current: Provider | None, ready: list[Provider]) -> Choice:
    makers = [p for p in deck.directory.own.values() if makes(p, name) and not p.profile.retired]
    vendors = [p for p in deck.directory.own.values() if p.profile.families]
    nearby = [*([current] if current else []), *ready, *(makers or vendors)]
    _refuse_near_miss(name, [model for p in nearby for model in deck.shelf.models(p)], current)
    stays = current and (
        not current.catalog_id or current.profile.aggregator or makes(current, name)
    )
    guessed = None if stays else next((p for p in makers if p.name in deck.pools.ready), None)
    if provider := guessed or current:
        return on_provider(deck, provider, name)
    raise DeckError(f"No provider lists {name}. Name one with --provider.")


def _refuse_near_miss(name: str, models: list[Model], current: Provider | None) -> None:
    if near := near_misses(name, models):
        hint = f"To use it as typed, add --provider {current.name if current else 'NAME'}."
        raise DeckError(f"No provider lists {name}. Did you mean {', '.join(near)}?\n{hint}")
