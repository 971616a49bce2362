"""The one step of a preview that uses the network: asking a route's endpoint about its models."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from .. import background, net
from ..catalog.endpoint import Endpoint, Listing
from ..credentials.reveal import reveal
from ..directory import CUSTOM, MOA, Provider
from ..errors import DeckError
from ..route import Choice, Route
from .resolve import moa_aggregator, resolve, slot_route

if TYPE_CHECKING:
    from ..deck import Deck


def endpoint_of(route: Route, key: str) -> Endpoint:
    profile = route.provider.profile
    return Endpoint(profile, route.base_url, key, 4.0, route.api_mode, route.headers, route.trust)


def worth_asking(deck: Deck, route: Route, *, again: bool = False) -> bool:
    return (
        route.approved
        and not route.problem
        and route.provider.profile.auth_type not in ("aws_sdk", "vertex")
        and net.reachable(route.base_url)
        and (route.credential is not None or not route.needs_key)
        and (again or deck.listings.due(route.base_url))
    )


def probe(deck: Deck, route: Route, *, again: bool = False) -> bool:
    """Refresh what is known of the endpoint. True if it was asked."""
    if route.provider.name == MOA:
        route = slot_route(deck, moa_aggregator(deck, route.model))
    if not worth_asking(deck, route, again=again):
        return False
    key = ""
    with suppress(DeckError):  # a locked keyring costs only this source
        key = reveal(deck, route.credential) if route.credential else ""
    self_hosted = route.provider.profile.self_hosted or not deck.directory.vendor_at(route.base_url)
    deck.listings.refresh(endpoint_of(route, key), route.model, self_hosted=self_hosted)
    return True


def find_local_servers(deck: Deck) -> None:
    deck.listings.look_for_local_servers(deck.registry.profiles[CUSTOM])


def probe_configured(deck: Deck, *, again: bool = False) -> bool:
    """Look for local servers and refresh the list of each provider that is set up."""
    find_local_servers(deck)
    providers = [each for each in deck.pools.configured.values() if each.name != MOA]
    return _probe_all(deck, providers, again) or bool(deck.listings.found_locally)


def probe_unlisted(deck: Deck) -> bool:
    """Ask the config's endpoints that have no known model yet. True if any was asked."""
    entries = (each for each in deck.directory.own.values() if each.entry and not each.catalog_id)
    unlisted = [each for each in entries if not (deck.shelf.listing(each) or Listing()).models]
    return _probe_all(deck, unlisted, again=False)


def _probe_all(deck: Deck, providers: list[Provider], again: bool) -> bool:
    choices = (Choice(each.name, "", deck.pools.configured_url(each)) for each in providers)
    routes = [resolve(deck, choice) for choice in choices]
    return any(background.gather(lambda route: probe(deck, route, again=again), routes))
