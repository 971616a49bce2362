"""What Hermes has been doing, read from `state.db` and its log without writing to either."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

from ..shapes import as_count, as_text
from .paths import Home

USAGE_DAYS = 30
_LOG_TAIL = 512 * 1024


class Usage(Struct, frozen=True):
    """Tokens of the chats whose average prompt was about one size."""

    prompt_size: int
    input: int
    output: int
    cache_read: int
    cache_write: int


class ChatSize(Struct, frozen=True):
    tokens: int
    source: str
    estimated: bool = False
    tools: tuple[tuple[str, int], ...] = ()  # name and tokens, where the chat's own are known

    def size(self, wording: Callable[[int], str]) -> str:
        return f"~{wording(self.tokens)}" if self.estimated else wording(self.tokens)


def recent_usage(home: Home) -> list[Usage]:
    rows = _query(
        home,
        """SELECT (ifnull(input_tokens, 0) + ifnull(cache_read_tokens, 0)
                   + ifnull(cache_write_tokens, 0)) / max(ifnull(api_call_count, 1), 1)
                  / 4000 * 4000 AS size,
                  total(input_tokens), total(output_tokens),
                  total(cache_read_tokens), total(cache_write_tokens)
           FROM sessions WHERE started_at >= ? GROUP BY size""",
        time.time() - USAGE_DAYS * 86_400,
    )
    return [Usage(*(as_count(value) or 0 for value in row)) for row in rows if any(row[1:])]


def latest_chat(home: Home) -> ChatSize | None:
    """The database's counters are sums over all calls, so the size comes from the log."""
    newest = _query(home, "SELECT session_id FROM messages ORDER BY rowid DESC LIMIT 1")
    chat = as_text(newest[0][0]) if newest else ""
    logged = rf"\[{re.escape(chat) or '[^]]+'}\].* API call #\d+: .* in=(\d{{1,9}}) out=(\d{{1,9}})"
    if calls := re.findall(logged, _tail(home.path / "logs" / "agent.log")):
        return ChatSize(sum(map(int, calls[-1])), "in Hermes")
    characters = _query(
        home,
        """SELECT total(length(content)) + total(length(tool_calls))
                  + (SELECT total(length(system_prompt)) FROM sessions WHERE id = ?1)
           FROM messages WHERE session_id = ?1 AND ifnull(active, 1)""",
        chat,
    )
    tokens = as_count(characters[0][0] / 4) if characters else None
    return ChatSize(tokens, "in Hermes", estimated=True) if tokens else None


def _query(home: Home, sql: str, *values: object) -> list[Any]:
    database = home.path / "state.db"
    if not database.is_file():
        return []
    import sqlite3
    from contextlib import closing

    # Even a read-only connection creates -wal and -shm files, unless it is told there is no writer.
    mode = "mode=ro" if database.with_name("state.db-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?{mode}", uri=True, timeout=1)) as db:
            return db.execute(sql, values).fetchall()
    except sqlite3.Error:
        return []


def _tail(log: Path) -> str:
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _LOG_TAIL))
            return file.read(_LOG_TAIL).decode(errors="replace")
    except OSError:
        return ""
