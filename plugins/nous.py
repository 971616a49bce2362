from typing import Any

from ..providers import ProviderProfile, register_provider
from ..providers.profile import KeyCheck
from ..providers.shapes import Json
from . import reasoning


class Nous(ProviderProfile):
    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        if not context.get("supports_reasoning") or reasoning.is_off(context):
            return {}, {}
        return {"reasoning": {"enabled": True, "effort": reasoning.effort(context) or "medium"}}, {}


register_provider(
    Nous(
        name="nous",
        aliases=("nous-portal", "nousresearch"),
        display_name="Nous Portal",
        signup_url="https://nousresearch.com/",
        base_url="https://inference-api.nousresearch.com/v1",
        auth_type="oauth_device_code",
        fallback_models=("hermes-3-405b", "hermes-3-70b"),
        aggregator=True,
        fixed_api_mode=True,
        fixed_base_url=True,
        lists_windows=True,
        key_check=KeyCheck("https://portal.nousresearch.com/api/oauth/account"),
    )
)
