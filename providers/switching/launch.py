"""Starts Hermes on the session route without touching its config."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from ..credentials.credential import OWN_LOGIN
from ..credentials.reveal import reveal
from ..directory import CUSTOM
from ..errors import DeckError
from ..route import Route
from ..shapes import Json
from .consequences import unusable
from .resolve import required_route

if TYPE_CHECKING:
    from ..deck import Deck

_ENTRY = "modeldeck-session"
KEY_VARIABLE = "MODELDECK_SESSION_API_KEY"


def model_line(route: Route) -> str:
    return f"/model {route.model} --provider {route.provider.name}"


def require_steerable(deck: Deck, instead: str) -> str:
    """The launcher's path, if this Hermes can be started on a route from outside."""
    if deck.hermes.launcher is None:
        raise DeckError("No `hermes` was found on PATH.")
    if not deck.hermes.rules.steerable:
        raise DeckError(
            f"Hermes {deck.hermes.rules.name} chats run in a shared gateway that a launcher "
            f"cannot steer. {instead}"
        )
    if deck.home.admin.exists():
        raise DeckError(
            f"Steering Hermes would hide the administrator's settings in {deck.home.admin}. "
            f"{instead}"
        )
    return str(deck.hermes.launcher)


def endpoint_overlay(model: str, url: str, api_mode: str, window: int) -> Json:
    """Config that sends Hermes to `url`, with the key in KEY_VARIABLE."""
    block = {
        "default": model,
        "provider": _ENTRY,
        "base_url": "",
        "api_mode": "",
        "api_key": "",
        "context_length": window,
    }
    return {
        "model": block,
        "providers": {_ENTRY: {"base_url": url, "api_mode": api_mode, "key_env": KEY_VARIABLE}},
    }


def run_hermes(deck: Deck, arguments: Sequence[str]) -> int:
    route = required_route(deck)
    launcher = require_steerable(deck, f"Start Hermes and paste: {model_line(route)}")
    if reasons := unusable(deck, route):
        raise DeckError(reasons[0])
    key = route.credential
    if key and key.store == OWN_LOGIN:
        raise DeckError("Hermes cannot use modeldeck's login. Use `modeldeck run --live`.")
    overlay = endpoint_overlay(route.model, route.base_url, route.api_mode, route.window.tokens)
    variables: dict[str, str] = {}
    if _reached_by_name(deck, route):  # and so it keeps its pool, its rotation and its quirks
        del overlay["providers"]
        overlay["model"].update(
            provider=route.provider.name, base_url=route.choice.base_url, api_mode=route.api_mode
        )
    elif key:
        variables[KEY_VARIABLE] = reveal(deck, key)
    with steering(deck, overlay) as steered:
        return run_to_its_end([launcher, *arguments], steered | variables)


def _reached_by_name(deck: Deck, route: Route) -> bool:
    provider = route.provider
    if provider.entry:
        return route.base_url == provider.entry.base_url and not route.choice.api_mode
    return provider.built_in and provider.name != CUSTOM and deck.directory.hermes_knows(provider)


@contextmanager
def steering(deck: Deck, overlay: Json) -> Generator[dict[str, str]]:
    """The variables that lay `overlay` over the user's config, as an administrator's would be."""
    with tempfile.TemporaryDirectory(prefix="modeldeck-") as folder:
        Path(folder, "config.yaml").write_text(yaml.safe_dump(overlay), encoding="utf-8")
        yield {"HERMES_MANAGED_DIR": folder, "HERMES_HOME": str(deck.home.path)}


def run_to_its_end(
    command: Sequence[str], variables: dict[str, str], hidden: Sequence[str] = ()
) -> int:
    """Ctrl+C is the child's to handle; a request to terminate is passed on."""
    try:
        inherited = {name: value for name, value in os.environ.items() if name not in hidden}
        child = subprocess.Popen(command, env=inherited | variables)
    except OSError as error:
        raise DeckError(f"{command[0]} could not be started: {error.strerror}") from None

    def pass_on(number: int, _: object) -> None:
        if number == signal.SIGTERM:
            child.terminate()

    earlier = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        return child.wait()
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
