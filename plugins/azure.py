from ..providers import ProviderProfile, register_provider, urls
from ..providers.profile import ApiMode, Surroundings


class AzureFoundry(ProviderProfile):
    def api_mode_for(
        self, model: str, configured: ApiMode | None, around: Surroundings
    ) -> ApiMode | None:
        reasons = model.lower().rpartition("/")[2].startswith(("codex", "gpt-5", "o1", "o3", "o4"))
        return "codex_responses" if reasons and configured != "anthropic_messages" else None

    def url_for_mode(self, url: str, mode: ApiMode) -> str:
        return urls.without_v1(url) if mode == "anthropic_messages" else url

    def auth_headers(self, key: str, mode: ApiMode, url: str) -> dict[str, str]:
        if key.startswith("eyJ"):  # an Entra ID token
            return {"Authorization": f"Bearer {key}"}
        return {"x-api-key" if mode == "anthropic_messages" else "api-key": key}


register_provider(
    AzureFoundry(
        name="azure-foundry",
        aliases=("azure", "azure-ai", "azure-ai-foundry"),
        display_name="Azure Foundry",
        description="Needs AZURE_FOUNDRY_BASE_URL. A model's id is its deployment name.",
        signup_url="https://ai.azure.com/",
        env_vars=("AZURE_FOUNDRY_API_KEY", "AZURE_FOUNDRY_BASE_URL"),
        models_dev_id="azure",
    )
)
