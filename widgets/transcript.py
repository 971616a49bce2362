"""The chat's scrollback. Finished Markdown blocks are drawn once; only the last is redrawn."""

from __future__ import annotations

import re
import time
from itertools import dropwhile

from rich.markdown import Markdown
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme
from textual.binding import Binding
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ..providers.text import printable
from .tones import Tone, app_of, palette

_LONGEST_BLOCK = 2000
_FRAME_SECONDS = 1 / 20
_SLICE_SECONDS = 0.005
_ACCENTED = "code h1 h2 h3 h4 item.bullet item.number link_url block_quote".split()
_FENCE = re.compile(r" {0,3}(```|~~~)")

_Block = tuple[str, Tone | None]  # no tone: Markdown


class Transcript(ScrollView, can_focus=True):
    BINDINGS = [Binding("k", "scroll_up", show=False), Binding("j", "scroll_down", show=False)]

    def __init__(self) -> None:
        super().__init__()
        self._blocks: list[_Block] = []
        self._drawn: list[Strip] = []
        self._starts: list[int] = []  # the first line of each block that has been drawn
        self._growing: _Block = ("", None)
        self._growing_lines: list[Strip] = []
        self._reply_start = 0
        self._drawn_for: tuple[int, object] = (0, None)
        self._draw_pending = False
        self._following = True  # until the reader scrolls up

    @property
    def text(self) -> str:
        return "\n".join(text for text, _ in (*self._blocks, self._growing))

    def line(self, text: str, tone: Tone = "") -> None:
        self._finish_block()
        self._blocks.append((text, tone))
        self._reply_start = len(self._blocks)
        self._draw_soon()

    def stream(self, piece: str, tone: Tone | None = None) -> None:
        if tone != self._growing[1]:
            self._finish_block()
        self._growing = (self._growing[0] + piece, tone)
        if "\n" in piece or len(self._growing[0]) > _LONGEST_BLOCK:
            while done := _split(self._growing[0]):
                self._blocks.append((done[0], tone))
                self._growing = (done[1], tone)
        self._draw_soon()

    def discard_reply(self) -> None:
        self._growing = ("", None)
        self._truncate(self._reply_start)

    def clear(self) -> None:
        self._reply_start = 0
        self.discard_reply()

    def _truncate(self, blocks: int) -> None:
        if blocks < len(self._starts):
            del self._drawn[self._starts[blocks] :], self._starts[blocks:]
        del self._blocks[blocks:]
        self._draw_soon()

    def _finish_block(self) -> None:
        if self._growing[0].strip():
            self._blocks.append(self._growing)
        self._growing = ("", None)

    def follow(self) -> None:
        self._following = True
        self._draw_soon()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._following = self.is_vertical_scroll_end

    def on_resize(self) -> None:
        self._draw_soon()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        if self.is_mounted:
            self._draw_soon()

    def _draw_soon(self, wait: float = _FRAME_SECONDS) -> None:
        if not self._draw_pending:
            self._draw_pending = True
            self.set_timer(wait, self._draw)

    def _draw(self) -> None:
        self._draw_pending = False
        conditions = (self.size.width - 2, palette(self))
        if conditions[0] < 4:
            return
        if conditions != self._drawn_for:
            self._drawn_for, self._drawn, self._starts = conditions, [], []
        following = self._following
        # A flood is drawn in slices, so that keys still work.
        deadline = time.perf_counter() + _SLICE_SECONDS
        while (behind := len(self._starts) < len(self._blocks)) and time.perf_counter() < deadline:
            block = self._blocks[len(self._starts)]
            self._starts.append(len(self._drawn))
            self._drawn += self._render_block(block)
        shows_growing = self._growing[0] and not behind
        self._growing_lines = self._render_block(self._growing) if shows_growing else []
        self.virtual_size = Size(0, len(self._drawn) + len(self._growing_lines))
        if following:
            self.scroll_to(y=self.virtual_size.height, animate=False, immediate=True, force=True)
        self.refresh()
        if behind:
            self._draw_soon(_SLICE_SECONDS)

    def _render_block(self, block: _Block) -> list[Strip]:
        text, tone = printable(block[0]), block[1]
        styles = palette(self, Style(bold=False))
        console = app_of(self).console
        options = console.options.update(width=self._drawn_for[0], height=None)
        if tone is not None:
            return Strip.from_lines(
                console.render_lines(Text(text, styles[tone]), options, pad=False)
            )
        markdown = Markdown(text, code_theme="ansi_dark", hyperlinks=False)
        with console.use_theme(Theme({f"markdown.{name}": styles["accent"] for name in _ACCENTED})):
            lines = Strip.from_lines(console.render_lines(markdown, options, pad=False))
        lines = list(dropwhile(lambda line: not line.text.strip(), lines))
        return [*lines, Strip([])] if text.endswith("\n\n") else lines

    def render_line(self, y: int) -> Strip:
        at = y + self.scroll_offset.y
        lines = self._drawn
        base = self.rich_style
        if at >= len(lines):
            at, lines = at - len(lines), self._growing_lines
        line = Strip(Segment.apply_style(lines[at] if at < len(lines) else (), base))
        return line.adjust_cell_length(self.scrollable_content_region.width, base)


def _split(text: str) -> tuple[str, str] | None:
    """A first block that no later text can change, and the rest."""
    fence, position = "", 0
    for line in text.splitlines(keepends=True)[:-1]:
        position += len(line)
        if _FENCE.match(line):
            fence = "" if fence else line
        elif not fence and not line.strip() and text[:position].strip():
            return text[:position], text[position:]
        elif position > _LONGEST_BLOCK:
            return text[:position], fence + text[position:]
    if len(text) > 2 * _LONGEST_BLOCK:
        cut = text.rfind(" ", _LONGEST_BLOCK, 2 * _LONGEST_BLOCK) + 1 or 2 * _LONGEST_BLOCK
        return text[:cut], fence[:40] + text[cut:]
    return None
