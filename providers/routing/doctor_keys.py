"""The doctor's checks of keys: where they lie, who can read them and where they would go."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from .. import urls
from ..credentials import bridge, manage, reverts
from ..credentials.credential import CONFIG, DOTENV, FILE, KEYRING, Credential
from ..directory import Provider
from ..errors import FileError
from ..findings import Finding, error, note, warning
from ..home import auth, env
from ..route import Route
from ..shapes import Json, as_dict, as_list
from ..text import plural
from .slots import Slot

if TYPE_CHECKING:
    from ..deck import Deck


def examine(deck: Deck, used: list[Slot]) -> Iterator[Finding]:
    for provider in deck.pools.with_keys():
        yield from _pool(deck, provider)
    for slot in used:
        if slot.kind == "main":
            yield from _relay(deck, slot.route)
    yield from _stores(deck, used)
    yield from (warning(message.rstrip(".")) for message in reverts.noticed(deck))
    yield from _shared_refresh_tokens(deck)


def _pool(deck: Deck, provider: Provider) -> Iterator[Finding]:
    keys = deck.pools.keys(provider)
    for key in keys:
        yield from _key(deck, provider, key)
        if key.store == DOTENV:
            yield from _dotenv_line(deck, key.variable)
    if len(keys) > 1 and (only := deck.pools.overruling_key(provider)):
        message = f"While {only.variable} is set, Hermes never uses {provider.name}'s other keys"
        yield warning(message, "run `modeldeck keys secure`, or unset the variable")


def _key(deck: Deck, provider: Provider, key: Credential) -> Iterator[Finding]:
    name = f"{provider.name}'s key {key.label} {key.masked}".strip()
    if key.shadowed.startswith("added for"):
        message = f"{name} was {key.shadowed}, and Hermes may send it here anyway"
        yield error(message, "remove it, or restore the entry's address")
    elif key.shadowed and not key.source.startswith("file:"):
        yield note(f"{name} in {key.store} is shadowed: {key.shadowed}")
    if key.dead:
        yield warning(f"{name} was revoked", "sign in again, or remove it")
    if key.stale_cooldown:
        yield warning(
            f"{name} is new, but Hermes may hold the old key's cooldown against it",
            "clear the cooldown",
            repair=lambda: manage.reset(deck.reread(), provider, key),
        )


def _dotenv_line(deck: Deck, variable: str) -> Iterator[Finding]:
    line = deck.env.lines.get(variable)
    disputed = "on which Hermes's two readers disagree"
    if line and "${" in (line.value or ""):
        message = f"{variable} in .env holds a ${{reference}}, {disputed}"
        yield warning(message, "write the key itself there")
    if line and env.trailing_comment(line):
        yield warning(
            f"{variable} in .env has a trailing comment, {disputed}",
            f"move the comment above {variable} in .env",
            repair=partial(env.lift_comment, deck.home, variable),
        )


def _stores(deck: Deck, used: list[Slot]) -> Iterator[Finding]:
    home, pooled = deck.home, deck.pools.every_key()
    stores = {FILE, *(key.store for key in pooled)}  # auth.json holds other secrets too
    stores.update(key.store for slot in used for key in slot.route.keys)
    plain_files = {CONFIG: home.config, DOTENV: home.env, FILE: home.auth}
    for store, path in plain_files.items():
        if store in stores and os.name == "posix" and path.exists() and path.stat().st_mode & 0o044:
            yield warning(
                f"{path} holds keys, and others can read it",
                f"make {path.name} private (0600)",
                repair=partial(path.chmod, 0o600),
            )
    if KEYRING in stores and not bridge.is_current(deck):
        yield (error if deck.hermes.present else note)(
            "Keys are in the keyring, but the bridge that gives them to Hermes is missing or old",
            "install the bridge",
            repair=lambda: bridge.install(deck.reread()),
        )
    if plain := {key.fingerprint for key in pooled if key.store in plain_files}:
        fix = "where there is an OS keyring, run `modeldeck keys secure`"
        yield note(f"{plural(len(plain), 'key')} in plain files", fix)


def _relay(deck: Deck, route: Route) -> Iterator[Finding]:
    profile = route.provider.profile
    keys = deck.pools.keys(route.provider)
    relayed = route.choice.base_url and urls.origin(route.base_url) != urls.origin(profile.base_url)
    if relayed and len(route.keys) > 1 and any(key.endpoint == profile.base_url for key in keys):
        host = profile.get_hostname()
        message = f"After a key rotation Hermes drops model.base_url, and traffic goes to {host}"
        yield warning(message, "give the relay an entry of its own under `providers`")


def _refresh_tokens(value: object) -> Iterator[str]:
    fields: Json = as_dict(value)
    if isinstance(token := fields.get("refresh_token"), str) and token:
        yield token
    for child in (*fields.values(), *as_list(value)):
        yield from _refresh_tokens(child)


def _shared_refresh_tokens(deck: Deck) -> Iterator[Finding]:
    holders: dict[str, set[str]] = {}
    for profile in deck.home.profiles():
        folder = deck.home.root if profile == "default" else deck.home.root / "profiles" / profile
        try:
            for token in _refresh_tokens(auth.load(folder / "auth.json")):
                holders.setdefault(token, set()).add(profile)
        except FileError:
            continue
    for profiles in holders.values():
        if len(profiles) > 1:
            message = (
                f"The profiles {' and '.join(sorted(profiles))} hold the same refresh token; "
                "when one uses it, the other is signed out"
            )
            yield warning(message, "sign in separately in each")
