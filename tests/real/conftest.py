import os
import subprocess
import time

import httpx
import keyring
import pytest

from support import ROOT
from support.home import Home
from support.peers import Hermes, peer


def pytest_collection_modifyitems(items):
    for item in items:
        if ROOT / "tests/real" in item.path.parents:
            item.add_marker(pytest.mark.real)


@pytest.fixture(autouse=True)
def isolated(home, monkeypatch):
    assert os.environ.get("LOOPBACK_ONLY"), "these programs call out; use `make test-real`"
    monkeypatch.setenv("PATH", f"{peer('hermes/bin')}:{Home.outer_path}")
    monkeypatch.delenv("HERMES_MANAGED_DIR")


@pytest.fixture
def hermes(home):
    return Hermes(home)


@pytest.fixture
def start():
    """Starts a program, waits until `ready` answers 200, and stops it afterwards."""
    running = []

    def run(*command, ready=None, **options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        running.append(subprocess.Popen(list(map(str, command)), **quiet | options))
        deadline = time.monotonic() + 90
        while ready:
            assert running[-1].poll() is None and time.monotonic() < deadline, (
                f"{command[0]} did not start"
            )
            try:
                if httpx.get(ready).status_code == 200:
                    break
            except httpx.TransportError:
                time.sleep(0.1)
        return running[-1]

    yield run
    for process in reversed(running):
        process.terminate()
        process.wait()


@pytest.fixture
def gnome_keyring(start, monkeypatch, tmp_path):
    import secretstorage
    from keyring.backends import SecretService

    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    bus = start(
        "dbus-daemon", "--session", "--nofork", "--print-address", stdout=subprocess.PIPE, text=True
    )
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus.stdout.readline().strip())
    daemon = start(
        "gnome-keyring-daemon",
        "--foreground",
        "--unlock",
        "--components=secrets",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    daemon.stdin.write(b"test")
    daemon.stdin.close()
    daemon.stdout.readline()
    time.sleep(0.5)
    keyring.set_keyring(SecretService.Keyring())
    return secretstorage.get_default_collection(secretstorage.dbus_init())
