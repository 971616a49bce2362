from ..providers import ProviderProfile, register_provider


class Xiaomi(ProviderProfile):
    def model_id_for(self, typed: str) -> str:
        return super().model_id_for(typed).lower()


register_provider(
    Xiaomi(
        name="xiaomi",
        aliases=("mimo", "xiaomi-mimo"),
        display_name="Xiaomi MiMo",
        env_vars=("XIAOMI_API_KEY", "XIAOMI_BASE_URL"),
        base_url="https://api.xiaomimimo.com/v1",
        supports_health_check=False,
        supports_vision=True,
        supports_vision_tool_messages=False,
        models_dev_id="xiaomi",
        families=("mimo",),
        replays_reasoning=True,
    )
)
