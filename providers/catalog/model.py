"""A model as modeldeck knows it. None always means unknown, never zero or free."""

import re
from collections.abc import Sequence

from msgspec import Struct

from ..text import price

_NOISE = re.compile(
    r"(?P<embedding>embedding)|(?P<speech>live-|-tts\b)|(?P<image>-image\b)"
    r"|(?P<variant>-customtools\b)|(?P<preview>-(?:preview|exp)-\d{2,4}[-_])",
    re.IGNORECASE,
)
_NOISE_REASONS = {
    "embedding": "embedding model",
    "speech": "speech model",
    "image": "image model",
    "variant": "special-purpose variant",
    "preview": "dated preview",
}
_CHAT_ONLY = re.compile(r"(?:^|[/:])hermes[-_ ]?[34](?:[-_.:]|$)", re.IGNORECASE)


class Rates(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """Dollars per million tokens, for prompts larger than `above`."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    above: int = 0

    def pair(self, sign: str = "") -> str:
        return f"{sign}{price(self.input)} / {sign}{price(self.output)}"


class Model(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    # Stored as an array, so new fields go last and need a new catalogue format number.
    provider: str
    id: str
    name: str = ""
    context: int | None = None
    output: int | None = None
    rates: tuple[Rates, ...] = ()
    tools: bool | None = None
    vision: bool | None = None
    reasoning: bool | None = None
    open_weights: bool | None = None
    released: str = ""
    canonical: str = ""  # the same for every provider that sells this model
    efforts: tuple[str, ...] = ()
    temperature: bool = True
    hidden: str = ""  # why the agentic filter leaves it out
    deprecated: bool = False
    input_cap: int | None = None
    npm: str = ""  # this and the next two override the seller's protocol and address
    api: str = ""
    shape: str = ""

    @property
    def key(self) -> str:
        return f"{self.provider} {self.id}"

    @property
    def input_price(self) -> float | None:
        return self.rates[0].input if self.rates else None

    @property
    def output_price(self) -> float | None:
        return self.rates[0].output if self.rates else None

    @property
    def cached_price(self) -> float | None:
        return self.rates[0].cache_read if self.rates else None

    @property
    def suspect(self) -> bool:
        return bool(self.context and self.output and self.output > self.context)

    @property
    def caches_prompts(self) -> bool:
        return any(rates.cache_read for rates in self.rates)

    def prices(self, sign: str = "") -> str:
        return self.rates[0].pair(sign) if self.rates else "unknown"

    @property
    def calls_tools(self) -> bool | None:
        """Nous's Hermes 3 and 4 chat models are often listed with tools, and cannot use them."""
        return False if _CHAT_ONLY.search(self.id) else self.tools

    @property
    def abilities(self) -> list[str]:
        flags = {"tools": self.calls_tools, "vision": self.vision, "reasoning": self.reasoning}
        return [name for name, has in flags.items() if has]

    def described(self, separator: str = " ") -> str:
        """Its abilities in words."""
        return "unknown" if self.tools is None else separator.join(self.abilities) or "text only"

    def cost(
        self, prompt: int, fresh: int, output: int, read: int = 0, written: int = 0
    ) -> float | None:
        """Dollars for these tokens, at the tier of a prompt of that size."""
        if not self.rates:
            return None
        rates = next((tier for tier in reversed(self.rates) if prompt > tier.above), self.rates[0])
        read_rate = rates.input if rates.cache_read is None else rates.cache_read
        write_rate = rates.cache_write or rates.input
        prompt_cost = fresh * rates.input + read * read_rate + written * write_rate
        return (prompt_cost + output * rates.output) / 1e6


def noise_reason(model_id: str) -> str:
    match = _NOISE.search(model_id)
    return _NOISE_REASONS[match.lastgroup or ""] if match else ""


def by_id(models: Sequence[Model], wanted: str, suffixes: Sequence[str] = ()) -> Model | None:
    """By exact id, then in any case or with one of the suffixes."""
    spellings = [wanted.lower() + suffix for suffix in ("", *suffixes)]
    exact = (model for model in models if model.id == wanted)
    loose = (model for model in models if model.id.lower() in spellings)
    return next(exact, None) or next(loose, None)
