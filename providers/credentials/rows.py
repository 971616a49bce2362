"""Finds, makes and orders the auth.json rows that hold each key's place and state."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import DeckError
from ..home import auth
from ..shapes import Json, as_count, as_dict, as_list
from . import cooldown
from .credential import FILE, HERMES_LOGIN, OWN_LOGIN, Credential

if TYPE_CHECKING:
    from ..deck import Deck


def has_row_in_hermes(key: Credential) -> bool:
    """Whether Hermes keeps, or would keep, a row for this key."""
    return bool(key.pool) and not key.source.startswith(("shell:", "hidden:", "file:", "login:"))


def store_of(deck: Deck, pool: str) -> Path:
    """A profile's borrowed pool is edited in the root home, so no secret is ever copied."""
    return deck.home.root / "auth.json" if deck.auth.rows(pool)[1] else deck.home.auth


def pool_in(store: Json, pool: str) -> list[Json]:
    """The store's own list for the pool, to change in place."""
    pools = store["credential_pool"] = as_dict(store.get("credential_pool"))
    pools[pool] = auth.rows_of(store, pool)
    return pools[pool]


def new_row(row_id: str, label: str, source: str, base_url: str) -> Json:
    return {
        "id": row_id,
        "label": label,
        "auth_type": "api_key",
        "priority": 0,
        "source": source,
        **dict.fromkeys(cooldown.STATUS_FIELDS),
        "base_url": base_url,
        "request_count": 0,
    }


def find(rows: list[Json], key: Credential) -> Json | None:
    return next((row for row in rows if _stands_for(row, key)), None)


def _stands_for(row: Json, key: Credential) -> bool:
    if str(row.get("id")) == key.id:
        return True
    if not key.added_by_hand:
        return row.get("source") == key.source
    return not row.get("id") and bool(key.secret and row.get("access_token") == key.secret.reveal())


def ensure(rows: list[Json], key: Credential) -> Json:
    """The key's row. One that lives elsewhere gets a row that names it but does not hold it."""
    row = find(rows, key)
    if row is None and key.added_by_hand:
        raise DeckError(f"The key {key.label} has been removed by another program.")
    if row is None:
        row = new_row(key.id, key.label, key.source, key.endpoint)
        last = max((as_count(other.get("priority")) or 0 for other in rows), default=-1)
        row["priority"] = max(len(rows), last + 1)
        row["auth_type"] = "oauth" if key.store == HERMES_LOGIN else "api_key"
        rows.append(row)
    if key.fingerprint and key.store not in (FILE, HERMES_LOGIN):
        if row.get("secret_fingerprint") not in (None, key.fingerprint):
            cooldown.clear(row)
        row["secret_fingerprint"] = key.fingerprint
    return row


def ensure_all(rows: list[Json], keys: Sequence[Credential]) -> None:
    for key in keys:
        if has_row_in_hermes(key) and not key.added_by_hand and not key.shadowed:
            ensure(rows, key)


def renumber(rows: list[Json]) -> None:
    for priority, row in enumerate(rows):
        row["priority"] = priority


def suppress(store: Json, pool: str, source: str, *, on: bool) -> None:
    suppressed = as_dict(store.get("suppressed_sources"))
    others = [each for each in as_list(suppressed.get(pool)) if each != source]
    if on or pool in suppressed:
        store["suppressed_sources"] = suppressed | {pool: [*others, source] if on else others}


@contextmanager
def editing_row(deck: Deck, key: Credential) -> Generator[Json]:
    if key.store == OWN_LOGIN:
        with deck.state.editing("cooldowns", dict[str, Json]) as rows:
            yield rows.setdefault(key.source, {})
    elif has_row_in_hermes(key):
        with auth.editing(store_of(deck, key.pool)) as store:
            rows = pool_in(store, key.pool)
            if provider := deck.directory.find(key.provider):
                ensure_all(rows, deck.pools.keys(provider))  # so that the order stays as shown
            yield ensure(rows, key)
    else:
        raise DeckError(f"The key {key.label} is not in a pool: {key.explanation() or key.store}.")
