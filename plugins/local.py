"""Servers that people run themselves, Ollama's cloud, and the virtual MoA provider."""

from typing import Any

from ..providers import ProviderProfile, register_provider, urls
from ..providers.profile import ApiMode, Surroundings
from ..providers.shapes import Json
from . import reasoning


class Custom(ProviderProfile):
    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        """Reasoning unset sends nothing, since many servers reject the fields."""
        body: Json = {}
        if window := context.get("ollama_num_ctx"):
            body["options"] = {"num_ctx": window}
        if reasoning.is_off(context):
            return body | {"think": False}, reasoning.effort_field("none")
        return body, reasoning.effort_field(reasoning.effort(context))

    def auth_headers(self, key: str, mode: ApiMode, url: str) -> dict[str, str]:
        # Gateways that speak Messages disagree about which header carries the key.
        usual = super().auth_headers(key, mode, url)
        if urls.in_domain(url, "anthropic.com"):
            return usual
        return {"Authorization": f"Bearer {key}"} | usual


class LmStudio(ProviderProfile):
    def url_for_mode(self, url: str, mode: ApiMode) -> str:
        return urls.without_v1(url).removesuffix("/api") + "/v1"


class OllamaCloud(ProviderProfile):
    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        if not context.get("supports_reasoning"):
            return {}, {}
        level = reasoning.up_to(reasoning.effort(context), "max")
        return {}, reasoning.effort_field("none" if reasoning.is_off(context) else level)


class MixtureOfAgents(ProviderProfile):
    def ambient_auth(self, around: Surroundings) -> str:
        return "each member's own key" if around.config.get("moa") else ""


register_provider(
    OllamaCloud(
        name="ollama-cloud",
        aliases=("ollama_cloud",),
        display_name="Ollama Cloud",
        env_vars=("OLLAMA_API_KEY", "OLLAMA_BASE_URL"),
        base_url="https://ollama.com/v1",
        default_aux_model="nemotron-3-nano:30b",
        models_dev_id="ollama-cloud",
        self_hosted=True,
    )
)
register_provider(
    LmStudio(
        name="lmstudio",
        aliases=("lm-studio", "lm_studio"),
        display_name="LM Studio",
        env_vars=("LM_API_KEY", "LM_BASE_URL"),
        base_url="http://127.0.0.1:1234/v1",
        models_dev_id="lmstudio",
        key_optional=True,
        volatile_windows=True,
    )
)
register_provider(
    Custom(
        name="custom",
        aliases=("llama-cpp", "llama.cpp", "llamacpp", "local", "ollama", "vllm"),
        display_name="Custom endpoint",
        description="Give it an address: `modeldeck providers add NAME URL`.",
        env_vars=("CUSTOM_BASE_URL",),
        key_optional=True,
    )
)
register_provider(
    MixtureOfAgents(
        name="moa",
        display_name="Mixture of agents",
        description="Its models are the presets under `moa:` in config.yaml.",
        base_url="moa://local",
        auth_type="virtual",
        supports_health_check=False,
        fixed_api_mode=True,
        fixed_base_url=True,
    )
)
