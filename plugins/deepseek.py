import re
from typing import Any, Literal

from ..providers import ProviderProfile, register_provider
from ..providers.profile import KeyCheck
from ..providers.shapes import Json, as_dicts
from . import reasoning


class DeepSeek(ProviderProfile):
    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        if re.match(r"deepseek-(chat|v[23])", reasoning.model(context)):
            return {}, {}
        level = reasoning.up_to(reasoning.effort(context), "max")
        return reasoning.thinking(context), reasoning.effort_field(level)

    def hermes_model_id(self, model: str) -> str:
        if "/" in model or re.fullmatch(r"deepseek-v\d+([-.].+)?", model.lower()):
            return model.lower()
        reasons = re.search("reason|r1|think|cot", model.lower())
        return "deepseek-reasoner" if reasons else "deepseek-chat"


def _read_balance(reply: Json) -> tuple[Literal["valid", "no credit"], str]:
    amounts = (
        f"{row.get('total_balance')} {row.get('currency')}"
        for row in as_dicts(reply.get("balance_infos"))
    )
    return "no credit" if reply.get("is_available") is False else "valid", ", ".join(amounts)


register_provider(
    DeepSeek(
        name="deepseek",
        aliases=("deepseek-chat", "deep-seek"),
        display_name="DeepSeek",
        signup_url="https://platform.deepseek.com/",
        env_vars=("DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"),
        base_url="https://api.deepseek.com/v1",
        fallback_models=("deepseek-chat", "deepseek-reasoner"),
        default_aux_model="deepseek-chat",
        models_dev_id="deepseek",
        families=("deepseek",),
        key_check=KeyCheck("/user/balance", _read_balance, beside_v1=True),
        replays_reasoning=True,
    )
)
