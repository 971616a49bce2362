"""Lets an unmodified Hermes read keys from the keyring, and checks that it really does."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from .. import files
from ..discovery import BRIDGE_PLUGIN
from ..errors import DeckError
from ..findings import Edit
from ..home.data_edits import ABSENT
from ..secrets import names_a_secret
from ..shapes import Json, as_dict, as_list, as_text, dig, present
from ..switching.change import commit, draft
from ..text import plural
from . import keyring_index, rows
from .sources import Kept, referenced_variable

if TYPE_CHECKING:
    from ..deck import Deck

_READER = f"{__package__}.bridge_reader"
_COMMAND = ("secrets", "command")
_CHECK_SECONDS = 60


class BridgeFailed(DeckError):
    pass


def _reader(deck: Deck, form: str) -> list[str]:
    return [sys.executable, "-P", "-m", _READER, form, str(deck.state.path)]


def shim_path(deck: Deck) -> Path:
    return deck.home.provider_plugins / BRIDGE_PLUGIN / "__init__.py"


def _shim_source(deck: Deck) -> str:
    template = Path(__file__).with_name("bridge_shim.py").read_text(encoding="utf-8")
    return template.replace(
        "READER: list[str] = []", f"READER: list[str] = {_reader(deck, 'json')!r}"
    )


def _command_is_ours(deck: Deck) -> bool:
    return _READER in as_text(deck.config.get(*_COMMAND, "command"))


def _wants_command(deck: Deck) -> bool:
    free = _command_is_ours(deck) or not deck.config.get(*_COMMAND, "command")
    return deck.hermes.rules.secrets_command and os.name == "posix" and free


def _wants_shim(deck: Deck) -> bool:
    """`secrets.command` alone rotates only built-in providers' keys, and only from 0.22."""
    entries = any(
        not deck.registry.get(kept.pool) for kept in keyring_index.listed(deck) if kept.pool
    )
    return entries or not (_wants_command(deck) and deck.hermes.rules.numbered_variables)


def installed(deck: Deck) -> list[str]:
    parts = [f"secrets.command in {deck.home.config}"] * _command_is_ours(deck)
    return parts + [f"the plugin {shim_path(deck).parent}"] * shim_path(deck).exists()


def describe(deck: Deck) -> str:
    parts, keys = installed(deck), plural(len(keyring_index.listed(deck)), "key")
    return f"The keyring holds {keys}. " + (
        f"The bridge is {' and '.join(parts)}." if parts else "No bridge is installed."
    )


def check(deck: Deck) -> str:
    keys = keyring_index.listed(deck)
    if not keys:
        return "The keyring holds no keys."
    return (
        f"Hermes gets {plural(len(keys), 'key')} from the keyring."
        if verify(deck, keys)
        else "No Hermes is installed to ask."
    )


def is_current(deck: Deck) -> bool:
    shim = files.read_text(shim_path(deck), files.MEGABYTE)
    command = deck.config.get(*_COMMAND, "command") == shlex.join(_reader(deck, "env"))
    return (command or not _wants_command(deck)) and (
        shim == _shim_source(deck) or not _wants_shim(deck)
    )


def install(deck: Deck) -> None:
    if _wants_shim(deck):
        files.write_atomic(shim_path(deck), _shim_source(deck).encode())
    if _wants_command(deck):
        commit(deck, draft(deck, "the keyring bridge", _command_edits(deck)))


def _command_edits(deck: Deck) -> Iterator[Edit]:
    settings = {
        "enabled": True,
        "command": shlex.join(_reader(deck, "env")),
        "helper_timeout_seconds": 12,
    }
    yield from (((*_COMMAND, name), value) for name, value in settings.items())
    for provider in deck.directory.own.values():
        first = next(
            (kept for kept in keyring_index.listed(deck) if kept.pool == provider.pool), None
        )
        if first and provider.entry and not referenced_variable(provider.entry.settings):
            yield (*provider.entry.path, "key_env"), first.variable


def remove(deck: Deck) -> None:
    if _command_is_ours(deck):
        alone = list(as_dict(deck.config.get("secrets"))) == ["command"]
        commit(
            deck,
            draft(deck, "removal of the keyring bridge", [(_COMMAND[: 1 if alone else 2], ABSENT)]),
        )
    shutil.rmtree(shim_path(deck).parent, ignore_errors=True)


def remove_if_unused(deck: Deck) -> None:
    if not keyring_index.listed(deck):
        remove(deck)


def verify(deck: Deck, keys: Sequence[Kept]) -> bool:
    """Raises BridgeFailed unless Hermes gets each key. False if there is no Hermes to ask."""
    if deck.hermes.python is None:
        if deck.hermes.launcher:
            raise BridgeFailed(
                f"the Python behind {deck.hermes.launcher} was not found, so the bridge is untested"
            )
        return False
    seen = _ask_hermes(deck, deck.hermes.python, keys)
    for kept in keys:
        pooled = kept.fingerprint in as_list(dig(seen, "pools", kept.pool))
        exported = dig(seen, "variables", kept.variable) == kept.fingerprint
        if not pooled and not (exported and (kept.came_from or kept.variable in deck.config.text)):
            raise BridgeFailed(f"Hermes did not receive {kept.label} through the keyring bridge")
    return True


def _ask_hermes(deck: Deck, python: Path, keys: Sequence[Kept]) -> Json:
    """In a scratch home with the bridge and no key, so that only the keyring can supply one."""
    pools = {
        kept.pool: [rows.new_row("000000", kept.label, kept.source, kept.endpoint)]
        for kept in keys
        if kept.pool
    }
    entries = {
        pool.removeprefix("custom:"): {"base_url": each[0]["base_url"]}
        for pool, each in pools.items()
        if not deck.registry.get(pool)
    }
    question = {"pools": list(pools), "variables": [kept.variable for kept in keys]}
    variables = {
        n: v for n, v in os.environ.items() if not names_a_secret(n) and not n.startswith("HERMES_")
    }
    with tempfile.TemporaryDirectory(prefix="modeldeck-") as scratch:
        home = Path(scratch)
        config = present(
            providers=entries,
            secrets=(_command_is_ours(deck) and {"command": deck.config.get(*_COMMAND)}) or None,
        )
        (home / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
        (home / "auth.json").write_text(
            json.dumps({"version": 1, "providers": {}, "credential_pool": pools})
        )
        if shim_path(deck).exists():
            shutil.copytree(
                shim_path(deck).parent, home / "plugins" / "model-providers" / BRIDGE_PLUGIN
            )
        try:
            done = subprocess.run(
                [python, "-", json.dumps(question)],
                input=Path(__file__).with_name("bridge_check.py").read_bytes(),
                env=variables | {"HERMES_HOME": scratch, "HERMES_DISABLE_LAZY_INSTALLS": "1"},
                cwd=scratch,
                capture_output=True,
                timeout=_CHECK_SECONDS,
                check=True,
            )
            return as_dict(json.loads(done.stdout.splitlines()[-1]))
        except (subprocess.SubprocessError, OSError, ValueError, IndexError) as error:
            raise BridgeFailed(
                f"Hermes could not be asked about the bridge ({type(error).__name__})"
            ) from None


def service_warning(deck: Deck) -> str:
    """A Hermes that starts without a desktop session usually cannot open the keyring."""
    places = (
        (Path.home() / ".config/systemd/user", "hermes*.service"),
        (Path("/etc/systemd/system"), "hermes*.service"),
        (Path.home() / "Library/LaunchAgents", "*hermes*.plist"),
        (deck.home.path, "gateway.pid"),
    )
    found = next((path for folder, pattern in places for path in folder.glob(pattern)), None)
    if found is None:
        return ""
    return (
        f"Hermes runs as a service here ({found}). "
        "A service that starts before you log in cannot open the keyring, and would have no keys."
    )
