import re
import shlex
import shutil
from typing import Any, Literal

from ..providers import ProviderProfile, register_provider
from ..providers.net import USER_AGENT
from ..providers.profile import ApiMode, KeyCheck, Login, Surroundings
from ..providers.shapes import Json, as_dict, as_number, dig
from . import reasoning


class Copilot(ProviderProfile):
    def api_mode_for(
        self, model: str, configured: ApiMode | None, around: Surroundings
    ) -> ApiMode | None:
        version = re.match(r"gpt-(\d+)", model)
        newer = version and int(version[1]) >= 5 and not model.startswith("gpt-5-mini")
        return "codex_responses" if newer and not configured else None

    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        if not context.get("supports_reasoning") or reasoning.is_off(context):
            return {}, {}
        effort = reasoning.up_to(reasoning.effort(context), "high") or "medium"
        return {"reasoning": {"effort": effort}}, {}


class CopilotAgent(ProviderProfile):
    def wire_for(self, url: str, mode: ApiMode, model: str) -> str:
        return "acp"

    def command(self, around: Surroundings) -> list[str]:
        program = around.env.get("HERMES_COPILOT_ACP_COMMAND") or around.env.get("COPILOT_CLI_PATH")
        arguments = around.env.get("HERMES_COPILOT_ACP_ARGS", "--acp --stdio")
        return [program or "copilot", *shlex.split(arguments)]

    def ambient_auth(self, around: Surroundings) -> str:
        return "the program's own login" if shutil.which(self.command(around)[0]) else ""


def _read_quota(reply: Json) -> tuple[Literal["valid", "no credit"], str]:
    premium = as_dict(dig(reply, "quota_snapshots", "premium_interactions"))
    left = as_number(premium.get("remaining"))
    if left is None or premium.get("unlimited"):
        return "valid", ""
    resets = f", resets {reply['quota_reset_date']}" if reply.get("quota_reset_date") else ""
    spent = left <= 0 and not premium.get("overage_permitted")
    return "no credit" if spent else "valid", f"{left:,.0f} premium requests left{resets}"


register_provider(
    Copilot(
        name="copilot",
        aliases=("github", "github-copilot", "github-model", "github-models"),
        display_name="GitHub Copilot",
        env_vars=("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_API_BASE_URL"),
        base_url="https://api.githubcopilot.com",
        default_headers={
            "Editor-Version": USER_AGENT,
            "Openai-Intent": "conversation-edits",
            "X-Initiator": "user",
        },
        models_dev_id="github-copilot",
        fixed_base_url=True,
        lists_windows=True,
        key_check=KeyCheck("https://api.github.com/copilot_internal/user", _read_quota),
        login=Login(
            device_url="https://github.com/login/device/code",
            token_url="https://github.com/login/oauth/access_token",
            scope="read:user",
        ),
    )
)
register_provider(
    CopilotAgent(
        name="copilot-acp",
        aliases=("copilot-acp-agent", "github-copilot-acp"),
        display_name="Copilot CLI",
        description="Needs the `copilot` program on PATH.",
        base_url="acp://copilot",
        auth_type="external_process",
        supports_health_check=False,
        models_dev_id="github-copilot",
        fixed_api_mode=True,
        fixed_base_url=True,
    )
)
