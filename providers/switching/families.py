"""The last resort for a window: what Hermes assumes from a model's name alone."""

DEFAULT_WINDOW = 256_000

_FAMILIES = {
    8_192: "gemma grok-2-vision",
    32_768: "solar-mini",
    65_536: "solar-pro2",
    128_000: "gpt-5.3-codex-spark gpt-5.1-chat gpt-4 deepseek",
    131_072: "gemma-3 llama qwen grok-3 grok-2 grok solar-pro3 nemotron",
    200_000: "claude grok-composer",
    202_752: "glm",
    204_800: "minimax",
    256_000: "gemma-4 gemma4 gemma-4-31b grok-build grok-code-fast grok-4",
    262_144: """qwen3-coder qwen3-max kimi solar-open2 hy3-preview hy3 trinity elephant
        mimo-v2-omni mimo-v2-flash""",
    400_000: "gpt-5.4-nano gpt-5.4-mini gpt-5",
    500_000: "grok-build-latest grok-4.5",
    1_000_000: """claude-fable-5 claude-fable claude-sonnet-5 claude-opus-4-8 claude-opus-4.8
        claude-opus-4-7 claude-opus-4.7 claude-opus-4-6 claude-sonnet-4-6
        claude-opus-4.6 claude-sonnet-4.6 deepseek-v4-pro deepseek-v4-flash deepseek-chat
        deepseek-reasoner qwen3-coder-plus minimax-m3 grok-4.3""",
    1_047_576: "gpt-4.1",
    1_048_576: """gemini qwen3.6-plus qwen3.7-plus glm-5.2 kimi-k3 mimo-v2-pro mimo-v2.5-pro
        mimo-v2.5""",
    1_050_000: "gpt-5.6-luna gpt-5.6-terra gpt-5.6-sol gpt-5.5 gpt-5.4",
    2_000_000: "grok-4-fast grok-4.20",
}


def family_window(model: str) -> tuple[str, int] | None:
    """The longest family name inside the id, and its window."""
    inside = [
        (family, tokens)
        for tokens, families in _FAMILIES.items()
        for family in families.split()
        if family in model.lower()
    ]
    return max(inside, key=lambda found: len(found[0]), default=None)
