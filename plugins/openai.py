import re

from ..providers import ProviderProfile, register_provider
from ..providers.credentials.sources import claims
from ..providers.profile import ApiMode, Login
from ..providers.shapes import Json, as_dicts, as_text, dig, present, without

_SUBSCRIPTION_REJECTS = ("temperature", "top_p", "max_output_tokens")


class Codex(ProviderProfile):
    def table_window(self, model: str) -> int | None:
        if model.startswith("gpt-5.3-codex-spark"):
            return 128_000
        return 272_000 if model.startswith("gpt-5") else None

    def compression_ratio(self, model: str, later_models: bool) -> float | None:
        if model.startswith("gpt-5.3-codex-spark"):
            return 0.70
        later = later_models and re.match(r"gpt-6(\.1)?-sol|gpt-6-luna|.*astra", model)
        return 0.85 if (later or re.match(r"gpt-5\.[456]", model)) and "900k" not in model else None

    def auth_headers(self, key: str, mode: ApiMode, url: str) -> dict[str, str]:
        account = as_text(dig(claims(key), "https://api.openai.com/auth", "chatgpt_account_id"))
        return super().auth_headers(key, mode, url) | present(**{"ChatGPT-Account-ID": account})

    def prepare_body(self, body: Json, mode: ApiMode) -> Json:
        return {"instructions": ""} | without(body, *_SUBSCRIPTION_REJECTS)


class ChatGpt(ProviderProfile):
    """A Plus or Pro plan by Sign in with ChatGPT, which OpenAI allows open-source clients."""

    def prepare_body(self, body: Json, mode: ApiMode) -> Json:
        body = without(body, *_SUBSCRIPTION_REJECTS)
        if tools := as_dicts(body.get("tools")):
            body["tools"] = [
                {"type": "namespace", "name": "tools", "description": "Tools", "tools": tools}
            ]
        return body


register_provider(
    ProviderProfile(
        name="openai-api",
        api_mode="codex_responses",
        aliases=("openai",),
        display_name="OpenAI",
        signup_url="https://platform.openai.com/api-keys",
        env_vars=("OPENAI_API_KEY", "OPENAI_BASE_URL"),
        base_url="https://api.openai.com/v1",
        supports_vision=True,
        models_dev_id="openai",
        families=("gpt", "o1", "o3", "o4", "codex"),
    )
)
register_provider(
    Codex(
        name="openai-codex",
        api_mode="codex_responses",
        aliases=("codex", "openai_codex"),
        display_name="OpenAI Codex",
        base_url="https://chatgpt.com/backend-api/codex",
        models_url="https://chatgpt.com/backend-api/codex/models?client_version=1.0.0",
        auth_type="oauth_external",
        models_dev_id="openai",
        families=("gpt", "codex"),
        fixed_api_mode=True,
        fixed_base_url=True,
        lists_windows=True,
        volatile_windows=True,
        token_files=(("~/.codex/auth.json", "tokens.access_token"),),
    )
)
register_provider(
    ChatGpt(
        name="chatgpt",
        api_mode="codex_responses",
        display_name="ChatGPT plan",
        base_url="https://api.openai.com/v1",
        auth_type="oauth_pkce",
        models_dev_id="openai",
        fixed_api_mode=True,
        fixed_base_url=True,
        volatile_windows=True,
        login=Login(
            authorize_url="https://auth.openai.com/api/accounts/authorize",
            token_url="https://auth.openai.com/api/accounts/oauth/token",
            client_id="dynamic_agent_client",
            scope="openid profile email offline_access resource.invoke chatgpt.tokens.use.direct",
            resource="https://api.openai.com/v1",
            redirect_path="/auth/callback",
            issuer="https://auth.openai.com",
            registers=True,
        ),
    )
)
