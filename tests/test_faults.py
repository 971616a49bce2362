"""Crashes, other writers, and disks and files that misbehave. benchmarks/faults.py runs more."""

import errno
import os
import subprocess
import sys

import pytest

from modeldeck.providers import files, net
from modeldeck.providers.errors import NetworkError
from support import key
from support.upstream import Raw

START = (
    "model:\n  default: a\n  provider: custom\n  base_url: https://a.example/v1\n"
    f"  api_key: {key('inline')}\n"
)
SWITCH = ("switch", "glm-5", "--provider", "zai", "--global", "--yes")


@pytest.fixture(autouse=True)
def ready(home):
    home.write("config.yaml", START)
    home.variables(GLM_API_KEY=key("z"))


def test_concurrent_writers_lose_nothing(home):
    writers = [
        home.spawn("providers", "add", f"p{n}", f"https://p{n}.example", "--yes") for n in range(8)
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert len(home.settings["providers"]) == len(home.json("history")) == 8


def test_an_edit_of_dotenv_waits_for_the_lock_and_reads_afresh(home):
    with files.locked(home.path / "auth.lock"):
        removal = home.spawn("keys", "remove", "zai", "GLM_API_KEY", "--yes")
        with pytest.raises(subprocess.TimeoutExpired):
            removal.wait(1)
        assert key("z") in home.env.read_text()
        home.variables(GLM_API_KEY=key("z"), ADDED="meanwhile")
    assert removal.wait() == 0 and home.env.read_text() == "ADDED=meanwhile\n"


def test_a_managed_home_keeps_its_dotenv(home):
    home.write(".managed", "")
    assert "managed" in home.run("keys", "remove", "zai", "GLM_API_KEY", "--yes", code=1).stderr
    assert key("z") in home.env.read_text()


def test_a_stray_file_in_the_journal_is_passed_over(home):
    home.run(*SWITCH)
    [entry] = home.deck.state.path.glob("journal/*.json")
    entry.with_name(f"{entry.stem} copy.json").write_bytes(entry.read_bytes())
    home.run("switch", "glm-4.5")
    assert len(home.json("history")) == 2


def test_a_pool_with_an_odd_priority_can_still_be_edited(home):
    home.pool("zai", {"access_token": key("a"), "priority": "first"})
    home.run("keys", "rename", "zai", "GLM_API_KEY", "home")
    assert [row["label"] for row in home.rows("zai")] == ["k1", "home"]


@pytest.mark.parametrize(
    ("event", "count"),
    [(event, count) for event in ("os.link", "os.rename") for count in (1, 2, 3)],
)
def test_a_kill_leaves_one_whole_route_and_the_next_write_tidies_up(home, event, count):
    script = f"""
import itertools, os, sys
from modeldeck.app.main import main
seen = itertools.count(1)
sys.addaudithook(
    lambda event, _: event == {event!r} and next(seen) == {count} and os.kill(os.getpid(), 9)
)
main()
"""
    assert (
        subprocess.run(
            [sys.executable, "-B", "-P", "-c", script, *SWITCH], capture_output=True
        ).returncode
        == -9
    )
    assert home.config.read_text() == START or home.settings["model"] == {
        "default": "glm-5",
        "provider": "zai",
    }
    home.run(*SWITCH)
    assert not [file for file in home.files_holding(key("inline")) if file.suffix == ".tmp"]
    while home.json("history"):
        home.run("undo", "--yes")
    assert home.config.read_text() == START


@pytest.mark.parametrize("writes_that_fit", [0, 1])
def test_a_full_disk_changes_nothing(home, monkeypatch, writes_that_fit):
    room = [None] * writes_that_fit

    def fsync(_):
        if not room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        room.pop()

    before = home.snapshot()
    monkeypatch.setattr(os, "fsync", fsync)
    assert "No space left" in home.run(*SWITCH, code=1).stderr
    assert home.snapshot() == before and home.json("history") == []


def test_a_read_only_config_is_respected(home):
    home.config.chmod(0o400)
    assert "read-only" in home.run(*SWITCH, code=1).stderr
    assert home.config.read_text() == START


@pytest.mark.parametrize("damage", [b"", b"{", b'{"format": 1, "data": 7}', b"\xff" * 9])
def test_damaged_state_and_caches_do_not_stop_anything(home, upstream, damage):
    for command in (SWITCH, ("switch", "m1", "--base-url", upstream.url), ("preset", "save", "p")):
        home.run(*command)
    for file in (home.path.parent / "modeldeck").rglob("*.json"):
        file.write_bytes(damage)
    for command in (
        "status",
        "models glm",
        "keys list",
        "history",
        "doctor",
        "switch glm-4.5",
        "undo",
    ):
        home.run(*command.split())
    assert "presets.json: damaged" in home.run("preset", "list", code=1).stderr
    home.run("preset", "save", "q")
    assert (home.path.parent / "modeldeck/state/presets.damaged.json").read_bytes() == damage


def test_a_newer_format_is_never_overwritten(home):
    newer = home.write("../modeldeck/state/presets.json", '{"format": 2, "data": []}')
    assert "newer modeldeck" in home.run("preset", "save", "p", code=1).stderr
    assert '"format": 2' in newer.read_text()


def test_a_proxy_is_used_for_remote_hosts_only(serve, upstream, monkeypatch):
    proxy = serve({"through-proxy": None})
    monkeypatch.setenv("http_proxy", proxy.root)
    assert b"m1" in net.fetch(f"{upstream.url}/models").body and not proxy.seen
    with pytest.raises(NetworkError, match="MODELDECK_OFFLINE"):
        net.fetch("http://remote.example/v1/models")
    monkeypatch.delenv("MODELDECK_OFFLINE")
    assert b"through-proxy" in net.fetch("http://remote.example/v1/models").body


def test_a_reply_past_the_limit_is_refused(home, upstream, monkeypatch):
    monkeypatch.setattr(net, "REPLY_LIMIT", 10_000)
    upstream.script = [Raw("data: " + "x" * 50_000, "text/event-stream")]
    home.use(upstream)
    assert "larger than" in home.run("ask", "hi", code=1).stderr
    with pytest.raises(NetworkError, match="sent more than"):
        net.fetch(f"{upstream.url}/models", limit=10)
