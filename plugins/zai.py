import re
from typing import Any

from ..providers import ProviderProfile, register_provider
from ..providers.profile import Surroundings
from ..providers.secrets import Secret
from ..providers.shapes import Json, as_dict, as_text, dig
from . import reasoning


def glm_effort(context: Json) -> Json:
    """GLM 5.2 has two levels: high and max."""
    level = reasoning.effort(context)
    if not level or not re.search(r"glm-5[.p-]2", reasoning.model(context)):
        return {}
    return reasoning.effort_field("max" if level in reasoning.TOP_EFFORTS else "high")


class Zai(ProviderProfile):
    def default_url(self, around: Surroundings, key: str = "") -> str:
        # A key works at one of several addresses. Hermes notes which, under the key's hash.
        detected = as_dict(dig(around.state, self.name, "detected_endpoint"))
        noted = key and Secret(key).fingerprint == f"sha256:{detected.get('key_hash')}"
        url = as_text(detected.get("base_url")) if noted else ""
        return around.env.get(self.url_var) or url or self.base_url

    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        version = re.match(r"glm-(\d+(?:\.\d+)?)", reasoning.model(context))
        thinks = reasoning.is_set(context) and version and float(version[1]) >= 4.5
        return reasoning.thinking(context) if thinks else {}, glm_effort(context)


register_provider(
    Zai(
        name="zai",
        aliases=("glm", "z-ai", "z.ai", "zhipu"),
        display_name="Z.AI",
        signup_url="https://z.ai/",
        env_vars=("GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY", "GLM_BASE_URL"),
        base_url="https://api.z.ai/api/paas/v4",
        fallback_models=("glm-5.2", "glm-5"),
        default_aux_model="glm-4.5-flash",
        models_dev_id="zai",
        families=("glm",),
    )
)
