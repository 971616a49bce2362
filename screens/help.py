"""The keys that work where the focus is, taken from the bindings themselves."""

from __future__ import annotations

from typing import Any

from textual.app import ComposeResult
from textual.binding import ActiveBinding
from textual.containers import VerticalScroll
from textual.screen import Screen

from ..widgets.sheet import Sheet
from ..widgets.tones import Rows, accent, app_of, muted
from .confirm import Notice

_MOVING = "Arrows, j, k, PgUp, PgDn, Home, End and the mouse move about."
_QUERY = (
    ("sonnet bedrock", "words match ids, providers and names"),
    ("tools vision reasoning", "abilities; also open, free and ready (you have a key)"),
    ("ctx>=200k in<1 out<=5", "window, and dollars per million tokens"),
    ("provider:zai", "one provider"),
    ("sort:price", "or context, newest, name; sort:-price reverses"),
    ("● ◆ ★ ✓", "global model, session model, favourite, marked"),
)


def own_bindings(screen: Screen[Any]) -> list[ActiveBinding]:
    """Those worth naming have ids; the keys for editing and moving about do not."""
    return [each for each in screen.active_bindings.values() if each.enabled and each.binding.id]


class Help(Notice):
    def __init__(self, screen: Screen[Any]) -> None:
        keys: dict[str, list[str]] = {}
        for _, binding, *_ in own_bindings(screen):
            meaning = binding.tooltip or binding.description
            keys.setdefault(meaning, []).append(app_of(screen).get_key_display(binding))
        rows: Rows = [[accent(" ".join(shown)), meaning] for meaning, shown in keys.items()]
        super().__init__("Keys", [*rows, [muted(_MOVING)]], "-large")
        self._searches = bool(screen.query("ModelBrowser"))

    def body(self) -> ComposeResult:
        with VerticalScroll():
            yield self.sheet
            if self._searches:
                yield Sheet([[accent(example), meaning] for example, meaning in _QUERY], id="notes")
