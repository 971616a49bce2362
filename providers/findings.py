"""Something that is off in a home, with the config edits that would mend it."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

Edit = tuple[tuple[str | int, ...], Any]
"""A path in config.yaml and its new value, or `ABSENT`."""


Repair = Callable[[], object]
"""A fix outside config.yaml."""


class Finding(Struct, frozen=True):
    level: Literal["error", "warning", "note"]
    message: str
    fix: str = ""  # in words; with `edits` or `repair`, what they do
    edits: tuple[Edit, ...] = ()
    repair: Repair | None = None

    @property
    def fixable(self) -> bool:
        return bool(self.edits or self.repair)

    def to_json(self) -> dict[str, Any]:
        fix = self.fix or None
        return {"level": self.level, "message": self.message, "fix": fix, "fixable": self.fixable}


def error(message: str, fix: str = "", *edits: Edit, repair: Repair | None = None) -> Finding:
    return Finding("error", message, fix, edits, repair)


def warning(message: str, fix: str = "", *edits: Edit, repair: Repair | None = None) -> Finding:
    return Finding("warning", message, fix, edits, repair)


def note(message: str, fix: str = "", *edits: Edit, repair: Repair | None = None) -> Finding:
    return Finding("note", message, fix, edits, repair)
