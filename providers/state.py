"""modeldeck's own files: small JSON documents, each with a format version."""

import hashlib
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from . import files
from .errors import FileError

FORMAT = 1
_LIMIT = 128 * files.MEGABYTE

T = TypeVar("T")


class _Envelope(msgspec.Struct):
    format: int
    data: msgspec.Raw


class DamagedFile(FileError):
    pass


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def sub(self, name: str) -> "Folder":
        return Folder(self.path / name)

    def file(self, name: str) -> Path:
        return self.path / f"{name}.json"

    def load(self, name: str, kind: type[T]) -> T | None:
        """The document, or None if there is none. Raises FileError if it cannot be read."""
        content = files.read_bytes(self.file(name), _LIMIT)
        if content is None:
            return None
        try:
            envelope = msgspec.json.decode(content, type=_Envelope)
            if envelope.format > FORMAT:
                raise FileError(self.file(name), "written by a newer modeldeck; upgrade to use it")
            return msgspec.json.decode(envelope.data, type=kind)
        except (ValueError, RecursionError):
            raise DamagedFile(self.file(name), "damaged; delete it to start afresh") from None

    def peek(self, name: str, kind: type[T]) -> T | None:
        """As `load`, for documents that the program can do without."""
        try:
            return self.load(name, kind)
        except FileError:
            return None

    def save(self, name: str, document: object) -> None:
        envelope = {"format": FORMAT, "data": document}
        files.write_atomic(self.file(name), msgspec.json.encode(envelope), holds_key=True)

    def keep(self, name: str, document: object) -> None:
        """As `save`, for a cache: a full or read-only disk only costs time."""
        with suppress(FileError):
            self.save(name, document)

    @contextmanager
    def editing(self, name: str, kind: type[T]) -> Generator[T]:
        """Lock, read, let the caller change the document, and save it.

        A damaged document is moved aside, not overwritten.
        """
        with files.locked(self.path / f"{name}.lock"):
            try:
                document = self.load(name, kind)
            except DamagedFile:
                self.file(name).replace(self.file(f"{name}.damaged"))
                document = None
            document = kind() if document is None else document
            yield document
            self.save(name, document)


def own_folders(environ: Mapping[str, str]) -> tuple[Folder, Folder]:
    """The state folder and the cache folder."""
    if chosen := environ.get("MODELDECK_HOME"):
        root = Path(chosen).expanduser().absolute()
        return Folder(root / "state"), Folder(root / "cache")
    import platformdirs

    folders = platformdirs.PlatformDirs("modeldeck", appauthor=False)
    return Folder(folders.user_state_path), Folder(folders.user_cache_path)


def short_hash(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]
