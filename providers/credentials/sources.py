"""Keys that live outside a pool's rows: variables, the config, logins and the keyring."""

from __future__ import annotations

import base64
import itertools
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field

from .. import files
from ..directory import CUSTOM, Provider
from ..errors import FileError
from ..home.auth import timestamp
from ..home.config import KEY_PATHS, REFERENCE
from ..home.yaml_text import KeyPath
from ..secrets import Secret, usable_key
from ..shapes import Json, as_dict, as_text, dig
from .credential import CONFIG, FILE, HERMES_LOGIN, KEYRING, OWN_LOGIN, SHELL, variable_in

if TYPE_CHECKING:
    from ..deck import Deck


class Kept(Struct):
    """A key or a login that modeldeck keeps. It says where the secret is, never what it is."""

    pool: str
    source: str
    label: str
    masked: str
    fingerprint: str
    endpoint: str
    exported: bool = True  # Hermes gets it as a variable, and not only in the pool
    came_from: str = ""  # the file that `keys secure` took it from
    expires_at: float | None = None

    @classmethod
    def of(cls, secret: Secret, pool: str, source: str, label: str, endpoint: str) -> Kept:
        return cls(pool, source, label, secret.masked, secret.fingerprint, endpoint)

    @property
    def variable(self) -> str:
        return variable_in(self.source)


class KeptList(Struct):
    items: list[Kept] = field(default_factory=list[Kept])


class Found(Struct, frozen=True):
    source: str
    label: str
    store: str
    secret: Secret | None = None
    kept: Kept | None = None
    endpoint: str = ""
    expires_at: float | None = None
    shadowed: str = ""


def discover(deck: Deck, provider: Provider) -> Iterator[Found]:
    """In the order that Hermes would add them to the pool. The first of a source wins."""
    yield from _config_keys(deck, provider)
    yield from _variables(deck, provider)
    yield from _kept(deck, provider)
    if provider.profile.hermes_login:
        yield from _hermes_login(as_dict(deck.auth.states.get(provider.name)), provider)
    for path, dotted_field in provider.profile.token_files:
        yield from _token_file(Path(path), dotted_field.split("."), provider)


def key_variables(deck: Deck, provider: Provider) -> list[str]:
    if provider.entry:
        return [provider.entry.key_env] if provider.entry.key_env else []
    names = list(provider.profile.key_vars)
    if deck.hermes.rules.numbered_variables and provider.built_in:
        for name in provider.profile.key_vars:
            numbered = (f"{name}_{number}" for number in itertools.count(2))
            names += itertools.takewhile(deck.env.values.__contains__, numbered)
    return names


def in_row(row: Json) -> Found:
    """The key that a pool's row holds itself."""
    source = as_text(row.get("source")) or "manual"
    token = as_text(row.get("agent_key") or row.get("access_token"))
    store = HERMES_LOGIN if row.get("auth_type") == "oauth" else FILE
    url = as_text(row.get("inference_base_url") or row.get("base_url"))
    return Found(source, source, store, usable_key(token), None, url, expiry(row, token))


def referenced_variable(settings: Json) -> str:
    """The variable that a config entry takes its key from."""
    if reference := REFERENCE.fullmatch(as_text(settings.get("api_key"))):
        return reference[1]
    return as_text(settings.get("key_env") or settings.get("api_key_env"))


def _kept(deck: Deck, provider: Provider) -> Iterator[Found]:
    entry = provider.entry
    named = [referenced_variable(entry.settings)] if entry else provider.profile.key_vars
    for kept in deck.pools.kept:
        if kept.pool == provider.pool or (kept.variable and kept.variable in named):
            store = KEYRING if kept.variable else OWN_LOGIN
            endpoint = kept.endpoint if kept.pool == provider.pool else ""
            yield Found(kept.source, kept.label, store, None, kept, endpoint, kept.expires_at)


def _variables(deck: Deck, provider: Provider) -> Iterator[Found]:
    for name in key_variables(deck, provider):
        secret = usable_key(deck.env.values.get(name, ""))
        if secret:
            yield Found(f"env:{name}", name, deck.env.where(name), secret)
        inherited = usable_key(deck.env.shell.get(name, ""))
        if inherited and inherited != secret:
            yield Found(f"shell:{name}", name, SHELL, inherited, shadowed=f".env also sets {name}")


def _config_keys(deck: Deck, provider: Provider) -> Iterator[Found]:
    entry, block = provider.entry, deck.config.model
    if entry and entry.key:
        store = _store_behind(deck, (*entry.path, "api_key"))
        yield Found(f"config:{entry.title}", entry.title, store, entry.key, endpoint=entry.base_url)
    main = deck.directory.find(block.provider or CUSTOM) if block.key else None
    if not main or not (path := deck.config.first_set(*KEY_PATHS)):
        return
    found = partial(Found, "model_config", "model.api_key", _store_behind(deck, path), block.key)
    if entry and entry.key == block.key:
        return
    if main.name == CUSTOM == provider.name:
        yield found(endpoint=block.base_url or provider.profile.default_url(deck.around))
    elif main.name == CUSTOM and entry and entry.base_url == block.base_url:
        yield found(endpoint=entry.base_url)
    elif main.name == provider.name:
        yield found(shadowed="Hermes reads model.api_key only for the provider `custom`")


def _store_behind(deck: Deck, path: KeyPath) -> str:
    reference = REFERENCE.fullmatch(as_text(dig(deck.config.raw, *path)))
    return deck.env.where(reference[1]) if reference else CONFIG


def _hermes_login(state: Json, provider: Provider) -> Iterator[Found]:
    nested = dig(state, "tokens", "access_token")
    token = as_text(state.get("agent_key") or state.get("access_token") or nested)
    if secret := usable_key(token):
        source = "oauth" if provider.profile.auth_type == "oauth_minimax" else "device_code"
        label = as_text(state.get("label")) or "signed in with Hermes"
        url = as_text(state.get("inference_base_url"))
        yield Found(source, label, HERMES_LOGIN, secret, None, url, expiry(state, token))


def _token_file(path: Path, field_path: list[str], provider: Provider) -> Iterator[Found]:
    try:
        document = json.loads(files.read_text(path.expanduser(), files.MEGABYTE) or "null")
    except (FileError, ValueError, RecursionError):
        return
    if secret := usable_key(token := as_text(dig(document, *field_path))):
        why = provider.profile.retired or "another program's login: shown, never used"
        until = expiry(as_dict(dig(document, *field_path[:-1])), token)
        program = path.parent.name.lstrip(".")
        yield Found(f"file:{program}", f"{program} login", str(path), secret, None, "", until, why)


def expiry(fields: Json, token: str) -> float | None:
    names = ("agent_key_expires_at", "expires_at", "expires_at_ms", "expiresAt", "expiry_date")
    stated = (timestamp(fields.get(name)) for name in names)
    return next(filter(None, stated), None) or timestamp(claims(token).get("exp"))


def claims(token: str) -> Json:
    """A JWT's payload, unverified: good for an expiry time or an account id, not for trust."""
    try:
        return as_dict(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==")))
    except (IndexError, ValueError, RecursionError):
        return {}
