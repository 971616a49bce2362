"""The command palette: what can be done on the screen in front, by name.

Textual's own palette ends the app on a double click or a second Enter.
"""

from __future__ import annotations

from typing import Any

from textual.app import App

from .base import ask
from .choose import Choose
from .help import own_bindings

_THEME = "Theme"


class Palette(Choose):
    ALWAYS_FILTERS = True


async def run_palette(app: App[Any]) -> None:
    offered = [each for each in own_bindings(app.screen) if each.action != "palette"]
    keys = {binding.description: binding.key for binding in offered}
    options = {binding.description: binding.tooltip for binding in offered}
    chosen = await ask(app, Palette("Commands", options | {_THEME: "Change the colours"}))
    if chosen == _THEME:
        themes = {name: "dark" if t.dark else "light" for name, t in app.available_themes.items()}
        app.theme = await ask(app, Palette(_THEME, themes, app.theme)) or app.theme
    elif chosen:
        app.call_after_refresh(app.simulate_key, keys[chosen])
