"""Finds the Hermes home the way Hermes does."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from pathlib import Path

from .. import files
from ..errors import DeckError

_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class Home:
    def __init__(self, path: Path, root: Path, environ: Mapping[str, str]) -> None:
        self.path, self.root = path, root
        self.config = path / "config.yaml"
        self.env = path / ".env"
        self.auth = path / "auth.json"
        self.auth_lock = path / "auth.lock"
        self.provider_plugins = path / "plugins" / "model-providers"
        self.admin = Path(environ.get("HERMES_MANAGED_DIR") or "/etc/hermes")
        self._declared_managed = environ.get("HERMES_MANAGED", "") not in ("", "0", "false")

    @classmethod
    def locate(cls, environ: Mapping[str, str], profile: str | None = None) -> Home:
        root = _default_root(environ)
        typed = environ.get("HERMES_HOME", "").strip()
        chosen = Path(typed).expanduser().absolute() if typed else root
        in_profiles = chosen.parent.name == "profiles"
        if not chosen.is_relative_to(root):
            root = chosen.parent.parent if in_profiles else chosen
        if not profile and not in_profiles:
            profile = (files.read_text(root / "active_profile", 4096) or "").strip("\ufeff \r\n")
        if not profile:
            return cls(chosen, root, environ)
        profile = profile.lower()
        home = cls(root if profile == "default" else root / "profiles" / profile, root, environ)
        if profile not in home.profiles():
            known = ", ".join(home.profiles())
            raise DeckError(f"No Hermes profile {profile!r}. There is: {known}.")
        return home

    @property
    def profile(self) -> str:
        return self.path.name if self.path.parent.name == "profiles" else "default"

    def profiles(self) -> list[str]:
        names = sorted(path.name for path in self.root.glob("profiles/*/"))
        return ["default", *filter(_PROFILE_NAME.fullmatch, names)]

    def require_unmanaged(self) -> None:
        if self._declared_managed or (self.path / ".managed").exists():
            raise DeckError(f"{self.path} is managed by a package manager; change it there.")


def _default_root(environ: Mapping[str, str]) -> Path:
    if sys.platform == "win32":
        return Path(environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "hermes"
    return Path.home() / ".hermes"
