import re
from typing import Any, Literal

from ..providers import ProviderProfile, register_provider
from ..providers.profile import KeyCheck
from ..providers.shapes import Json, as_dict, as_number, present
from . import reasoning

# Claude 4.6 and later choose their own depth of thought; `verbosity` steers it.
_CLAUDE_WITH_A_BUDGET = re.compile(r"claude-(3|(opus|sonnet|haiku)-4([.-][0-5](\D|$)|-\d{8}|$))")


class OpenRouter(ProviderProfile):
    def build_extra_body(self, **context: Any) -> Json:
        return present(
            session_id=context.get("session_id"), provider=context.get("provider_preferences")
        )

    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        model = reasoning.model(context)
        level = reasoning.effort(context).replace("ultra", "max")
        body: Json = {}
        top: Json = {}
        if model.startswith("x-ai/grok") and context.get("session_id"):
            top["extra_headers"] = {"x-grok-conv-id": context["session_id"]}  # keeps the cache warm
        if not context.get("supports_reasoning"):
            return body, top
        if "claude" in model and not _CLAUDE_WITH_A_BUDGET.search(model):
            top |= present(verbosity=level)
        elif reasoning.is_off(context):
            body["reasoning"] = {"enabled": False}
        else:
            body["reasoning"] = {"enabled": True, "effort": level or "medium"}
        return body, top


def _read_key(reply: Json) -> tuple[Literal["valid", "no credit"], str]:
    key = as_dict(reply.get("data"))
    left = as_number(key.get("limit_remaining"))
    used = as_number(key.get("usage"))
    if left is None:
        return "valid", "no cap on this key" + ("" if used is None else f", ${used:,.2f} used")
    resets = f", resets {key['limit_reset']}" if key.get("limit_reset") else ""
    return "valid" if left > 0 else "no credit", f"${left:,.2f} left of this key's cap{resets}"


register_provider(
    OpenRouter(
        name="openrouter",
        aliases=("or",),
        display_name="OpenRouter",
        signup_url="https://openrouter.ai/keys",
        env_vars=("OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
        base_url="https://openrouter.ai/api/v1",
        default_aux_model="google/gemini-3-flash-preview",
        models_dev_id="openrouter",
        aggregator=True,
        fixed_api_mode=True,
        fixed_base_url=True,
        lists_windows=True,
        key_check=KeyCheck("/key", _read_key),
    )
)
