"""How long a key rests after a failure, in the fields that Hermes reads."""

from __future__ import annotations

import time

from ..shapes import Json, as_dict

TERMINAL_REASONS = frozenset(
    """token_invalidated token_revoked invalid_token invalid_grant
    unauthorized_client refresh_token_reused""".split()
)
STATUS_FIELDS = (
    "last_status",
    "last_status_at",
    "last_error_code",
    "last_error_reason",
    "last_error_message",
    "last_error_reset_at",
)


def default_cooldown(status: int | None, reason: str, *, sole: bool) -> float:
    """Seconds of rest when the provider names no time."""
    if status == 401:
        return 300
    if status == 402 or reason == "billing":
        return 3600
    return 60 if sole or reason == "billing_unverified" else 3600


def mark(row: Json, status: int | None, reason: str, until: float, model: str = "") -> None:
    """Bench the row: for one model if given, for good if the reason is terminal."""
    if row.get("last_status") == "dead":
        return
    if model:
        row["model_cooldowns"] = as_dict(row.get("model_cooldowns")) | {model: until}
        return
    dead = reason in TERMINAL_REASONS
    row.update(
        last_status="dead" if dead else "exhausted",
        last_status_at=time.time(),
        last_error_code=status,
        last_error_reason=reason,
        last_error_message=None,
        last_error_reset_at=None if dead else until,
        failure_reason=reason,
    )


def clear(row: Json) -> None:
    row.update(dict.fromkeys(STATUS_FIELDS), status_cleared_at=time.time())
    row.pop("failure_reason", None)
    row.pop("model_cooldowns", None)
