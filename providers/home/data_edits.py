"""Differences between parsed documents, and copies of a document with one value changed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final

from ..shapes import as_dict, as_list, is_dict, is_list
from .yaml_text import KeyPath

ABSENT: Final = object()


def differences(old: Any, new: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """The smallest steps that turn `old` into `new`, in an order in which they can be applied."""
    if old is new:
        return
    if is_dict(old) and is_dict(new) and (bool(old) == bool(new) or not path):
        for key, value in new.items():
            if key in old:
                yield from differences(old[key], value, (*path, key))
            else:
                yield (*path, key), value
        yield from (((*path, key), ABSENT) for key in old if key not in new)
    elif is_list(old) and is_list(new) and bool(old) == bool(new):
        yield from _list_differences(old, new, path)
    elif not _same(old, new):
        yield path, new


def _same(old: Any, new: Any) -> bool:
    """1 is not true here, and NaN is itself."""
    return type(old) is type(new) and (old == new or repr(old) == repr(new))


def _list_differences(
    old: list[Any], new: list[Any], path: KeyPath
) -> Iterator[tuple[KeyPath, Any]]:
    remaining = list(old)
    for index, item in enumerate(new):
        while len(remaining) > len(new) and remaining[index] != item and item in remaining[index:]:
            del remaining[index]
            yield (*path, index), ABSENT
        if index < len(remaining):
            yield from differences(remaining[index], item, (*path, index))
        else:
            yield (*path, index), item
    yield from (((*path, len(new)), ABSENT) for _ in remaining[len(new) :])


def with_value(data: Any, path: KeyPath, value: Any) -> Any:
    """A copy of `data` with `value` at `path`. What aliases share is left as it was."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, int) and not as_dict(data):
        items = as_list(data)
        changed = with_value(items[step] if step < len(items) else None, rest, value)
        return [*items[:step], *([] if changed is ABSENT else [changed]), *items[step + 1 :]]
    mapping: dict[Any, Any] = dict(as_dict(data))
    if value is ABSENT and step not in mapping:
        return data
    mapping[step] = with_value(mapping.get(step), rest, value)
    if mapping[step] is ABSENT:
        del mapping[step]
    return mapping
