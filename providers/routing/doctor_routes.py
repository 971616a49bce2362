"""The doctor's checks of routes: what an earlier model left behind, and what cannot work."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from .. import urls
from ..catalog.local_servers import served_as
from ..findings import Finding, error, warning
from ..hermes_rules import MINIMUM_WINDOW
from ..home.config import PIN_PATHS, URL_PATHS, dotted
from ..home.data_edits import ABSENT
from ..route import Route
from ..switching import api_mode, consequences
from ..switching.config_edits import entry_edits
from ..switching.resolve import global_route, key_problem, resolve
from ..switching.window_cache import drop_from_hermes_cache
from .slots import Slot

if TYPE_CHECKING:
    from ..deck import Deck

_JUST_ASKED_SECONDS = 60


def examine(deck: Deck, used: list[Slot]) -> Iterator[Finding]:
    if main := global_route(deck):
        for check in (_stale_address, _stale_protocol, _stale_pin):
            yield from check(deck, main)
    elif not deck.config.error:
        yield warning("No model is chosen", "pick one in the Models tab, or run `modeldeck switch`")
    for slot in used:
        yield from _slot(deck, slot)


def _stale_address(deck: Deck, route: Route) -> Iterator[Finding]:
    if not (path := deck.config.first_set(*URL_PATHS)):
        return
    url, provider, profile = deck.config.model.base_url, route.provider, route.provider.profile
    setting, fix = dotted(path), "remove the stale address"
    if urls.without_v1(url) != urls.without_v1(route.base_url):
        used = urls.display(route.base_url)
        message = f"{setting} is {urls.display(url)}, but requests go to {used}"
        yield warning(message, fix, (path, ABSENT))
    elif provider.built_in and profile.base_url and route.keys:
        vendor = None if urls.host(url) == profile.get_hostname() else deck.directory.vendor_at(url)
        if vendor and vendor.profile.families != profile.families:
            leak = f"{provider.name}'s key is sent to the wrong host"
            yield error(f"{setting} is {vendor.name}'s address, so {leak}", fix, (path, ABSENT))


def _stale_protocol(deck: Deck, route: Route) -> Iterator[Finding]:
    configured = api_mode.parse(deck.config.model.api_mode, deck.hermes.rules)
    if configured is None:
        return
    provider, url = route.provider, route.base_url
    usual, _ = api_mode.decide(deck, provider, route.model, url, "", as_hermes=False)
    opening = f"model.api_mode is {configured}, but {provider.name} speaks"
    fix, edit = "remove the stale protocol", (("model", "api_mode"), ABSENT)
    if configured != route.api_mode:
        yield warning(f"{opening} {route.api_mode}", fix, edit)
    elif configured not in (usual, "chat_completions") and deck.directory.vendor_at(url):
        yield error(f"{opening} {usual}", fix, edit)


def _stale_pin(deck: Deck, route: Route) -> Iterator[Finding]:
    pin = deck.config.model.pin
    path = deck.config.first_set(*PIN_PATHS)
    unpinned = route.window.answers[1:]
    known = next((answer for answer in unpinned if answer.tokens and not answer.guess), None)
    if pin and path and known and known.tokens and pin > known.tokens:
        real = f"{route.model}'s window of {known.tokens:,} ({known.source})"
        yield warning(f"The pin of {pin:,} is above {real}", "remove the stale pin", (path, ABSENT))


def _slot(deck: Deck, slot: Slot) -> Iterator[Finding]:
    route, is_main = slot.route, slot.kind == "main"
    who = "The main model" if is_main else f"{slot.kind.capitalize()} {slot.name}"
    who += f" ({route.name})"
    grave = error if is_main else warning
    if problem := route.problem or key_problem(route):
        message = f"{who}: {problem.rstrip('.')}"
        known = deck.directory.hermes_knows(route.provider)
        only_lacks_entry = not known and not resolve(deck, route.choice).problem
        edits = list(entry_edits(deck, route)) if only_lacks_entry else []
        passing = any(key.retry_at(route.model) for key in route.keys)
        yield (warning if passing else grave)(message, "add the entry" if edits else "", *edits)
        return
    if slot.kind in ("main", "fallback", "delegation") or slot.name == "compression":
        if small := consequences.small_window(deck, route):
            yield grave(f"{who}: {small.rstrip('.')}")
        if route.facts.calls_tools is False and slot.name != "compression":
            yield warning(f"{who} cannot call tools", "choose another model")
        yield from _misjudged_window(deck, slot, who)
    if slot.name == "vision" and route.facts.vision is False:
        yield warning(f"{who} cannot see images", "choose a model with vision")
    if route.facts.deprecated:
        yield warning(f"{who} is deprecated", "choose a newer model")
    yield from _server(deck, route, who, grave)


def _server(deck: Deck, route: Route, who: str, grave: Callable[..., Finding]) -> Iterator[Finding]:
    listing, provider = deck.listings.known(route.base_url), route.provider
    just_asked = listing and time.time() - listing.at < _JUST_ASKED_SECONDS
    if not listing or not just_asked or not provider.profile.supports_health_check:
        return
    if not listing.status or listing.status >= 500:
        fix = "check the address, and that the server is running"
        yield warning(f"{who} is unreachable: {listing.error}", fix)
    elif route.turned_away:
        fix = f"run `modeldeck keys add {provider.name}`"
        yield grave(f"{who} has no key, and its server asks for one", fix)
    elif listing.status == 401 and not route.settings.get("key_cmd"):
        fix = f"run `modeldeck keys check {provider.name}`"
        yield grave(f"{who}: the endpoint refuses its key", fix)
    elif listing.models and not provider.catalog_id and not served_as(listing, route.model):
        yield warning(f"{who} is not among its server's models", "choose one that it lists")


def _misjudged_window(deck: Deck, slot: Slot, who: str) -> Iterator[Finding]:
    route, assumed = slot.route, slot.route.window.assumed
    if not deck.hermes.present or route.choice.pin:
        return
    independent = (each for each in route.window.answers if each.source != "cache" or each.measured)
    real = next((each for each in independent if each.tokens and not each.guess), None)
    if not real or not real.tokens or real.tokens == assumed.hermes:
        return
    source = "its stale window cache" if assumed.source == "cache" else assumed.source
    message = (
        f"{who}: Hermes will assume a window of {assumed.hermes:,} ({source}), "
        f"but it is {real.tokens:,} ({real.source})"
    )
    if assumed.source == "cache":
        repair = partial(drop_from_hermes_cache, deck, route)
        yield warning(message, "drop that cache entry", repair=repair)
    elif slot.kind == "main" and real.tokens >= MINIMUM_WINDOW:
        yield warning(message, f"pin {real.tokens:,}", (PIN_PATHS[0], real.tokens))
    else:
        yield warning(message)
