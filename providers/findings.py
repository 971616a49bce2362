"""Something that is off in a home, with the config edits that would mend it."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

Edit = tuple[tuple[str | int, ...], Any]
"""A path in config.yaml and its new value, or `ABSENT`."""


class Finding(Struct, frozen=True):
    level: Literal["error", "warning", "note"]
    message: str
    fix: str = ""  # in words; with `edits` or `repair`, what they do
    edits: tuple[Edit, ...] = ()
    repair: Callable[[], object] | None = None  # a fix outside config.yaml

    @property
    def fixable(self) -> bool:
        return bool(self.edits or self.repair)
