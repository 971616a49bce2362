"""Logins that modeldeck made itself: signing in, keeping the tokens and refreshing them."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from .. import files
from ..directory import Provider
from ..errors import DeckError
from ..profile import Login
from ..secrets import Secret
from ..shapes import Json, as_number, as_text
from . import cooldown, rows, vault
from .credential import Credential
from .sources import Kept, KeptList, claims, expiry

if TYPE_CHECKING:
    from ..deck import Deck
    from .oauth import Prompt

REFRESH_AHEAD_SECONDS = 120


class Tokens(msgspec.Struct, frozen=True):
    access: str
    refresh: str
    client_id: str
    expires_at: float | None
    refresh_at: float | None

    def __post_init__(self) -> None:
        for token in (self.access, self.refresh):
            Secret(token)  # from here on it is redacted

    @property
    def fresh(self) -> bool:
        return self.refresh_at is None or time.time() < self.refresh_at

    def __repr__(self) -> str:
        return "Tokens(…)"


_held: dict[str, Tokens] = {}


def hermes_login_command(deck: Deck, provider: Provider) -> list[str] | None:
    """What to hand over to, for a login that only Hermes may make."""
    if provider.profile.retired:
        raise DeckError(provider.profile.retired)
    if provider.profile.login:
        return None
    if not provider.profile.hermes_login:
        raise DeckError(f"{provider.name} has no login. Use `modeldeck keys add {provider.name}`.")
    arguments = ["auth", "add", provider.name]
    if deck.hermes.launcher is None:
        command = " ".join(["hermes", *arguments])
        raise DeckError(f"Only Hermes can sign in to {provider.name}: run `{command}`.")
    return [str(deck.hermes.launcher), "-p", deck.home.profile, *arguments]


def sign_in(
    deck: Deck,
    provider: Provider,
    show: Callable[[Prompt], object],
    stop: threading.Event,
    client_id: str = "",
) -> str:
    from . import oauth

    login = provider.profile.login
    assert login
    with deck.own.editing("oauth-clients", dict[str, str]) as known:
        host_id = known.setdefault("host", os.urandom(16).hex())
        client_id = client_id or known.get(provider.name) or login.client_id
    if not client_id:
        raise DeckError(
            f"{provider.name} needs the client id of an OAuth app of your own (--client-id). "
            f"Or let Hermes sign in: `hermes auth add {provider.name}`."
        )
    if login.device_url:
        answer = oauth.device_flow(login, client_id, show, stop)
    else:
        ours = {"agent_name_hint": "modeldeck", "ext_agent_host_id": host_id}
        answer = oauth.code_flow(login, client_id, show, stop, ours if login.registers else {})
    with deck.own.editing("oauth-clients", dict[str, str]) as known:
        known[provider.name] = answer["client_id"]
    return _keep_login(deck, provider, answer)


def _keep_login(deck: Deck, provider: Provider, answer: Json) -> str:
    tokens = _tokens_from(answer, "")
    source = f"login:{os.urandom(4).hex()}"
    label = as_text(claims(as_text(answer.get("id_token"))).get("email")) or "signed in"
    place = _save(deck, source, tokens)
    url = provider.profile.default_url(deck.around)
    kept = Kept.of(Secret(tokens.access), provider.pool, source, label, url)
    kept.expires_at = tokens.expires_at
    replaced = [
        key.source
        for key in deck.pools.keys(provider)
        if key.source.startswith("login:") and (key.dead or key.label == label)
    ]
    with deck.state.editing("logins", KeptList) as index:
        index.items.append(kept)
    for old in replaced:
        forget(deck, old)
    return f"Signed in to {provider.name}. The tokens are {place}."


def access_token(deck: Deck, key: Credential, rejected: str = "") -> str:
    """A token that is good now. `rejected` is one that the provider has just refused."""
    held = _held.get(key.source)
    if held and held.fresh and held.access != rejected:
        return held.access
    # Refresh tokens are single-use. Whoever waited for the lock finds the work already done.
    with files.locked(deck.state.path / "tokens" / f"{_file_name(key.source)}.lock", wait=60):
        tokens = _load(deck, key)
        if tokens.refresh and (not tokens.fresh or tokens.access == rejected):
            tokens = _refresh(deck, key, tokens)
    _held[key.source] = tokens
    return tokens.access


def _refresh(deck: Deck, key: Credential, old: Tokens) -> Tokens:
    from . import oauth

    login: Login | None = deck.directory.require(key.provider).profile.login
    if login is None:
        return old
    try:
        tokens = _tokens_from(oauth.refresh(login, old.client_id, old.refresh), old.refresh)
    except DeckError as error:
        if isinstance(error, oauth.OAuthRefusal) and error.code in cooldown.TERMINAL_REASONS:
            with rows.editing_row(deck, key) as row:
                cooldown.mark(row, 401, error.code, 0)
        elif time.time() < (old.expires_at or 0):
            return old
        raise
    _save(deck, key.source, tokens)
    with deck.state.editing("logins", KeptList) as index:
        for kept in index.items:
            if kept.source == key.source:
                kept.expires_at = tokens.expires_at
    return tokens


def _tokens_from(answer: Json, earlier_refresh: str) -> Tokens:
    access = as_text(answer["access_token"])
    now = time.time()
    lifetime = as_number(answer.get("expires_in"))
    until = now + lifetime if lifetime else expiry({}, access)
    refresh_at = until and until - min(REFRESH_AHEAD_SECONDS, (until - now) / 2)
    refresh = as_text(answer.get("refresh_token")) or earlier_refresh
    return Tokens(access, refresh, answer["client_id"], until, refresh_at)


def _file_name(source: str) -> str:
    return source.removeprefix("login:")


def _save(deck: Deck, source: str, tokens: Tokens) -> str:
    """A private file takes over whenever the keyring fails: a new refresh token is the only one."""
    folder = deck.state.sub("tokens")
    name = _file_name(source)
    try:
        vault.write(deck.state, source, Secret(msgspec.json.encode(tokens).decode()))
    except vault.KeyringUnavailable as error:
        folder.save(name, tokens)
        return f"in {folder.file(name)}, readable only by you, because {error}"
    folder.file(name).unlink(missing_ok=True)
    return "in the OS keyring"


def _load(deck: Deck, key: Credential) -> Tokens:
    if tokens := deck.state.sub("tokens").load(_file_name(key.source), Tokens):
        return tokens
    if text := vault.read(deck.state, key.source):
        return msgspec.json.decode(text, type=Tokens)
    raise DeckError(f"The login {key.label} is gone. Sign in again.")


def forget(deck: Deck, source: str) -> None:
    with deck.state.editing("logins", KeptList) as index:
        index.items = [kept for kept in index.items if kept.source != source]
    deck.state.sub("tokens").file(_file_name(source)).unlink(missing_ok=True)
    _held.pop(source, None)
    with suppress(vault.KeyringUnavailable):
        vault.delete(deck.state, source)
