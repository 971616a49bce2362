"""Makes a YAML text say something new while changing as few bytes as it can.

Each difference becomes one splice at the place the parser reported. The result is parsed back
and compared with the intent, so a layout that defeats the splicing is refused, never mangled.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from ..errors import FileError
from ..shapes import dig, is_dict, is_list
from . import yaml_text
from .data_edits import ABSENT, differences, with_value
from .yaml_text import BOM, KeyPath, Span

_PLAIN_WORD = re.compile(r"[A-Za-z_$/][\w./@+${}-]*(:[\w./@+${}-]+)*", re.ASCII)


def rewrite(
    text: str, wanted: Any, file: Path, shared: Collection[KeyPath] = ()
) -> tuple[str, list[KeyPath]]:
    """The new text, and the other paths that moved along through an anchor.

    Only the values at `shared` paths take their aliases with them. Every other alias keeps
    its old value, so that an edit can never point someone else's key at a new address.
    """
    if "\r" in text and "\n" not in text:  # the old Mac line end
        edited, moved = rewrite(text.replace("\r", "\n"), wanted, file, shared)
        return edited.replace("\n", "\r"), moved
    bom = BOM if text.startswith(BOM) else ""
    data = yaml_text.parse(text, file).settings
    editor = _Editor(text.removeprefix(BOM), file)
    try:
        for path, value in differences(data, wanted):
            editor.put(path, value, data, keep_aliases=path in shared)
            data = with_value(data, path, value)
        result = yaml_text.parse(editor.text, file).settings
    except (FileError, yaml.YAMLError, IndexError):  # IndexError: a splice lost the layout
        raise _refusal(file) from None
    moved: list[KeyPath] = []
    for path, value in differences(wanted, result):
        if value is None and dig(wanted, *path) is None:
            continue  # a key that `<<` supplies can only be blanked
        if value not in [dig(wanted, *source) for source in shared]:
            raise _refusal(file)
        moved.append(path)
    return bom + editor.text, moved


def _refusal(file: Path) -> FileError:
    return FileError(file, "its layout cannot be edited safely here; nothing was written")


class _Editor:
    def __init__(self, text: str, file: Path) -> None:
        self.text, self.file = text, file
        self.newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
        indented = re.search(r"^\w[^\n]*\n( +)\w", text, re.MULTILINE)
        self.indent = len(indented[1]) if indented else 2

    def root(self) -> Span | None:
        return yaml_text.outline(self.text, self.file)

    def splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]

    def put(self, path: KeyPath, value: Any, data: Any, *, keep_aliases: bool = False) -> None:
        if "*" in self.text and not keep_aliases:
            self.detach_aliases(path)
        parent = self.root()
        if not path or parent is None or not parent.children:
            return self.replace_root(parent, with_value(data, path, value))
        for depth, step in enumerate(path):
            position = parent.position(step)
            last = depth == len(path) - 1
            if last and value is ABSENT:
                return self.remove(parent, position, path, data)
            child = None if position is None else parent.entries()[position][1]
            if last or child is None or not child.children:
                whole = dig(with_value(data, path, value), *path[: depth + 1])
                if position is None:
                    return self.append(parent, step, whole)
                return self.replace(parent, position, whole)
            parent = child
        return None

    def detach_aliases(self, path: KeyPath) -> None:
        """Write out the aliases that an edit at `path` would otherwise change or break."""
        while root := self.root():
            above = [root.at(path[:depth]) for depth in range(len(path))]
            beneath = target.walk() if (target := root.at(path)) else ()
            anchors = {s.anchor for s in (*above, *beneath) if s and s.anchor and s.kind != "alias"}
            aliases = (s for s in root.walk() if s.kind == "alias" and s.anchor in anchors)
            if (alias := next(aliases, None)) is None:
                return
            self.splice(alias.start, alias.end, _inline(self.anchored_value(alias.anchor), True))

    def anchored_value(self, name: str | None) -> Any:
        loader: Any = yaml.SafeLoader(self.text)
        loader.get_event()  # the start of the stream
        loader.get_event()  # and of the document
        loader.compose_node(None, None)
        return loader.construct_document(loader.anchors[name])

    def replace_root(self, root: Span | None, value: Any) -> None:
        lines = self.block(value, 0) if value else []
        if root and root.end > root.start:
            self.splice(root.start, root.end, self.newline.join(lines))
        elif lines:
            unfinished = self.newline if self.text and not self.text.endswith("\n") else ""
            self.text += unfinished + self.newline.join(lines) + self.newline

    def replace(self, parent: Span, position: int, value: Any) -> None:
        key, old = parent.entries()[position]
        start = old.start
        if old.anchor and old.kind == "scalar" and not _is_block(value):
            named = re.compile(r"&\S+[ \t]*").match(self.text, start, old.end)
            start = named.end() if named else start
        if parent.flow or parent.kind == "list" or not (_is_block(value) or old.children):
            gap = "" if self.text[start - 1] in " \t\n[,{" else " "
            if parent.kind == "mapping" and ":" not in self.text[key.end : start]:
                gap = ": "
            return self.splice(start, old.end, gap + _inline(value, parent.flow, old.style))
        after_colon = self.text.index(":", key.end) + 1
        if not _is_block(value):
            return self.splice(after_colon, old.end, " " + _inline(value, False))
        self.splice(after_colon, max(old.end, after_colon), "")
        return self.add_lines(after_colon, self.block(value, self.column(key.start) + self.indent))

    def append(self, parent: Span, step: str | int, value: Any) -> None:
        entry = [value] if parent.kind == "list" else {step: value}
        if parent.flow:
            end = parent.children[-1].end
            self.splice(end, end, ", " + _inline(entry, True)[1:-1])
        else:
            self.add_lines(parent.end, self.block(entry, self.column(self.entry_start(parent, 0))))

    def remove(self, parent: Span, position: int | None, path: KeyPath, data: Any) -> None:
        entries = parent.entries()
        if position is not None and len(entries) == 1:
            return self.put(path[:-1], [] if parent.kind == "list" else {}, data)
        if position is not None:
            self.cut(parent, position)
        if parent.kind == "list":
            return None
        if sum(key.text == str(path[-1]) for key, _ in entries) > 1:
            return self.put(path, ABSENT, data)
        if any(key.text == "<<" for key, _ in entries):
            merged = yaml_text.parse(self.text, self.file).data
            if dig(merged, *path) is not None:
                return self.put(path, None, data)
        return None

    def cut(self, parent: Span, position: int) -> None:
        entries = parent.entries()
        start = self.entry_start(parent, position)
        end = entries[position][1].end
        line_start = start - self.column(start)
        if parent.flow and position == len(entries) - 1:
            self.splice(entries[position - 1][1].end, end, "")
        elif parent.flow or self.text[line_start:start].strip():
            self.splice(start, self.entry_start(parent, position + 1), "")
        elif (line_end := self.text.find("\n", end)) >= 0:
            self.splice(line_start, line_end + 1, "")
        else:
            self.text = self.text[:line_start].removesuffix("\n").removesuffix("\r")

    def entry_start(self, parent: Span, position: int) -> int:
        """Where the key begins or, in a block list, the item's dash."""
        entries = parent.entries()
        if parent.kind == "mapping" or parent.flow:
            return entries[position][0].start
        searched_from = entries[position - 1][1].end if position else parent.start
        marks = re.compile(r"#[^\n]*|[&!]\S*|-").finditer(self.text, searched_from)
        return next(mark.start() for mark in marks if mark[0] == "-")

    def column(self, index: int) -> int:
        return index - self.text.rfind("\n", 0, index) - 1

    def add_lines(self, after: int, lines: list[str]) -> None:
        line_end = re.compile(r"\r?\n|\Z").search(self.text, after)
        assert line_end
        self.splice(line_end.start(), line_end.start(), "".join(self.newline + x for x in lines))

    def block(self, value: Any, column: int) -> list[str]:
        lines: list[str] = []
        margin = " " * column
        if is_dict(value):
            for key, item in value.items():
                opening = f"{margin}{_inline(key, False)}:"
                if _is_block(item):
                    lines += [opening, *self.block(item, column + self.indent)]
                else:
                    lines.append(f"{opening} {_inline(item, False)}")
            return lines
        for item in value:
            nested = _is_block(item)
            first, *rest = self.block(item, column + 2) if nested else [_inline(item, False)]
            lines += [f"{margin}- {first.lstrip()}", *rest]
        return lines


def _is_block(value: object) -> bool:
    return (is_dict(value) or is_list(value)) and bool(value)


def _inline(value: Any, in_flow: bool, style: str = "") -> str:
    """One line of YAML. Text is quoted unless YAML 1.1 and 1.2 both read it as text."""
    if is_dict(value):
        pairs = value.items()
        return "{" + ", ".join(f"{_inline(k, True)}: {_inline(v, True)}" for k, v in pairs) + "}"
    if is_list(value):
        return "[" + ", ".join(_inline(item, True) for item in value) + "]"
    quote = None
    if isinstance(value, str):
        plain = _PLAIN_WORD.fullmatch(value) and not (in_flow and re.search("[{}]", value))
        if plain and style not in ("'", '"') and yaml.safe_load(value) == value:
            return value
        quote = "'" if style == "'" and value.isprintable() else '"'
    line: str = yaml.safe_dump(
        [value], default_style=quote, default_flow_style=True, allow_unicode=True, width=2**31
    )
    return line.strip()[1:-1]
