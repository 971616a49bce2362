from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..providers import ProviderProfile, register_provider, urls
from ..providers.profile import ApiMode, Surroundings
from ..providers.shapes import Json, as_text, dig
from . import reasoning


def _thinking(context: Json) -> Json:
    model = reasoning.model(context).rpartition("/")[2]
    if not reasoning.is_set(context) or not model.startswith("gemini"):
        return {}
    if reasoning.is_off(context) or model.startswith("gemini-2"):
        return {"includeThoughts": not reasoning.is_off(context)}
    level = reasoning.up_to(reasoning.effort(context) or "medium", "high") or "low"
    if level == "medium" and "pro" in model:
        level = "low"  # Pro models have only low and high
    return {"includeThoughts": True, "thinkingLevel": level}


def _thinking_over_chat(context: Json) -> Json:
    names = {"includeThoughts": "include_thoughts", "thinkingLevel": "thinking_level"}
    config = {names[name]: value for name, value in _thinking(context).items()}
    return {"extra_body": {"google": {"thinking_config": config}}} if config else {}


def _is_native(url: str) -> bool:
    path = urls.path(url)
    at_google = urls.in_domain(url, "generativelanguage.googleapis.com")
    return path.endswith(("/v1beta", "/v1alpha")) or (at_google and not path.endswith("/openai"))


class Gemini(ProviderProfile):
    def wire_for(self, url: str, mode: ApiMode, model: str) -> str:
        return "gemini" if mode == "chat_completions" and _is_native(url) else mode

    def auth_headers(self, key: str, mode: ApiMode, url: str) -> dict[str, str]:
        return {"x-goog-api-key": key} if _is_native(url) else super().auth_headers(key, mode, url)

    def build_extra_body(self, **context: Any) -> Json:
        if not _is_native(as_text(context.get("base_url"))):
            return _thinking_over_chat(context)
        return {"thinking_config": config} if (config := _thinking(context)) else {}


class Vertex(ProviderProfile):
    def default_url(self, around: Surroundings, key: str = "") -> str:
        def setting(name: str) -> str:
            configured = as_text(dig(around.config, "vertex", name))
            return around.env.get(f"VERTEX_{name.upper()}") or configured

        project = setting("project_id")
        region = setting("region") or "global"
        if not project:
            return self.base_url
        shared = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
        host = shared.get(region, f"{region}-aiplatform") + ".googleapis.com"
        return f"https://{host}/v1beta1/projects/{project}/locations/{region}/endpoints/openapi"

    def model_id_for(self, typed: str) -> str:
        return f"google/{typed}" if typed.startswith("gemini") else typed

    def ambient_auth(self, around: Surroundings) -> str:
        has_project = self.default_url(around) != self.base_url
        return "Google credentials" if has_project and _credentials_file(around) else ""

    def ambient_token(self, around: Surroundings) -> str:
        try:
            requests = import_module("google.auth.transport.requests")
        except ImportError:
            from ..providers.wire.errors import missing_extra

            raise missing_extra("Vertex", "vertex") from None
        credentials = _google_credentials(_credentials_file(around))
        if not credentials.valid:
            credentials.refresh(requests.Request())
        return credentials.token

    def build_extra_body(self, **context: Any) -> Json:
        return _thinking_over_chat(context)


def _credentials_file(around: Surroundings) -> str:
    named = map(around.env.get, ("VERTEX_CREDENTIALS_PATH", "GOOGLE_APPLICATION_CREDENTIALS"))
    usual = "~/.config/gcloud/application_default_credentials.json"
    path = Path(next(filter(None, named), usual)).expanduser()
    return str(path) if path.is_file() else ""


@cache
def _google_credentials(file: str) -> Any:
    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    return import_module("google.auth").load_credentials_from_file(file, scopes=scopes)[0]


register_provider(
    Gemini(
        name="gemini",
        aliases=("google", "google-ai-studio", "google-gemini"),
        display_name="Google AI Studio",
        signup_url="https://aistudio.google.com/apikey",
        env_vars=("GOOGLE_API_KEY", "GEMINI_API_KEY", "GEMINI_BASE_URL"),
        base_url="https://generativelanguage.googleapis.com/v1beta",
        supports_vision=True,
        default_aux_model="gemini-3.5-flash",
        models_dev_id="google",
        families=("gemini", "gemma"),
        dead_models=r"^(gemma-[34]-|gemini-1\.5-|gemini-2\.0-flash(-lite)?$)",
    )
)
register_provider(
    Vertex(
        name="vertex",
        aliases=("gcp-vertex", "google-vertex", "vertex-ai"),
        display_name="Google Vertex AI",
        description="Needs VERTEX_PROJECT_ID and a Google credentials file.",
        base_url="https://aiplatform.googleapis.com",
        auth_type="vertex",
        supports_health_check=False,
        default_aux_model="google/gemini-3-flash-preview",
        models_dev_id="google-vertex",
        fixed_api_mode=True,
        fixed_base_url=True,
    )
)
register_provider(
    ProviderProfile(
        name="google-gemini-cli",
        aliases=("gemini-cli",),
        display_name="Gemini CLI login",
        base_url="https://cloudcode-pa.googleapis.com",
        auth_type="oauth_external",
        token_files=(("~/.gemini/oauth_creds.json", "access_token"),),
        retired="Google forbids other programs to use the Gemini CLI login, and closed it to "
        "personal accounts on 2026-06-18. Use `gemini` with an AI Studio key, or `vertex`.",
    )
)
