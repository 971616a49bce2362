"""The doctor's checks of config.yaml: values that Hermes misreads, and names that collide."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..findings import Edit, Finding, error, note, warning
from ..home.config import MODEL_PATHS, PIN_PATHS, Config, dotted, is_off
from ..home.data_edits import ABSENT
from ..shapes import as_count, as_dict, as_dicts, as_text, dig, is_list
from ..switching import api_mode
from ..text import slug

if TYPE_CHECKING:
    from ..deck import Deck

_MAPPINGS = ("providers", "auxiliary", "delegation", "model_aliases", "mcp_servers")


def examine(deck: Deck) -> Iterator[Finding]:
    yield from _numbers(deck.config)
    yield from _words(deck)
    yield from _shapes(deck.config)
    yield from _entries(deck)
    yield from _two_kinds_of_entry(deck)
    for name, provider in deck.directory.own.items():
        if provider.origin == "override":
            message = f"The plugin {deck.registry.origins[name]} overrides the built-in {name}"
            yield warning(message, "remove it, unless that is meant")


def _numbers(config: Config) -> Iterator[Finding]:
    paths = [*PIN_PATHS, ("model", "max_tokens")]
    for entry in config.entries:
        paths += [(*entry.path, "models", model, "context_length") for model in entry.models]
    for path in paths:
        typed = config.text_at(path)
        meant = config.count_at(path)
        if typed and type(config.get(*path)) is not int:
            message = f"{dotted(path)} is `{typed}`, but Hermes needs a plain number there"
            fix = f"write {meant}" if meant else "remove it"
            yield warning(message, fix, (path, meant or ABSENT))


def _words(deck: Deck) -> Iterator[Finding]:
    config = deck.config
    modes = [path for entry in config.entries for path in entry.paths("api_mode", "transport")]
    for path in (("model", "api_mode"), *modes):
        typed = config.text_at(path).lower()
        if typed not in ("", "codex_app_server") and not api_mode.parse(typed, deck.hermes.rules):
            message = f"{dotted(path)} is `{typed}`, which Hermes ignores"
            yield warning(message, "remove it", (path, ABSENT))
    if (path := config.first_set(*MODEL_PATHS)) and type(config.get(*path)) is not str:
        message = f"{dotted(path)} is a number to YAML, and Hermes needs text"
        yield error(message, "quote it", (path, config.model.model))
    path = ("model", "persist_switch_by_default")
    if isinstance(config.get(*path), str) and is_off(config.get(*path)):
        message = f"{dotted(path)} is quoted, so Hermes takes it as true"
        yield warning(message, "write false", (path, False))


def _shapes(config: Config) -> Iterator[Finding]:
    misshapen = {name: "a mapping" for name in _MAPPINGS if not as_dict(config.get(name))}
    if is_list(config.get("model")):
        misshapen["model"] = "a mapping"
    if isinstance(config.get("fallback_providers"), str):
        misshapen["fallback_providers"] = "a list"
    for name, shape in misshapen.items():
        if config.get(name):
            yield error(f"{name} is not {shape}, so it is not used", f"make it {shape}")
    if as_dict(config.get("custom_providers")):
        message = "custom_providers is a mapping; Hermes reads it only as a list"
        yield error(message, "rename it to `providers`")


def _entries(deck: Deck) -> Iterator[Finding]:
    ignores_window = deck.hermes.present and not deck.hermes.rules.entry_context_length
    seen: set[str] = set()
    for entry in deck.config.entries:
        name = entry.name.removeprefix("custom:")
        namesake = deck.directory.own.get(name)
        if name in seen:
            yield warning(f"Two endpoints are called {name}; the first one wins", "rename one")
        elif namesake and namesake.built_in and not entry.legacy:
            clash = f"The entry {name} has a built-in provider's name"
            yield warning(f"{clash}, so only `custom:{name}` reaches it", "rename it")
        if ignores_window and as_count(entry.settings.get("context_length")):
            message = f"{dotted(entry.path)}.context_length is ignored by this Hermes"
            yield note(message, "put it under models.<id>")
        seen.add(name)


def _two_kinds_of_entry(deck: Deck) -> Iterator[Finding]:
    config = deck.config
    if not is_list(config.get("custom_providers")) or all(e.legacy for e in config.entries):
        return
    listed = as_dicts(config.raw.get("custom_providers"))
    by_name = {slug(as_text(settings.get("name"))): settings for settings in listed}
    free = all(name and dig(config.raw, "providers", name) is None for name in by_name)
    edits: list[Edit] = []
    if free and len(by_name) == len(listed):
        edits += [(("providers", name), settings) for name, settings in by_name.items()]
        edits.append((("custom_providers",), ABSENT))
    message = "Both `providers` and `custom_providers` are in use"
    fix = "move the list under `providers`"
    if deck.pools.legacy_list_hides_pools:
        yield warning(f"{message}, so Hermes gives the keyed entries no pool", fix, *edits)
    else:
        yield note(message, fix, *edits)
