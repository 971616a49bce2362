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
    active = (each for each in own_bindings(app.screen) if each.binding.action != "palette")
    offered = {each.binding.description: each for each in active}
    options = {name: each.binding.tooltip for name, each in offered.items()}
    chosen = await ask(app, Palette("Commands", options | {_THEME: "Change the colours"}))
    if chosen == _THEME:
        themes = {name: "dark" if t.dark else "light" for name, t in app.available_themes.items()}
        app.theme = await ask(app, Palette(_THEME, themes, app.theme)) or app.theme
    elif chosen:
        # Its action, not its key: by now a text box may have the focus.
        app.call_after_refresh(app.run_action, offered[chosen].binding.action, offered[chosen].node)
