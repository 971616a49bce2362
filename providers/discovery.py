"""Loads a home's provider plugins, including ones written for Hermes."""

from __future__ import annotations

import importlib
import importlib.util
import itertools
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from . import files, trace
from .errors import FileError
from .home import yaml_text
from .registry import PluginProblem, Registry, bundled
from .shapes import as_list

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from .home.config import Config
    from .home.paths import Home

BRIDGE_PLUGIN = "modeldeck-keyring"
_ENTRY_POINT_GROUPS = ("hermes_agent.plugins", "hermes_agent.model_providers")
_HERMES_INTERNALS = ("hermes_cli", "hermes_constants", "agent", "gateway", "run_agent", "tools")

_loading = threading.RLock()
_serial = itertools.count()


def discover(home: Home, config: Config) -> Registry:
    """The bundled profiles, overlaid with the home's plugins. A broken one changes nothing."""
    registry = bundled()
    for origin, load in _plugins(home, config):
        trace.step(f"loading plugin {origin}")
        attempt = registry.fork()
        try:
            with _hermes_names(), attempt.receiving(origin):
                load()
            registry = attempt
        except (Exception, SystemExit) as error:
            registry = registry.fork()
            registry.problems.append(PluginProblem(origin, _cause(error)))
    return registry


def _plugins(home: Home, config: Config) -> Iterator[tuple[str, Callable[[], object]]]:
    for entry_point in _enabled_entry_points(config):
        yield f"entry point {entry_point.name}", partial(_load_entry_point, entry_point)
    folder = home.provider_plugins
    manifests = sorted(folder.parent.glob("*/plugin.yaml"))
    sources = [
        *sorted(folder.glob("*/__init__.py")),
        *(path.with_name("__init__.py") for path in manifests if _declares_provider(path)),
        *sorted(folder.glob("*.py")),
    ]
    for source in sources:
        plugin = source.parent if source.name == "__init__.py" else source
        if not plugin.name.startswith(("_", ".")) and plugin.name != BRIDGE_PLUGIN:
            yield str(plugin), partial(_load_file, source)


def _declares_provider(manifest: Path) -> bool:
    try:
        text = files.read_text(manifest, files.MEGABYTE) or ""
        return yaml_text.parse(text, manifest).settings.get("kind") == "model-provider"
    except FileError:
        return False


def _enabled_entry_points(config: Config) -> list[EntryPoint]:
    """As in Hermes, an installed package runs only if `plugins.enabled` names it."""
    enabled = as_list(config.get("plugins", "enabled"))
    if not enabled:
        return []
    from importlib.metadata import entry_points

    disabled = as_list(config.get("plugins", "disabled"))
    found = {each.name: each for group in _ENTRY_POINT_GROUPS for each in entry_points(group=group)}
    return [each for name, each in found.items() if name in enabled and name not in disabled]


def _load_file(source: Path) -> None:
    name = f"modeldeck_plugin_{next(_serial)}"  # so that two homes never share a module
    spec = importlib.util.spec_from_file_location(name, source)
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def _load_entry_point(entry_point: EntryPoint) -> None:
    package = entry_point.module.partition(".")[0]
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]  # it may register on import, and must do so for each home
    target = entry_point.load()
    register = target if callable(target) else getattr(target, "register", None)
    if register:
        register()


@contextmanager
def _hermes_names() -> Generator[None]:
    """While a plugin loads, Hermes's `providers` package is ours and its internals are absent."""
    package = ModuleType("providers")
    ours = importlib.import_module("modeldeck.providers")
    base = importlib.import_module("modeldeck.providers.profile")
    vars(package).update({name: getattr(ours, name) for name in ours.__all__}, base=base)
    stand_ins = {"providers": package, "providers.base": base} | dict.fromkeys(_HERMES_INTERNALS)
    with _loading, redirect_stdout(sys.stderr):
        displaced = {name: sys.modules.pop(name) for name in stand_ins if name in sys.modules}
        sys.modules.update(stand_ins)  # pyright: ignore[reportCallIssue, reportArgumentType]
        wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            yield
        finally:
            sys.dont_write_bytecode = wrote_bytecode
            for name in stand_ins:
                sys.modules.pop(name, None)
            sys.modules.update(displaced)


def _cause(error: BaseException) -> str:
    missing = error.name or "" if isinstance(error, ImportError) else ""
    if missing.partition(".")[0] in _HERMES_INTERNALS:
        return f"needs Hermes's internals ({missing}), so it only runs inside Hermes"
    return f"{type(error).__name__}: {error}"
