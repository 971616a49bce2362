"""Windows remembered by `model@base_url`: Hermes's cache, and those that overflow errors named."""

from __future__ import annotations

import time
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from .. import files
from ..errors import FileError
from ..hermes_rules import MINIMUM_WINDOW
from ..home import yaml_text
from ..home.config import LIMIT
from ..home.data_edits import ABSENT, with_value
from ..home.yaml_edit import rewrite
from ..route import Route
from ..shapes import Json, as_count, dig

if TYPE_CHECKING:
    from ..deck import Deck

_HERMES_CACHE = "context_length_cache.yaml"
_LEARNED_FOR_SECONDS = 30 * 86_400
_Learned = dict[str, tuple[int, float]]  # tokens, and when


def _key(route: Route) -> str:
    return f"{route.model}@{route.base_url}"


def learned(deck: Deck, route: Route) -> int | None:
    tokens, when = (deck.state.peek("windows", _Learned) or {}).get(_key(route), (0, 0))
    return tokens if time.time() - when < _LEARNED_FOR_SECONDS else None


def learn(deck: Deck, route: Route, tokens: int) -> None:
    """Remember a window that an overflow error named, where it is likely to last."""
    if tokens >= MINIMUM_WINDOW and not route.provider.profile.volatile_windows:
        with deck.state.editing("windows", _Learned) as windows:
            windows[_key(route)] = (tokens, time.time())


def cached_by_hermes(deck: Deck, route: Route) -> int | None:
    path = deck.home.path / _HERMES_CACHE
    return as_count(dig(_read(path, files.stamp(path)), "context_lengths", _key(route)))


def drop_from_hermes_cache(deck: Deck, route: Route) -> None:
    path = deck.home.path / _HERMES_CACHE
    text = files.read_text(path, LIMIT) or ""
    cached = yaml_text.parse(text, path).settings
    wanted = with_value(cached, ("context_lengths", _key(route)), ABSENT)
    files.write_atomic(path, rewrite(text, wanted, path)[0].encode())


@lru_cache(maxsize=4)
def _read(path: Path, _: files.Stamp) -> Json:
    try:
        return yaml_text.parse(files.read_text(path, LIMIT) or "", path).settings
    except FileError:
        return {}
