"""Text with a meaning attached, and the theme's style for each meaning. It is never markup."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rich.style import Style
from textual.color import Color
from textual.content import Content
from textual.widget import Widget

from ..providers.text import one_line

if TYPE_CHECKING:
    from textual.app import App
    from textual.dom import DOMNode
    from textual.geometry import Region
    from textual.strip import Strip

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
Rows = list[list[Cell]]


def _in_tone(tone: Tone) -> Callable[[str], Toned]:
    return lambda text: Toned(text, tone)


muted = _in_tone("muted")
strong = _in_tone("strong")
good = _in_tone("good")
warn = _in_tone("warn")
bad = _in_tone("bad")
accent = _in_tone("accent")


def toned(cell: Cell) -> Toned:
    return Toned(cell) if isinstance(cell, str) else cell


def labelled(facts: Mapping[str, Cell]) -> Rows:
    """A row for each fact that has a value."""
    return [[muted(label), value] for label, value in facts.items() if value]


def plain(text: str) -> Content:
    """For titles and labels, where Textual would read a `str` as markup."""
    return Content(one_line(text))


def retitle(widget: Widget, title: str) -> None:
    """Setting a title repaints the whole widget, even when the title is the same."""
    if widget.border_title != (content := plain(title)).markup:
        widget.border_title = content


def app_of(node: DOMNode) -> App[Any]:
    return node.app  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]


class Themed(Widget):
    """For widgets that draw their own lines. Styles are looked up once per repaint, if at all."""

    @cached_property
    def tones(self) -> dict[Tone, Style]:
        return palette(self)

    def render_lines(self, crop: Region) -> list[Strip]:
        vars(self).pop("tones", None)
        return super().render_lines(crop)


def palette(widget: Widget, base: Style | None = None) -> dict[Tone, Style]:
    """Each tone's style on the widget's own colours."""
    variables = app_of(widget).theme_variables
    colours = tuple(variables.get(name, "") for name in _COLOURS.values())
    return _palette(base or widget.rich_style, colours)


@lru_cache(maxsize=64)
def _palette(base: Style, colours: tuple[str, ...]) -> dict[Tone, Style]:
    styles: dict[Tone, Style] = {"": Style(), "muted": Style(dim=True), "strong": Style(bold=True)}
    for tone, colour in zip(_COLOURS, colours, strict=True):
        styles[tone] = Style(color=Color.parse(colour).rich_color if colour else None)
    return {tone: base + style for tone, style in styles.items()}
