"""Everything that differs between Hermes versions, and nothing else.

0.19.0's rules are tested against the program. The later ones were read from its source.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

NEWEST_KNOWN = (0, 23, 5)
MINIMUM_WINDOW = 64_000

_ADDED_IN_0_20 = frozenset({"actual", "ai-gateway"})
_ADDED_IN_0_22 = frozenset(
    """alibaba-cn alibaba-coding-plan-cn alibaba-token-plan alibaba-token-plan-cn
    commandcode commandcode-anthropic meta-ai nebius-token-factory router
    solstice tencent-tokenplan""".split()
)
_NEVER_IN_HERMES = frozenset({"chatgpt", "google-gemini-cli"})

_SIDE_TASKS = tuple(
    """vision web_extract compression skills_hub approval mcp title_generation
    memory_query_rewrite tts_audio_tags triage_specifier kanban_decomposer
    profile_describer goal_judge curator monitor background_review""".split()
)


class Rules(Struct, frozen=True):
    name: str
    unknown_providers: frozenset[str] = _ADDED_IN_0_20 | _ADDED_IN_0_22 | _NEVER_IN_HERMES
    # Hermes finds no models.dev entry for these, and guesses their windows from the name.
    uncatalogued_providers: frozenset[str] = frozenset(
        """alibaba-coding-plan arcee azure-foundry copilot-acp deepinfra gmi
        kimi-coding kimi-coding-cn lmstudio nous openai-api tencent-tokenhub upstage
        vertex""".split()
    )
    side_tasks: tuple[str, ...] = _SIDE_TASKS
    moa_fanout: str = "per_iteration"

    # Route
    rewrites_model_ids: bool = True  # seen in 0.19; not known of later versions
    declared_api_mode: bool = False  # a provider's own protocol beats the chat default
    api_mode_aliases: dict[str, str] = {}
    responses_domains: tuple[str, ...] = ()
    chat_only_hosts: tuple[str, ...] = ()
    persist_beats_provider_flag: bool = False
    steerable: bool = True  # a launcher's environment reaches the chat it starts

    # Window and compression
    model_overrides: bool = False
    entry_context_length: bool = False
    per_model_compression: bool = False
    reserves_max_tokens: bool = True
    soft_compression_floor: bool = False

    # Folding
    always_folds: bool = False
    default_fold_percent: float = 10.0
    most_search_results: int = 20
    deferred_core_tools: tuple[str, ...] = ()
    hashes_long_tool_names: bool = False

    # Keys
    secrets_command: bool = False
    numbered_variables: bool = False
    pools_by_entry_key: bool = False  # and `providers` entries keep theirs beside a legacy list
    short_sole_key_cooldown: bool = False
    honours_cooldown_reset: bool = False


V0_19 = Rules("0.19")
V0_20 = replace(
    V0_19,
    name="0.20",
    unknown_providers=_ADDED_IN_0_22 | _NEVER_IN_HERMES,
    moa_fanout="user_turn",
    rewrites_model_ids=False,
    declared_api_mode=True,
    api_mode_aliases={
        "openai": "chat_completions",
        "responses": "codex_responses",
        "anthropic": "anthropic_messages",
        "messages": "anthropic_messages",
        "bedrock": "bedrock_converse",
    },
    model_overrides=True,
    per_model_compression=True,
    always_folds=True,
    default_fold_percent=5.0,
    secrets_command=True,
    short_sole_key_cooldown=True,
)
V0_22 = replace(
    V0_20,
    name="0.22",
    unknown_providers=_NEVER_IN_HERMES,
    side_tasks=(*(task for task in _SIDE_TASKS if task != "web_extract"), "review", "voice_chat"),
    responses_domains=("api.openai.com", "api.meta.ai", "api.router.com"),
    chat_only_hosts=("api.actual.inc",),
    persist_beats_provider_flag=True,
    entry_context_length=True,
    reserves_max_tokens=False,
    soft_compression_floor=True,
    most_search_results=25,
    deferred_core_tools=tuple(
        """computer_use session_search image_generate todo_list process_manage
        cronjob_manage browser_vault drive_preview gui_tour desktop_preview
        annotate_preview manage_catalog show_tip desktop_project close_terminal
        set_theme read_terminal read_window_below focus_pane""".split()
    ),
    hashes_long_tool_names=True,
    numbered_variables=True,
    pools_by_entry_key=True,
    honours_cooldown_reset=True,
)
V0_23 = replace(V0_22, name="0.23", steerable=False)


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in (*re.findall(r"\d{1,9}", version), "0", "0", "0")[:3])


def for_version(version: str) -> Rules:
    firsts = (((0, 23, 0), V0_23), ((0, 21, 1), V0_22), ((0, 19, 1), V0_20))
    return next((rules for first, rules in firsts if version_numbers(version) >= first), V0_19)


def for_config_version(number: int) -> Rules:
    firsts = ((52, V0_23), (41, V0_22), (34, V0_20))
    return next((rules for first, rules in firsts if number >= first), V0_19)
