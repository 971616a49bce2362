"""The keys that work where the focus is, taken from the bindings themselves."""

from __future__ import annotations

from typing import Any

from textual.binding import Binding
from textual.screen import Screen

from ..widgets.tones import Cell, Toned, app_of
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
    return [
        active.binding
        for active in screen.active_bindings.values()
        if active.enabled and active.binding.id
    ]


def help_for(screen: Screen[Any]) -> Notice:
    keys: dict[str, list[str]] = {}
    for binding in own_bindings(screen):
        keys.setdefault(binding.tooltip or binding.description, []).append(
            app_of(screen).get_key_display(binding)
        )
    rows: list[list[Cell]] = [
        [Toned(" ".join(dict.fromkeys(shown)), "accent"), meaning]
        for meaning, shown in keys.items()
    ]
    if screen.query("ModelBrowser"):
        rows.append([""])
        rows.extend([Toned(example, "accent"), meaning] for example, meaning in _QUERY)
    return Notice("Keys", rows, "-large")
