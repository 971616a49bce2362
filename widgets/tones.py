"""Text with a meaning attached, and the theme's style for each meaning. It is never markup."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rich.style import Style
from textual.color import Color
from textual.content import Content

from ..providers.text import one_line

if TYPE_CHECKING:
    from textual.app import App
    from textual.dom import DOMNode
    from textual.widget import Widget

Tone = Literal["", "muted", "strong", "good", "warn", "bad", "accent"]

_COLOURS: dict[Tone, str] = {
    "good": "text-success",
    "warn": "text-warning",
    "bad": "text-error",
    "accent": "text-primary",
}


class Toned(NamedTuple):
    text: str
    tone: Tone = ""


Cell = str | Toned


def toned(cell: Cell) -> Toned:
    return Toned(cell) if isinstance(cell, str) else cell


def plain(text: str) -> Content:
    """For titles and labels, where Textual would read a `str` as markup."""
    return Content(one_line(text))


def app_of(node: DOMNode) -> App[Any]:
    return node.app  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]


def palette(widget: Widget) -> dict[Tone, Style]:
    app = app_of(widget)
    return _palette(tuple(app.theme_variables.get(name, "") for name in _COLOURS.values()))


@lru_cache(maxsize=8)
def _palette(colours: tuple[str, ...]) -> dict[Tone, Style]:
    styles: dict[Tone, Style] = {"": Style(), "muted": Style(dim=True), "strong": Style(bold=True)}
    for tone, colour in zip(_COLOURS, colours, strict=True):
        styles[tone] = Style(color=Color.parse(colour).rich_color if colour else None)
    return styles
