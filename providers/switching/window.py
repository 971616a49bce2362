"""A route's context window: small sources in order, the first answer winning.

Each source also says what Hermes takes from it, so the two can be compared.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from .. import trace, urls
from ..catalog.endpoint import Listing, LiveModel
from ..catalog.local_servers import served_as
from ..home.config import PIN_PATHS
from ..route import Answer, Route, Window
from ..shapes import as_count, as_dict, dig
from ..text import count
from . import window_cache
from .families import DEFAULT_WINDOW, family_window

if TYPE_CHECKING:
    from ..deck import Deck

_BEDROCK_DEFAULT = 128_000


class _Question:
    def __init__(self, deck: Deck, route: Route) -> None:
        self.deck, self.route, self.rules = deck, route, deck.hermes.rules
        self.model, self.url = route.model, route.base_url
        self.listing = deck.listings.known(self.url) or Listing(error="not asked yet", at=0)
        self.live = served_as(self.listing, self.model)
        # Hermes goes by the host: it asks an unknown one, and looks a known one up.
        vendor = deck.directory.vendor_at(self.url)
        self.vendor = vendor if vendor and deck.directory.hermes_knows(vendor) else None
        self.profile = (self.vendor or route.provider).profile


def _pin(q: _Question) -> Answer:
    pin = q.route.choice.pin
    typed = q.deck.config.text_at(*PIN_PATHS)
    if pin and pin == q.deck.config.model.pin and not typed.replace("_", "").isdigit():
        return Answer("pinned", pin, note=f"Hermes ignores `{typed}`: it needs a plain number")
    return Answer("pinned", pin, pin)


def _config(q: _Question) -> Answer:
    config = q.deck.config
    entries = [entry for entry in config.entries if entry.base_url == q.url]
    for entry in entries:
        if tokens := entry.models.get(q.model):
            readable = as_count(dig(entry.settings, "models", q.model, "context_length"))
            return Answer("config", tokens, readable, f"{entry.name}'s entry for this model")
    for entry in entries:
        if tokens := config.count_at((*entry.path, "context_length")):
            read = tokens if q.rules.entry_context_length else None
            return Answer("config", tokens, read, f"{entry.name}'s own context_length")
    return Answer("config")


def _override(q: _Question, model: str = "") -> Answer:
    overrides = as_dict(q.deck.config.get("model_overrides"))
    provider = q.route.provider
    wanted = model or q.model.lower()
    sections = (
        overrides.get(provider.name),
        overrides.get(provider.catalog_id),
        model and overrides,
    )
    for models in sections:
        for name, settings in as_dict(models).items():
            tokens = as_count(dig(settings, "context_window"))
            if tokens and str(name).lower() == wanted:
                read = tokens if q.rules.model_overrides else None
                return Answer("model_overrides", tokens, read)
    return Answer("model_overrides")


def _fixed(q: _Question) -> Answer:
    owners = (q.profile, *q.deck.registry.profiles.values())
    tokens = next(filter(None, (owner.fixed_window(q.model, q.url) for owner in owners)), None)
    return Answer("fixed by the endpoint", tokens, tokens)


def _cache(q: _Question) -> Answer:
    if q.profile.volatile_windows or (urls.is_local(q.url) and q.live and q.live.context):
        return Answer("cache", note="not used: the server is asked each time")
    theirs = window_cache.cached_by_hermes(q.deck, q.route)
    if ours := window_cache.learned(q.deck, q.route):
        return Answer("cache", ours, theirs, "learned from an overflow error", measured=True)
    if theirs and q.live and q.live.context not in (None, theirs):
        return Answer("cache", None, theirs, f"Hermes's cache is stale at {theirs:,}")
    in_force = None if q.listing.server == "Ollama" else theirs  # there Hermes caches the maximum
    return Answer("cache", in_force, theirs, "Hermes's own" if theirs else "")


def _bedrock(q: _Question) -> Answer:
    if q.route.provider.profile.auth_type != "aws_sdk":
        return Answer("Bedrock's table")
    tokens = q.route.provider.profile.table_window(q.model)
    return Answer("Bedrock's table", tokens, tokens or _BEDROCK_DEFAULT)


def _endpoint(q: _Question) -> Answer:
    if q.vendor or q.listing.server:
        return Answer("endpoint /models")
    tokens = q.live.context if q.live else None
    near = q.live or _as_hermes_matches(q.listing, q.model)
    note = "" if tokens else q.listing.error or "it gives no window for this model"
    assumed = near and near.assumed
    return Answer("endpoint /models", tokens, assumed, note, as_of=q.listing.at, measured=True)


def _as_hermes_matches(listing: Listing, model: str) -> LiveModel | None:
    """Hermes settles for the only model listed, or the first whose id overlaps."""
    for name, live in listing.models.items():
        if len(listing.models) == 1 or model in name or name in model:
            return live
    return None


def _local_server(q: _Question) -> Answer:
    server, live = q.listing.server, q.live
    if not server:
        return Answer("local server")
    if not live:
        return Answer(server, note="it does not list this model")
    if live.context:
        note = "" if live.trained in (None, live.context) else f"trained for {live.trained:,}"
        return Answer(server, live.context, live.assumed, note, as_of=q.listing.at, measured=True)
    if q.vendor:
        return Answer(server, live.trained, live.assumed)
    return Answer(f"{server}: not loaded, at most", live.trained, live.assumed, guess=True)


def _vendor_list(q: _Question) -> Answer:
    if not q.vendor:
        return Answer("provider's list")
    source = f"{q.profile.label}'s list"
    live = q.live
    reads = q.profile.lists_windows
    if live and live.context:
        assumed = live.input_cap or live.context if reads else None
        return Answer(source, live.context, assumed, as_of=q.listing.at, measured=True)
    if documented := q.profile.table_window(q.model):
        return Answer(f"{q.profile.label}'s usual", documented, documented, q.listing.error)
    return Answer(source, note=q.listing.error)


def _models_dev(q: _Question) -> Answer:
    provider = q.route.provider
    seller = provider.catalog_id or (q.vendor.catalog_id if q.vendor else "")
    # What a local server has in force is its own setting, whoever made the model.
    local = provider.profile.volatile_windows and urls.is_local(q.url)
    found = q.deck.catalog.find(seller, q.model) if seller and not local else None
    by_name = provider.built_in and provider.catalog_id
    looked_up_as = provider.name if by_name else q.vendor and q.vendor.catalog_id
    reads = q.vendor and looked_up_as not in q.rules.uncatalogued_providers
    if found and (tokens := found.context):
        note = "suspect: its output limit is larger" if found.suspect else ""
        as_of = q.deck.catalog.fetched_at
        return Answer("models.dev", tokens, tokens if reads else None, note, as_of=as_of)
    fallback = _override(q, "_default") if q.vendor else None
    return fallback if fallback and fallback.tokens else Answer("models.dev")


def _openrouter(q: _Question) -> Answer:
    found = q.deck.catalog.find("openrouter", q.model) if "/" in q.model else None
    return Answer("guess: same id at OpenRouter", found and found.context, guess=True)


def _family(q: _Question) -> Answer:
    family, tokens = family_window(q.model) or ("", None)
    note = family and f"it holds `{family}`"
    return Answer("guess from the name", tokens, tokens, note, guess=True)


def _default(q: _Question) -> Answer:
    return Answer("guess: the default", DEFAULT_WINDOW, DEFAULT_WINDOW, guess=True)


SOURCES: tuple[Callable[[_Question], Answer], ...] = (
    _pin,
    _config,
    _override,
    _fixed,
    _cache,
    _bedrock,
    _endpoint,
    _local_server,
    _vendor_list,
    _models_dev,
    _openrouter,
    _family,
    _default,
)


def window_for(deck: Deck, route: Route, *, as_hermes: bool) -> Window:
    """With `as_hermes`, Hermes's figure, unless the server itself says otherwise."""
    question = _Question(deck, route)
    window = Window(0, "", answers=tuple(source(question) for source in SOURCES))
    for answer in window.answers:
        trace.step(f"window from {answer.source}: {count(answer.tokens)} {answer.note}")
    chosen = window.best
    tokens = window.best.tokens or DEFAULT_WINDOW
    if as_hermes and not chosen.measured and window.hermes_tokens != tokens:
        chosen, tokens = window.assumed, window.hermes_tokens
    cap = (question.live and question.live.input_cap) or route.facts.input_cap
    cap = cap if cap and cap < tokens else None
    return Window(tokens, chosen.source, chosen.guess, cap, window.answers)
