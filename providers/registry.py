"""Which profiles exist for a home: the bundled ones, then its plugins. The last writer wins."""

from __future__ import annotations

import copy
import importlib
from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from .profile import ProviderProfile

BUNDLED = "bundled"


class PluginProblem(NamedTuple):
    plugin: str
    cause: str


class Registry:
    def __init__(self) -> None:
        self.profiles: dict[str, ProviderProfile] = {}
        self.origins: dict[str, str] = {}  # BUNDLED, or the plugin's path or entry point
        self.aliases: dict[str, str] = {}
        self.problems: list[PluginProblem] = []

    def add(self, profile: ProviderProfile, origin: str) -> None:
        self.profiles[profile.name] = profile
        self.origins[profile.name] = origin
        self.aliases.pop(profile.name, None)
        self.aliases.update(dict.fromkeys(profile.aliases, profile.name))

    def get(self, name: str) -> ProviderProfile | None:
        name = name.strip().lower()
        return self.profiles.get(name) or self.profiles.get(self.aliases.get(name, ""))

    def fork(self) -> Registry:
        """A copy whose profiles a plugin may alter without reaching another home."""
        forked = Registry()
        forked.profiles = {name: copy.copy(profile) for name, profile in self.profiles.items()}
        forked.origins = dict(self.origins)
        forked.aliases = dict(self.aliases)
        forked.problems = list(self.problems)
        return forked

    @contextmanager
    def receiving(self, origin: str) -> Generator[None]:
        """Send `register_provider` calls here."""
        token = _receiver.set((self, origin))
        try:
            yield
        finally:
            _receiver.reset(token)


_bundled = Registry()
_receiver: ContextVar[tuple[Registry, str]] = ContextVar("receiver", default=(_bundled, BUNDLED))


def bundled() -> Registry:
    with _bundled.receiving(BUNDLED):
        importlib.import_module("modeldeck.plugins")
    return _bundled


def register_provider(profile: ProviderProfile) -> None:
    """Add a profile, replacing any earlier one of the same name."""
    names = (profile.name, *profile.aliases, *profile.env_vars, *profile.fallback_models)
    if not profile.name or any(type(text) is not str for text in (*names, profile.base_url)):
        raise TypeError("a profile's name, aliases, variables, models and URL must be text")
    registry, origin = _receiver.get()
    registry.add(profile, origin)


def get_provider_profile(name: str) -> ProviderProfile | None:
    bundled()
    return _receiver.get()[0].get(name)


def list_providers() -> list[ProviderProfile]:
    bundled()
    return list(_receiver.get()[0].profiles.values())
