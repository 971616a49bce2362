"""One key or login, wherever it lives, and whether it can be used now."""

from __future__ import annotations

import time
from typing import Literal

from msgspec import Struct, field

from .. import urls
from ..secrets import Secret
from ..shapes import Json
from ..text import clock_time

Status = Literal["ok", "exhausted", "dead", "expired", "missing", "shadowed"]

FILE, KEYRING, DOTENV, SHELL, CONFIG = "auth.json", "keyring", ".env", "shell", "config.yaml"
HERMES_LOGIN, OWN_LOGIN = "Hermes login", "modeldeck login"


def variable_in(source: str) -> str:
    return source.removeprefix("env:") if source.startswith("env:") else ""


class Credential(Struct, frozen=True, kw_only=True):
    provider: str
    pool: str
    id: str
    label: str
    source: str  # Hermes's term: manual, env:VARIABLE, config:NAME, device_code…
    store: str  # one of the names above, or another program's file
    endpoint: str
    secret: Secret | None = None  # a key in the keyring is fetched only to be used
    masked: str = ""
    fingerprint: str = ""
    dead: bool = False
    cooling_until: float | None = None
    model_cooldowns: dict[str, float] = field(default_factory=dict[str, float])
    cause: str = ""
    uses: int = 0
    expires_at: float | None = None
    shadowed: str = ""  # why it is never picked
    inherited: bool = False  # its row is in the root home, behind this profile
    stale_cooldown: bool = False  # the row's cooldown was earned by an earlier key

    @property
    def variable(self) -> str:
        return variable_in(self.source)

    @property
    def added_by_hand(self) -> bool:
        return self.source.startswith("manual")

    @property
    def in_config(self) -> bool:
        return self.source.startswith(("config:", "model_config"))

    @property
    def place(self) -> str:
        return f"{self.store} (root home)" if self.inherited else self.store

    def retry_at(self, model: str = "") -> float | None:
        until = max(self.cooling_until or 0, self.model_cooldowns.get(model, 0))
        return until if until > time.time() and not self.dead else None

    def status(self, model: str = "") -> Status:
        if not self.masked:
            return "missing"
        if self.dead:
            return "dead"
        if self.shadowed:
            return "shadowed"
        if self.expires_at and self.expires_at < time.time() and self.store != OWN_LOGIN:
            return "expired"
        return "exhausted" if self.retry_at(model) else "ok"

    def ready(self, model: str = "") -> bool:
        return self.status(model) == "ok"

    def explanation(self, model: str = "") -> str:
        """Why it has its status, in a few words."""
        cooling = [name for name in self.model_cooldowns if self.retry_at(name)]
        unset = f"{self.variable} is not set here" if self.variable else "its source is gone"
        return {
            "missing": unset,
            "dead": f"{self.cause}: sign in again",
            "shadowed": self.shadowed,
            "expired": "the program that signed in renews it when it next runs",
            "exhausted": self.cause,
            "ok": f"cooling for {', '.join(cooling)}" if cooling else "",
        }[self.status(model)]

    def to_json(self) -> Json:
        return {
            "provider": self.provider,
            "id": self.id,
            "label": self.label,
            "key": self.masked or None,
            "store": self.store,
            "source": self.source,
            "inherited": self.inherited,
            "endpoint": urls.without_secrets(self.endpoint),
            "status": self.status(),
            "cause": self.explanation() or None,
            "retry_at": self.retry_at(),
            "model_cooldowns": self.model_cooldowns,
            "expires_at": self.expires_at,
            "uses": self.uses,
        }


def readiness(keys: tuple[Credential, ...], model: str = "") -> str:
    """A pool's state in a phrase. Cooling, dead and missing are told apart."""
    held = [key for key in keys if key.status(model) not in ("missing", "shadowed")]
    ready = sum(key.ready(model) for key in held)
    returns = [until for key in held if (until := key.retry_at(model))]
    if ready:
        return f"{ready} of {len(held)} ready"
    if returns:
        return f"none ready until {clock_time(min(returns))}"
    return "sign in again" if held else "no key"
