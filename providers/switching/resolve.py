"""From a choice to its route. Nothing here touches the network."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from .. import trace, urls
from ..catalog import sellers
from ..catalog.model import Model
from ..credentials.credential import CONFIG, DOTENV, KEYRING, SHELL, Credential, readiness
from ..credentials.pools import redirected
from ..credentials.sources import referenced_variable
from ..directory import CUSTOM, MOA, Provider
from ..errors import DeckError
from ..route import Choice, Route, Window
from ..secrets import usable_key
from ..shapes import Json, as_dict, as_text
from . import api_mode
from .window import window_for

if TYPE_CHECKING:
    from ..deck import Deck


def global_choice(deck: Deck) -> Choice | None:
    block, provider = deck.config.model, deck.global_provider
    if not block.model:
        return None
    if provider is None:
        name = block.provider or "auto"
        return Choice(name, block.model, block.base_url, block.api_mode, block.pin)
    if provider.entry:
        return Choice(provider.name, block.model, pin=block.pin)
    url = deck.pools.configured_url(provider)
    if provider.name == CUSTOM:
        url = provider.profile.default_url(deck.around) or url
    return Choice(provider.name, block.model, url, block.api_mode, block.pin)


def global_route(deck: Deck) -> Route | None:
    """What a Hermes chat started now would use."""
    choice = global_choice(deck)
    return choice and resolve(deck, choice, as_hermes=True)


def session_route(deck: Deck) -> Route | None:
    return deck.session.choice and resolve(deck, deck.session.choice)


def current_route(deck: Deck) -> Route | None:
    """What modeldeck's own requests use."""
    choice = deck.session.choice or global_choice(deck)
    return choice and resolve(deck, choice)


def required_route(deck: Deck) -> Route:
    if route := current_route(deck):
        return route
    raise deck.config.error or DeckError(
        "No model is chosen yet. Pick one in the app, or with `modeldeck switch MODEL`."
    )


def resolve(deck: Deck, choice: Choice, *, as_hermes: bool = False) -> Route:
    """Never raises: a route that cannot be used has a `problem`."""
    provider, problem = _provider(deck, choice.provider, as_hermes)
    model = provider.profile.model_id_for(choice.model)
    facts = deck.shelf.find(provider, model) or Model(provider.name, model)
    url, setting = choice.base_url, choice.api_mode
    if provider.entry:
        url = url or provider.entry.base_url
        setting = setting or provider.entry.api_mode
    elif provider.origin == "catalogue" and not url:
        seller = deck.catalog.sellers[provider.name]
        try:
            url, setting = sellers.endpoint(seller, facts, deck.env.values)
        except DeckError as error:
            problem = problem or str(error)
    keys = _keys(deck, provider, url)
    if as_hermes and (only := deck.pools.overruling_key(provider)):
        keys = tuple(key for key in keys if key.id == only.id) or keys
    if provider.built_in and provider.name != CUSTOM:
        first = next((key for key in keys if key.ready(model)), None)
        usual = provider.profile.default_url(deck.around)
        url = first.endpoint if first else redirected(provider, usual, url)
    url = url or provider.profile.default_url(deck.around)
    mode, reason = api_mode.decide(deck, provider, model, url, setting, as_hermes=as_hermes)
    route = Route(
        choice=choice,
        provider=provider,
        model=model,
        base_url=provider.profile.url_for_mode(url, mode),
        api_mode=mode,
        mode_reason="models.dev" if provider.origin == "catalogue" else reason,
        keys=keys,
        facts=facts,
        window=Window(0, ""),
        ambient="" if keys else provider.profile.ambient_auth(deck.around),
        turned_away=deck.pools.turned_away(provider),
        problem=problem or _address_problem(provider, url),
        approved=provider.origin != "catalogue" or bool(choice.base_url),
    )
    route = replace(route, window=_window(deck, route, as_hermes))
    state = readiness(keys, model)
    trace.step(f"{route.name}: {urls.display(route.base_url)}, {mode} ({reason}), {state}")
    return route


def with_key(deck: Deck, route: Route, key: Credential) -> Route:
    """The route as this key must use it: keys of one pool may belong to different addresses."""
    if urls.without_v1(key.endpoint) == urls.without_v1(route.base_url):
        return route
    provider, setting = route.provider, route.choice.api_mode
    mode, _ = api_mode.decide(deck, provider, route.model, key.endpoint, setting, as_hermes=False)
    return replace(route, base_url=provider.profile.url_for_mode(key.endpoint, mode), api_mode=mode)


def key_problem(route: Route) -> str:
    """Why no request could be signed now, if that is so."""
    if route.credential or not route.needs_key:
        return ""
    provider, name = route.provider, route.provider.name
    if (state := readiness(route.keys, route.model)) != "no key":
        return f"{name} has no usable key: {state}."
    if provider.profile.hermes_login or (provider.profile.login and not provider.profile.key_vars):
        return f"You are not signed in to {name}. Run `modeldeck keys login {name}`."
    if not provider.takes_keys:
        return f"{name} has no key. {provider.profile.description}"
    variable = provider.entry.key_env if provider.entry else provider.profile.main_key_var
    otherwise = f" or set {variable}" if variable else ""
    return f"{name} has no key. Run `modeldeck keys add {name}`{otherwise}."


def moa_preset(deck: Deck, name: str) -> Json:
    moa = as_dict(deck.config.get("moa"))
    return as_dict(as_dict(moa.get("presets")).get(name)) if moa.get("presets") else moa


def moa_aggregator(deck: Deck, preset: str) -> Json:
    return as_dict(moa_preset(deck, preset).get("aggregator"))


def names_a_provider(slot: Json) -> bool:
    named = as_text(slot.get("provider")).lower() not in ("", "auto", "main")
    return named or bool(as_text(slot.get("base_url")))


def slot_choice(deck: Deck, slot: Json) -> Choice:
    """The choice in a fallback, side task, alias or MoA slot."""
    url = urls.tidy(as_text(slot.get("base_url")))
    name = as_text(slot.get("provider")).lower()
    provider = deck.directory.find(name) if name not in ("", "auto") else None
    if provider and not url and provider.built_in:
        url = deck.pools.configured_url(provider)
    if url and name in ("", "auto"):
        name = CUSTOM
    return Choice(provider.name if provider else name, as_text(slot.get("model")), url)


def slot_route(deck: Deck, slot: Json) -> Route:
    """A slot's route, with the slot's own key if it has one."""
    route = resolve(deck, slot_choice(deck, slot), as_hermes=True)
    variable = referenced_variable(slot)
    in_variable = deck.env.values.get(variable, "")
    secret = usable_key(as_text(slot.get("api_key"))) or usable_key(in_variable)
    kept = next((kept for kept in deck.pools.kept if variable and kept.variable == variable), None)
    if not (held := secret or kept):
        return route
    plain_store = deck.env.where(variable) if variable else CONFIG
    own = Credential(
        provider=route.provider.name,
        pool="",
        id=held.fingerprint[-6:],
        label=variable or "inline key",
        source=f"env:{variable}" if variable else "config",
        store=plain_store if secret else KEYRING,
        endpoint=route.base_url,
        secret=secret,
        masked=held.masked,
        fingerprint=held.fingerprint,
    )
    return replace(route, keys=(own,), ambient="")


def _provider(deck: Deck, name: str, as_hermes: bool) -> tuple[Provider, str]:
    """The provider or a stand-in for it, and why it cannot be used."""
    provider = deck.directory.find(name)
    if provider is None:
        custom = deck.directory.own[CUSTOM]
        stand_in = replace(custom, name=name or "auto", pool="", origin="config")
        if name in ("", "auto"):
            return stand_in, "No provider is named, and none has a key."
        return stand_in, f"No provider is called {name!r}."
    name = provider.name
    if deck.directory.disabled(provider):
        return provider, f"{name} is disabled in config.yaml."
    if as_hermes and not deck.directory.hermes_knows(provider):
        return provider, f"Hermes does not know {name}: it needs an entry under `providers`."
    return provider, provider.profile.retired


def _address_problem(provider: Provider, url: str) -> str:
    if not url:
        return f"{provider.name} has no address. {provider.profile.description}".strip()
    if "${" in url:
        return f"The address {urls.display(url)} names a variable that is not set."
    if not urls.is_http(url) and url != provider.profile.base_url:
        return f"{urls.display(url)} is not an http or https address."
    return ""


def _keys(deck: Deck, provider: Provider, url: str) -> tuple[Credential, ...]:
    """The pool's keys that may go to `url`, each with the address it will be sent to."""
    keys = [key for key in deck.pools.in_turn(provider) if not key.shadowed]
    if provider.built_in and provider.name != CUSTOM:
        return tuple(replace(key, endpoint=redirected(provider, key.endpoint, url)) for key in keys)
    url = url or provider.profile.default_url(deck.around)
    if provider.name == CUSTOM and (neighbour := deck.directory.at(url)):
        theirs = [key for key in deck.pools.in_turn(neighbour) if not key.shadowed]
        keys = [*theirs, *keys] if neighbour.entry else [*keys, *theirs]
        keys = list({key.fingerprint: key for key in keys}.values())
    # A variable names no host, so it follows the catalogue address that the user chooses.
    roaming = (DOTENV, SHELL) if provider.origin == "catalogue" else ()
    return tuple(
        replace(key, endpoint=url)
        for key in keys
        if key.store in roaming or urls.origin(key.endpoint) == urls.origin(url)
    )


def _window(deck: Deck, route: Route, as_hermes: bool) -> Window:
    if route.provider.name == MOA and not route.choice.pin:
        aggregator = slot_choice(deck, moa_aggregator(deck, route.model))
        if aggregator.model and aggregator.provider != MOA:
            return resolve(deck, aggregator, as_hermes=as_hermes).window
    return window_for(deck, route, as_hermes=as_hermes and deck.hermes.present)
