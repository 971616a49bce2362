"""One request on one route with one key, and the settings that every protocol needs from it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from msgspec import Struct

from ..profile import OMIT_TEMPERATURE, ProviderProfile, Surroundings
from ..route import Route
from ..secrets import Secret
from ..shapes import Json, as_count, as_dict, as_list, as_text, dig, present
from ..state import short_hash

Approve = Callable[[str, str], Awaitable[bool]]
"""Asks the user whether something may run, given its name and details."""


class Outgoing(NamedTuple):
    url: str
    body: Json
    headers: dict[str, str]


class Call(Struct, frozen=True):
    route: Route
    key: Secret | None
    request: Json  # in chat-completions shape
    around: Surroundings
    session_id: str = ""
    ollama_window: int | None = None
    approve: Approve | None = None

    @property
    def profile(self) -> ProviderProfile:
        return self.route.provider.profile

    @property
    def messages(self) -> list[Json]:
        return self.request["messages"]

    @property
    def effort(self) -> str:
        """Empty if nobody chose; "none" is off."""
        if dig(self.request, "reasoning", "enabled") is False:
            return "none"
        asked = self.request.get("reasoning_effort") or dig(self.request, "reasoning", "effort")
        if asked or self.route.facts.reasoning is False:
            return as_text(asked).lower()
        configured = dig(self.around.config, "agent", "reasoning_effort")
        return "none" if configured is False else as_text(configured).lower()

    @property
    def accepted_effort(self) -> str:
        """The effort, moved to the nearest level that the catalogue lists for this model."""
        scale = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
        levels = [level for level in self.route.facts.efforts if level in scale]
        if self.effort not in scale or not levels:
            return self.effort
        return min(levels, key=lambda level: abs(scale.index(level) - scale.index(self.effort)))

    @property
    def max_tokens(self) -> int | None:
        asked = self.request.get("max_completion_tokens") or self.request.get("max_tokens")
        configured = as_count(dig(self.around.config, "model", "max_tokens"))
        tokens = as_count(asked) or configured or self.profile.get_max_tokens(self.route.model)
        return tokens and min(tokens, self.route.facts.output or tokens)

    @property
    def required_max_tokens(self) -> int:
        """For Claude, which takes no request without a cap."""
        return self.max_tokens or min(self.route.facts.output or 8192, 32_000)

    @property
    def json_format(self) -> tuple[bool, Json]:
        """Whether the reply must be JSON, and its schema if it has one."""
        wanted = as_dict(self.request.get("response_format"))
        schema = as_dict(dig(wanted, "json_schema", "schema"))
        return wanted.get("type") in ("json_object", "json_schema"), schema

    @property
    def sampling(self) -> Json:
        fixed = self.profile.fixed_temperature
        if fixed is OMIT_TEMPERATURE or not self.route.facts.temperature:
            return {}
        return present(
            temperature=self.request.get("temperature") if fixed is None else fixed,
            top_p=self.request.get("top_p"),
        )

    @property
    def stops(self) -> list[str]:
        stop = self.request.get("stop")
        return [stop] if isinstance(stop, str) else as_list(stop)

    @property
    def tool_choice(self) -> tuple[str, str]:
        """auto, none or required; and the one tool that is required, if one is."""
        choice = self.request.get("tool_choice")
        named = as_text(dig(choice, "function", "name"))
        return "required" if named else as_text(choice) or "auto", named

    @property
    def hook_context(self) -> dict[str, Any]:
        """The keywords that Hermes passes to a profile's request hooks."""
        effort = self.effort
        reasoning = {"enabled": False} if effort == "none" else {"enabled": True, "effort": effort}
        return {
            "model": self.route.model,
            "base_url": self.route.base_url,
            "session_id": self.session_id or None,
            "reasoning_config": reasoning if effort else None,
            "supports_reasoning": bool(self.route.facts.reasoning),
            "provider_preferences": dig(self.around.config, "provider_routing") or None,
            "ollama_num_ctx": self.ollama_window,
        }


def issuer(route: Route, key_fingerprint: str) -> str:
    """Opaque reasoning is good only for the endpoint, model and account that made it."""
    return short_hash(route.base_url, route.api_mode, route.model, key_fingerprint)
