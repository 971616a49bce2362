"""Finds the installed Hermes and its version by reading files. It is never imported or run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from .. import hermes_rules
from ..errors import DeckError
from ..shapes import as_text, dig, from_json
from .paths import Home


class Hermes(msgspec.Struct, frozen=True):
    version: str | None
    rules: hermes_rules.Rules
    present: bool  # installed, or at least it has written this home
    launcher: Path | None = None
    python: Path | None = None

    @property
    def newer_than_known(self) -> bool:
        return hermes_rules.version_numbers(self.version or "") > hermes_rules.NEWEST_KNOWN

    @property
    def basis(self) -> str:
        """Which rules a forecast follows, and how far they can be trusted."""
        if not self.present:
            return "no Hermes found, so modeldeck's own rules"
        if self.version is None:
            return f"Hermes {self.rules.name} rules, guessed from the config"
        if self.newer_than_known:
            return f"Hermes {self.version} is newer than known: {self.rules.name} rules, unchecked"
        return f"Hermes {self.version}, by the {self.rules.name} rules"


def detect(home: Home, config_version: int | None) -> Hermes:
    launcher = _launcher(home)
    python = launcher and _interpreter(launcher)
    version = os.environ.get("MODELDECK_HERMES_VERSION", "").strip().removeprefix("v")
    if version and not re.match(r"\d+\.\d+", version):
        raise DeckError(f"MODELDECK_HERMES_VERSION is {version!r}; give one such as 0.22.2.")
    version = version or next(filter(None, map(_version_in, _trees(home, launcher, python))), None)
    if version:
        return Hermes(version, hermes_rules.for_version(version), True, launcher, python)
    rules = hermes_rules.for_config_version(config_version or 0)
    return Hermes(None, rules, bool(launcher or config_version), launcher, python)


def _launcher(home: Home) -> Path | None:
    from shutil import which

    venv = home.root / "hermes-agent" / "venv"
    folders = [os.environ.get("PATH", ""), str(venv / "bin"), str(venv / "Scripts")]
    found = which("hermes", path=os.pathsep.join(folders))
    return Path(found) if found else None


def _interpreter(launcher: Path) -> Path | None:
    """The Python of the environment that the launcher, or the script it wraps, lives in."""
    named = re.findall(r"/[^\s\"']*/bin/(?:python[\d.]*|hermes)\b", _head(launcher))
    folders = [*(Path(path).parent for path in named), launcher.resolve().parent]
    candidates = (folder / name for folder in folders for name in ("python", "python.exe"))
    return next((python for python in candidates if python.exists()), None)


def _trees(home: Home, launcher: Path | None, python: Path | None) -> Iterator[Path]:
    if declared := os.environ.get("HERMES_INSTALL_ROOT"):
        yield Path(declared)
    if python:
        yield from python.parents[1].glob("lib/python*/site-packages")
        yield python.parents[1] / "Lib" / "site-packages"
    if inside := python or (launcher and launcher.resolve()):
        yield from inside.parents[:3]
    yield home.root / "hermes-agent"


def _version_in(tree: Path) -> str | None:
    stamp = from_json(_head(tree / "install-stamp.json"))
    stale = dig(stamp, "source") == "git" and dig(stamp, "commit") != _git_head(tree)
    if not stale and (version := as_text(dig(stamp, "baseVersion"))):
        return version
    literal = re.search(r"__version__\s*=\s*[\"']([\w.]+)", _head(tree / "hermes_cli/__init__.py"))
    return literal[1] if literal else None


def _git_head(tree: Path) -> str:
    head = _head(tree / ".git" / "HEAD").strip()
    if not head.startswith("ref: "):
        return head
    packed = re.search(rf"(\w+) {re.escape(head[5:])}$", _head(tree / ".git/packed-refs"), re.M)
    return _head(tree / ".git" / head[5:]).strip() or (packed[1] if packed else "")


def _head(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(16_384)
    except OSError:
        return ""
