"""Which tools fold behind `tool_search`, `tool_describe` and `tool_call`. Core tools never do."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from ..hermes_rules import V0_19, Rules
from ..home.config import PIN_PATHS, is_off
from ..route import Route
from ..shapes import as_dict, as_list, as_number, as_text, is_list
from .families import DEFAULT_WINDOW, family_window
from .mcp_tools import Server, Tool, tokens_in

if TYPE_CHECKING:
    from ..deck import Deck

BRIDGE_TOKENS = 378
LATER_BRIDGE_TOKENS = 450  # approximate

Detail = Literal["in full", "folded", "names and summaries", "names only", "a count only"]


class Settings(Struct, frozen=True):
    enabled: Literal["auto", "on", "off"]
    threshold_pct: float
    search_default_limit: int
    max_search_limit: int
    listing_max_tokens: int  # 0: no listing
    deferred_core: tuple[str, ...]

    @classmethod
    def read(cls, raw: object, rules: Rules) -> Settings:
        given = {"enabled": "off"} if raw is False else as_dict(raw)

        def number(name: str, default: float, low: float, high: float) -> float:
            value = as_number(given.get(name))
            return max(low, min(high, default if value is None else value))

        switch = str(given.get("enabled")).strip().lower()
        most = int(number("max_search_limit", rules.most_search_results, 1, 50))
        deferred = rules.deferred_core_tools
        if deferred and is_list(given.get("defer")):
            deferred = tuple(map(as_text, as_list(given["defer"])))
        forced = "on" if switch in ("on", "true", "yes", "1") else "auto"
        listing = int(number("listing_max_tokens", 4000, 200, 60_000))
        return cls(
            enabled="off" if is_off(switch) else forced,
            threshold_pct=number("threshold_pct", rules.default_fold_percent, 0, 100),
            search_default_limit=int(number("search_default_limit", 5, 1, most)),
            max_search_limit=most,
            listing_max_tokens=0 if is_off(given.get("listing")) else listing,
            deferred_core=deferred,
        )


class Folding(Struct, frozen=True):
    folded: bool | None  # None: it depends on servers that are not measured
    deferrable_tokens: int | None
    threshold_tokens: int  # where folding starts or, once Hermes always folds, the listing's budget
    sent_tokens: int | None
    servers: Sequence[Server]
    detail: dict[str, Detail]
    window: int
    window_source: str
    tier: int | None = None  # 1: some names are listed; 2: none are
    deferred_core: tuple[str, ...] = ()

    @property
    def unmeasured(self) -> list[str]:
        return [server.name for server in self.servers if not server.source]

    @property
    def lower_bound(self) -> bool:
        return not all(server.fully_known for server in self.servers)

    @property
    def summary(self) -> str:
        tools = sum(len(server.tools) for server in self.servers)
        counted = f"{tools:,}{'+' if self.unmeasured else ''}"
        if self.folded:
            return f"{counted if tools else 'some'} folded, still callable"
        if self.folded is None:
            return "not measured" if self.unmeasured else "size unknown"
        return f"{counted} sent in full" if self.servers else "nothing to fold"


def fold(
    servers: Sequence[Server], settings: Settings, rules: Rules, window: int, source: str = ""
) -> Folding:
    """A window of 0 means unknown."""
    size = tokens_in(sum(server.characters for server in servers))
    known = size if size or all(server.source for server in servers) else None
    share = int(window * (settings.threshold_pct / 100))
    if rules.always_folds:
        threshold = min(settings.listing_max_tokens, share if window else 10_000)
    else:
        threshold = share if window else 20_000
    detail: dict[str, Detail] = {server.name: "in full" for server in servers}
    unfolded = Folding(False, known, threshold, known, servers, detail, window, source)
    return (_fold_always if rules.always_folds else _fold_by_size)(unfolded, settings)


def _fold_by_size(unfolded: Folding, settings: Settings) -> Folding:
    size, auto = unfolded.deferrable_tokens, settings.enabled == "auto"
    reached = auto and size and size >= unfolded.threshold_tokens
    forced = settings.enabled == "on" and (size or unfolded.lower_bound)
    if reached or forced:
        detail = dict.fromkeys(unfolded.detail, "folded")
        return replace(unfolded, folded=True, sent_tokens=BRIDGE_TOKENS, detail=detail)
    return replace(unfolded, folded=None) if auto and unfolded.lower_bound else unfolded


def _fold_always(unfolded: Folding, settings: Settings) -> Folding:
    size = unfolded.deferrable_tokens
    if settings.enabled == "off" or not (size or unfolded.lower_bound or settings.deferred_core):
        return replace(unfolded, tier=0)
    detail, listing = _listing(unfolded.servers, unfolded.threshold_tokens)
    lists_names = not size or any(level.startswith("names") for level in detail.values())
    return replace(
        unfolded,
        folded=True,
        sent_tokens=LATER_BRIDGE_TOKENS + listing,
        detail=detail,
        tier=1 if lists_names else 2,
        deferred_core=settings.deferred_core,
    )


def _listing(servers: Sequence[Server], budget: int) -> tuple[dict[str, Detail], int]:
    """The fullest listing of the folded tools that fits, and its tokens."""
    sizes: dict[str, dict[Detail, int]] = {}
    for server in filter(lambda server: server.tools, servers):
        heading = len(server.name) + len(str(len(server.tools)))
        names = sum(len(tool.name) for tool in server.tools)
        summaries = sum(len(_summary(tool)) for tool in server.tools)
        sizes[server.name] = {
            "names and summaries": heading + 11 + names + summaries + 5 * len(server.tools),
            "names only": heading + 10 + names + 2 * len(server.tools),
            "a count only": heading + 57,
        }
    longest_first = sorted(sizes, key=lambda name: -sizes[name]["names only"])
    attempts: list[dict[str, Detail]] = [dict.fromkeys(sizes, "names and summaries")]
    for cut in range(len(sizes) + 1):
        counted: dict[str, Detail] = dict.fromkeys(longest_first[:cut], "a count only")
        attempts.append({name: counted.get(name, "names only") for name in sizes})
    for detail in attempts:
        tokens = tokens_in(81 + sum(sizes[name][level] for name, level in detail.items()))
        if tokens <= budget:
            return detail, tokens if sizes else 0
    return dict.fromkeys(sizes, "folded"), 0


def _summary(tool: Tool) -> str:
    sentence = re.split(r"(?<=[.!?])\s", " ".join(tool.description[:400].split()), maxsplit=1)[0]
    return sentence if len(sentence) <= 60 else sentence[:60].rsplit(" ", 1)[0] + "…"


def own_settings(deck: Deck) -> Settings:
    """modeldeck's chat folds at a share of the active window, whichever Hermes is installed."""
    raw = deck.config.get("tools", "tool_search")
    if deck.hermes.rules.always_folds and as_dict(raw):
        raw = {**raw, "threshold_pct": None}  # there it sizes the listing instead
    return Settings.read(raw, V0_19)


def forecast(deck: Deck, route: Route, servers: Sequence[Server], *, as_hermes: bool) -> Folding:
    if not as_hermes:
        return fold(servers, own_settings(deck), V0_19, route.window.tokens, route.window.source)
    rules = deck.hermes.rules
    settings = Settings.read(deck.config.get("tools", "tool_search"), rules)
    if rules.always_folds:
        window = route.window
        return fold(servers, settings, rules, window.hermes_tokens, window.assumed.source)
    return fold(servers, settings, rules, *_window_by_name(deck))


def _window_by_name(deck: Deck) -> tuple[int, str]:
    """Hermes 0.19 sizes folding from the pin or the model's name, never from the endpoint."""
    pin = deck.config.first_set(*PIN_PATHS)
    model = deck.config.model.model
    if pin and type(tokens := deck.config.get(*pin)) is int and tokens > 0:
        return tokens, "pinned"
    listed = deck.catalog.find("openrouter", model) if "/" in model else None
    if listed and listed.id == model and listed.context:
        return listed.context, "OpenRouter's list"
    return (family_window(model) or ("", DEFAULT_WINDOW))[1], "Hermes's guess from the name"
