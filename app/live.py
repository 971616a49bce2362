"""`run --live`: a command with a private endpoint of its own, gone when the command ends."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..providers import background
from ..providers.deck import Deck
from ..providers.routing import slots
from ..providers.secrets import SHORTEST_DISTINCT, clean_key
from ..providers.session.served_routes import CURRENT
from ..providers.switching import launch
from ..providers.switching.probe import probe
from .serve import Server

# A provider may take these too, but a command that has them most likely needs them for git.
_GENERAL_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")


@contextmanager
def _serving(deck: Deck) -> Generator[Server]:
    """The endpoint runs on another thread: this one must be free to pass signals to the child."""
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(Server(deck, 0).__aenter__())
    running = background.start(loop.run_forever)
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(server.__aexit__(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        running.result()
        loop.close()


def run_live(deck: Deck, arguments: Sequence[str]) -> int:
    """Arguments that start with a dash, or none, are Hermes's. Others are a command."""
    named = bool(arguments) and not arguments[0].startswith("-")
    is_hermes = not named or Path(arguments[0]).stem == "hermes"
    command = list(arguments)
    if is_hermes:
        instead = "Run `modeldeck serve`, and add it to Hermes as an endpoint."
        launcher = launch.require_steerable(deck, instead)
        command = command if named else [launcher, *command]
    with _serving(deck) as server:
        server.runtime.require_sendable(server.runtime.route)
        probe(deck, server.runtime.route)
        server.runtime.use(deck.after_probing())
        if not is_hermes:
            variables = {
                "OPENAI_BASE_URL": server.base_url,
                "OPENAI_API_BASE": server.base_url,
                "OPENAI_API_KEY": server.token,
            }
            return launch.run_to_its_end(command, variables, hidden=_key_variables(deck))
        window = server.runtime.route.window.prompt_limit
        overlay = launch.endpoint_overlay(CURRENT, server.base_url, "chat_completions", window)
        with launch.steering(deck, overlay) as variables:
            return launch.run_to_its_end(command, variables | {launch.KEY_VARIABLE: server.token})


def _key_variables(deck: Deck) -> list[str]:
    """The shell's variables that hold a provider's key, under whatever name."""
    keys = deck.pools.every_key()
    keys += [key for slot in slots.all_slots(deck) for key in slot.route.keys]
    texts = (key.secret.reveal() for key in keys if key.secret)
    secrets = {text for text in texts if len(text) >= SHORTEST_DISTINCT}
    names = {key.variable for key in keys}
    names.update(name for name, value in os.environ.items() if clean_key(value) in secrets)
    return [name for name in names if name not in _GENERAL_TOKENS]
