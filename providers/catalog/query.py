"""The query language: `sonnet vision ctx>=200k in<3 ready sort:price`."""

from __future__ import annotations

import operator
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import frizbee
from msgspec import Struct

from ..errors import DeckError
from ..shapes import as_number
from ..text import parse_count
from .model import Model

MAX_LENGTH = 500
# Scattered letters match only when no id holds the words whole, and then only the tighter matches.
_SHARE_OF_BEST_SCORE = 0.8
_PLACE = operator.attrgetter("index")
_SCORING = frizbee.Scoring(prefix_bonus=4, matching_case_bonus=0, exact_match_bonus=0)

_Filter = Callable[[Sequence[Model]], list[Model]]
_FLAGS: dict[str, _Filter] = {
    "tools": lambda rows: [m for m in rows if m.tools],
    "vision": lambda rows: [m for m in rows if m.vision],
    "reasoning": lambda rows: [m for m in rows if m.reasoning],
    "open": lambda rows: [m for m in rows if m.open_weights],
    "free": lambda rows: [m for m in rows if m.rates and not m.rates[0].input + m.rates[0].output],
}
_FIELDS = {"ctx": "context", "context": "context", "in": "input_price", "out": "output_price"}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
}
_BOUND = re.compile(r"(ctx|context|in|out)([<>]=?|=)(.*)")

# Each order: the value to sort by, and whether the largest comes first. Unknowns always go last.
ORDERS: dict[str, tuple[Callable[[Model], Any], bool]] = {
    "price": (lambda m: (m.rates[0].input, m.rates[0].output) if m.rates else None, False),
    "out": (operator.attrgetter("output_price"), False),
    "context": (operator.attrgetter("context"), True),
    "newest": (lambda m: m.released or None, True),
    "name": (lambda m: m.id.lower(), False),
    "provider": (operator.attrgetter("provider"), False),
}


class QueryError(DeckError):
    pass


class Query(Struct, frozen=True):
    words: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    bounds: tuple[tuple[str, str, float], ...] = ()
    providers: tuple[str, ...] = ()
    ready: bool = False
    sort: str = ""  # a key of ORDERS; a leading "-" turns it round


def parse(text: str) -> Query:
    if len(text) > MAX_LENGTH:
        raise QueryError(f"a query is at most {MAX_LENGTH} characters")
    text = text.encode(errors="replace").decode().lower().replace("≥", ">=").replace("≤", "<=")
    terms = re.sub(r"\b(ctx|context|in|out)\s*([<>]=?|=)\s*", r"\1\2", text).split()
    words: list[str] = []
    bounds: list[tuple[str, str, float]] = []
    providers: list[str] = []
    sort = ""
    for term in terms:
        if bound := _BOUND.fullmatch(term):
            bounds.append((_FIELDS[bound[1]], bound[2], _amount(bound[1], bound[3])))
        elif term.startswith("provider:"):
            providers += filter(None, term.removeprefix("provider:").split(","))
        elif term.startswith("sort:"):
            sort = term.removeprefix("sort:")
            if sort.removeprefix("-") not in ORDERS:
                raise QueryError(f"sort by {', '.join(ORDERS)}")
        elif term not in _FLAGS and term != "ready":
            words.append(term)
    flags = tuple(flag for flag in _FLAGS if flag in terms)
    return Query(tuple(words), flags, tuple(bounds), tuple(providers), "ready" in terms, sort)


def _amount(name: str, typed: str) -> float:
    is_price = name in ("in", "out")
    amount = as_number(typed.removeprefix("$")) if is_price else parse_count(typed)
    if amount is None and typed != "0":
        example = f"{name}<2.5" if is_price else "ctx>=200k"
        raise QueryError(f"{name} needs a number, as in {example}")
    return amount or 0


class _Matched(Sequence[Model]):
    """Rows in the matcher's order, looked up only when read: a screen shows a few dozen."""

    def __init__(self, rows: Sequence[Model], matches: list[frizbee.Match]) -> None:
        self._rows, self._matches = rows, matches

    def __len__(self) -> int:
        return len(self._matches)

    def __iter__(self) -> Iterator[Model]:
        return map(self._rows.__getitem__, map(_PLACE, self._matches))

    @overload
    def __getitem__(self, at: int) -> Model: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Model]: ...
    def __getitem__(self, at: int | slice) -> Model | Sequence[Model]:
        if isinstance(at, slice):
            return _Matched(self._rows, self._matches[at])
        return self._rows[self._matches[at].index]


class ModelIndex:
    """Rows in their default order, searchable on every keystroke."""

    def __init__(self, rows: Sequence[Model]) -> None:
        self.rows = rows
        self._sorted: dict[str, ModelIndex] = {}

    @cached_property
    def _bare_ids(self) -> list[str]:
        return [_bare(model.id) for model in self.rows]

    @cached_property
    def _known_ids(self) -> set[str]:
        return set(self._bare_ids)

    @cached_property
    def _haystacks(self) -> frizbee.Haystacks:
        rows = zip(self.rows, self._bare_ids, strict=True)
        return frizbee.Haystacks(
            [f"{m.id} {bare} {m.provider} {m.name}".lower() for m, bare in rows]
        )

    @cached_property
    def _by_canonical(self) -> dict[str, list[Model]]:
        copies: dict[str, list[Model]] = {}
        for model in self.rows:
            copies.setdefault(model.canonical or model.id, []).append(model)
        return copies

    def copies_of(self, model: Model) -> Sequence[Model]:
        """The same model at every provider, cheapest first. An unknown price goes last."""
        copies = self._by_canonical.get(model.canonical or model.id, [model])
        return ModelIndex(copies)._in_order("price").rows

    def warm(self) -> None:
        """Do ahead of time what the first keystroke would."""
        self.search(Query(words=("a",)), ())

    def search(self, query: Query, ready: Collection[str]) -> Sequence[Model]:
        rows = self._in_order(query.sort)._matching(query.words, by_score=not query.sort)
        if query.providers:
            rows = [m for m in rows if m.provider in query.providers]
        if query.ready:
            rows = [m for m in rows if m.provider in ready]
        for flag in query.flags:
            rows = _FLAGS[flag](rows)
        for field, comparison, amount in query.bounds:
            values = map(operator.attrgetter(field), rows)
            holds = _COMPARISONS[comparison]
            rows = [
                m for m, v in zip(rows, values, strict=True) if v is not None and holds(v, amount)
            ]
        return rows

    def _in_order(self, sort: str) -> ModelIndex:
        if sort and sort not in self._sorted:
            value, largest_first = ORDERS[sort.removeprefix("-")]
            known = [m for m in self.rows if value(m) is not None]
            known.sort(key=value, reverse=largest_first != sort.startswith("-"))
            self._sorted[sort] = ModelIndex(known + [m for m in self.rows if value(m) is None])
        return self._sorted.get(sort, self)

    def _matching(self, words: tuple[str, ...], *, by_score: bool) -> Sequence[Model]:
        if not words:
            return self.rows
        matches = self._match(words, "substring")
        if not matches and (matches := self._match(words, "fuzzy")):
            floor = matches[0].score * _SHARE_OF_BEST_SCORE
            del matches[bisect_right(matches, -floor, key=lambda match: -match.score) :]
        if not by_score:
            matches.sort(key=_PLACE)
        elif (exact := _bare(words[0])) in self._known_ids:
            ids = self._bare_ids
            matches.sort(key=lambda match: ids[match.index] != exact)
        return _Matched(self.rows, matches)

    def _match(self, words: tuple[str, ...], how: frizbee.Matching) -> list[frizbee.Match]:
        matcher = frizbee.Matcher.from_patterns(words, matching=how, scoring=_SCORING)
        return matcher.match_list(self._haystacks)


def _bare(model_id: str) -> str:
    return model_id.rpartition("/")[2].lower().replace("-", "").replace(".", "")
