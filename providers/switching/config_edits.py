"""The edits that make config.yaml hold a route, whole, and nothing of the one before."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import urls
from ..directory import CUSTOM
from ..findings import Edit
from ..home import config as keys
from ..home.config import Config, Entry
from ..home.data_edits import ABSENT
from ..home.yaml_text import KeyPath
from ..route import Route
from ..shapes import Json, as_dict, as_list, as_text, dig, present
from ..text import first_free

if TYPE_CHECKING:
    from ..deck import Deck


def model_path(config: Config) -> KeyPath:
    return config.first_set(*keys.MODEL_PATHS) or keys.MODEL_PATHS[0]


def route_edits(
    deck: Deck, old: Route | None, new: Route, *, keep_old_pin: bool = False
) -> Iterator[Edit]:
    config, block, provider = deck.config, deck.config.model, new.provider
    url = new.choice.base_url if provider.built_in else ""
    mode = new.api_mode if provider.built_in and new.choice.api_mode == new.api_mode else ""
    yield from _only(config, keys.MODEL_PATHS, new.model)
    yield from _only(config, keys.PROVIDER_PATHS, provider.name)
    yield from _only(config, keys.URL_PATHS, url)
    yield from _only(config, keys.PIN_PATHS, new.choice.pin)
    yield from _only(config, (("model", "api_mode"),), mode)

    main = deck.global_provider
    same_host = provider.entry or urls.origin(block.base_url) == urls.origin(url)
    key_stays = main and main.name == provider.name and same_host
    pin = block.pin if keep_old_pin else None
    if not key_stays:
        yield from _only(config, (*keys.KEY_PATHS, *keys.KEY_ENV_PATHS), None)
    if not key_stays and (inline := config.first_set(*keys.KEY_PATHS)):
        yield from _rescue(deck, old, dig(config.raw, *inline), pin)
    elif pin and old:
        yield from _keep_pin(deck, old, pin)
    yield from entry_edits(deck, new)


def _only(
    config: Config, spellings: tuple[KeyPath, ...], value: str | int | None
) -> Iterator[Edit]:
    """Leave `value` under one spelling. One that already means it, like `${VAR}`, stays."""
    used = config.first_set(*spellings)
    kept = None
    if used and value and config.get(*used) in (value, f"{value}/"):
        kept = used
    elif value:
        kept = used if used and used[0] == "model" else spellings[0]
        yield kept, value
    for path in spellings:
        if path != kept and as_text(dig(config.raw, *path)):
            yield path, ABSENT


def entry_edits(deck: Deck, route: Route) -> Iterator[Edit]:
    """What `providers` needs before Hermes can reach this route."""
    provider, entry, window = route.provider, route.provider.entry, route.window
    # Hermes looks nothing up for a host that it does not know, so tell it the window.
    tell_window = window.best.source == "models.dev" and window.hermes_tokens != window.tokens
    if entry:
        if route.base_url != entry.base_url:
            yield entry_path(deck.config, entry, "base_url"), route.base_url
        if route.choice.api_mode and route.api_mode != (entry.api_mode or "chat_completions"):
            yield entry_path(deck.config, entry, "api_mode"), route.api_mode
        if tell_window and provider.name == provider.catalog_id:
            yield from window_edits(deck.config, entry, route.model, window.tokens)
    elif not deck.directory.hermes_knows(provider):
        variables = (key.variable for key in route.keys if key.variable)
        fields = present(
            base_url=route.base_url,
            key_env=next(variables, provider.profile.main_key_var),
            api_mode=route.api_mode,
            models={route.model: {"context_length": window.tokens}} if tell_window else None,
        )
        yield from ((("providers", provider.name, name), value) for name, value in fields.items())


def entry_path(config: Config, entry: Entry, field: str) -> KeyPath:
    """Where the entry has this field, in whichever spelling it uses."""
    synonyms = {"base_url": ("api", "url"), "api_mode": ("transport",), "key_env": ("api_key_env",)}
    paths = entry.paths(field, *synonyms[field])
    return config.first_set(*paths) or paths[0]


def window_edits(config: Config, entry: Entry, model: str, tokens: int) -> Iterator[Edit]:
    path = (*entry.path, "models")
    if listed := as_list(dig(config.raw, *path)):  # a list of ids has no place for a window
        mapping: Json = {}
        for item in listed:
            settings = dict(as_dict(item))
            mapping[as_text(settings.pop("id", None) or item)] = settings
        yield path, mapping
    yield (*path, model, "context_length"), tokens


def free_entry_name(deck: Deck, url: str) -> str:
    def taken(name: str) -> object:
        return deck.directory.find(name) or deck.config.get("providers", name) is not None

    port = urls.origin(url).rpartition(":")[2]
    host = re.sub(r"[^a-z0-9]+", "-", urls.host(url).removeprefix("api."))
    return first_free(f"local-{port}" if urls.is_loopback(url) else host or "saved-key", "-", taken)


def _rescue(deck: Deck, old: Route | None, key: object, pin: int | None) -> Iterator[Edit]:
    """Move the model block's key to a named entry, unless one already has it."""
    config, block, main = deck.config, deck.config.model, deck.global_provider
    for holder in config.entries:
        written = dig(config.raw, *holder.path, "api_key")
        if written == key or (holder.key and holder.key == block.key):
            yield from _keep_pin(deck, old, pin) if old and pin else ()
            return
    bare = main is None or main.name == CUSTOM
    url_path = config.first_set(*keys.URL_PATHS) if bare else None
    entry: Json = {"api_key": key, "enabled": False}  # its host is unknown, so it is only kept
    if url_path:
        typed = as_text(dig(config.raw, *url_path))
        entry = present(
            base_url=typed if "${" in typed else block.base_url,
            api_key=key,
            key_env=config.text_at(*keys.KEY_ENV_PATHS),
            api_mode=old.api_mode if old and block.api_mode else "",
            models={block.model: present(context_length=pin)} if block.model else None,
        )
    yield ("providers", free_entry_name(deck, block.base_url if url_path else "")), entry


def can_keep_pin(deck: Deck, old: Route) -> bool:
    has_an_entry = old.provider.entry is not None or old.provider.name == CUSTOM
    return has_an_entry or deck.hermes.rules.model_overrides


def _keep_pin(deck: Deck, old: Route, pin: int) -> Iterator[Edit]:
    if entry := next((e for e in deck.config.entries if e.base_url == old.base_url), None):
        yield from window_edits(deck.config, entry, old.model, pin)
    elif old.provider.name == CUSTOM:
        fields = {"base_url": old.base_url, "models": {old.model: {"context_length": pin}}}
        yield ("providers", free_entry_name(deck, old.base_url)), fields
    elif deck.hermes.rules.model_overrides:
        yield ("model_overrides", old.provider.name, old.model, "context_window"), pin
