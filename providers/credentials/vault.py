"""The OS keyring. Every call has a time limit and ends in a result or a clear message."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from .. import background
from ..errors import DeckError
from ..secrets import Secret
from ..state import Folder

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SERVICE = "modeldeck"
WAIT_SECONDS = 10

T = TypeVar("T")


class KeyringUnavailable(DeckError):
    pass


def _account(state: Folder, source: str) -> str:
    return f"{state.path.name}/{source}"  # the folder's name stands for the Hermes home


def _using(action: Callable[[KeyringBackend], T]) -> T:
    import keyring
    from keyring import errors

    def run() -> T:
        backend = keyring.get_keyring()
        if "Plaintext" in type(backend).__name__ and "PYTHON_KEYRING_BACKEND" not in os.environ:
            raise errors.NoKeyringError
        return action(backend)

    try:
        return background.start(run).result(WAIT_SECONDS)
    except TimeoutError:
        cause = f"the keyring did not answer in {WAIT_SECONDS} s; it may be waiting to be unlocked"
    except errors.NoKeyringError:
        cause = "this session has no OS keyring"
    except errors.KeyringLocked:
        cause = "the keyring is locked"
    except errors.InitError:
        cause = "the keyring has no default collection yet"
    except Exception as error:  # backends raise their own kinds
        cause = f"the keyring failed ({type(error).__name__})"
    raise KeyringUnavailable(cause)


def read(state: Folder, source: str) -> str | None:
    return _using(lambda backend: backend.get_password(SERVICE, _account(state, source)))


def write(state: Folder, source: str, secret: Secret) -> None:
    """Returns only once the value has been read back."""

    def store(backend: Any) -> None:
        backend.set_password(SERVICE, _account(state, source), secret.reveal())

    _using(store)
    if read(state, source) != secret.reveal():
        raise KeyringUnavailable("the keyring accepts keys but does not keep them")


def delete(state: Folder, source: str) -> None:
    if read(state, source) is not None:
        _using(lambda backend: backend.delete_password(SERVICE, _account(state, source)))


def trouble(state: Folder) -> str:
    """Why the keyring cannot hold a key now, or nothing if it can."""
    source = f"probe:{os.urandom(4).hex()}"
    try:
        write(state, source, Secret("probe"))
        delete(state, source)
    except KeyringUnavailable as error:
        return str(error)
    return ""
