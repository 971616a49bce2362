"""A previewed change to config.yaml and the session, and its commit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from .. import files, urls
from ..errors import DeckError, StalePlan
from ..findings import Edit
from ..home import journal
from ..home.config import LIMIT, Config, dotted
from ..home.data_edits import with_value
from ..home.yaml_edit import rewrite
from ..home.yaml_text import BOM, KeyPath
from ..route import Session
from ..secrets import redact

if TYPE_CHECKING:
    from ..deck import Deck

_KEY_LIKE = re.compile(
    r"""(?i)((?:key|token|secret|password|authorization)["']?\s*[:=]\s*["']?(?:bearer\s+)?|\bsk-)"""
    r"""(?!["']?\$\{|…|null\b)[^\s"',}#]+"""
)


class Change(Struct, frozen=True):
    title: str
    before: str = ""
    after: str = ""
    session: tuple[Session, Session] | None = None  # before and after, if it changes
    warnings: tuple[str, ...] = ()
    blockers: tuple[str, ...] = ()
    undoes: str = ""  # the journal entry that it takes back
    deletes_config: bool = False

    @property
    def empty(self) -> bool:
        return self.before == self.after and not self.session and not self.undoes

    @property
    def diff(self) -> str:
        """Only the lines that change, under the name of their section, with keys masked."""
        if self.before == self.after:
            return ""
        text = "\n".join(_changed_lines(self.before, self.after))
        return _KEY_LIKE.sub(r"\1…", urls.without_secrets(redact(text)))


def _changed_lines(before: str, after: str) -> Iterator[str]:
    from difflib import SequenceMatcher

    old, new = (text.removeprefix(BOM).splitlines() for text in (before, after))
    at_top_level = re.compile(r"\w").match
    shown = ""
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            continue
        removed, added = old[start:end], new[new_start:new_end]
        heading = next(filter(at_top_level, reversed(old[:start])), "")
        section = "" if at_top_level((removed or added)[0]) else heading.partition(":")[0]
        if section and section != shown:
            yield f" {section}:"
        shown = section
        yield from (f"-{line}" for line in removed)
        yield from (f"+{line}" for line in added)


def draft(
    deck: Deck,
    title: str,
    edits: Iterable[Edit],
    *,
    shared: Sequence[KeyPath] = (),
    session: Session | None = None,
    warnings: Sequence[str] = (),
    blockers: Sequence[str] = (),
) -> Change:
    """Works out the new text without writing it. What prevents the write becomes a blocker."""
    try:
        text, moved = _edited(deck, list(edits), shared)
    except DeckError as error:
        text, moved = deck.config.text, []
        blockers = list(dict.fromkeys([str(error), *blockers]))
    aliases = (f"{dotted(path)} is a YAML alias of the model, and changes too." for path in moved)
    sessions = None if session is None or session == deck.session else (deck.session, session)
    return Change(title, deck.config.text, text, sessions, (*warnings, *aliases), tuple(blockers))


def _edited(deck: Deck, edits: list[Edit], shared: Sequence[KeyPath]) -> tuple[str, list[KeyPath]]:
    config, wanted = deck.config, deck.config.raw
    if not edits:
        return config.text, []
    if config.error:
        raise config.error
    deck.home.require_unmanaged()
    for path, value in edits:
        wanted = with_value(wanted, path, value)
    return rewrite(config.text, wanted, config.path, shared)


def commit(deck: Deck, change: Change) -> None:
    """Apply exactly this change, or raise and apply none of it."""
    if change.blockers:
        raise DeckError(change.blockers[0])
    if change.empty:
        return
    path, edits_config = deck.home.config, change.before != change.after
    with journal.locked(deck.state):
        on_disk = files.read_text(path, LIMIT) if edits_config else None
        if edits_config and (on_disk or "") != change.before:
            raise StalePlan(f"{path} changed since the preview.")
        if change.session and deck.reread().session != change.session[0]:
            raise StalePlan("The session changed since the preview.")
        # The journal goes first: after a crash, an entry whose edit never landed is harmless.
        entry = change.undoes or journal.record(deck.state, _entry(change, created=on_disk is None))
        try:
            if edits_config:
                _write_config(deck.config, change)
        except DeckError:
            if not change.undoes:
                journal.drop(deck.state, entry)
            raise
        if change.session:
            deck.state.save("session", change.session[1])
        if change.undoes:
            journal.drop(deck.state, entry)


def _entry(change: Change, *, created: bool) -> journal.Entry:
    if change.before == change.after:
        return journal.Entry(change.title, session=change.session)
    return journal.Entry(change.title, change.before, change.after, change.session, created)


def _write_config(config: Config, change: Change) -> None:
    path = config.path
    if change.deletes_config:
        path.resolve().unlink(missing_ok=True)
        return
    gains_key = len(_KEY_LIKE.findall(change.after)) > len(_KEY_LIKE.findall(change.before))
    files.sweep_temporaries(path)
    files.write_atomic(path, change.after.encode(), holds_key=gains_key)
    if files.read_text(path, LIMIT) != change.after:
        raise DeckError(f"Another program wrote {path} at the same moment. Check it, and retry.")
