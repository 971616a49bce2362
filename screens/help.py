"""The keys that work where the focus is, taken from the bindings themselves."""

from __future__ import annotations

from typing import Any

from textual.binding import Binding
from textual.screen import Screen

from ..widgets.tones import Rows, accent, app_of
from .confirm import Notice

_QUERY = (
    ("sonnet bedrock", "words match ids, providers and names"),
    ("tools vision reasoning", "abilities; also open, free and ready (you have a key)"),
    ("ctx>=200k in<1 out<=5", "window, and dollars per million tokens"),
    ("provider:zai", "one provider"),
    ("sort:price", "or context, newest, name; sort:-price reverses"),
    ("● ◆ ★ ✓", "global model, session model, favourite, marked"),
)


def own_bindings(screen: Screen[Any]) -> list[Binding]:
    """Ours have ids; Textual's editing and scrolling keys do not."""
    active = screen.active_bindings.values()
    return [each.binding for each in active if each.enabled and each.binding.id]


def help_for(screen: Screen[Any]) -> Notice:
    keys: dict[str, dict[str, None]] = {}
    for binding in own_bindings(screen):
        meaning = binding.tooltip or binding.description
        keys.setdefault(meaning, {})[app_of(screen).get_key_display(binding)] = None
    rows: Rows = [[accent(" ".join(shown)), meaning] for meaning, shown in keys.items()]
    if screen.query("ModelBrowser"):
        rows.append([""])
        rows.extend([accent(example), meaning] for example, meaning in _QUERY)
    return Notice("Keys", rows, "-large")
