"""auth.json: Hermes's credential pools, read freely and written under Hermes's own lock."""

from __future__ import annotations

import json
from collections.abc import Generator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import files
from ..errors import FileError
from ..shapes import Json, as_dict, as_dicts, as_list, as_number, as_text, dig, is_dict
from .paths import Home
from .yaml_text import BOM

LIMIT = 16 * files.MEGABYTE


def load(path: Path) -> Json:
    """Only a missing or blank file is empty."""
    text = (files.read_text(path, LIMIT) or "").removeprefix(BOM)
    try:
        store: Any = json.loads(text) if text.strip() else as_dict(None)
    except json.JSONDecodeError as error:
        raise FileError(path, f"not valid JSON ({error.msg})", error.lineno) from None
    except (RecursionError, ValueError):
        raise FileError(path, "nested too deeply, or holds an impossible number") from None
    pools: Any = dig(store, "credential_pool") or as_dict(None)
    if not is_dict(store) or not is_dict(pools):
        raise FileError(path, "not a Hermes auth store: `credential_pool` should be an object")
    for name, rows in pools.items():
        if rows is not None and as_dicts(rows) != rows:
            raise FileError(path, f"the pool {name!r} should be a list of objects")
    return store


def rows_of(store: Json, pool: str) -> list[Json]:
    """The pool's rows in the order Hermes tries them."""
    rows = as_dicts(dig(store, "credential_pool", pool))
    return sorted(rows, key=lambda row: as_number(row.get("priority")) or 0)


def timestamp(value: object) -> float | None:
    """Epoch seconds from the seconds, milliseconds or ISO dates that auth.json mixes."""
    if (number := as_number(value)) is None:
        try:
            moment = datetime.fromisoformat(as_text(value))
        except ValueError:
            return None
        number = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    seconds = number / 1000 if number > 1e11 else number
    return min(seconds, 2.0**32) if seconds > 0 else None


class Auth:
    """A profile's store, with the root home's behind it."""

    def __init__(self, home: Home) -> None:
        self.error: FileError | None = None
        self.own = self._read(home.auth)
        self.root = self._read(home.root / "auth.json") if home.root != home.path else {}

    def _read(self, path: Path) -> Json:
        try:
            return load(path)
        except FileError as error:
            self.error = error
            return {}

    def rows(self, pool: str) -> tuple[list[Json], bool]:
        """The rows, and whether they are the root home's."""
        own = rows_of(self.own, pool)
        root = rows_of(self.root, pool)
        return own or root, bool(root and not own)

    @property
    def states(self) -> Json:
        return as_dict(self.root.get("providers")) | as_dict(self.own.get("providers"))

    @cached_property
    def pool_names(self) -> set[str]:
        own, root = (as_dict(store.get("credential_pool")) for store in (self.own, self.root))
        return {*own, *root}

    def suppressed(self, pool: str) -> list[str]:
        return as_list(dig(self.own, "suppressed_sources", pool))


@contextmanager
def editing(path: Path) -> Generator[Json]:
    """Lock, read afresh, let the caller change the store, and write it if it changed."""
    with files.locked(path.with_name("auth.lock")):
        store = load(path)
        before = json.dumps(store)
        yield store
        if json.dumps(store) != before:
            store.setdefault("version", 1)
            store.setdefault("providers", {})
            store["updated_at"] = datetime.now(UTC).isoformat()
            files.sweep_temporaries(path)
            files.write_atomic(path, json.dumps(store, indent=2).encode() + b"\n", holds_key=True)
