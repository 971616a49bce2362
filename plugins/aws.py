import re
from pathlib import Path

from ..providers import ProviderProfile, register_provider
from ..providers.profile import ApiMode, Surroundings
from ..providers.shapes import as_text, dig

_BEARER = "AWS_BEARER_TOKEN_BEDROCK"
_CHAIN = (
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
)
_WINDOWS = (
    (r"claude-(fable|sonnet-5|opus-4-[678]|sonnet-4-6)", 1_000_000),
    (r"claude-((opus|sonnet|haiku)-4|3-(5-)?(sonnet|haiku|opus))", 200_000),
    (r"nova-(pro|lite)", 300_000),
    (r"nova-micro|llama4-|llama3-3-70b|mistral-large|deepseek\.v3", 128_000),
)


class Bedrock(ProviderProfile):
    def default_url(self, around: Surroundings, key: str = "") -> str:
        named = as_text(dig(around.config, "bedrock", "region"))
        region = named or around.env.get("AWS_REGION") or around.env.get("AWS_DEFAULT_REGION")
        return self.base_url.replace("us-east-1", region or "us-east-1")

    def api_mode_for(
        self, model: str, configured: ApiMode | None, around: Surroundings
    ) -> ApiMode | None:
        claude = re.match(r"([a-z]+\.)?anthropic\.claude", model.lower())
        over_sdk = claude and not around.env.get(_BEARER)
        return "anthropic_messages" if over_sdk else "bedrock_converse"

    def wire_for(self, url: str, mode: ApiMode, model: str) -> str:
        return "bedrock_converse"  # Converse serves Claude too, so one protocol is enough here

    def table_window(self, model: str) -> int | None:
        return next((tokens for pattern, tokens in _WINDOWS if re.search(pattern, model)), None)

    def ambient_auth(self, around: Surroundings) -> str:
        chosen = dig(around.config, "model", "provider") == self.name  # perhaps an instance's role
        on_file = Path("~/.aws/credentials").expanduser().exists()
        return "AWS credentials" if chosen or on_file or any(map(around.env.get, _CHAIN)) else ""

    def auth_headers(self, key: str, mode: ApiMode, url: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}


register_provider(
    Bedrock(
        name="bedrock",
        api_mode="bedrock_converse",
        aliases=("amazon", "amazon-bedrock", "aws", "aws-bedrock"),
        display_name="Amazon Bedrock",
        description=f"Needs AWS credentials, or {_BEARER}.",
        env_vars=(_BEARER,),
        base_url="https://bedrock-runtime.us-east-1.amazonaws.com",
        auth_type="aws_sdk",
        supports_health_check=False,
        models_dev_id="amazon-bedrock",
        fixed_base_url=True,
    )
)
