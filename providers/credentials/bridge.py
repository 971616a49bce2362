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
    setting = "READER: list[str] = "
    return template.replace(f"{setting}[]", f"{setting}{_reader(deck, 'json')!r}")


def _command_is_ours(deck: Deck) -> bool:
    return _READER in as_text(deck.config.get(*_COMMAND, "command"))


def _wants_command(deck: Deck) -> bool:
    free = _command_is_ours(deck) or not deck.config.get(*_COMMAND, "command")
    return deck.hermes.rules.secrets_command and os.name == "posix" and free


def _wants_shim(deck: Deck) -> bool:
    """`secrets.command` alone rotates only built-in providers' keys, and only from 0.22."""
    pools = {kept.pool for kept in keyring_index.listed(deck) if kept.pool}
    rotates = _wants_command(deck) and deck.hermes.rules.numbered_variables
    return not rotates or not all(map(deck.registry.get, pools))


def installed(deck: Deck) -> list[str]:
    parts = {
        f"secrets.command in {deck.home.config}": _command_is_ours(deck),
        f"the plugin {shim_path(deck).parent}": shim_path(deck).exists(),
    }
    return [part for part, there in parts.items() if there]


def describe(deck: Deck) -> str:
    parts = " and ".join(installed(deck))
    bridge = f"The bridge is {parts}." if parts else "No bridge is installed."
    return f"The keyring holds {plural(len(keyring_index.listed(deck)), 'key')}. {bridge}"


def check(deck: Deck) -> str:
    keys = keyring_index.listed(deck)
    if not keys:
        return "The keyring holds no keys."
    if not verify(deck, keys):
        return "No Hermes is installed to ask."
    return f"Hermes gets {plural(len(keys), 'key')} from the keyring."


def is_current(deck: Deck) -> bool:
    command = deck.config.get(*_COMMAND, "command")
    if _wants_command(deck) and command != shlex.join(_reader(deck, "env")):
        return False
    shim = files.read_text(shim_path(deck), files.MEGABYTE)
    return shim == _shim_source(deck) or not _wants_shim(deck)


def install(deck: Deck) -> None:
    if _wants_shim(deck):
        files.write_atomic(shim_path(deck), _shim_source(deck).encode())
    if _wants_command(deck):
        commit(deck, draft(deck, "the keyring bridge", _command_edits(deck)))


def _command_edits(deck: Deck) -> Iterator[Edit]:
    yield (*_COMMAND, "enabled"), True
    yield (*_COMMAND, "command"), shlex.join(_reader(deck, "env"))
    yield (*_COMMAND, "helper_timeout_seconds"), 12
    first_of = {kept.pool: kept.variable for kept in reversed(keyring_index.listed(deck))}
    for provider in deck.directory.own.values():
        entry = provider.entry
        if entry and provider.pool in first_of and not referenced_variable(entry.settings):
            yield (*entry.path, "key_env"), first_of[provider.pool]


def remove(deck: Deck) -> None:
    if _command_is_ours(deck):
        alone = list(as_dict(deck.config.get("secrets"))) == ["command"]
        edit = _COMMAND[:1] if alone else _COMMAND, ABSENT
        commit(deck, draft(deck, "removal of the keyring bridge", [edit]))
    shutil.rmtree(shim_path(deck).parent, ignore_errors=True)


def _furnish(home: Path, deck: Deck, keys: Sequence[Kept]) -> None:
    """A home with the bridge and no key, so that only the keyring can supply one."""
    pooled = {kept.pool: kept for kept in keys if kept.pool}
    pools = {
        pool: [rows.new_row("000000", kept.label, kept.source, kept.endpoint)]
        for pool, kept in pooled.items()
    }
    entries = {
        pool.removeprefix("custom:"): {"base_url": kept.endpoint}
        for pool, kept in pooled.items()
        if not deck.registry.get(pool)
    }
    config = present(providers=entries)
    if _command_is_ours(deck):
        config["secrets"] = {"command": deck.config.get(*_COMMAND)}
    store: Json = {"version": 1, "providers": {}, "credential_pool": pools}
    (home / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    (home / "auth.json").write_text(json.dumps(store), encoding="utf-8")
    plugin = shim_path(deck).parent
    if plugin.exists():
        shutil.copytree(plugin, home / plugin.relative_to(deck.home.path))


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
    question = {
        "pools": sorted({kept.pool for kept in keys if kept.pool}),
        "variables": [kept.variable for kept in keys],
    }
    variables = {
        name: value
        for name, value in os.environ.items()
        if not names_a_secret(name) and not name.startswith("HERMES_")
    }
    with tempfile.TemporaryDirectory(prefix="modeldeck-") as scratch:
        _furnish(Path(scratch), deck, keys)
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
            cause = type(error).__name__
            raise BridgeFailed(f"Hermes could not be asked about the bridge ({cause})") from None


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
