"""What is asked for (a choice), and everything that follows from it (a route)."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct

from . import net, urls
from .catalog.model import Model
from .credentials.credential import Credential, readiness
from .directory import Provider
from .home.config import is_off
from .profile import ApiMode
from .shapes import Json, as_dict, as_text
from .text import count

KEYLESS = "no key needed"


class Choice(Struct, frozen=True, omit_defaults=True):
    """Holds no key, so it can be stored and exported."""

    provider: str
    model: str
    base_url: str = ""
    api_mode: str = ""
    pin: int | None = None


class Session(Struct, frozen=True, omit_defaults=True):
    """modeldeck's own current route. `once` covers the next request only."""

    choice: Choice | None = None
    once: Choice | None = None


class Answer(Struct, frozen=True):
    """What one source says about a window."""

    source: str
    tokens: int | None = None
    hermes: int | None = None  # what Hermes takes from this source
    note: str = ""
    guess: bool = False
    as_of: float = 0  # when the source was read, if that matters
    measured: bool = False  # the server itself said so


class Window(Struct, frozen=True):
    tokens: int
    source: str
    guess: bool = False
    input_cap: int | None = None
    answers: tuple[Answer, ...] = ()

    @property
    def best(self) -> Answer:
        return next(answer for answer in self.answers if answer.tokens)

    @property
    def chosen(self) -> Answer:
        return next(answer for answer in self.answers if answer.source == self.source)

    @property
    def assumed(self) -> Answer:
        """The answer that Hermes arrives at."""
        return next(answer for answer in self.answers if answer.hermes)

    @property
    def hermes_tokens(self) -> int:
        return self.assumed.hermes or self.tokens

    @property
    def prompt_limit(self) -> int:
        return min(self.tokens, self.input_cap or self.tokens)

    def size(self, wording: Callable[[int], str] = count) -> str:
        """A guess is marked."""
        return f"~{wording(self.tokens)}" if self.guess else wording(self.tokens)


class Route(Struct, frozen=True):
    choice: Choice
    provider: Provider
    model: str
    base_url: str
    api_mode: ApiMode
    mode_reason: str
    keys: tuple[Credential, ...]  # only those that belong to this route, in order
    facts: Model
    window: Window
    ambient: str = ""  # what signs requests when there is no key
    turned_away: bool = False  # it has no key, and its server last asked for one
    problem: str = ""  # why nothing can be sent
    approved: bool = True  # False for an address from the catalogue that the user has not chosen

    @property
    def name(self) -> str:
        return f"{self.provider.name} · {self.model or 'no model'}"

    @property
    def credential(self) -> Credential | None:
        return next((key for key in self.keys if key.ready(self.model)), None)

    @property
    def needs_key(self) -> bool:
        entry = self.provider.entry
        if self.ambient or (entry and entry.settings.get("key_cmd")):
            return False
        return bool(self.keys) or self.provider.expects_key(self.base_url)

    @property
    def lacks_key(self) -> bool:
        return self.turned_away or (self.needs_key and self.credential is None)

    @property
    def settings(self) -> Json:
        return self.provider.entry.settings if self.provider.entry else {}

    @property
    def headers(self) -> dict[str, str]:
        return {str(k): as_text(v) for k, v in as_dict(self.settings.get("extra_headers")).items()}

    @property
    def trust(self) -> net.Trust:
        verifies = not is_off(self.settings.get("ssl_verify"))
        return as_text(self.settings.get("ssl_ca_cert")) or verifies

    @property
    def key_health(self) -> str:
        if self.needs_key:
            return readiness(self.keys, self.model)
        return "wants a key" if self.turned_away else self.ambient or KEYLESS

    def same_place(self, other: Route) -> bool:
        same_address = urls.without_v1(self.base_url) == urls.without_v1(other.base_url)
        return same_address and self.model == other.model

    def to_json(self) -> Json:
        window, key = self.window, self.credential
        return {
            "provider": self.provider.name,
            "model": self.model,
            "base_url": urls.without_secrets(self.base_url),
            "api_mode": self.api_mode,
            "api_mode_reason": self.mode_reason,
            "key": key and {"id": key.id, "label": key.label, "masked": key.masked},
            "context": {
                "tokens": window.tokens,
                "source": window.source,
                "guess": window.guess,
                "input_cap": window.input_cap,
                "hermes_assumes": window.hermes_tokens,
            },
        }
