from ..providers import ProviderProfile, register_provider, urls
from ..providers.profile import ApiMode


class Anthropic(ProviderProfile):
    def accepts_url(self, url: str) -> bool:
        proxied = urls.path(url).endswith(("/anthropic", "/anthropic/v1"))
        return proxied or urls.in_domain(url, "anthropic.com", "claude.com", "azure.com")

    def model_id_for(self, typed: str) -> str:
        bare = super().model_id_for(typed)
        return bare if "/" in bare else bare.replace(".", "-")

    def auth_headers(self, key: str, mode: ApiMode, url: str) -> dict[str, str]:
        if key.startswith(("sk-ant-oat", "eyJ")):
            return {"Authorization": f"Bearer {key}"}
        return {"x-api-key": key}


register_provider(
    Anthropic(
        name="anthropic",
        api_mode="anthropic_messages",
        aliases=("claude", "claude-code", "claude-oauth"),
        display_name="Anthropic",
        signup_url="https://console.anthropic.com/settings/keys",
        env_vars=(
            "ANTHROPIC_TOKEN",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_BASE_URL",
        ),
        base_url="https://api.anthropic.com",
        supports_vision=True,
        default_aux_model="claude-haiku-4-5-20251001",
        models_dev_id="anthropic",
        families=("claude",),
        fixed_api_mode=True,
        key_var_beats_pool=True,
        lists_windows=True,
        limits_per_model=True,
        token_files=(("~/.claude/.credentials.json", "claudeAiOauth.accessToken"),),
    )
)
