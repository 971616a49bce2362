"""How to reach a provider that only the catalogue knows."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .. import urls
from ..errors import DeckError
from ..profile import ApiMode, ProviderProfile
from ..secrets import names_a_secret
from .model import Model
from .models_dev import Seller

# The catalogue gives no address where a vendor's own SDK knows it.
_SDK_ADDRESSES = {
    "@ai-sdk/cerebras": "https://api.cerebras.ai/v1",
    "@ai-sdk/cohere": "https://api.cohere.ai/compatibility/v1",
    "@ai-sdk/groq": "https://api.groq.com/openai/v1",
    "@ai-sdk/mistral": "https://api.mistral.ai/v1",
    "@ai-sdk/perplexity": "https://api.perplexity.ai",
    "@ai-sdk/togetherai": "https://api.together.xyz/v1",
    "@aihubmix/ai-sdk-provider": "https://aihubmix.com/v1",
    "venice-ai-sdk-provider": "https://api.venice.ai/api/v1",
}


def address(seller: Seller) -> str:
    return (seller.api or _SDK_ADDRESSES.get(seller.npm, "")).rstrip("/")


def profile_for(seller_id: str, seller: Seller) -> ProviderProfile:
    keys = [name for name in seller.env if names_a_secret(name) or name.endswith("_PAT")]
    return ProviderProfile(
        name=seller_id,
        api_mode=_api_mode(seller.npm, ""),
        display_name=seller.name,
        signup_url=seller.doc,
        env_vars=tuple(keys),
        base_url=address(seller),
        models_dev_id=seller_id,
        key_optional=urls.is_loopback(seller.api),
    )


def endpoint(seller: Seller, model: Model | None, env: Mapping[str, str]) -> tuple[str, ApiMode]:
    """The address and protocol of one model. Raises DeckError, saying why, if there is none."""
    npm, shape = (model.npm or seller.npm, model.shape) if model else (seller.npm, "")
    template = (model and model.api) or address(seller)
    if not template or "google" in npm:
        raise DeckError(f"{seller.name} is reached only through its own SDK ({npm}).")

    def fill(reference: re.Match[str]) -> str:
        # Community data must not be able to put a key into a URL.
        name = reference[1]
        if name not in seller.env or names_a_secret(name) or name.endswith("_PAT"):
            raise DeckError(f"The address of {seller.name} asks for {name}, which is not safe.")
        if not env.get(name):
            raise DeckError(f"The address of {seller.name} needs {name}; set it in .env.")
        return env[name]

    url = urls.tidy(re.sub(r"\$\{([^}]*)\}", fill, template))
    if not urls.is_http(url) or (url.startswith("http:") and not urls.is_local(url)):
        raise DeckError(f"The catalogue's address for {seller.name} is not https.")
    return url, _api_mode(npm, shape)


def _api_mode(npm: str, shape: str) -> ApiMode:
    if npm.endswith("anthropic"):
        return "anthropic_messages"
    responses = shape == "responses" or (npm == "@ai-sdk/openai" and not shape)
    return "codex_responses" if responses else "chat_completions"
