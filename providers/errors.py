"""Failures that a user can act on. Their messages are shown as they are.

DeckError
├── FileError      a file cannot be read, parsed or written
├── StalePlan      a file changed between the preview and the commit
├── NetworkError   no usable reply came back
└── ProviderError  a provider refused or broke off a request (wire/errors.py)
"""

from pathlib import Path


class DeckError(Exception):
    pass


class FileError(DeckError):
    def __init__(self, path: Path, cause: str, line: int | None = None) -> None:
        super().__init__(f"{path}, line {line}: {cause}" if line else f"{path}: {cause}")
        self.path, self.cause, self.line = path, cause, line


class StalePlan(DeckError):
    pass


class NetworkError(DeckError):
    pass
