from typing import Any

from ..providers import ProviderProfile, register_provider
from ..providers.shapes import Json, as_dicts


class QwenPortal(ProviderProfile):
    def prepare_messages(self, messages: list[Json]) -> list[Json]:
        """Content is always a list of parts, and the system prompt ends in a cache mark."""
        prepared: list[Json] = []
        for message in messages:
            content = message.get("content")
            if isinstance(content, str):
                content = [{"type": "text", "text": content}]
            parts = as_dicts(content)
            if parts and message["role"] == "system":
                parts = [*parts[:-1], {**parts[-1], "cache_control": {"type": "ephemeral"}}]
            prepared.append({**message, "content": parts or content})
        return prepared

    def build_extra_body(self, **context: Any) -> Json:
        return {"vl_high_resolution_images": True}


def _dashscope(
    name: str, label: str, url: str, *env_vars: str, aliases: tuple[str, ...] = ()
) -> None:
    register_provider(
        ProviderProfile(
            name=name,
            aliases=aliases,
            display_name=label,
            env_vars=env_vars,
            base_url=url,
            models_dev_id=name,
            families=("qwen",),
            quota_means_rate=True,
        )
    )


_dashscope(
    "alibaba",
    "Alibaba Cloud",
    "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    "DASHSCOPE_API_KEY",
    "DASHSCOPE_BASE_URL",
    aliases=("alibaba-cloud", "aliyun", "dashscope", "qwen-dashscope"),
)
_dashscope(
    "alibaba-cn",
    "Alibaba Cloud (China)",
    "https://dashscope.aliyuncs.com/compatible-mode/v1",
    "DASHSCOPE_API_KEY",
)
_dashscope(
    "alibaba-coding-plan",
    "Alibaba Coding Plan",
    "https://coding-intl.dashscope.aliyuncs.com/v1",
    "ALIBABA_CODING_PLAN_API_KEY",
    "DASHSCOPE_API_KEY",
    "ALIBABA_CODING_PLAN_BASE_URL",
    aliases=("alibaba-coding", "alibaba_coding", "alibaba_coding_plan", "dashscope-coding"),
)
_dashscope(
    "alibaba-coding-plan-cn",
    "Alibaba Coding Plan (China)",
    "https://coding.dashscope.aliyuncs.com/v1",
    "ALIBABA_CODING_PLAN_CN_API_KEY",
)
_dashscope(
    "alibaba-token-plan",
    "Alibaba Token Plan",
    "https://token-plan.ap-southeast-1.maas.aliyuncs.com/compatible-mode/v1",
    "ALIBABA_TOKEN_PLAN_API_KEY",
)
_dashscope(
    "alibaba-token-plan-cn",
    "Alibaba Token Plan (China)",
    "https://token-plan.cn-beijing.maas.aliyuncs.com/compatible-mode/v1",
    "ALIBABA_TOKEN_PLAN_CN_API_KEY",
)
register_provider(
    QwenPortal(
        name="qwen-oauth",
        aliases=("qwen", "qwen-cli", "qwen-portal"),
        display_name="Qwen login",
        env_vars=("HERMES_QWEN_BASE_URL",),
        base_url="https://portal.qwen.ai/v1",
        auth_type="oauth_external",
        default_max_tokens=65_536,
        models_dev_id="alibaba",
        fixed_api_mode=True,
        fixed_base_url=True,
        token_files=(("~/.qwen/oauth_creds.json", "access_token"),),
        retired="Alibaba ended the Qwen login on 2026-04-15. Use `alibaba` with a DashScope key.",
    )
)
