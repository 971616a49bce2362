"""Keyring backends that work across processes. The real one is tested in tests/real."""

import os
from pathlib import Path

from keyring import errors
from keyring.backend import KeyringBackend


class Folder(KeyringBackend):
    priority = 1

    def _file(self, service, username):
        folder = Path(os.environ["TEST_KEYRING"])
        if (folder / "locked").exists():
            raise errors.KeyringLocked
        return folder / f"{service}/{username}".encode().hex()

    def get_password(self, service, username):
        file = self._file(service, username)
        return file.read_text() if file.exists() else None

    def set_password(self, service, username, password):
        self._file(service, username).write_text(password)

    def delete_password(self, service, username):
        self._file(service, username).unlink()
