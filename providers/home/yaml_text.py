"""Parses YAML into its data and into the place in the text of every value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

import yaml

from ..errors import FileError
from ..shapes import Json, as_dict

MAX_DEPTH = 100
MAX_EXPANDED_VALUES = 1_000_000
BOM = "\ufeff"

_Loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader

KeyPath = tuple[str | int, ...]


class Span:
    """One node as written. A mapping's children alternate key and value."""

    __slots__ = ("anchor", "children", "end", "flow", "kind", "size", "start", "style", "text")

    def __init__(self, kind: Literal["scalar", "alias", "mapping", "list"], event: Any) -> None:
        self.kind = kind
        self.start: int = event.start_mark.index  # includes the anchor and tag
        self.end: int = event.end_mark.index
        self.anchor: str | None = event.anchor
        self.flow = bool(getattr(event, "flow_style", False))
        self.style: str = getattr(event, "style", None) or ""
        self.text: str = getattr(event, "value", "")
        self.children: list[Span] = []
        self.size = 1  # values beneath it once aliases are expanded

    def entries(self) -> list[tuple[Span, Span]]:
        """Key and value pairs; a list item stands as its own key."""
        if self.kind == "list":
            return [(item, item) for item in self.children]
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    def position(self, step: str | int) -> int | None:
        """Which entry `step` names. Of repeated keys, the last is the one that counts."""
        if self.kind == "list":
            return step if isinstance(step, int) and step < len(self.children) else None
        keys = enumerate(self.children[::2])
        return max((at for at, key in keys if key.text == str(step)), default=None)

    def at(self, path: KeyPath) -> Span | None:
        if not path:
            return self
        position = self.position(path[0])
        return None if position is None else self.entries()[position][1].at(path[1:])

    def walk(self) -> Iterator[Span]:
        yield self
        for child in self.children:
            yield from child.walk()


class Document(NamedTuple):
    data: Any
    root: Span | None

    @property
    def settings(self) -> Json:
        return as_dict(self.data)


@lru_cache(maxsize=4)
def parse(text: str, path: Path) -> Document:
    """Spans index the text after any byte order mark. Errors never quote the file.

    Planning one change parses the same text several times, so results are shared: never alter one.
    """
    text = text.removeprefix(BOM)
    try:
        root = outline(text, path)
        return Document(yaml.load(text, _Loader), root)
    except yaml.MarkedYAMLError as error:
        # An unclosed quote or bracket is noticed far below the line that opens it.
        opened = any(word in (error.context or "") for word in ("quoted", "flow", "simple key"))
        mark = error.context_mark if opened else error.problem_mark
        cause = " ".join(filter(None, (error.problem, error.context)))
        if mark:
            cause += _unseen_cause(text, mark.line)
        raise FileError(path, cause, mark.line + 1 if mark else None) from None
    except yaml.YAMLError:
        raise FileError(path, "holds control characters; save it as UTF-8 text") from None
    except (ValueError, KeyError, AttributeError, OverflowError):
        raise FileError(path, "holds an impossible date, number or tag; quote it") from None


def _unseen_cause(text: str, line: int) -> str:
    """What a paste or an editor leaves at or just above the line, and the parser does not name."""
    nearby = "\n".join(text.splitlines()[max(0, line - 1) : line + 1])
    causes = {r"^ *\t": "a tab as indent", "\xa0": "a no-break space", "^```": "a Markdown fence"}
    return "".join(
        f"; there is {name}"
        for sign, name in causes.items()
        if re.search(sign, nearby, re.MULTILINE)
    )


@lru_cache(maxsize=4)
def outline(text: str, path: Path) -> Span | None:
    """The spans alone. It enforces the limits, so it runs before anything recurses."""
    roots: list[Span] = []
    open_spans: list[Span] = []
    sizes: dict[str | None, int] = {}
    for event in cast(Iterator[Any], yaml.parse(text, _Loader)):  # pyright: ignore[reportUnknownMemberType]
        if isinstance(event, yaml.ScalarEvent):
            span = Span("scalar", event)
            span.size += len(span.text) // 64
        elif isinstance(event, yaml.CollectionStartEvent):
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            open_spans.append(Span("mapping" if is_mapping else "list", event))
            sizes[open_spans[-1].anchor] = MAX_EXPANDED_VALUES  # an alias inside it never ends
            if len(open_spans) > MAX_DEPTH:
                raise _past_limit(path, f"nested deeper than {MAX_DEPTH} levels", event)
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            span = open_spans.pop()
            span.end = cast(Any, event).end_mark.index if span.flow else span.children[-1].end
        elif isinstance(event, yaml.AliasEvent):
            span = Span("alias", event)
            span.size = sizes.get(span.anchor, 1)
        else:
            continue
        if span.style in ("|", ">"):
            span.end = span.start + len(text[span.start : span.end].rstrip())
        sizes[span.anchor] = span.size
        if not open_spans:
            roots.append(span)
            continue
        open_spans[-1].children.append(span)
        open_spans[-1].size += span.size
        if open_spans[-1].size > MAX_EXPANDED_VALUES:
            raise _past_limit(path, f"expands to more than {MAX_EXPANDED_VALUES:,} values", event)
    return roots[0] if roots else None


def _past_limit(path: Path, cause: str, event: Any) -> FileError:
    return FileError(path, cause, event.start_mark.line + 1)


def repeated_keys(root: Span) -> Iterator[Span]:
    for span in root.walk():
        if span.kind == "mapping":
            seen: set[str] = set()
            for key in span.children[::2]:
                if key.text in seen and key.text != "<<":
                    yield key
                seen.add(key.text)
