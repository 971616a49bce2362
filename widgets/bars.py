"""The one-line bars: tabs and route above, keys below."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding
from textual.strip import Strip

from ..providers.text import one_line
from .tones import Cell, Themed, accent, app_of, muted, strong, toned

TABS = ("models", "keys", "routing", "chat", "doctor")
_SHOWN_FIRST = ("enter", "slash", "a", "f", "c", "t", "u")
_ALWAYS_SHOWN = ("question_mark", "escape")


def bind(
    keys: str, action: str, label: str, tooltip: str = "", *, show: bool = True, first: bool = False
) -> Binding:
    """A key that the key bar, the help and the palette offer.

    With `first` it beats the focused widget, and acts before the next key is delivered.
    """
    return Binding(keys, action, label, show, priority=first, tooltip=tooltip, id=action)


class _Bar(Themed):
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False

    def piece(self, cell: Cell, action: str = "", extra: Style | None = None) -> Segment:
        text, tone = toned(cell)
        style = self.tones[tone] + extra
        return Segment(one_line(text), style + Style(meta={"@click": action}) if action else style)

    def line(self, pieces: Iterable[Segment]) -> Strip:
        return Strip(pieces).adjust_cell_length(self.size.width, self.tones[""])


class TopBar(_Bar):
    def __init__(self, active: str) -> None:
        super().__init__()
        self._active = active
        self._status: Sequence[Sequence[Cell]] = ()

    @property
    def text(self) -> str:
        return "".join(toned(cell).text for cell in self._status[0]) if self._status else ""

    def show(self, *wordings: Sequence[Cell]) -> None:
        """The first wording that fits is drawn."""
        self._status = wordings
        self.refresh()

    def render_line(self, y: int) -> Strip:
        named = self.size.width >= 100
        left = [self.piece(strong(" modeldeck "))] if named else []
        for number, name in enumerate(TABS, 1):
            action = f"app.tab('{name}')"
            active = name == self._active
            label = accent(name.capitalize()) if active else name.capitalize()
            left.append(self.piece(muted(f"  {number} " if number > 1 else " 1 "), action))
            left.append(self.piece(label, action, Style(bold=active, underline=active)))
        room = self.size.width - Strip(left).cell_length - 1
        wordings = [Strip(map(self.piece, wording)) for wording in self._status or [()]]
        right = next((strip for strip in wordings if strip.cell_length < room), wordings[-1])
        return self.line([*left, self.piece(" " * max(2, room - right.cell_length)), *right])


class KeyBar(_Bar):
    """The keys that work now, as many as fit. Help and Esc always stay. Each can be clicked."""

    def on_mount(self) -> None:
        screen: Any = self.screen
        screen.bindings_updated_signal.subscribe(self, self._bindings_changed)

    def _bindings_changed(self, _: object) -> None:
        self.refresh()

    def render_line(self, y: int) -> Strip:
        active = (each.binding for each in self.screen.active_bindings.values() if each.enabled)
        by_label: dict[str, Binding] = {}
        for binding in sorted(active, key=lambda binding: binding.key not in _SHOWN_FIRST):
            if binding.show:
                by_label.setdefault(binding.description, binding)
        always = [each for each in by_label.values() if each.key in _ALWAYS_SHOWN]
        last = Strip.join(map(self._hint, always))
        shown = list[Segment]()
        room = self.size.width - last.cell_length
        for hint in (self._hint(each) for each in by_label.values() if each not in always):
            if (room := room - hint.cell_length) >= 0:
                shown += hint
        return self.line([*shown, *last])

    def _hint(self, binding: Binding) -> Strip:
        action = f"app.simulate_key({binding.key!r})"
        label = binding.description
        key = accent(f" {app_of(self).get_key_display(binding)}")
        meaning = f" {label[0].lower()}{label[1:]} "
        return Strip([self.piece(key, action, Style(bold=True)), self.piece(meaning, action)])


class Toggles(_Bar):
    """A row of labels, each of which runs an action when clicked."""

    def __init__(self, id: str, *, right: bool = False) -> None:
        super().__init__(id)
        self._right = right
        self._items: Sequence[tuple[Cell, str]] = ()

    def show(self, items: Sequence[tuple[Cell, str]]) -> None:
        if items != self._items:
            self._items = items
            self.refresh()

    def render_line(self, y: int) -> Strip:
        pieces: list[Segment] = []
        for cell, action in self._items:
            pieces += self.piece(cell, action), self.piece("   ")
        if self._right:
            pieces.insert(0, self.piece(" " * (self.size.width + 2 - Strip(pieces).cell_length)))
        return self.line(pieces)


def gauge(used: int, compresses_at: int | None, window: int, width: int = 20) -> str:
    """█ in use, ▓ in use past the point of compression, ░ free, ▒ free but past that point."""
    filled = min(width, -(-used * width // window))
    limit = width if compresses_at is None else compresses_at * width // window
    cells = (("█░" if at < limit else "▓▒")[at >= filled] for at in range(width))
    return f"▕{''.join(cells)}▏"
