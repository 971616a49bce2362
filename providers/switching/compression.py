"""The prompt size at which a chat is compressed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from ..hermes_rules import MINIMUM_WINDOW, Rules
from ..home.config import is_off
from ..route import Route
from ..shapes import as_count, as_dict, as_number, as_text
from .resolve import names_a_provider, slot_route

if TYPE_CHECKING:
    from ..deck import Deck

_SMALL_WINDOW = 512_000
_GEMINI_OUTPUT_RESERVE = 65_535


class Compression(Struct, frozen=True):
    threshold_tokens: int | None  # None: compression is off
    reason: str


def threshold(window: int, ratio: float, reserved: int, rules: Rules) -> int:
    usable = window - reserved if window > reserved else window
    ratio = max(ratio, 0.75) if window < _SMALL_WINDOW else ratio
    floor = MINIMUM_WINDOW
    if rules.soft_compression_floor:
        floor = min(floor, int(usable * 0.85))
    tokens = max(int(usable * ratio), floor)
    return tokens if tokens < usable else int(usable * 0.85)


def forecast(deck: Deck, route: Route, *, as_hermes: bool) -> Compression:
    settings = as_dict(deck.config.get("compression"))
    rules = deck.hermes.rules
    if is_off(settings.get("enabled")):
        return Compression(None, "off in config.yaml")
    window = route.window.hermes_tokens if as_hermes else route.window.tokens
    reserved = deck.config.model.max_tokens or 0
    if not rules.reserves_max_tokens:
        native = route.provider.profile.wire_for(route.base_url, route.api_mode, route.model)
        reserved = _GEMINI_OUTPUT_RESERVE if native == "gemini" else 0
    tokens = threshold(window, _ratio(deck, route), reserved, rules)
    limits = {f"{tokens / window:.0%} of the window": tokens}
    if rules.per_model_compression and (cap := as_count(settings.get("threshold_tokens"))):
        limits["compression.threshold_tokens"] = cap
    summariser = as_dict(deck.config.get("auxiliary", "compression"))
    if as_hermes and as_text(summariser.get("model")):
        own = {} if names_a_provider(summariser) else {"provider": route.provider.name}
        slot = summariser | own
        limits["the compression model's window"] = slot_route(deck, slot).window.hermes_tokens
    if not as_hermes and route.window.input_cap:
        limits["90% of the input cap"] = int(route.window.input_cap * 0.9)
    reason = min(limits, key=limits.__getitem__)
    return Compression(limits[reason], reason)


def _ratio(deck: Deck, route: Route) -> float:
    settings = as_dict(deck.config.get("compression"))
    rules, model = deck.hermes.rules, route.model.lower()
    ratio = as_number(settings.get("threshold")) or 0.5
    if "trinity-large-thinking" in model:
        ratio = 0.75
    later_models = rules.soft_compression_floor
    ratio = max(ratio, route.provider.profile.compression_ratio(model, later_models) or 0)
    by_name = as_dict(settings.get("model_thresholds")) if rules.per_model_compression else {}
    prefix = f"{route.provider.name}:"
    matching = [name for name in by_name if str(name).lower().removeprefix(prefix) in model]
    if matching:
        ratio = as_number(by_name[max(matching, key=lambda name: len(str(name)))]) or ratio
    return min(1.0, ratio)
