"""Examines a home. Each check is a small function that yields findings."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from .. import background, urls
from ..errors import DeckError
from ..findings import Finding
from ..hermes_rules import MINIMUM_WINDOW
from ..home import config as keys
from ..home.config import dotted
from ..home.data_edits import ABSENT
from ..shapes import as_count, as_dict, as_dicts, as_text, dig, is_list
from ..switching import api_mode, consequences
from ..switching.change import Change, commit, draft
from ..switching.config_edits import entry_edits
from ..switching.probe import probe
from ..switching.resolve import global_route, key_problem, resolve
from ..switching.window_cache import drop_from_hermes_cache
from ..text import slug
from . import doctor_keys, slots
from .slots import Slot

if TYPE_CHECKING:
    from ..deck import Deck

_STALE_CATALOGUE_SECONDS = 7 * 86_400
_MAPPINGS = ("providers", "auxiliary", "delegation", "model_aliases", "mcp_servers")
_LEVELS = ("error", "warning", "note")


def ask_endpoints(deck: Deck) -> None:
    """The network part. Run it first, or again later, to include reachability and live windows."""
    routes = {
        (s.route.base_url, s.route.model): s.route
        for s in slots.all_slots(deck)
        if s.route.provider.profile.supports_health_check
    }
    background.gather(lambda route: probe(deck, route, again=True), routes.values())


def examine(deck: Deck) -> list[Finding]:
    used = [slot for slot in slots.all_slots(deck) if not slot.auto]
    findings = [
        *deck.findings,
        *_misread_values(deck),
        *_main_route(deck),
        *_names(deck),
        *_catalogue(deck),
    ]
    findings += (finding for slot in used for finding in _slot(deck, slot))
    findings += doctor_keys.examine(deck, used)
    unique = {finding.message: finding for finding in findings}
    return sorted(unique.values(), key=lambda finding: _LEVELS.index(finding.level))


def plan_fix(deck: Deck, findings: list[Finding]) -> Change:
    edits = [edit for finding in findings for edit in finding.edits]
    others = [
        f"Also, and not covered by undo: {finding.fix}." for finding in findings if finding.repair
    ]
    return draft(deck, "doctor's fix", edits, warnings=others)


def fix(deck: Deck, findings: list[Finding], change: Change) -> None:
    commit(deck, change)
    for finding in findings:
        if finding.repair:
            try:
                finding.repair()
            except OSError as error:
                raise DeckError(f"Could not {finding.fix}: {error.strerror}.") from None


def _misread_values(deck: Deck) -> Iterator[Finding]:
    config, rules = deck.config, deck.hermes.rules
    windows = [
        (*e.path, "models", model, "context_length") for e in config.entries for model in e.models
    ]
    for path in (*keys.PIN_PATHS, *windows, ("model", "max_tokens")):
        typed, meant = config.text_at(path), config.count_at(path)
        if typed and type(config.get(*path)) is not int:
            message = f"{dotted(path)} is `{typed}`, but Hermes needs a plain number there"
            yield Finding(
                "warning",
                message,
                f"write {meant}" if meant else "remove it",
                ((path, meant or ABSENT),),
            )
    for path in (
        ("model", "api_mode"),
        *(p for e in config.entries for p in e.paths("api_mode", "transport")),
    ):
        typed = config.text_at(path).lower()
        if typed not in ("", "codex_app_server") and not api_mode.parse(typed, rules):
            yield Finding(
                "warning",
                f"{dotted(path)} is `{typed}`, which Hermes ignores",
                "remove it",
                ((path, ABSENT),),
            )
    if (path := config.first_set(*keys.MODEL_PATHS)) and type(config.get(*path)) is not str:
        yield Finding(
            "error",
            f"{dotted(path)} is a number to YAML, and Hermes needs text",
            "quote it",
            ((path, config.model.model),),
        )
    path = ("model", "persist_switch_by_default")
    if isinstance(config.get(*path), str) and keys.is_off(config.get(*path)):
        yield Finding(
            "warning",
            f"{dotted(path)} is quoted, so Hermes takes it as true",
            "write false",
            ((path, False),),
        )
    misshapen = {name: "a mapping" for name in _MAPPINGS if not as_dict(config.get(name))}
    if is_list(config.get("model")):
        misshapen["model"] = "a mapping"
    if isinstance(config.get("fallback_providers"), str):
        misshapen["fallback_providers"] = "a list"
    for name, shape in misshapen.items():
        if config.get(name):
            yield Finding("error", f"{name} is not {shape}, so it is not used", f"make it {shape}")
    if as_dict(config.get("custom_providers")):
        yield Finding(
            "error",
            "custom_providers is a mapping; Hermes reads it only as a list",
            "rename it to `providers`",
        )


def _main_route(deck: Deck) -> Iterator[Finding]:
    config, block, route = deck.config, deck.config.model, global_route(deck)
    if route is None:
        if not config.error:
            yield Finding(
                "warning",
                "No model is chosen",
                "pick one in the Models tab, or run `modeldeck switch`",
            )
        return
    provider, url_path, mode_path = (
        route.provider,
        config.first_set(*keys.URL_PATHS),
        ("model", "api_mode"),
    )
    if url_path and urls.without_v1(block.base_url) != urls.without_v1(route.base_url):
        message = (
            f"{dotted(url_path)} is {urls.display(block.base_url)}, "
            f"but requests go to {urls.display(route.base_url)}"
        )
        yield Finding("warning", message, "remove the stale address", ((url_path, ABSENT),))
    elif url_path and provider.built_in and provider.profile.base_url and route.keys:
        vendor = deck.directory.vendor_at(block.base_url)
        if (
            vendor
            and urls.host(block.base_url) != provider.profile.get_hostname()
            and vendor.profile.families != provider.profile.families
        ):
            message = (
                f"{dotted(url_path)} is {vendor.name}'s address, "
                f"so {provider.name}'s key is sent to the wrong host"
            )
            yield Finding("error", message, "remove the stale address", ((url_path, ABSENT),))
    configured = api_mode.parse(block.api_mode, deck.hermes.rules)
    usual, _ = api_mode.decide(deck, provider, route.model, route.base_url, "", as_hermes=False)
    at_vendor = deck.directory.vendor_at(route.base_url)
    if configured and (
        configured != route.api_mode
        or (at_vendor and configured != usual and configured != "chat_completions")
    ):
        level = "warning" if configured != route.api_mode else "error"
        message = (
            f"model.api_mode is {configured}, "
            f"but {provider.name} speaks {usual if level == 'error' else route.api_mode}"
        )
        yield Finding(level, message, "remove the stale protocol", ((mode_path, ABSENT),))
    if block.pin and (pin_path := config.first_set(*keys.PIN_PATHS)):
        known = next((a for a in route.window.answers[1:] if a.tokens and not a.guess), None)
        if known and known.tokens and block.pin > known.tokens:
            message = (
                f"The pin of {block.pin:,} is above {route.model}'s window of {known.tokens:,} "
                f"({known.source})"
            )
            yield Finding("warning", message, "remove the stale pin", ((pin_path, ABSENT),))


def _slot(deck: Deck, slot: Slot) -> Iterator[Finding]:
    route, main = slot.route, slot.kind == "main"
    who = f"{'The main model' if main else f'{slot.kind.capitalize()} {slot.name}'} ({route.name})"
    level = "error" if main else "warning"
    if problem := route.problem or key_problem(route):
        entry = ()
        if (
            not deck.directory.hermes_knows(route.provider)
            and not resolve(deck, route.choice).problem
        ):
            entry = tuple(entry_edits(deck, route))
        resting = any(key.retry_at(route.model) for key in route.keys)
        yield Finding(
            "warning" if resting else level,
            f"{who}: {problem.rstrip('.')}",
            "add the entry" if entry else "",
            entry,
        )
        return
    if slot.kind in ("main", "fallback", "delegation") or slot.name == "compression":
        if small := consequences.small_window(deck, route):
            yield Finding(level, f"{who}: {small.rstrip('.')}")
        if route.facts.calls_tools is False and slot.name != "compression":
            yield Finding("warning", f"{who} cannot call tools", "choose another model")
        yield from _window(deck, slot, who)
    if slot.name == "vision" and route.facts.vision is False:
        yield Finding("warning", f"{who} cannot see images", "choose a model with vision")
    if route.facts.deprecated:
        yield Finding("warning", f"{who} is deprecated", "choose a newer model")
    listing = deck.listings.known(route.base_url)
    if listing and route.provider.profile.supports_health_check and time.time() - listing.at < 60:
        if not listing.status or listing.status >= 500:
            yield Finding(
                "warning",
                f"{who} is unreachable: {listing.error}",
                "check the address, and that the server is running",
            )
        elif listing.status == 401:
            yield Finding(
                level,
                f"{who}: the endpoint refuses its key",
                f"run `modeldeck keys check {route.provider.name}`",
            )


def _window(deck: Deck, slot: Slot, who: str) -> Iterator[Finding]:
    route, assumed = slot.route, slot.route.window.assumed
    independent = (a for a in route.window.answers if a.source != "cache" or a.measured)
    real = next((a for a in independent if a.tokens and not a.guess), None)
    if (
        not deck.hermes.present
        or route.choice.pin
        or not real
        or not real.tokens
        or real.tokens == assumed.hermes
    ):
        return
    source = "its stale window cache" if assumed.source == "cache" else assumed.source
    message = (
        f"{who}: Hermes will assume a window of {assumed.hermes:,} ({source}), "
        f"but it is {real.tokens:,} ({real.source})"
    )
    if assumed.source == "cache":
        yield Finding(
            "warning",
            message,
            "drop that cache entry",
            repair=partial(drop_from_hermes_cache, deck, route),
        )
    elif slot.kind == "main" and real.tokens >= MINIMUM_WINDOW:
        yield Finding(
            "warning", message, f"pin {real.tokens:,}", ((keys.PIN_PATHS[0], real.tokens),)
        )
    else:
        yield Finding("warning", message)


def _names(deck: Deck) -> Iterator[Finding]:
    config, seen = deck.config, set[str]()
    for entry in config.entries:
        name = entry.name.removeprefix("custom:")
        built_in = deck.directory.own.get(name)
        if name in seen:
            yield Finding(
                "warning", f"Two endpoints are called {name}; the first one wins", "rename one"
            )
        elif built_in and built_in.built_in and not entry.legacy:
            yield Finding(
                "warning",
                f"The entry {name} has a built-in provider's name, "
                f"so only `custom:{name}` reaches it",
                "rename it",
            )
        if (
            as_count(entry.settings.get("context_length"))
            and not deck.hermes.rules.entry_context_length
            and deck.hermes.present
        ):
            yield Finding(
                "note",
                f"{dotted(entry.path)}.context_length is ignored by this Hermes",
                "put it under models.<id>",
            )
        seen.add(name)
    keyed = [entry for entry in config.entries if not entry.legacy]
    if keyed and is_list(config.get("custom_providers")):
        legacy = as_dicts(config.raw.get("custom_providers"))
        moves = [(("providers", slug(as_text(e.get("name")))), e) for e in legacy]
        safe = all(path[1] and dig(config.raw, *path) is None for path, _ in moves) and len(
            dict(moves)
        ) == len(moves)
        lacking = not deck.hermes.rules.pools_by_entry_key
        message = (
            "Both `providers` and `custom_providers` are in use"
            + ", so Hermes gives the keyed entries no pool" * lacking
        )
        edits = (*moves, (("custom_providers",), ABSENT)) if safe else ()
        yield Finding(
            "warning" if lacking else "note", message, "move the list under `providers`", edits
        )
    for provider in deck.directory.own.values():
        if provider.origin == "override":
            origin = deck.registry.origins[provider.name]
            yield Finding(
                "warning",
                f"The plugin {origin} overrides the built-in {provider.name}",
                "remove it, unless that is meant",
            )


def _catalogue(deck: Deck) -> Iterator[Finding]:
    catalog = deck.catalog

    def refresh() -> None:
        with suppress(DeckError):  # if it fails, the finding simply stays
            deck.catalogs.refresh()

    if catalog.problem:
        yield Finding("warning", f"A catalogue copy was skipped: {catalog.problem}")
    if time.time() - catalog.fetched_at > _STALE_CATALOGUE_SECONDS:
        yield Finding(
            "note",
            f"The catalogue is stale: {catalog.description}",
            "refresh the catalogue" if deck.catalogs.due else "run `modeldeck models --refresh`",
            repair=refresh if deck.catalogs.due else None,
        )
    if deck.hermes.present and ("unchecked" in deck.hermes.basis or deck.hermes.version is None):
        yield Finding("note", deck.hermes.basis, "set MODELDECK_HERMES_VERSION if that is wrong")
