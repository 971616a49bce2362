"""What the side panes say about the highlighted model and its provider's keys."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..providers import urls
from ..providers.catalog.model import Model
from ..providers.credentials.credential import Credential, readiness
from ..providers.directory import Provider
from ..providers.text import count, countdown, joined, plural, price
from .tones import Cell, Rows, Tone, Toned, labelled, muted, warn

if TYPE_CHECKING:
    from ..providers.deck import Deck


_STATES: dict[str, tuple[str, Tone]] = {
    "ok": ("●", "good"),
    "exhausted": ("◐", "warn"),
    "dead": ("✗", "bad"),
    "expired": ("◌", "warn"),
    "missing": ("○", "muted"),
    "shadowed": ("○", "muted"),
}


def key_mark(key: Credential) -> Toned:
    return Toned(*_STATES[key.status()])


def key_state(key: Credential, is_next: bool) -> Toned:
    if back := key.retry_at():
        return warn(f"back in {countdown(back)}")
    return Toned("next" if is_next else key.status(), key_mark(key).tone)


def model_rows(deck: Deck, provider: Provider, model: Model) -> Rows:
    """Most needed first: a small window shows only the top rows."""
    context = count(model.context)
    facts: dict[str, Cell] = {
        "Context": warn(f"{context} (suspect)") if model.suspect else context,
        "In / out": model.prices("$"),
        "Can": model.described(),
        "Hidden": model.hidden and warn(model.hidden),
        "Provider": provider.profile.label,
        "Endpoint": urls.display(deck.pools.address(provider)),
        "Input": f"≤ {model.input_cap:,}" if model.input_cap else "",
        "Output": count(model.output) if model.output else "",
        "Cached": f"${price(model.cached_price)}" if model.cached_price else "",
        **{f"> {tier.above // 1000}K": tier.pair("$") for tier in model.rates[1:]},
        "Efforts": " ".join(model.efforts),
        "Weights": "open" if model.open_weights else "",
        "Released": model.released,
        "Name": model.name,
    }
    return labelled(facts) + _other_offers(deck, model)


def _other_offers(deck: Deck, model: Model) -> Rows:
    others = [m for m in deck.shelf.index(hidden=False).copies_of(model) if m.key != model.key]
    if not others:
        return []
    rows: Rows = [[""], [muted(f"{plural(len(others), 'other offer')} (c lists them)")]]
    for other in [m for m in others if m.input_price][:6]:
        rows.append([muted(f"${price(other.input_price)}"), other.provider])
    return rows


def pool_rows(deck: Deck, provider: Provider) -> Rows:
    keys = deck.pools.keys(provider)
    upcoming = deck.pools.next_key(provider)
    rows: Rows = [
        [key_mark(key), key.label, muted(key.masked), key_state(key, key == upcoming)]
        for key in keys[:30]
    ]
    if provider.profile.retired:
        rows.append([warn(provider.profile.retired)])
    elif keys and not upcoming:
        rows.insert(0, [warn(readiness(keys).capitalize() + ".")])
    elif not keys:
        rows.append([muted(_without_keys(deck, provider))])
    if (listing := deck.shelf.listing(provider)) and listing.error:
        rows.append([warn(f"! {listing.error}")])
    if provider.origin == "override":
        plugin = deck.registry.origins[provider.name]
        rows.append([warn(f"⚠ A plugin overrides the built-in provider: {plugin}")])
    return rows


def _without_keys(deck: Deck, provider: Provider) -> str:
    if deck.pools.is_ready(provider):
        return provider.profile.ambient_auth(deck.around) or "No key needed."
    if deck.pools.turned_away(provider):
        return "It asks for a key. a adds one."
    if provider.takes_keys:
        first_run = None if deck.pools.ready else "e adds your server."
        link = urls.display(provider.profile.signup_url)
        return joined("\n", "No key. a adds one.", first_run, link)
    return "Not signed in. a signs in." if provider.signs_in else provider.profile.description
