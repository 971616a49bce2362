"""Writes a provider plugin to start from. It loads in Hermes and in modeldeck alike."""

import re
from pathlib import Path

from . import files
from .errors import DeckError
from .home.paths import Home

_MODULE = """from providers import register_provider
from providers.base import ProviderProfile

register_provider(
    ProviderProfile(
        name="{name}",
        display_name="{name}",
        # The key's variable, and one that overrides the address.
        env_vars=("{prefix}_API_KEY", "{prefix}_BASE_URL"),
        base_url="https://api.{name}.example/v1",
        # Listed when the endpoint's own /models cannot be read.
        fallback_models=("{name}-large",),
    )
)
"""
_MANIFEST = """name: {name}-provider
kind: model-provider
version: 0.1.0
description: The {name} provider
"""


def write_starter(home: Home, name: str) -> Path:
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,39}", name):
        raise DeckError("A plugin's name is lower-case letters, digits and hyphens.")
    folder = home.provider_plugins / name
    if folder.exists():
        raise DeckError(f"{folder} already exists.")
    fields = {"name": name, "prefix": name.upper().replace("-", "_")}
    for file, template in (("__init__.py", _MODULE), ("plugin.yaml", _MANIFEST)):
        files.write_atomic(folder / file, template.format(**fields).encode())
    return folder
