"""Which protocol a route speaks, and why. These are the rules Hermes applies at start-up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import urls
from ..directory import CUSTOM, Provider
from ..hermes_rules import Rules
from ..profile import API_MODES, ApiMode

if TYPE_CHECKING:
    from ..deck import Deck


def parse(text: str, rules: Rules) -> ApiMode | None:
    text = rules.api_mode_aliases.get(text, text)
    return next((mode for mode in API_MODES if mode == text), None)


def for_url(url: str, rules: Rules) -> ApiMode | None:
    host, path = urls.host(url), urls.path(url)
    if host in ("api.openai.com", "api.x.ai") or urls.in_domain(url, *rules.responses_domains):
        return "codex_responses"
    if host == "api.anthropic.com" or path.endswith(("/anthropic", "/anthropic/v1")):
        return "anthropic_messages"
    return "anthropic_messages" if host == "api.kimi.com" and "/coding" in path else None


def decide(
    deck: Deck, provider: Provider, model: str, url: str, setting: str, *, as_hermes: bool
) -> tuple[ApiMode, str]:
    """With `as_hermes`, the protocol that a plugin declares counts only if Hermes reads it."""
    profile, rules = provider.profile, deck.hermes.rules
    configured = parse(setting, rules)
    by_url = for_url(url, rules)
    if profile.fixed_api_mode:
        return profile.api_mode, "fixed for this provider"
    if urls.host(url) in rules.chat_only_hosts:
        return "chat_completions", "the host speaks nothing else"
    if by_model := profile.api_mode_for(model, configured, deck.around):
        return by_model, "by model"
    dropped = provider.name == CUSTOM and configured == "codex_responses" and by_url != configured
    if configured and not dropped:
        return configured, "configured"
    if by_url:
        return by_url, "by URL"
    at_home = url == profile.base_url and not as_hermes
    if at_home or rules.declared_api_mode or profile.api_mode == "chat_completions":
        return profile.api_mode, "provider default" if profile.base_url else "default"
    return "chat_completions", "default away from the provider's own address"
