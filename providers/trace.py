"""The resolution steps that `--verbose` shows."""

from collections.abc import Callable

listeners: list[Callable[[str], object]] = []


def step(message: str) -> None:
    for listener in listeners:
        listener(message)
