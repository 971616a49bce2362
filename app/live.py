"""`run --live`: a command with a private endpoint of its own, gone when the command ends."""

from __future__ import annotations

import asyncio
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..providers import background
from ..providers.deck import Deck
from ..providers.session.served_routes import CURRENT
from ..providers.switching import launch
from ..providers.switching.probe import probe
from .serve import Server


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
        launcher = launch.require_steerable(
            deck, "Run `modeldeck serve`, and add it to Hermes as an endpoint."
        )
        command = [arguments[0] if named else launcher, *arguments[named:]]
    with _serving(deck) as server:
        server.runtime.require_sendable(server.runtime.route)
        probe(deck, server.runtime.route)
        server.runtime.use(deck.after_probing())
        if is_hermes:
            overlay = launch.endpoint_overlay(
                CURRENT,
                server.base_url,
                "chat_completions",
                server.runtime.route.window.prompt_limit,
            )
            with launch.steering(deck, overlay) as variables:
                return launch.run_to_its_end(
                    command, variables | {launch.KEY_VARIABLE: server.token}
                )
        addresses = dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), server.base_url)
        # The command is meant to work without ever seeing a provider's key.
        hidden = [
            key.variable
            for p in deck.pools.with_keys()
            for key in deck.pools.keys(p)
            if key.variable.endswith("API_KEY")
        ]
        return launch.run_to_its_end(command, addresses | {"OPENAI_API_KEY": server.token}, hidden)
