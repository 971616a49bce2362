"""What the side panes say about the highlighted model and its provider's keys."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..providers import urls
from ..providers.catalog.model import Model
from ..providers.credentials.credential import Credential, readiness
from ..providers.directory import Provider
from ..providers.text import count, countdown, plural, price
from .tones import Cell, Tone, Toned

if TYPE_CHECKING:
    from ..providers.deck import Deck

Rows = list[list[Cell]]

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
        return Toned(f"back in {countdown(back)}", "warn")
    return Toned("next" if is_next else key.status(), key_mark(key).tone)


def model_rows(deck: Deck, provider: Provider, model: Model) -> Rows:
    """Most needed first: a small window shows only the top rows."""
    rates = model.rates[0] if model.rates else None
    context = count(model.context) + (f", input ≤ {model.input_cap:,}" if model.input_cap else "")
    facts: dict[str, Cell] = {
        "Context": Toned(f"{context} (suspect)", "warn") if model.suspect else context,
        "In / out": f"${price(rates.input)} / ${price(rates.output)}" if rates else "unknown",
        "Can": "unknown" if model.tools is None else " ".join(model.abilities) or "text only",
        "Hidden": model.hidden and Toned(model.hidden, "warn"),
        "Provider": provider.profile.label,
        "Endpoint": urls.display(deck.pools.address(provider)),
        "Output": count(model.output) if model.output else "",
        "Cached": f"${price(rates.cache_read)}" if rates and rates.cache_read else "",
        **{
            f"> {tier.above // 1000}K": f"${price(tier.input)} / ${price(tier.output)}"
            for tier in model.rates[1:]
        },
        "Efforts": " ".join(model.efforts),
        "Weights": "open" if model.open_weights else "",
        "Released": model.released,
        "Name": model.name,
    }
    rows: Rows = [[Toned(label, "muted"), value] for label, value in facts.items() if value]
    return rows + _other_offers(deck, model)


def _other_offers(deck: Deck, model: Model) -> Rows:
    others = [m for m in deck.shelf.index(hidden=False).copies_of(model) if m.key != model.key]
    if not others:
        return []
    rows: Rows = [[""], [Toned(f"{plural(len(others), 'other offer')} (c lists them)", "muted")]]
    for other in [m for m in others if m.input_price][:6]:
        rows.append([Toned(f"${price(other.input_price)}", "muted"), other.provider])
    return rows


def pool_rows(deck: Deck, provider: Provider) -> Rows:
    keys, upcoming = deck.pools.keys(provider), deck.pools.next_key(provider)
    rows: Rows = [
        [key_mark(key), key.label, Toned(key.masked, "muted"), key_state(key, key == upcoming)]
        for key in keys[:30]
    ]
    if provider.profile.retired:
        rows.append([Toned(provider.profile.retired, "warn")])
    elif keys and not upcoming:
        rows.insert(0, [Toned(readiness(keys).capitalize() + ".", "warn")])
    elif not keys:
        rows.append([Toned(_without_keys(deck, provider), "muted")])
    if (listing := deck.shelf.listing(provider)) and listing.error:
        rows.append([Toned(f"! {listing.error}", "warn")])
    if provider.origin == "override":
        rows.append(
            [
                Toned(
                    "⚠ A plugin overrides the built-in provider: "
                    f"{deck.registry.origins[provider.name]}",
                    "warn",
                )
            ]
        )
    return rows


def _without_keys(deck: Deck, provider: Provider) -> str:
    if deck.pools.is_ready(provider):
        return provider.profile.ambient_auth(deck.around) or "No key needed."
    if provider.takes_keys:
        link = provider.profile.signup_url
        lines = (
            "No key. a adds one.",
            "" if deck.pools.ready else "e adds your server.",
            link and urls.display(link),
        )
        return "\n".join(filter(None, lines))
    signs_in = provider.profile.hermes_login or provider.profile.login
    return "Not signed in. Press a to sign in." if signs_in else provider.profile.description
