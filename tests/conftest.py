import ipaddress
import os
import sys

import keyring
import keyring.backends.fail
import pytest
from hypothesis import HealthCheck, settings

from modeldeck.providers import secrets
from modeldeck.providers.catalog import local_servers
from modeldeck.providers.credentials import reveal
from support import ROOT, keyrings
from support.home import Home
from support.upstream import Upstream

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "fuzz", settings.get_profile("seeded"), derandomize=False, max_examples=20_000
)
settings.load_profile("seeded")


def _only_loopback(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        assert ipaddress.ip_address(arguments[1][0]).is_loopback, f"a test reached {arguments[1]}"
    if event == "socket.getaddrinfo":
        assert arguments[0] in ("127.0.0.1", b"127.0.0.1", "localhost", None), (
            f"a test looked up {arguments[0]}"
        )


sys.addaudithook(_only_loopback)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home with no keys, no keyring, no Hermes and no network."""
    kept = (
        "PYTEST",
        "LOOPBACK_ONLY",
        "UPDATE_SNAPSHOTS",
        "HERMES_DISABLE",
        "AWS_EC2",
        "NO_GCE",
        "LANG",
    )
    monkeypatch.setattr(Home, "outer_path", os.environ["PATH"], raising=False)
    for name in [name for name in os.environ if not name.startswith(kept)]:
        monkeypatch.delenv(name)
    variables = {
        "PATH": "/usr/bin:/bin",
        "HOME": tmp_path,
        "HERMES_HOME": tmp_path / "hermes",
        "HERMES_MANAGED_DIR": tmp_path / "admin",
        "MODELDECK_HOME": tmp_path / "modeldeck",
        "MODELDECK_OFFLINE": "1",
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    keyring.set_keyring(keyring.backends.fail.Keyring())
    monkeypatch.setattr(local_servers, "USUAL_PORTS", ())
    monkeypatch.setattr(secrets, "_seen", {})
    monkeypatch.setattr(reveal, "_fetched", {})
    return Home(tmp_path / "hermes")


@pytest.fixture
def hermes_version(monkeypatch):
    return lambda version: monkeypatch.setenv("MODELDECK_HERMES_VERSION", version)


@pytest.fixture
def vault(tmp_path, monkeypatch):
    folder = tmp_path / "keyring"
    folder.mkdir()
    monkeypatch.setenv("TEST_KEYRING", str(folder))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyrings.Folder")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests" / "support"))
    keyring.set_keyring(keyrings.Folder())
    return folder


@pytest.fixture
def serve():
    """Starts upstream servers, and stops them afterwards."""
    started = []

    def start(models=None):
        started.append(Upstream(models))
        return started[-1]

    yield start
    for upstream in started:
        upstream.close()


@pytest.fixture
def upstream(serve):
    return serve({"m1": 131_072, "m2": 200_000, "small": 32_768})
