"""Takes back the latest change, keeping whatever others have changed since."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any

from ..errors import DeckError, FileError
from ..home import journal, yaml_text
from ..home.config import dotted
from ..home.data_edits import ABSENT, differences, with_value
from ..home.yaml_edit import rewrite
from ..home.yaml_text import KeyPath
from ..route import Session
from ..shapes import dig, is_dict
from .change import Change

if TYPE_CHECKING:
    from ..deck import Deck

# These stand or fall together: restoring some of them would make half a route.
_ROUTE_FIELDS = "default model name provider base_url api_base api_mode api_key api".split()


def undoable(deck: Deck) -> Iterator[tuple[str, journal.Entry]]:
    """Newest first. A `once` switch that is used up or replaced leaves nothing to take back."""
    for name, entry in journal.entries(deck.state):
        if not entry.session or entry.session[1].once in (None, deck.session.once):
            yield name, entry


def plan_undo(deck: Deck) -> Change:
    name, entry = next(undoable(deck), ("", None))
    if entry is None:
        raise DeckError("There is nothing to undo.")
    title, now = f"undo of “{entry.title}”", deck.config.text
    sessions = None
    if entry.session and entry.session[1].choice == deck.session.choice:
        sessions = (deck.session, Session(entry.session[0].choice))
    if entry.before == entry.after or (now == entry.before and not deck.config.error):
        return Change(title, session=sessions, undoes=name)
    try:
        if deck.config.error:
            raise deck.config.error
        deck.home.require_unmanaged()
        text = entry.before if now == entry.after else _without(deck, entry, now)
    except DeckError as error:
        return Change(title, blockers=(str(error),), undoes=name)
    deletes = entry.created and not text
    return Change(title, now, text, sessions, undoes=name, deletes_config=deletes)


def _without(deck: Deck, entry: journal.Entry, now: str) -> str:
    path = deck.home.config
    before, after = (yaml_text.parse(text, path).settings for text in (entry.before, entry.after))
    wanted = deck.config.raw
    theirs = [changed for changed, _ in differences(after, wanted)]
    for ours, value in _leaves(after, before):
        if clash := next((other for other in theirs if _entangled(ours, other)), None):
            raise DeckError(
                f"{dotted(clash)} has been changed since, so undoing would mix two routes. "
                "`modeldeck undo --forget` drops this step."
            )
        wanted = with_value(wanted, ours, value)
    for section in [name for name, value in wanted.items() if value == {} and dig(after, name)]:
        wanted = with_value(wanted, (section,), before.get(section, ABSENT))
    # Reversing the lines restores comments and quoting too; use that when it means the same.
    reversed_lines = _reverse_lines(entry.before, entry.after, now)
    try:
        if not any(differences(yaml_text.parse(reversed_lines, path).settings, wanted)):
            return reversed_lines
    except FileError:
        pass
    return rewrite(now, wanted, path)[0]


def _leaves(after: Any, before: Any) -> list[tuple[KeyPath, Any]]:
    """Our steps back. A section we began is emptied entry by entry: others may have joined it."""
    steps: list[tuple[KeyPath, Any]] = []
    for path, value in differences(after, before):
        if len(path) == 1 and is_dict(dig(after, *path)) and (value is ABSENT or not value):
            steps += [((*path, key), ABSENT) for key in dig(after, *path)]
        else:
            steps.append((path, value))
    return steps


def _entangled(ours: KeyPath, theirs: KeyPath) -> bool:
    if ours[0] == theirs[0] == "model" and ours[1:] and theirs[1:]:
        both_route = ours[1] in (*_ROUTE_FIELDS, "context_length") and theirs[1] in _ROUTE_FIELDS
        return both_route or ours[1] == theirs[1]
    for mine, other in zip(ours, theirs, strict=False):
        if isinstance(mine, int) or mine != other:
            return isinstance(mine, int)  # in a list, any change may have moved our item
    return True


def _reverse_lines(before: str, after: str, now: str) -> str:
    old, ours, lines = (text.splitlines(keepends=True) for text in (before, after, now))
    blocks = SequenceMatcher(None, ours, lines).get_matching_blocks()
    steps_back = SequenceMatcher(None, ours, old).get_opcodes()
    for kind, start, end, old_start, old_end in reversed(steps_back):
        kept = next((b for b in blocks if b.a <= start and end <= b.a + b.size), None)
        if kind != "equal" and kept:
            lines[start - kept.a + kept.b : end - kept.a + kept.b] = old[old_start:old_end]
    return "".join(lines)
