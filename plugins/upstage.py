from typing import Any

from ..providers import ProviderProfile, register_provider
from ..providers.shapes import Json
from . import reasoning


class Upstage(ProviderProfile):
    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        never_reasons = reasoning.model(context).startswith(("solar-mini", "syn-pro"))
        if never_reasons or reasoning.is_off(context):
            return {}, {}
        level = reasoning.up_to(reasoning.effort(context) or "medium", "high")
        return {}, reasoning.effort_field(level)


register_provider(
    Upstage(
        name="upstage",
        aliases=("solar",),
        display_name="Upstage",
        signup_url="https://console.upstage.ai/api-keys",
        env_vars=("UPSTAGE_API_KEY", "UPSTAGE_BASE_URL"),
        base_url="https://api.upstage.ai/v1",
        fallback_models=("solar-pro3",),
        models_dev_id="upstage",
        families=("solar",),
    )
)
