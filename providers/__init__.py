"""The headless provider runtime. The names exported here are the plugin API."""

from .profile import OMIT_TEMPERATURE, ProviderProfile
from .registry import get_provider_profile, list_providers, register_provider

__all__ = [
    "OMIT_TEMPERATURE",
    "ProviderProfile",
    "get_provider_profile",
    "list_providers",
    "register_provider",
]
