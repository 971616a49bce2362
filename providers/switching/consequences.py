"""What stops a switch, and what the user should know before making it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import urls
from ..catalog.local_servers import HOW_TO_RAISE, served_as
from ..credentials.credential import OWN_LOGIN
from ..directory import CUSTOM, MOA
from ..hermes_rules import MINIMUM_WINDOW
from ..route import Route
from ..routing import slots
from ..session import traffic
from ..text import price
from . import api_mode
from .config_edits import can_keep_pin
from .naming import near_misses
from .resolve import key_problem

if TYPE_CHECKING:
    from ..deck import Deck
    from .plan import Plan

NO_TOOLS = "This model cannot call tools, which an agent needs."
TASKS_LEFT_BEHIND = "These side tasks stay on another provider"


def community_address(route: Route) -> str:
    host = urls.host(route.base_url)
    return f"Your key will go to {host}, an address from the community catalogue."


def no_pool(deck: Deck, name: str) -> str:
    rules = deck.hermes.rules
    return f"Beside a custom_providers list, Hermes {rules.name} gives {name} no key pool."


def wants_key(route: Route) -> str:
    name = route.provider.name
    return f"{name} has no key, and its server asks for one. Run `modeldeck keys add {name}`."


def small_window(deck: Deck, route: Route) -> str:
    window = route.window
    if window.tokens >= MINIMUM_WINDOW:
        return ""
    listing = deck.listings.known(route.base_url)
    remedy = HOW_TO_RAISE.get(listing.server if listing and not route.choice.pin else "")
    message = f"The window is {window.tokens:,} ({window.source}); Hermes needs {MINIMUM_WINDOW:,}."
    return f"{message} Raise it on the server: {remedy}." if remedy else message


def unusable(deck: Deck, route: Route, *, needs_window: bool = True) -> list[str]:
    no_key = key_problem(route)
    if no_key and (unread := deck.auth.error or deck.env.error):
        no_key = f"The keys of {route.provider.name} are not known: {unread}."
    too_small = small_window(deck, route) if needs_window else ""
    return list(filter(None, (route.problem or no_key, too_small)))


def blockers(deck: Deck, plan: Plan, target: Route) -> Iterator[str]:
    route = plan.after.route
    yield from unusable(deck, route)
    if route.provider.name == MOA and route.model not in deck.models_named_on(route.provider):
        yield f"config.yaml has no MoA preset called {route.model}."
    if plan.scope != "global":
        served = traffic.read(deck)
        if served.running and urls.is_own_port(route.base_url, served.port):
            yield "That address is `modeldeck serve` itself."
        return
    if route.keys and all(key.store == OWN_LOGIN for key in route.keys):
        yield "Hermes cannot use modeldeck's login. Use the session, and `modeldeck run --live`."
    if not route.same_place(target):
        admin = deck.config.admin and deck.home.admin / "config.yaml"
        cause = admin or route.provider.profile.url_var
        url = urls.display(route.base_url)
        yield f"Hermes would use {route.model} at {url} instead, because of {cause}."
    if deck.hermes.present and route.window.hermes_tokens < MINIMUM_WINDOW <= route.window.tokens:
        yield (
            f"Hermes would assume a window of {route.window.hermes_tokens:,} and refuse to start. "
            "Pin the real one."
        )


def warnings(deck: Deck, changed: Deck, plan: Plan) -> Iterator[str]:
    yield from _chat(plan)
    yield from _abilities(plan)
    yield from _model(deck, plan)
    yield from _window(deck, plan.after.route, as_hermes=plan.scope == "global")
    yield from _route(deck, changed, plan)
    if plan.scope == "global":
        yield from _left_behind(deck, changed, plan)
    yield from (finding.message + "." for finding in changed.findings if finding.level != "error")


def _chat(plan: Plan) -> Iterator[str]:
    chat, old, new = plan.context.chat, plan.old_route, plan.after.route
    if plan.compresses_chat:
        yield "The next message compresses this chat first."
    if not chat or not old or old.same_place(new) or not old.facts.caches_prompts:
        return
    cold = new.facts.cost(chat.tokens, 0, 0, written=chat.tokens)
    warm = old.facts.cost(chat.tokens, 0, 0, read=chat.tokens)
    if cold is not None and warm is not None and cold - warm >= 0.01:
        costs = f"${price(cold)}, not ${price(warm)}"
        yield f"The prompt cache is lost: resending this chat costs {costs}."


def _abilities(plan: Plan) -> Iterator[str]:
    old = plan.old_route and plan.old_route.facts
    new = plan.after.route.facts
    if new.calls_tools is False:
        yield NO_TOOLS
    if old and old.vision and new.vision is False:
        yield "Loses image input."
    if old and old.reasoning and new.reasoning is False:
        yield "Loses reasoning."


def _model(deck: Deck, plan: Plan) -> Iterator[str]:
    route = plan.after.route
    if route.facts.deprecated:
        yield f"{route.model} is deprecated."
    if route.facts.suspect:
        yield "The catalogue's row is suspect: its output limit is larger than its window."
    listed = deck.shelf.models(route.provider)
    live = deck.listings.known(route.base_url)
    takes_any_name = live and served_as(live, route.model)
    has_a_list = route.provider.catalog_id or (live and live.models)
    if has_a_list and route.facts not in listed and not takes_any_name:
        near = near_misses(route.model, listed)
        hint = f" Did you mean {near[0]}?" if near else ""
        yield f"{route.provider.name} does not list {route.model}.{hint}"
    sent = route.provider.profile.hermes_model_id(route.model)
    rewrites = deck.hermes.present and deck.hermes.rules.rewrites_model_ids
    if plan.scope == "global" and rewrites and sent != route.model:
        yield f"Hermes {deck.hermes.rules.name} does not know this id, and asks for {sent} instead."


def _window(deck: Deck, route: Route, *, as_hermes: bool) -> Iterator[str]:
    window, best = route.window, route.window.best
    live = next((answer for answer in window.answers if answer.measured and answer.tokens), None)
    if live and live.tokens and window.tokens > live.tokens:
        yield (
            f"The {window.source} window of {window.tokens:,} is above the live limit of "
            f"{live.tokens:,}."
        )
    misjudged = deck.hermes.present and not best.guess and best.tokens != window.hermes_tokens
    if "not loaded" in best.source:
        yield (
            "The model is not loaded, so the window in force is unknown and may be far smaller. "
            "Try it to find out."
        )
    elif as_hermes and misjudged:
        fix = " Pinning the window mends that." if window.tokens >= MINIMUM_WINDOW else ""
        yield (
            f"Hermes will assume a window of {window.hermes_tokens:,} ({window.assumed.source}), "
            f"but it is {best.tokens:,} ({best.source}).{fix}"
        )


def _route(deck: Deck, changed: Deck, plan: Plan) -> Iterator[str]:
    old, new = plan.old_route, plan.after.route
    limit = plan.after.compression.threshold_tokens
    if new.turned_away:
        yield wants_key(new)
    if limit and new.window.input_cap and limit > new.window.input_cap:
        yield (
            f"Prompts are capped at {new.window.input_cap:,}, "
            "so a chat overflows before it is compressed."
        )
    if old and old.provider.name != new.provider.name:
        yield f"The provider changes too: {old.provider.name} → {new.provider.name}."
    known = deck.directory.find(new.provider.name)
    if known and known.origin == "catalogue" and new.base_url:
        yield community_address(new)
    forced = api_mode.for_url(new.base_url, deck.hermes.rules)
    if forced and forced != new.api_mode and not new.provider.profile.fixed_api_mode:
        yield (
            f"{urls.host(new.base_url)} forces {forced} after any /model in Hermes, "
            "whatever is configured."
        )
    if new.provider.name == CUSTOM and new.choice.api_mode not in ("", new.api_mode):
        yield (
            f"Hermes ignores api_mode {new.choice.api_mode} on an unnamed endpoint; "
            "give it an entry."
        )
    if changed.pools.lacks_pool(new.provider):
        yield no_pool(deck, new.provider.name)


def _left_behind(deck: Deck, changed: Deck, plan: Plan) -> Iterator[str]:
    old, new, pin = plan.old_route, plan.after.route, plan.dropped_pin
    if pin and old and all(entry.models.get(old.model) != pin for entry in changed.config.entries):
        offer = " It can be kept under that model's own entry." if can_keep_pin(deck, old) else ""
        yield f"The pin of {pin:,} for {old.model} is dropped.{offer}"
    if key_problem(new):
        chain = (slot.route for slot in slots.fallbacks(changed))
        if fallback := next((route for route in chain if not unusable(changed, route)), None):
            paid = f" at {fallback.facts.prices('$')}" if fallback.facts.rates else ""
            yield f"Without a key, traffic would reach the fallback {fallback.name}{paid}."
    elsewhere = [
        f"{slot.name} ({slot.route.provider.name})"
        for slot in slots.pinned_side_tasks(changed)
        if slot.route.provider.name != new.provider.name or slot.route.base_url != new.base_url
    ]
    if elsewhere:
        yield f"{TASKS_LEFT_BEHIND}: {', '.join(elsewhere)}."
