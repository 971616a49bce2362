"""The bundled provider profiles, written on the same API as a user's plugin.

Order matters twice: it is the order of the providers pane, and where two profiles share a
catalogue id, the first one lists its models.
"""

# isort: off
from . import anthropic, openai, google, openrouter, deepseek, zai, moonshot, minimax, alibaba
from . import aws, azure, github, opencode, xai, nous, upstage, xiaomi, plain, local

__all__ = [
    "alibaba",
    "anthropic",
    "aws",
    "azure",
    "deepseek",
    "github",
    "google",
    "local",
    "minimax",
    "moonshot",
    "nous",
    "openai",
    "opencode",
    "openrouter",
    "plain",
    "upstage",
    "xai",
    "xiaomi",
    "zai",
]
