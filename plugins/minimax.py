from typing import Any

from ..providers import ProviderProfile, register_provider
from ..providers.profile import ApiMode
from ..providers.shapes import Json
from . import reasoning


class MiniMax(ProviderProfile):
    def auth_headers(self, key: str, mode: ApiMode, url: str) -> dict[str, str]:
        # Messages wants a bearer token here, and the model list wants the other header.
        return {"Authorization": f"Bearer {key}"} | super().auth_headers(key, mode, url)

    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        if "minimax-m3" not in reasoning.model(context):
            return {}, {}
        body: Json = {"reasoning_split": True}  # else the thinking arrives inside the answer
        if reasoning.is_set(context):
            body["thinking"] = {"type": "disabled" if reasoning.is_off(context) else "adaptive"}
        return body, {}


_SHARED: Json = {
    "api_mode": "anthropic_messages",
    "families": ("minimax",),
    "default_aux_model": "MiniMax-M3",
}
register_provider(
    MiniMax(
        name="minimax",
        aliases=("mini-max",),
        display_name="MiniMax",
        env_vars=("MINIMAX_API_KEY", "MINIMAX_BASE_URL"),
        base_url="https://api.minimax.io/anthropic",
        models_dev_id="minimax",
        **_SHARED,
    )
)
register_provider(
    MiniMax(
        name="minimax-cn",
        aliases=("minimax-china", "minimax_cn"),
        display_name="MiniMax (China)",
        env_vars=("MINIMAX_CN_API_KEY", "MINIMAX_CN_BASE_URL"),
        base_url="https://api.minimaxi.com/anthropic",
        models_dev_id="minimax-cn",
        **_SHARED,
    )
)
register_provider(
    MiniMax(
        name="minimax-oauth",
        aliases=("minimax-global", "minimax-oauth-io", "minimax-portal", "minimax_oauth"),
        display_name="MiniMax login",
        base_url="https://api.minimax.io/anthropic",
        auth_type="oauth_minimax",
        models_dev_id="minimax",
        fixed_api_mode=True,
        fixed_base_url=True,
        **_SHARED,
    )
)
