"""Moves plain keys into the keyring, and back.

A key is always written to its new place, and seen to be there, before the old copy goes.
A run that is killed leaves a key in both places, and the next run finishes the job.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import files
from ..errors import DeckError, FileError, StalePlan
from ..home import auth, env, journal, yaml_text
from ..home.config import LIMIT, REFERENCE, dotted
from ..home.data_edits import with_value
from ..home.yaml_edit import rewrite
from ..home.yaml_text import KeyPath
from ..secrets import Secret, clean_key, usable_key
from ..shapes import Json, as_dict, as_list, as_text, dig
from ..text import plural
from . import bridge, keyring_index, rows, vault
from .credential import CONFIG, DOTENV, FILE, Credential
from .reveal import from_keyring
from .sources import Kept, referenced_variable

if TYPE_CHECKING:
    from ..deck import Deck


class Move(NamedTuple):
    kept: Kept
    secret: Secret

    def __str__(self) -> str:
        return f"{self.kept.label} {self.kept.masked} from {self.kept.came_from}"


def plain_keys(deck: Deck) -> list[Move]:
    if error := deck.config.error or deck.env.error or deck.auth.error:
        raise error
    keys = [key for provider in deck.directory.everything() for key in deck.pools.keys(provider)]
    moves = list(_in_dotenv(deck, keys))
    half_done = {
        (kept.came_from, kept.pool, kept.fingerprint): kept for kept in keyring_index.listed(deck)
    }
    for make in (_in_config, _in_rows):
        for kept, secret in make(deck, keys, lambda: [move.kept.variable for move in moves]):
            moves.append(
                Move(half_done.get((kept.came_from, kept.pool, kept.fingerprint), kept), secret)
            )
    return moves


def _blocks(data: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Json]]:
    """Every mapping in the sections that name a model."""
    sections = (
        "model",
        "providers",
        "custom_providers",
        "fallback_providers",
        "fallback_model",
        "auxiliary",
        "delegation",
    )
    if path and as_dict(data):
        yield path, data
    for step, child in (*as_dict(data).items(), *enumerate(as_list(data))):
        if path or step in sections:
            yield from _blocks(child, (*path, step))


def _inline_keys(data: Any) -> Iterator[tuple[KeyPath, Secret]]:
    for path, block in _blocks(data):
        for name in ("api_key", "api") if path == ("model",) else ("api_key",):
            if "${" not in as_text(block.get(name)) and (
                secret := usable_key(as_text(block.get(name)))
            ):
                yield (*path, name), secret


def _in_dotenv(deck: Deck, keys: list[Credential]) -> Iterator[Move]:
    wanted = {key.variable for key in keys} | {
        referenced_variable(block) for _, block in _blocks(deck.config.raw)
    }
    values = {
        name: secret for name in deck.env.lines if (secret := usable_key(deck.env.values[name]))
    }
    secrets = {secret for name, secret in values.items() if name in wanted}
    for name, secret in values.items():
        if secret in secrets:
            owner = next((key for key in keys if key.variable == name), None)
            pool, label, url = (
                (owner.pool, owner.label, owner.endpoint) if owner else ("", name, "")
            )
            stops_rotation = (
                owner and deck.directory.require(owner.provider).profile.key_var_beats_pool
            )
            exported = name in deck.config.text or not stops_rotation
            yield Move(
                Kept(
                    pool,
                    f"env:{name}",
                    label,
                    secret.masked,
                    secret.fingerprint,
                    url,
                    exported,
                    DOTENV,
                ),
                secret,
            )


def _in_config(
    deck: Deck, keys: list[Credential], taken: Callable[[], list[str]]
) -> Iterator[Move]:
    places: dict[Secret, list[KeyPath]] = {}
    for path, secret in _inline_keys(deck.config.raw):
        places.setdefault(secret, []).append(path)
    for secret, paths in places.items():
        owner = next(
            (
                key
                for key in keys
                if key.secret == secret and key.store == CONFIG and not key.shadowed
            ),
            None,
        )
        pool, label, url = (
            (owner.pool, owner.label, owner.endpoint) if owner else ("", dotted(paths[0]), "")
        )
        variable = keyring_index.free_variable(
            deck, keyring_index.own_variable(dotted(paths[0][:-1])), taken()
        )
        yield Move(
            Kept(
                pool, f"env:{variable}", label, secret.masked, secret.fingerprint, url, True, CONFIG
            ),
            secret,
        )


def _in_rows(deck: Deck, keys: list[Credential], taken: Callable[[], list[str]]) -> Iterator[Move]:
    for key in keys:
        if key.store == FILE and key.secret and not key.inherited:
            provider = deck.directory.require(key.provider)
            kept = keyring_index.describe(
                deck, provider, key.secret, key.label, key.endpoint, taken()
            )
            kept.came_from = FILE
            yield Move(kept, key.secret)


def preview(deck: Deck, *, back: bool) -> list[str]:
    """A line for each key that would move, then any warning."""
    if back:
        return [
            f"{kept.label} {kept.masked} to {kept.came_from or FILE}"
            for kept in keyring_index.listed(deck)
        ]
    lines = [str(move) for move in plain_keys(deck)]
    warning = bridge.service_warning(deck) if lines else ""
    return [*lines, f"! {warning}"] if warning else lines


def secure(deck: Deck, progress: Callable[[str], object] = lambda _: None) -> str:
    with keyring_index.locked(deck):
        deck = deck.reread()
        deck.home.require_unmanaged()
        moves = plain_keys(deck)
        if not moves:
            return "There are no plain keys to move."
        if cause := vault.trouble(deck.state):
            raise DeckError(f"Nothing was moved: {cause}.")
        if deck.hermes.present and not deck.hermes.launcher:
            raise DeckError(
                "Nothing was moved: Hermes uses this home but is not on PATH, "
                "so the bridge cannot be tested."
            )
        checked = _copy_and_verify(deck, moves, progress)
        progress("Removing the plain copies")
        _drop_plain_copies(deck.reread(), moves)
    proof = (
        "Hermes was seen to get each one."
        if checked
        else "No Hermes is installed to test the bridge with."
    )
    return f"Moved {plural(len(moves), 'key')} into the keyring. {proof}"


def _copy_and_verify(deck: Deck, moves: list[Move], progress: Callable[[str], object]) -> bool:
    earlier = {kept.source: kept for kept in keyring_index.listed(deck)}
    for kept, _ in moves:
        if kept.source in earlier and earlier[kept.source].fingerprint != kept.fingerprint:
            raise DeckError(
                f"{kept.variable} holds one key in .env and another in the keyring. "
                "Remove one first."
            )
    try:
        for move in moves:
            progress(f"Copying {move}")
            keyring_index.keep(deck, *move)
        bridge.install(deck.reread())
        progress("Checking that Hermes gets them")
        return bridge.verify(deck.reread(), [move.kept for move in moves])
    except DeckError as error:
        for kept, _ in moves:
            if kept.source not in earlier and kept in keyring_index.listed(deck):
                keyring_index.forget(deck, kept.source)
        bridge.remove_if_unused(deck.reread())
        raise DeckError(f"Nothing was moved: {error}.") from None


def _drop_plain_copies(deck: Deck, moves: list[Move]) -> None:
    references = {secret: f"${{{kept.variable}}}" for kept, secret in moves}
    references |= {
        secret: f"${{{kept.variable}}}" for kept, secret in moves if kept.came_from == CONFIG
    }
    _edit_config_and_journal(deck, lambda text: _with_references(deck, text, references))
    if deck.home.auth.exists():
        with auth.editing(deck.home.auth) as store:
            for kept, secret in moves:
                for row in auth.rows_of(store, kept.pool):
                    if (
                        kept.came_from == FILE
                        and clean_key(as_text(row.get("access_token"))) == secret.reveal()
                    ):
                        del row["access_token"]
                        row |= {"source": kept.source, "secret_fingerprint": kept.fingerprint}
    names: dict[str, str | None] = {
        kept.variable: None for kept, _ in moves if kept.came_from == DOTENV
    }
    env.write(
        deck.home.env,
        names,
        drop=lambda line: line.lstrip()[:1] == "#" and any(s.reveal() in line for s in references),
    )


def _with_references(deck: Deck, text: str, references: dict[Secret, str]) -> str:
    try:
        data = yaml_text.parse(text, deck.home.config).settings
        for path, secret in list(_inline_keys(data)):
            data = with_value(data, path, references.get(secret, dig(data, *path)))
        text = rewrite(text, data, deck.home.config)[0]
    except FileError:
        if text == deck.config.text:
            raise
    for secret, reference in references.items():  # what is left is in comments or other settings
        whole = rf"(?<![\w-]){re.escape(secret.reveal())}(?![\w-])"
        replaced = re.sub(whole, reference, text) if len(secret.reveal()) >= 12 else text
        text = replaced if _parses(deck, replaced) else re.sub(whole, f'"{reference}"', text)
    return text


def _parses(deck: Deck, text: str) -> bool:
    try:
        yaml_text.parse(text, deck.home.config)
    except FileError:
        return False
    return True


def _edit_config_and_journal(deck: Deck, edit: Callable[[str], str]) -> None:
    """The journal gets the same edit, so older changes can still be undone exactly."""
    with journal.locked(deck.state):
        if (files.read_text(deck.home.config, LIMIT) or "") != deck.config.text:
            raise StalePlan(f"{deck.home.config} changed meanwhile. Run this again.")
        edited = edit(deck.config.text)
        deck.config.with_text(edited)  # raises unless it still parses
        journal.rewrite_texts(deck.state, edit)
        if edited != deck.config.text:
            files.sweep_temporaries(deck.home.config)
            files.write_atomic(deck.home.config, edited.encode(), holds_key=True)


def restore(deck: Deck) -> str:
    """Each key returns to its file; one that began in the keyring goes to auth.json."""
    with keyring_index.locked(deck):
        deck = deck.reread()
        moves = [
            Move(kept, from_keyring(deck.state, kept.source, kept.label))
            for kept in keyring_index.listed(deck)
        ]
        if error := deck.config.error or deck.env.error or deck.auth.error:
            raise error
        inline = {kept.variable: secret for kept, secret in moves if kept.came_from == CONFIG}
        _edit_config_and_journal(deck, lambda text: _with_keys(deck, text, inline))
        named = set(re.findall(r"\w+", deck.reread().config.text))
        as_variables = [m for m in moves if m.kept.came_from == DOTENV or m.kept.variable in named]
        if as_variables:
            env.write(
                deck.home.env, {kept.variable: secret.reveal() for kept, secret in as_variables}
            )
        for move in moves:
            if move.kept.came_from not in (DOTENV, CONFIG):
                _back_to_row(deck, move)
            keyring_index.forget(deck, move.kept.source)
        bridge.remove(deck.reread())
    return f"Moved {plural(len(moves), 'key')} back into files, and removed the bridge."


def _with_keys(deck: Deck, text: str, inline: dict[str, Secret]) -> str:
    if not _parses(deck, text):
        return text
    data = yaml_text.parse(text, deck.home.config).settings
    for path, block in list(_blocks(data)):
        for name, value in block.items():
            if (reference := REFERENCE.fullmatch(as_text(value))) and reference[1] in inline:
                data = with_value(data, (*path, name), inline[reference[1]].reveal())
    return rewrite(text, data, deck.home.config)[0]


def _back_to_row(deck: Deck, move: Move) -> None:
    kept, key = move.kept, move.secret.reveal()
    with auth.editing(deck.home.auth) as store:
        pool = rows.pool_in(store, kept.pool)
        row = next(
            (r for r in pool if r.get("source") == kept.source or r.get("access_token") == key),
            None,
        )
        if row is None:
            pool.append(
                row := rows.new_row(os.urandom(3).hex(), kept.label, "manual", kept.endpoint)
            )
            rows.renumber(pool)
        row.pop("secret_fingerprint", None)
        row |= {"source": "manual", "access_token": key}
