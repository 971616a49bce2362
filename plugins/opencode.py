from dataclasses import dataclass
from typing import Any

from ..providers import ProviderProfile, register_provider, urls
from ..providers.profile import ApiMode, Surroundings
from ..providers.shapes import Json
from . import reasoning
from .moonshot import thinking_or_effort
from .zai import glm_effort


@dataclass(eq=False, repr=False)
class OpenCode(ProviderProfile):
    """One address that serves each family of models in its maker's protocol."""

    over_messages: tuple[str, ...] = ()
    over_responses: tuple[str, ...] = ()

    def api_mode_for(
        self, model: str, configured: ApiMode | None, around: Surroundings
    ) -> ApiMode | None:
        if model.lower().startswith(self.over_messages):
            return "anthropic_messages"
        if model.lower().startswith(self.over_responses):
            return "codex_responses"
        return "chat_completions"

    def url_for_mode(self, url: str, mode: ApiMode) -> str:
        if mode == "anthropic_messages":
            return urls.without_v1(url)
        return urls.join(urls.without_v1(url), "/v1") if urls.in_domain(url, "opencode.ai") else url

    def model_id_for(self, typed: str) -> str:
        bare = typed.partition("/")[2] or typed
        return bare.replace(".", "-") if bare.startswith("claude-") else bare

    def get_max_tokens(self, model: str | None) -> int | None:
        return 131_072 if model == "mimo-v2.5-pro" else None

    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        model = reasoning.model(context)
        level = reasoning.effort(context)
        if model.startswith("kimi-k2") and reasoning.is_set(context):
            return thinking_or_effort(context, reasoning.up_to(level, "high"))
        if model.startswith(("deepseek-v4", "deepseek-reasoner")):
            return thinking_or_effort(context, reasoning.up_to(level, "max"))
        return {}, glm_effort(context)


register_provider(
    OpenCode(
        name="opencode-zen",
        aliases=("opencode", "opencode_zen", "zen"),
        display_name="OpenCode Zen",
        env_vars=("OPENCODE_ZEN_API_KEY", "OPENCODE_ZEN_BASE_URL"),
        base_url="https://opencode.ai/zen/v1",
        default_aux_model="gemini-3-flash",
        models_dev_id="opencode",
        over_messages=("claude-", "qwen"),
        over_responses=("gpt-",),
    )
)
register_provider(
    OpenCode(
        name="opencode-go",
        aliases=("go", "opencode-go-sub", "opencode_go"),
        display_name="OpenCode Go",
        env_vars=("OPENCODE_GO_API_KEY", "OPENCODE_GO_BASE_URL"),
        base_url="https://opencode.ai/zen/go/v1",
        default_aux_model="glm-5",
        models_dev_id="opencode-go",
        over_messages=("minimax-", "qwen"),
    )
)
