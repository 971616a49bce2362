"""What a switch would do. The dialog, `--dry-run` and `--json` all show this one plan."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from .. import preferences, urls
from ..directory import CUSTOM
from ..home import activity
from ..home.activity import ChatSize, Usage
from ..route import Choice, Route, Session
from ..session import traffic
from ..shapes import Json
from . import compression, consequences, folding
from .change import Change, commit, draft
from .compression import Compression
from .config_edits import model_path, route_edits
from .folding import Folding
from .mcp_tools import Server, Tool, enabled_servers, known_servers
from .resolve import current_route, global_route, resolve
from .scope import Scope

if TYPE_CHECKING:
    from ..deck import Deck


class Context(Struct, frozen=True):
    """What a plan needs that is slow to read, so a dialog can open before it has been."""

    servers: list[Server]
    chat: ChatSize | None = None
    usage: list[Usage] = []

    @classmethod
    def unread(cls, deck: Deck) -> Context:
        return cls([Server(name) for name in enabled_servers(deck)])

    @classmethod
    def read(cls, deck: Deck, chat: ChatSize | None = None) -> Context:
        """The chat that counts is an agent's behind `serve`, else `chat`, else Hermes's latest."""
        servers = known_servers(deck)
        served = traffic.read(deck)
        chat = (served.agent if served.running else None) or chat
        if chat and chat.tools:
            # The agent decides about folding itself; these are the tools it really sent.
            sent = ((name, tokens) for name, tokens in chat.tools if name.startswith("mcp_"))
            if tools := tuple(Tool(name, name, {}, tokens * 4) for name, tokens in sent):
                servers = [Server("the agent", tools, "its last request")]
        chat = chat or activity.latest_chat(deck.home)
        return cls(servers, chat, activity.recent_usage(deck.home))


class Outlook(Struct, frozen=True):
    route: Route
    folding: Folding
    compression: Compression
    monthly_cost: float | None  # the recent usage at this route's prices


class Plan(Struct, frozen=True):
    scope: Scope
    before: Outlook | None
    after: Outlook
    other_folding: Folding | None  # under the other scope's rules, where that differs
    context: Context
    change: Change
    basis: str
    dropped_pin: int | None = None

    @property
    def old_route(self) -> Route | None:
        return self.before and self.before.route

    @property
    def compresses_chat(self) -> bool:
        chat, limit = self.context.chat, self.after.compression.threshold_tokens
        return bool(chat and limit and chat.tokens >= limit)

    @property
    def needs_confirming(self) -> bool:
        return self.scope == "global" or self.after.route.provider.origin == "catalogue"

    def to_json(self, *, applied: bool) -> Json:
        before, after, chat = self.before, self.after, self.context.chat
        return {
            "scope": self.scope,
            "from": before and before.route.to_json(),
            "to": after.route.to_json(),
            "folding": folding_json(after.folding),
            "compression": {
                "threshold_tokens": after.compression.threshold_tokens,
                "reason": after.compression.reason,
                "chat_tokens": chat and chat.tokens,
                "compresses_next": self.compresses_chat,
            },
            "cost": {
                "days": activity.USAGE_DAYS,
                "from": before and before.monthly_cost,
                "to": after.monthly_cost,
            },
            "rules": self.basis,
            "warnings": list(self.change.warnings),
            "blockers": list(self.change.blockers),
            "diff": self.change.diff,
            "applied": applied,
        }


def folding_json(result: Folding) -> Json:
    names = [tool.name for server in result.servers for tool in server.tools]
    return {
        "folded": result.folded,
        "deferrable_tokens": result.deferrable_tokens,
        "threshold_tokens": result.threshold_tokens,
        "sent_tokens": result.sent_tokens,
        "lower_bound": result.lower_bound,
        "tier": result.tier,
        "window": result.window,
        "not_measured": result.unmeasured,
        "folded_tools": names if result.folded else [],
    }


def outlook(deck: Deck, route: Route, context: Context, *, as_hermes: bool) -> Outlook:
    as_hermes = as_hermes and deck.hermes.present
    costs = [
        route.facts.cost(u.prompt_size, u.input, u.output, u.cache_read, u.cache_write)
        for u in context.usage
    ]
    return Outlook(
        route,
        folding.forecast(deck, route, context.servers, as_hermes=as_hermes),
        compression.forecast(deck, route, as_hermes=as_hermes),
        sum(cost or 0 for cost in costs) if costs and route.facts.rates else None,
    )


def plan_switch(
    deck: Deck,
    choice: Choice,
    scope: Scope,
    context: Context | None = None,
    *,
    keep_old_pin: bool = False,
) -> Plan:
    """Pure: it reads what is already known, and writes nothing."""
    context = context or Context.read(deck)
    target = resolve(deck, choice)
    is_global = scope == "global"
    title = f"{scope} switch to {target.name}"
    change, changed_deck, landed = _global_change(deck, target, title, keep_old_pin)
    own = outlook(deck, target, context, as_hermes=False)
    theirs = outlook(changed_deck, landed, context, as_hermes=True)
    after, other = (theirs, own) if is_global else (own, theirs)
    if not is_global:
        change = draft(deck, title, (), session=_session_after(deck, target, scope))
    old = global_route(deck) if is_global else current_route(deck)
    before = old and outlook(deck, old, context, as_hermes=is_global or not deck.session.choice)
    pin = deck.config.model.pin
    plan = Plan(
        scope=scope,
        before=before,
        after=after,
        other_folding=other.folding if other.folding.folded != after.folding.folded else None,
        context=context,
        change=change,
        basis=deck.hermes.basis if is_global else "modeldeck's own rules",
        dropped_pin=pin if is_global and pin and not choice.pin else None,
    )
    blockers = dict.fromkeys([*change.blockers, *consequences.blockers(deck, plan, target)])
    warnings = consequences.warnings(deck, changed_deck if is_global else deck, plan)
    change = replace(change, warnings=(*warnings, *change.warnings), blockers=tuple(blockers))
    return replace(plan, change=change)


def _global_change(
    deck: Deck, target: Route, title: str, keep_old_pin: bool
) -> tuple[Change, Deck, Route]:
    """The edit, and the route that Hermes's rules then read from the edited file."""
    edits = list(route_edits(deck, global_route(deck), target, keep_old_pin=keep_old_pin))
    while True:
        change = draft(deck, title, edits, shared=[model_path(deck.config)], session=Session())
        changed = deck.with_config(change.after)
        landed = None if change.blockers or target.problem else global_route(changed)
        spelled_out = (("model", "api_mode"), target.api_mode)
        if not landed or landed.api_mode == target.api_mode or spelled_out in edits:
            return change, changed, landed or target
        edits.append(spelled_out)


def _session_after(deck: Deck, target: Route, scope: Scope) -> Session:
    choice = replace(target.choice, model=target.model)
    if target.provider.origin == "catalogue":  # from now on a refresh cannot move this address
        choice = replace(choice, base_url=target.base_url, api_mode=target.api_mode)
    elif target.provider.origin == "local" and urls.is_http(target.base_url):
        choice = replace(choice, provider=CUSTOM, base_url=target.base_url)
    return Session(deck.session.choice, choice) if scope == "once" else Session(choice)


def apply(deck: Deck, plan: Plan) -> None:
    commit(deck, plan.change)
    preferences.note_recent(deck, plan.after.route.facts.key)


def plan_session_end(deck: Deck) -> Change:
    return draft(deck, "end of the session", (), session=Session())
