"""A running Hermes holds its own copy of a pool and may write it back. This notices when it has."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from ..home.auth import timestamp
from ..shapes import Json

if TYPE_CHECKING:
    from ..deck import Deck

Kind = Literal["label", "order", "reset", "removal"]
_WATCHED_FOR_SECONDS = 86_400


class _Edit(Struct):
    pool: str
    kind: Kind
    row: str
    value: str
    at: float = field(default_factory=time.time)

    @property
    def recent(self) -> bool:
        return time.time() - self.at < _WATCHED_FOR_SECONDS

    def __str__(self) -> str:
        if self.kind == "order":
            return f"the order of {self.pool}'s keys"
        return f"the {self.kind} of {self.value} in {self.pool}"


def expect(deck: Deck, pool: str, kind: Kind, row: str, value: str | None) -> None:
    """Note an edit, in place of earlier ones of its kind. None only drops those."""
    with deck.state.editing("pool-edits", list[_Edit]) as edits:
        edits[:] = [e for e in edits if e.recent and (e.pool, e.kind, e.row) != (pool, kind, row)]
        if value is not None:
            edits.append(_Edit(pool, kind, row, value))


def noticed(deck: Deck) -> list[str]:
    return [
        f"Hermes has undone {edit}. Stop running Hermes chats, then do it again."
        for edit in deck.state.peek("pool-edits", list[_Edit]) or []
        if edit.recent and _undone(edit, deck.auth.rows(edit.pool)[0])
    ]


def _undone(edit: _Edit, rows: list[Json]) -> bool:
    by_id = {str(row.get("id")): row for row in rows}
    if edit.kind == "order":
        wanted = [row_id for row_id in edit.value.split() if row_id in by_id]
        return wanted != [row_id for row_id in by_id if row_id in wanted]
    if (row := by_id.get(edit.row)) is None:
        return False
    if edit.kind == "reset":
        benched_at = timestamp(row.get("last_status_at")) or 0
        return row.get("last_status") == "exhausted" and benched_at < edit.at
    return edit.kind == "removal" or row.get("label") != edit.value
