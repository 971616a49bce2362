from typing import Any, Literal

from ..providers import OMIT_TEMPERATURE, ProviderProfile, register_provider, urls
from ..providers.profile import KeyCheck, Surroundings
from ..providers.shapes import Json, as_number, dig
from . import reasoning

_CODING_PLAN = "https://api.kimi.com/coding"


def thinking_or_effort(context: Json, level: str) -> tuple[Json, Json]:
    """Moonshot rejects a request that has both."""
    return ({}, reasoning.effort_field(level)) if level else (reasoning.thinking(context), {})


class Kimi(ProviderProfile):
    def default_url(self, around: Surroundings, key: str = "") -> str:
        plan_key = self.url_var and key.startswith("sk-kimi-")
        return around.env.get(self.url_var) or (_CODING_PLAN if plan_key else self.base_url)

    def fixed_window(self, model: str, url: str) -> int | None:
        on_plan = urls.without_v1(url) == _CODING_PLAN
        return 1_048_576 if on_plan and model.lower() in ("k3", "kimi-k3", "kimi-k3-cot") else None

    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        return thinking_or_effort(context, reasoning.up_to(reasoning.effort(context), ""))


def _read_balance(reply: Json) -> tuple[Literal["valid", "no credit"], str]:
    balance = as_number(dig(reply, "data", "available_balance"))
    if balance is None:
        return "valid", ""
    return "valid" if balance > 0 else "no credit", f"balance {balance:,.2f}"


_SHARED: Json = {
    "fixed_temperature": OMIT_TEMPERATURE,
    "default_max_tokens": 32_000,
    "default_aux_model": "kimi-k2-turbo-preview",
    "families": ("kimi",),
    "key_check": KeyCheck("/users/me/balance", _read_balance),
    "replays_reasoning": True,
}
register_provider(
    Kimi(
        name="kimi-coding",
        aliases=("kimi", "kimi-for-coding", "moonshot"),
        display_name="Kimi",
        env_vars=("KIMI_API_KEY", "KIMI_CODING_API_KEY", "KIMI_BASE_URL"),
        base_url="https://api.moonshot.ai/v1",
        models_dev_id="moonshotai",
        **_SHARED,
    )
)
register_provider(
    Kimi(
        name="kimi-coding-cn",
        aliases=("kimi-cn", "moonshot-cn"),
        display_name="Kimi (China)",
        env_vars=("KIMI_CN_API_KEY",),
        base_url="https://api.moonshot.cn/v1",
        models_dev_id="moonshotai-cn",
        **_SHARED,
    )
)
