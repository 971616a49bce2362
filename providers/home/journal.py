"""The undo journal: one private file per change, holding config.yaml before and after it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from msgspec import Struct, field
from msgspec.structs import replace

from .. import files
from ..route import Session
from ..state import Folder

KEPT_ENTRIES = 200
_DIGITS = 9


class Entry(Struct, frozen=True):
    title: str
    before: str = ""
    after: str = ""
    session: tuple[Session, Session] | None = None
    created: bool = False  # there was no config.yaml before
    at: float = field(default_factory=time.time)


def locked(state: Folder) -> AbstractContextManager[None]:
    """Held for every write to config.yaml, the session or the journal."""
    return files.locked(state.path / "config.lock")


def _names(state: Folder) -> list[str]:
    numbered = (state.path / "journal").glob("[0-9]" * _DIGITS + ".json")
    return sorted((path.stem for path in numbered), reverse=True)


def entries(state: Folder) -> Iterator[tuple[str, Entry]]:
    """Newest first. A damaged entry is passed over."""
    for name in _names(state):
        if entry := state.sub("journal").peek(name, Entry):
            yield name, entry


def record(state: Folder, entry: Entry) -> str:
    names = _names(state)
    name = str(int(names[0]) + 1 if names else 1).zfill(_DIGITS)
    for leftover in (state.path / "journal").glob(".*.tmp"):
        leftover.unlink()
    state.sub("journal").save(name, entry)
    for old in names[KEPT_ENTRIES - 1 :]:
        drop(state, old)
    return name


def drop(state: Folder, name: str) -> None:
    state.sub("journal").file(name).unlink(missing_ok=True)


def rewrite_texts(state: Folder, edit: Callable[[str], str]) -> None:
    """Apply `edit` to every stored config, for taking a key out of them."""
    for name, entry in entries(state):
        edited = replace(entry, before=edit(entry.before), after=edit(entry.after))
        if edited != entry:
            state.sub("journal").save(name, edited)
