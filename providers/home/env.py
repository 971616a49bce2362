"""The variables that Hermes sees: the shell's, overridden by `.env`."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .. import files
from ..errors import FileError
from ..findings import Finding
from ..secrets import clean_key, names_a_secret, usable_key
from .paths import Home
from .yaml_text import BOM

if TYPE_CHECKING:
    from dotenv.parser import Binding

LIMIT = 4 * files.MEGABYTE
_WRAPPED = "has quotes, `Bearer` or invisible characters around it, which Hermes may send"


class Env:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.shell = dict(os.environ)
        self.values = dict(self.shell)
        self.lines: dict[str, Binding] = {}  # the line of the home's `.env` that counts
        self.findings: list[Finding] = []
        self.error: FileError | None = None
        for path in (home.env, home.admin / ".env"):
            try:
                self._load(path, own=path == home.env)
            except FileError as error:
                self.error = error
                self.findings.append(Finding("error", str(error)))

    def where(self, variable: str) -> str:
        return ".env" if variable in self.lines else "shell"

    def _load(self, path: Path, *, own: bool) -> None:
        for line in _bindings(files.read_text(path, LIMIT) or ""):
            if line.error:
                self._warn(path, line, "not NAME=value, so it is skipped")
            if line.key is None or line.value is None:
                continue
            value = self._interpolate(line.value)
            if own and line.key in self.lines and value != self.values[line.key]:
                self._warn(path, line, f"{line.key} is set twice; this one wins")
            if names_a_secret(line.key) and usable_key(value) and clean_key(value) != value:
                cause = f"the key {line.key} {_WRAPPED}"
                mend = partial(write, self._home, {line.key: clean_key(value)})
                self._warn(path, line, cause, mend if own else None)
            self.values[line.key] = value
            if own:
                self.lines[line.key] = line

    def _warn(
        self, path: Path, line: Binding, cause: str, mend: Callable[[], None] | None = None
    ) -> None:
        message = f"{path}, line {_line_number(line)}: {cause}"
        fix = f"rewrite {line.key} bare" if mend else ""
        self.findings.append(Finding("warning", message, fix, repair=mend))

    def _interpolate(self, value: str) -> str:
        from dotenv.variables import parse_variables

        # Each line may double the one before, so the growth is capped.
        return "".join(atom.resolve(self.values) for atom in parse_variables(value))[:65_536]


def _bindings(text: str) -> list[Binding]:
    if not text:
        return []
    from dotenv.parser import parse_stream

    return list(parse_stream(io.StringIO(text.removeprefix(BOM), newline="")))


def _blank_lines_before(line: Binding) -> str:
    written = line.original.string
    return written[: written.rfind("\n", 0, len(written) - len(written.lstrip())) + 1]


def _line_number(line: Binding) -> int:
    return line.original.line + _blank_lines_before(line).count("\n")


def _rewrite(home: Home, new_lines: Callable[[list[Binding], str], Iterator[str]]) -> None:
    """`new_lines` is given the file's lines and its line end."""
    home.require_unmanaged()
    with files.locked(home.auth_lock):  # Hermes has no lock for .env, so its other one serves
        text = files.read_text(home.env, LIMIT) or ""
        bom = BOM if text.startswith(BOM) else ""
        edited = bom + "".join(new_lines(_bindings(text), "\r\n" if "\r\n" in text else "\n"))
        if edited != text:
            files.sweep_temporaries(home.env)
            files.write_atomic(home.env, edited.encode(), holds_key=True)


def write(
    home: Home, changes: Mapping[str, str | None], drop: Callable[[str], bool] = lambda _: False
) -> None:
    """Set variables, or remove them with None, and remove the lines that `drop` picks out."""

    def new_lines(lines: list[Binding], newline: str) -> Iterator[str]:
        waiting = {
            name: f"{name}={_quoted(value)}{newline}" for name, value in changes.items() if value
        }
        ended = True
        for line in lines:
            written = line.original.string
            if line.key in changes or drop(written):
                written = _blank_lines_before(line) + waiting.pop(line.key or "", "")
            ended = written.endswith("\n") if written else ended
            yield written
        if waiting and not ended:
            yield newline
        yield from waiting.values()

    _rewrite(home, new_lines)


def lift_comment(home: Home, name: str) -> None:
    """Move the comment that trails this variable to a line of its own above it."""

    def new_lines(lines: list[Binding], newline: str) -> Iterator[str]:
        for line in lines:
            written = line.original.string
            if line.key == name and (comment := trailing_comment(line)):
                start = len(_blank_lines_before(line))
                setting = written[start : comment.start()] + written[comment.end() :]
                written = written[:start] + comment[1] + newline + setting
            yield written

    _rewrite(home, new_lines)


def trailing_comment(line: Binding) -> re.Match[str] | None:
    inside_the_value = "#" in (line.value or "")
    return None if inside_the_value else re.search(r"[ \t]+(#[^\r\n]*)", line.original.string)


def _quoted(value: str) -> str:
    if not any(character in value for character in " \t#'\""):
        return value
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
