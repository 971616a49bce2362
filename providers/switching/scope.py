"""Whether a switch lasts, and the flags of the chat's `/model` command."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..errors import DeckError

if TYPE_CHECKING:
    from ..deck import Deck

Scope = Literal["session", "global", "once"]
SCOPES: tuple[Scope, ...] = ("session", "global", "once")


class ModelCommand(NamedTuple):
    model: str
    provider: str
    scopes: frozenset[str]
    refresh: bool


def choose_scope(
    deck: Deck, flags: frozenset[str] = frozenset(), *, provider_named: bool = False
) -> Scope:
    if {"once", "global"} <= flags:
        raise DeckError("--once and --global cannot be used together.")
    for scope in ("once", "session", "global"):
        if scope in flags:
            return scope
    # As in Hermes, any text counts as true here, even "false".
    persists = bool(deck.config.get("model", "persist_switch_by_default"))
    overruled = provider_named and not deck.hermes.rules.persist_beats_provider_flag
    return "global" if persists and not overruled else "session"


def parse_model_command(arguments: str) -> ModelCommand:
    """Phones and word processors turn `--` into a long dash, so that is accepted too."""
    words = iter(re.sub(r"(?<!\S)[\u2012-\u2015](?=\w)", "--", arguments).split())
    model: list[str] = []
    flags: set[str] = set()
    provider = ""
    for word in words:
        flag, _, value = word.partition("=")
        if flag.lower() == "--provider":
            provider = value or next(words, "")
            if not provider or provider.startswith("--"):
                raise DeckError("--provider needs a name.")
        elif word.lower() in ("--session", "--global", "--once", "--refresh"):
            flags.add(word[2:].lower())
        elif word.startswith("--"):
            raise DeckError(f"/model has no option {word}.")
        else:
            model.append(word)
    scopes = frozenset(flags - {"refresh"})
    return ModelCommand(" ".join(model), provider, scopes, "refresh" in flags)
