"""Which tools fold behind `tool_search`, `tool_describe` and `tool_call`. Core tools never do."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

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
        return cls(
            enabled="off"
            if is_off(switch)
            else "on"
            if switch in ("on", "true", "yes", "1")
            else "auto",
            threshold_pct=number("threshold_pct", rules.default_fold_percent, 0, 100),
            search_default_limit=int(number("search_default_limit", 5, 1, most)),
            max_search_limit=most,
            listing_max_tokens=0
            if is_off(given.get("listing"))
            else int(number("listing_max_tokens", 4000, 200, 60_000)),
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
        return any(server.partial or not server.source for server in self.servers)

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
    size = tokens_in(sum(tool.characters for server in servers for tool in server.tools))
    known = size if size or all(server.source for server in servers) else None
    incomplete = any(server.partial or not server.source for server in servers)
    share = int(window * (settings.threshold_pct / 100))
    whole: dict[str, Detail] = {server.name: "in full" for server in servers}
    if rules.always_folds:
        budget = min(settings.listing_max_tokens, share if window else 10_000)
        if settings.enabled == "off" or not (size or incomplete or settings.deferred_core):
            return Folding(False, known, budget, known, servers, whole, window, source, 0)
        detail, listing = _listing(servers, budget)
        tier = 1 if {"names only", "names and summaries"} & {*detail.values()} or not size else 2
        sent = LATER_BRIDGE_TOKENS + listing
        return Folding(
            True, known, budget, sent, servers, detail, window, source, tier, settings.deferred_core
        )
    start = share if window else 20_000
    reached = size >= start and size > 0
    if (settings.enabled == "auto" and reached) or (
        settings.enabled == "on" and (size or incomplete)
    ):
        return Folding(
            True,
            known,
            start,
            BRIDGE_TOKENS,
            servers,
            dict.fromkeys(whole, "folded"),
            window,
            source,
        )
    undecided = incomplete and settings.enabled == "auto"
    return Folding(
        None if undecided else False, known, start, known, servers, whole, window, source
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
        counted = longest_first[:cut]
        attempts.append(
            {name: "a count only" if name in counted else "names only" for name in sizes}
        )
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
        return fold(
            servers, settings, rules, route.window.hermes_tokens, route.window.assumed.source
        )
    return fold(servers, settings, rules, *_window_by_name(deck))


def _window_by_name(deck: Deck) -> tuple[int, str]:
    """Hermes 0.19 sizes folding from the pin or the model's name, never from the endpoint."""
    pin, model = deck.config.first_set(*PIN_PATHS), deck.config.model.model
    if pin and type(tokens := deck.config.get(*pin)) is int and tokens > 0:
        return tokens, "pinned"
    listed = deck.catalog.find("openrouter", model) if "/" in model else None
    if listed and listed.id == model and listed.context:
        return listed.context, "OpenRouter's list"
    return (family_window(model) or ("", DEFAULT_WINDOW))[1], "Hermes's guess from the name"
