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
from ..findings import Finding
from ..home import auth, env
from ..shapes import Json, as_dict, as_list
from ..text import plural
from .slots import Slot

if TYPE_CHECKING:
    from ..deck import Deck


def examine(deck: Deck, used: list[Slot]) -> Iterator[Finding]:
    keys = [(p, key) for p in deck.directory.everything() for key in deck.pools.keys(p)]
    for provider, key in keys:
        yield from _key(deck, provider, key)
    for provider in deck.pools.with_keys():
        if (only := deck.pools.overruling_key(provider)) and deck.pools.keys(provider)[1:]:
            message = (
                f"While {only.variable} is set, Hermes never uses {provider.name}'s other keys"
            )
            yield Finding("warning", message, "run `modeldeck keys secure`, or unset the variable")
    yield from _redirected(deck, used)
    stores = {key.store for _, key in keys} | {
        key.store for slot in used for key in slot.route.keys
    }
    for store, path in (
        (CONFIG, deck.home.config),
        (DOTENV, deck.home.env),
        (FILE, deck.home.auth),
    ):
        if (
            os.name == "posix"
            and path.exists()
            and (store in stores or store == FILE)
            and path.stat().st_mode & 0o044
        ):
            yield Finding(
                "warning",
                f"{path} holds keys, and others can read it",
                f"make {path.name} private (0600)",
                repair=partial(path.chmod, 0o600),
            )
    if KEYRING in stores and not bridge.is_current(deck):
        message = (
            "Keys are in the keyring, "
            "but the bridge that gives them to Hermes is missing or out of date"
        )
        yield Finding(
            "error" if deck.hermes.present else "note",
            message,
            "install the bridge",
            repair=lambda: bridge.install(deck.reread()),
        )
    if plain := len({key.fingerprint for _, key in keys if key.store in (CONFIG, DOTENV, FILE)}):
        yield Finding(
            "note",
            f"{plural(plain, 'key')} in plain files",
            "where there is an OS keyring, run `modeldeck keys secure`",
        )
    yield from (Finding("warning", message.rstrip(".")) for message in reverts.noticed(deck))
    yield from _shared_refresh_tokens(deck)


def _key(deck: Deck, provider: Provider, key: Credential) -> Iterator[Finding]:
    name = f"{provider.name}'s key {key.label} {key.masked}".strip()
    if key.shadowed.startswith("added for"):
        yield Finding(
            "error",
            f"{name} was {key.shadowed}, and Hermes may send it here anyway",
            "remove it, or restore the entry's address",
        )
    elif key.shadowed and not key.source.startswith("file:"):
        yield Finding("note", f"{name} in {key.store} is shadowed: {key.shadowed}")
    if key.dead:
        yield Finding("warning", f"{name} was revoked", "sign in again, or remove it")
    if key.stale_cooldown:
        message = f"{name} is new, but Hermes may hold the old key's cooldown against it"
        yield Finding(
            "warning",
            message,
            "clear the cooldown",
            repair=lambda: manage.reset(deck.reread(), provider, key),
        )
    line = deck.env.lines.get(key.variable) if key.store == DOTENV else None
    disputed = "on which Hermes's two readers disagree"
    if line and "${" in (line.value or ""):
        message = f"{key.variable} in .env holds a ${{reference}}, {disputed}"
        yield Finding("warning", message, "write the key itself there")
    if line and env.trailing_comment(line):
        yield Finding(
            "warning",
            f"{key.variable} in .env has a trailing comment, {disputed}",
            f"move the comment above {key.variable} in .env",
            repair=partial(env.lift_comment, deck.home.env, key.variable),
        )


def _redirected(deck: Deck, used: list[Slot]) -> Iterator[Finding]:
    for route in (slot.route for slot in used if slot.kind == "main"):
        relayed = route.choice.base_url and urls.origin(route.base_url) != urls.origin(
            route.provider.profile.base_url
        )
        own_addresses = [
            key
            for key in deck.pools.keys(route.provider)
            if key.endpoint == route.provider.profile.base_url
        ]
        if relayed and len(route.keys) > 1 and own_addresses:
            message = (
                "After a key rotation Hermes drops model.base_url, "
                f"and traffic goes to {route.provider.profile.get_hostname()}"
            )
            yield Finding(
                "warning", message, "give the relay an entry of its own under `providers`"
            )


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
            yield Finding("warning", message, "sign in separately in each")
