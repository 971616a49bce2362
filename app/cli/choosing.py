"""From the MODEL argument of a command to a choice."""

from __future__ import annotations

import shlex

import click

from ...providers.deck import Deck
from ...providers.errors import DeckError
from ...providers.route import Choice
from ...providers.switching import naming
from ...providers.switching.probe import probe_unlisted


def choose(deck: Deck, model: str, provider: str, url: str = "") -> Choice:
    """A name that nothing lists may be on an endpoint that has never been asked."""
    try:
        return _named(deck, model, provider, url)
    except DeckError:
        if not probe_unlisted(deck):
            raise
    return _named(deck.after_probing(), model, provider, url)


def _named(deck: Deck, model: str, provider: str, url: str) -> Choice:
    try:
        return naming.choose(deck, model, provider, url)
    except naming.WhichProvider as doubt:
        raise naming.WhichProvider(doubt.opening, doubt.offers, _command_so_far()) from None


def _command_so_far() -> str:
    """Up to MODEL, so that a suggestion does the job that was asked for."""
    ctx = click.get_current_context()
    arguments = [each.name or "" for each in ctx.command.params if isinstance(each, click.Argument)]
    before = [ctx.params[name] for name in arguments[: arguments.index("model")]]
    return shlex.join(["modeldeck", *ctx.command_path.split()[1:], *before])
