"""Picks keys from pools for a running program, and records what happens to them."""

from __future__ import annotations

import random
import threading
import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..errors import DeckError
from ..shapes import as_count
from ..state import short_hash
from . import cooldown, rows
from .credential import Credential

if TYPE_CHECKING:
    from ..deck import Deck

_SAVE_COUNTS_EVERY_SECONDS = 30


def identity(key: Credential) -> str:
    return key.fingerprint + key.pool or short_hash(key.id)


class Rotation:
    """A failure takes effect here at once; `save` then takes it to auth.json for everyone else."""

    def __init__(self) -> None:
        self._benched: dict[tuple[str, str], float] = {}  # not yet known to be on disk
        self._unsaved: list[tuple[Credential, int | None, str, float, str]] = []
        self._uses: Counter[str] = Counter()
        self._used: dict[str, Credential] = {}
        self._turns: Counter[str] = Counter()
        self._saved_at = time.monotonic()
        self._saving = threading.Lock()

    def select(
        self, keys: Sequence[Credential], strategy: str, model: str = "", skip: Collection[str] = ()
    ) -> Credential | None:
        """`skip` holds the identities of keys that this request has already given up on."""
        ready = [key for key in keys if identity(key) not in skip and self.is_ready(key, model)]
        if not ready:
            return None
        if strategy == "random":
            return random.choice(ready)
        if strategy == "least_used":
            return min(ready, key=lambda key: key.uses + self._uses[identity(key)])
        if strategy == "round_robin":
            self._turns[ready[0].pool] += 1
            return ready[(self._turns[ready[0].pool] - 1) % len(ready)]
        return ready[0]

    def is_ready(self, key: Credential, model: str) -> bool:
        return key.ready(model) and self._benched_until(key, model) < time.time()

    def back_at(self, keys: Sequence[Credential], model: str) -> float | None:
        """When the first of the resting keys returns."""
        times = (max(key.retry_at(model) or 0, self._benched_until(key, model)) for key in keys)
        return min((until for until in times if until > time.time()), default=None)

    def _benched_until(self, key: Credential, model: str) -> float:
        name = identity(key)
        return max(self._benched.get((name, ""), 0), self._benched.get((name, model), 0))

    def mark_used(self, key: Credential) -> None:
        self._uses[identity(key)] += 1
        self._used[identity(key)] = key

    def cool_down(
        self, key: Credential, status: int | None, reason: str, until: float, model: str = ""
    ) -> None:
        self._benched[identity(key), model] = until
        self._unsaved.append((key, status, reason, until, model))

    @property
    def save_due(self) -> bool:
        counted = self._used and time.monotonic() - self._saved_at > _SAVE_COUNTS_EVERY_SECONDS
        return bool(self._unsaved or counted) and not self._saving.locked()

    def save(self, deck: Deck) -> None:
        """Blocks on Hermes's lock. If auth.json cannot be written, cooldowns still hold in here."""
        with self._saving:
            self._saved_at = time.monotonic()
            while self._unsaved:
                key, status, reason, until, model = self._unsaved.pop(0)
                with suppress(DeckError):
                    with rows.editing_row(deck.current(), key) as row:
                        cooldown.mark(row, status, reason, until, model)
                    self._forget_later(identity(key), model)
            for name in list(self._used):
                key = self._used.pop(name)
                uses = self._uses.pop(name, 0)
                with suppress(DeckError), rows.editing_row(deck.current(), key) as row:
                    row["request_count"] = (as_count(row.get("request_count")) or 0) + uses

    def _forget_later(self, name: str, model: str) -> None:
        # The file now decides, so a reset made elsewhere counts. Requests that began before
        # the write still hold the old rows, hence the short overlap.
        self._benched[name, model] = min(self._benched.get((name, model), 0), time.time() + 1)
