"""Tests a key without spending anything."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from .. import net, urls
from ..catalog.endpoint import Endpoint
from ..errors import DeckError
from ..route import Choice
from ..shapes import as_dict
from ..switching.probe import endpoint_of
from ..switching.resolve import resolve, with_key
from ..text import clock_time, joined
from ..wire.classify import classify_reply
from .credential import Credential
from .reveal import reveal

if TYPE_CHECKING:
    from ..deck import Deck

State = Literal["valid", "invalid", "no credit", "unknown"]
_WRONG_KEY = "modeldeck-wrong-on-purpose"


class Verdict(NamedTuple):
    state: State
    detail: str = ""


def check(deck: Deck, key: Credential) -> Verdict:
    never_sent = key.shadowed and key.source.startswith(("file:", "model_config"))
    if never_sent or key.status() in ("missing", "expired"):
        return Verdict("unknown", key.explanation())
    provider = deck.directory.require(key.provider)
    url = deck.pools.configured_url(provider) if provider.built_in else key.endpoint
    route = resolve(deck, Choice(provider.name, "", url))
    if provider.origin == "catalogue" and key.secret and key.variable:
        host = urls.host(key.endpoint)
        return Verdict("unknown", f"not sent: {host} is from the catalogue, and is not chosen yet")
    own = next((each for each in route.keys if each.id == key.id), key)
    try:
        endpoint = endpoint_of(with_key(deck, route, own), reveal(deck, key))
        return _ask_provider(endpoint) or _ask_model_list(endpoint)
    except DeckError as error:
        return Verdict("unknown", str(error))


def _ask_provider(endpoint: Endpoint) -> Verdict | None:
    """The provider's own check, if it has one and this address offers it."""
    profile, how = endpoint.profile, endpoint.profile.key_check
    at_vendor = urls.origin(endpoint.base_url) == urls.origin(profile.base_url)
    if how is None or (urls.is_http(how.path) and not at_vendor):
        return None
    base = urls.without_v1(endpoint.base_url) if how.beside_v1 else endpoint.base_url
    reply = endpoint.fetch(how.path if urls.is_http(how.path) else urls.join(base, how.path))
    if reply.status == 200 and (answer := as_dict(reply.json())):
        return Verdict(*how.read(answer)) if how.read else Verdict("valid")
    return None if reply.status in (200, 404, 405) else _refusal(endpoint, reply)


def _ask_model_list(endpoint: Endpoint) -> Verdict:
    if not endpoint.profile.supports_health_check:
        return Verdict("unknown", "this provider has no free check")
    reply = endpoint.fetch(url := endpoint.models_url)
    if b'"llamacpp"' in reply.body:  # its list is open, but its settings are not
        reply = endpoint.fetch(url := urls.join(urls.without_v1(endpoint.base_url), "/props"))
    if reply.status != 200:
        return _refusal(endpoint, reply)
    if endpoint._replace(key=_WRONG_KEY).fetch(url).status == 200:
        return Verdict("unknown", "the model list is public, which proves nothing")
    return Verdict("valid", _quota(reply))


def _refusal(endpoint: Endpoint, reply: net.Reply) -> Verdict:
    error = classify_reply(reply.status, reply.headers, reply.body, endpoint.profile)
    if "missing scopes" in str(error).lower():
        return Verdict("valid", "restricted: it may not list models")
    if error.kind == "billing":
        return Verdict("no credit", str(error))
    if error.kind in ("auth", "auth_permanent"):
        return Verdict("invalid", str(error))
    resets = f"resets {clock_time(error.retry_at)}" if error.retry_at else ""
    return Verdict("unknown", joined("; ", str(error), resets))


def _quota(reply: net.Reply) -> str:
    names = ("x-ratelimit-remaining-requests", "anthropic-ratelimit-requests-remaining")
    left = next(filter(None, map(reply.headers.get, names)), None)
    return f"{left} requests left in this period" if left else ""
