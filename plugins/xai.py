from typing import Literal

from ..providers import ProviderProfile, register_provider
from ..providers.profile import KeyCheck
from ..providers.shapes import Json


def _read_key(reply: Json) -> tuple[Literal["valid", "invalid"], str]:
    blocks = list(filter(reply.get, ("api_key_blocked", "api_key_disabled", "team_blocked")))
    return "invalid" if blocks else "valid", ", ".join(blocks).replace("_", " ")


_SHARED: Json = {
    "api_mode": "codex_responses",
    "base_url": "https://api.x.ai/v1",
    "models_dev_id": "xai",
    "families": ("grok",),
    "fixed_api_mode": True,
    "fixed_base_url": True,
}
register_provider(
    ProviderProfile(
        name="xai",
        aliases=("grok", "x-ai", "x.ai"),
        display_name="xAI",
        signup_url="https://console.x.ai/",
        env_vars=("XAI_API_KEY", "XAI_BASE_URL"),
        key_check=KeyCheck("/api-key", _read_key),
        **_SHARED,
    )
)
register_provider(
    ProviderProfile(
        name="xai-oauth",
        aliases=("grok-oauth", "x-ai-oauth", "xai-grok-oauth"),
        display_name="xAI login",
        env_vars=("XAI_BASE_URL",),
        auth_type="oauth_external",
        **_SHARED,
    )
)
