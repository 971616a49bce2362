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


def expect(deck: Deck, pool: str, kind: Kind, row: str, value: str | None) -> None:
    """Note an edit, in place of earlier ones of its kind. None only drops those."""
    row = "" if kind == "order" else row
    with deck.state.editing("pool-edits", list[_Edit]) as edits:
        recent = time.time() - _WATCHED_FOR_SECONDS
        edits[:] = [
            e for e in edits if e.at > recent and (e.pool, e.kind, e.row) != (pool, kind, row)
        ]
        if value is not None:
            edits.append(_Edit(pool, kind, row, value))


def noticed(deck: Deck) -> list[str]:
    recent = time.time() - _WATCHED_FOR_SECONDS
    edits = [edit for edit in deck.state.peek("pool-edits", list[_Edit]) or [] if edit.at > recent]
    undone = (what for edit in edits if (what := _undone(edit, deck.auth.rows(edit.pool)[0])))
    return [
        f"Hermes has undone {what}. Stop running Hermes chats, then do it again." for what in undone
    ]


def _undone(edit: _Edit, rows: list[Json]) -> str:
    ids = [str(row.get("id")) for row in rows]
    if edit.kind == "order":
        wanted = [row_id for row_id in edit.value.split() if row_id in ids]
        return (
            f"the order of {edit.pool}'s keys" if wanted != [i for i in ids if i in wanted] else ""
        )
    if edit.row not in ids:
        return ""
    row = rows[ids.index(edit.row)]
    undone = {
        "label": row.get("label") != edit.value,
        "removal": True,
        "reset": row.get("last_status") == "exhausted"
        and (timestamp(row.get("last_status_at")) or 0) < edit.at,
    }
    return f"the {edit.kind} of {edit.value} in {edit.pool}" if undone[edit.kind] else ""
