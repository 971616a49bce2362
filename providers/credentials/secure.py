"""Moves plain keys into the keyring, and back.

A key is always written to its new place, and seen to be there, before the old copy goes.
A run that is killed leaves a key in both places, and the next run finishes the job.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from .. import files
from ..errors import DeckError, FileError, StalePlan
from ..home import auth, env, journal, yaml_text
from ..home.config import LIMIT, REFERENCE
from ..home.data_edits import with_value
from ..home.yaml_edit import rewrite
from ..secrets import Secret, clean_key
from ..shapes import as_text, dig
from ..text import plural
from . import bridge, keyring_index, plain_keys, rows, vault
from .credential import CONFIG, DOTENV, FILE
from .plain_keys import Move
from .reveal import from_keyring

if TYPE_CHECKING:
    from ..deck import Deck


def preview(deck: Deck, *, back: bool) -> list[str]:
    """A line for each key that would move, then any warning."""
    if back:
        listed = keyring_index.listed(deck)
        return [f"{kept.label} {kept.masked} to {kept.came_from or FILE}" for kept in listed]
    lines = [str(move) for move in plain_keys.find(deck)]
    warning = bridge.service_warning(deck) if lines else ""
    return [*lines, f"! {warning}"] if warning else lines


def secure(deck: Deck, progress: Callable[[str], object] = lambda _: None) -> str:
    with keyring_index.locked(deck):
        deck = deck.reread()
        deck.home.require_unmanaged()
        moves = plain_keys.find(deck)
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
    untested = "No Hermes is installed to test the bridge with."
    proof = "Hermes was seen to get each one." if checked else untested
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
    # Of a key's variables, the one that was made for the config goes in the config.
    ranked = sorted(moves, key=lambda move: move.kept.came_from == CONFIG)
    references = {secret: f"${{{kept.variable}}}" for kept, secret in ranked}
    _edit_config_and_journal(deck, lambda text: _with_references(deck, text, references))
    if in_rows := [move for move in moves if move.kept.came_from == FILE]:
        _empty_rows(deck, in_rows)

    def commented_out_copy(line: str) -> bool:
        return line.lstrip().startswith("#") and any(key.reveal() in line for key in references)

    in_dotenv = (kept.variable for kept, _ in moves if kept.came_from == DOTENV)
    env.write(deck.home, dict.fromkeys(in_dotenv), drop=commented_out_copy)


def _empty_rows(deck: Deck, moves: list[Move]) -> None:
    with auth.editing(deck.home.auth) as store:
        for kept, secret in moves:
            for row in auth.rows_of(store, kept.pool):
                if clean_key(as_text(row.get("access_token"))) == secret.reveal():
                    del row["access_token"]
                    row |= {"source": kept.source, "secret_fingerprint": kept.fingerprint}


def _with_references(deck: Deck, text: str, references: dict[Secret, str]) -> str:
    try:
        data = yaml_text.parse(text, deck.home.config).settings
        for path, secret in list(plain_keys.inline_keys(data)):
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
        deck.home.require_unmanaged()
        deck.require_readable()
        moves = [
            Move(kept, from_keyring(deck.state, kept.source, kept.label))
            for kept in keyring_index.listed(deck)
        ]
        inline = {kept.variable: secret for kept, secret in moves if kept.came_from == CONFIG}
        _edit_config_and_journal(deck, lambda text: _with_keys(deck, text, inline))
        still_named = set(re.findall(r"\w+", deck.reread().config.text))
        variables = {
            kept.variable: secret.reveal()
            for kept, secret in moves
            if kept.came_from == DOTENV or kept.variable in still_named
        }
        env.write(deck.home, variables)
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
    for path, block in list(plain_keys.blocks(data)):
        for name, value in block.items():
            if (reference := REFERENCE.fullmatch(as_text(value))) and reference[1] in inline:
                data = with_value(data, (*path, name), inline[reference[1]].reveal())
    return rewrite(text, data, deck.home.config)[0]


def _back_to_row(deck: Deck, move: Move) -> None:
    kept, key = move.kept, move.secret.reveal()
    with auth.editing(deck.home.auth) as store:
        pool = rows.pool_in(store, kept.pool)
        own = (r for r in pool if r.get("source") == kept.source or r.get("access_token") == key)
        if (row := next(own, None)) is None:
            row = rows.new_row(os.urandom(3).hex(), kept.label, "manual", kept.endpoint)
            pool.append(row)
            rows.renumber(pool)
        row.pop("secret_fingerprint", None)
        row |= {"source": "manual", "access_token": key}
