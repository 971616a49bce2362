"""Finds the keys that lie in plain files, and says how each would be kept in the keyring."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from ..home.config import dotted
from ..home.yaml_text import KeyPath
from ..secrets import Secret, usable_key
from ..shapes import Json, as_dict, as_list, as_text
from . import keyring_index
from .credential import CONFIG, DOTENV, FILE, Credential
from .sources import Kept, referenced_variable

if TYPE_CHECKING:
    from ..deck import Deck

_SECTIONS_WITH_KEYS = """model providers custom_providers fallback_providers fallback_model
    auxiliary delegation""".split()


class Move(NamedTuple):
    kept: Kept
    secret: Secret

    def __str__(self) -> str:
        return f"{self.kept.label} {self.kept.masked} from {self.kept.came_from}"


def find(deck: Deck) -> list[Move]:
    deck.require_readable()
    keys = deck.pools.every_key()
    moves = list(_in_dotenv(deck, keys))
    taken = {move.kept.variable for move in moves}
    # A run that was killed has already given some of these keys their variables.
    half_done = {_identity(kept): kept for kept in keyring_index.listed(deck)}
    for look in (_in_config, _in_rows):
        for kept, secret in look(deck, keys, taken):
            kept = half_done.get(_identity(kept), kept)
            moves.append(Move(kept, secret))
            taken.add(kept.variable)
    return moves


def blocks(data: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Json]]:
    """Every mapping in the sections of a config that may hold a key."""
    if path and as_dict(data):
        yield path, data
    for step, child in (*as_dict(data).items(), *enumerate(as_list(data))):
        if path or step in _SECTIONS_WITH_KEYS:
            yield from blocks(child, (*path, step))


def inline_keys(data: Any) -> Iterator[tuple[KeyPath, Secret]]:
    for path, block in blocks(data):
        for name in ("api_key", "api") if path == ("model",) else ("api_key",):
            written = as_text(block.get(name))
            if "${" not in written and (secret := usable_key(written)):
                yield (*path, name), secret


def _identity(kept: Kept) -> tuple[str, str, str]:
    return kept.came_from, kept.pool, kept.fingerprint


def _kept(secret: Secret, variable: str, owner: Credential | None, label: str, file: str) -> Kept:
    """A key with no owner is one that only a fallback or a side task uses."""
    pool, label, url = (owner.pool, owner.label, owner.endpoint) if owner else ("", label, "")
    kept = Kept.of(secret, pool, f"env:{variable}", label, url)
    kept.came_from = file
    return kept


def _in_dotenv(deck: Deck, keys: list[Credential]) -> Iterator[Move]:
    owners = {key.variable: key for key in reversed(keys)}
    used = {*owners, *(referenced_variable(block) for _, block in blocks(deck.config.raw))}
    values = {name: usable_key(deck.env.values[name]) for name in deck.env.lines}
    secrets = {secret for name, secret in values.items() if name in used}
    for name, secret in values.items():
        if secret and secret in secrets:  # a copy under another name goes too
            owner = owners.get(name)
            kept = _kept(secret, name, owner, name, DOTENV)
            if owner and deck.directory.require(owner.provider).profile.key_var_beats_pool:
                kept.exported = name in deck.config.text  # as a variable it stops the rotation
            yield Move(kept, secret)


def _in_config(deck: Deck, keys: list[Credential], taken: set[str]) -> Iterator[Move]:
    owners = {key.secret: key for key in reversed(keys) if key.store == CONFIG and not key.shadowed}
    first_places: dict[Secret, KeyPath] = {}
    for path, secret in inline_keys(deck.config.raw):
        first_places.setdefault(secret, path)
    for secret, path in first_places.items():
        usual = keyring_index.own_variable(dotted(path[:-1]))
        variable = keyring_index.free_variable(deck, usual, taken)
        yield Move(_kept(secret, variable, owners.get(secret), dotted(path), CONFIG), secret)


def _in_rows(deck: Deck, keys: list[Credential], taken: set[str]) -> Iterator[Move]:
    for key in keys:
        if key.store == FILE and key.secret and not key.inherited:
            owner = deck.directory.require(key.provider)
            kept = keyring_index.describe(deck, owner, key.secret, key.label, key.endpoint, taken)
            kept.came_from = FILE
            yield Move(kept, key.secret)
