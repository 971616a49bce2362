"""Typed reads of outside JSON and YAML, where any value may be missing or of the wrong kind."""

import math
from typing import Any, cast

import msgspec

Json = dict[str, Any]


def is_dict(value: object) -> bool:
    return isinstance(value, dict)


def is_list(value: object) -> bool:
    return isinstance(value, list)


def as_dict(value: object) -> Json:
    return cast(Json, value) if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return cast(list[Any], value) if isinstance(value, list) else []


def as_dicts(value: object) -> list[Json]:
    return [cast(Json, item) for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    return str(value).strip()


def as_number(value: object) -> float | None:
    try:
        number = float(as_text(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def as_count(value: object) -> int | None:
    """A positive whole number. Zero means "unknown" in every source we read."""
    number = as_number(value)
    return int(number) if number and 1 <= number < 2**53 else None


def dig(value: object, *path: str | int) -> Any:
    for step in path:
        if isinstance(step, int) and not isinstance(value, dict):
            items = as_list(value)
            value = items[step] if step < len(items) else None
        else:
            value = as_dict(cast(object, value)).get(cast(str, step))
    return value


def present(**fields: Any) -> Json:
    """The fields that have a value. Zero and False count as values."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def from_json(text: str | bytes | msgspec.Raw) -> Any:
    """None if it is not JSON."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None
