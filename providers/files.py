"""Reading with a limit, and writing so that a crash or a second writer loses nothing."""

import os
import stat
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import FileError

MEGABYTE = 1024 * 1024
LOCK_WAIT_SECONDS = 15  # as long as Hermes waits for auth.lock

Stamp = tuple[int, int, int] | None


def stamp(path: Path) -> Stamp:
    """A value that changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def read_bytes(path: Path, limit: int) -> bytes | None:
    """The file's content, or None if it is missing. Unreadable is not missing."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise FileError(path, "not a regular file")
        if status.st_size > limit:
            raise FileError(path, f"larger than the limit of {limit // MEGABYTE} MB")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise FileError(path, f"cannot be read ({error.strerror})") from None


def read_text(path: Path, limit: int) -> str | None:
    """As `read_bytes`, keeping line ends and a byte order mark so they can be written back."""
    content = read_bytes(path, limit)
    try:
        return None if content is None else content.decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(path, "not UTF-8; save it as UTF-8", line) from None


def write_atomic(path: Path, content: bytes, *, holds_key: bool = False) -> None:
    """Replace the file, or a symlink's target, in one step.

    A new file is 0600. An old one keeps its owner and, unless it holds a key, its mode.
    """
    target = path.resolve()
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        old = target.stat() if target.exists() else None
        if old and not old.st_mode & stat.S_IWUSR:
            raise FileError(path, "is read-only")
        with _private_file(temporary) as descriptor:
            with open(descriptor, "wb", closefd=False) as file:
                file.write(content)
            if old and os.name == "posix":
                os.fchmod(descriptor, 0o600 if holds_key else stat.S_IMODE(old.st_mode))
                with suppress(PermissionError):
                    os.fchown(descriptor, old.st_uid, old.st_gid)
            os.fsync(descriptor)
        os.replace(temporary, target)  # noqa: PTH105 - the named copy should exist briefly
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        raise FileError(path, f"cannot be written ({error.strerror})") from None


@contextmanager
def _private_file(path: Path) -> Generator[int]:
    """A 0600 file. Where the system allows it has no name until full, so a kill leaves no copy."""
    try:
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
        nameless = True
    except (AttributeError, OSError):
        flags = os.O_CREAT | os.O_EXCL | os.O_WRONLY | getattr(os, "O_BINARY", 0)
        descriptor = os.open(path, flags, 0o600)
        nameless = False
    try:
        yield descriptor
        if nameless:
            # Any directory descriptor makes Python call linkat, which can follow /proc's link.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
    finally:
        os.close(descriptor)


def sweep_temporaries(path: Path) -> None:
    """Delete what a killed `write_atomic` left. Call it only while holding the file's lock."""
    target = path.resolve()
    for leftover in target.parent.glob(f".{target.name}.{'[0-9a-f]' * 8}.tmp"):
        leftover.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, wait: float = LOCK_WAIT_SECONDS) -> Generator[None]:
    """An exclusive lock that Hermes's `flock` respects. The file is never emptied or deleted."""
    import portalocker

    lock = portalocker.Lock(path, mode="a", timeout=wait, check_interval=0.005)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except portalocker.LockException:
        raise FileError(path, f"another program has held this lock for {wait:.0f} s") from None
    except OSError as error:
        raise FileError(path, f"cannot be locked ({error.strerror})") from None
    try:
        yield
    finally:
        lock.release()
