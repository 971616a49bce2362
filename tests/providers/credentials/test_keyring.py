import json
import subprocess
import time

import keyring
import keyring.backends.null
import pytest

from modeldeck.providers.credentials import vault as os_keyring
from support import key
from support.plain_keys import PLAIN, kill_secure_at, plant_plain_keys, reachable_keys


def test_a_new_key_goes_to_the_keyring_and_is_used(home, vault, upstream):
    home.use(upstream)
    assert "in the OS keyring" in home.run("keys", "add", "lab", stdin=key("a")).output
    assert home.spawn("ask", "hi").wait() == 0
    assert upstream.keys_seen == {key("a")} and not home.files_holding(key("a"))
    assert "modeldeck-keyring" in home.run("keys", "bridge").output
    home.run("keys", "remove", "lab", "key-1", "--yes")
    assert not list(vault.iterdir()) and "No bridge" in home.run("keys", "bridge").output


class Stuck(keyring.backends.null.Keyring):
    priority = -1

    def set_password(self, *_):
        time.sleep(5)


@pytest.mark.parametrize(
    ("backend", "cause"),
    [
        (keyring.backends.null.Keyring, "does not keep them"),
        (Stuck, "did not answer"),
        (None, "is locked"),
    ],
)
def test_a_keyring_that_does_not_work_loses_no_key(home, vault, monkeypatch, backend, cause):
    monkeypatch.setattr(os_keyring, "WAIT_SECONDS", 0.5)
    keyring.set_keyring(backend()) if backend else (vault / "locked").touch()
    assert (
        cause in home.run("keys", "add", "zai", "--store", "keyring", stdin=key("a"), code=1).stderr
    )
    assert cause in home.run("keys", "add", "zai", stdin=key("a")).output
    assert cause in home.run("keys", "secure", "--yes", code=1).stderr
    assert home.rows("zai")[0]["access_token"] == key("a")


def test_a_locked_keyring_is_a_clear_message_at_use(home, vault, upstream):
    home.use(upstream)
    home.run("keys", "add", "lab", stdin=key("a"))
    (vault / "locked").touch()
    assert "the keyring is locked" in home.run("ask", "hi", code=1).stderr and not upstream.asked


def test_later_hermes_gets_a_secrets_command(home, vault, hermes_version):
    hermes_version("0.22.2")
    for name in ("a", "b"):
        home.run("keys", "add", "zai", stdin=key(name))
    printed = subprocess.check_output(
        home.settings["secrets"]["command"]["command"], shell=True, text=True
    )
    assert printed.split() == [f"GLM_API_KEY={key('a')}", f"GLM_API_KEY_2={key('b')}"]
    assert [row["source"] for row in home.rows("zai")] == ["env:GLM_API_KEY", "env:GLM_API_KEY_2"]
    assert not (home.path / "plugins").exists()


def test_secure_moves_every_plain_key_and_back(home, vault, upstream):
    plant_plain_keys(home, upstream)
    original = home.config.read_text()
    home.run("switch", "m2", "--global", "--yes")
    switched, listed = home.config.read_text(), home.json("keys", "list")
    home.run("keys", "secure", "--yes")
    assert not home.files_holding(*PLAIN) and reachable_keys(home) == set(PLAIN)
    secured = home.json("keys", "list")
    assert {row["store"] for row in secured} == {"keyring"}
    assert [(row["provider"], row["key"]) for row in secured] == [
        (row["provider"], row["key"]) for row in listed
    ]
    home.run("keys", "secure", "--back", "--yes")
    assert home.config.read_text() == switched and home.json("keys", "list") == listed
    assert not list(vault.iterdir())
    home.run("undo", "--yes")
    assert home.config.read_text() == original


def test_secure_warns_first_about_a_service(home, vault):
    home.variables(GLM_API_KEY=key("a"))
    home.write("../.config/systemd/user/hermes-gateway.service", "")
    assert "cannot open the keyring" in home.run("keys", "secure", code=1).output
    assert home.files_holding(key("a")) == [home.env]


def test_the_plain_copy_stays_if_hermes_does_not_get_the_key(home, vault, monkeypatch):
    for name, script in (("hermes", ""), ("python", f"echo '{json.dumps({'pools': {}})}'")):
        home.write(f"../venv/bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(home.path.parent / "venv/bin"))
    home.variables(GLM_API_KEY=key("a"))
    assert "Hermes did not receive" in home.run("keys", "secure", "--yes", code=1).stderr
    assert home.files_holding(key("a")) == [home.env] and not list(vault.iterdir())


@pytest.mark.parametrize("step", range(1, 12))
def test_a_kill_at_any_step_of_secure_loses_no_key(home, vault, upstream, step):
    plant_plain_keys(home, upstream)
    home.run("switch", "m2", "--global", "--yes")
    assert kill_secure_at(step)
    assert reachable_keys(home) == set(PLAIN)
    home.run("keys", "secure", "--yes")
    assert reachable_keys(home) == set(PLAIN) and not home.files_holding(*PLAIN)


def test_those_were_all_the_steps(home, vault, upstream):
    plant_plain_keys(home, upstream)
    home.run("switch", "m2", "--global", "--yes")
    assert not kill_secure_at(12)
