import json
import time
from collections import Counter

import pytest

from modeldeck.providers import files
from modeldeck.providers.credentials.rotation import Rotation
from modeldeck.providers.errors import FileError
from support import key
from support.home import cooling
from support.upstream import Fail, Raw


def shown(home, *fields, provider=()):
    return [tuple(row[name] for name in fields) for row in home.json("keys", "list", *provider)]


def test_every_source_is_seen(home, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", key("shell"))
    home.variables(GLM_API_KEY=key("dotenv"))
    home.configure(providers={"lab": {"base_url": "https://lab.example", "api_key": key("config")}})
    login = {"nous": {"access_token": key("login"), "expires_at": time.time() + 99}}
    home.write("auth.json", json.dumps({"providers": login}))
    home.pool("deepseek", {"access_token": key("file")})
    home.write("../.codex/auth.json", json.dumps({"tokens": {"access_token": key("theirs")}}))
    assert set(shown(home, "provider", "store", "status")) == {
        ("xai", "shell", "ok"),
        ("zai", ".env", "ok"),
        ("lab", "config.yaml", "ok"),
        ("nous", "Hermes login", "ok"),
        ("deepseek", "auth.json", "ok"),
        ("openai-codex", "~/.codex/auth.json", "shadowed"),
    }
    assert (
        "only reads" in home.run("keys", "remove", "codex", "codex login", "--yes", code=1).stderr
    )


def test_a_profile_borrows_the_root_pool_without_copying_it(home):
    home.pool("zai", {"access_token": key("root")})
    home.write("profiles/work/config.yaml", "")
    assert home.json("-p", "work", "keys", "list")[0]["inherited"]
    home.run("-p", "work", "keys", "rename", "zai", "id1", "shared")
    assert home.rows("zai")[0]["label"] == "shared" and home.files_holding(key("root")) == [
        home.auth
    ]


@pytest.mark.parametrize(
    "paste", ['"{}"', "  {}\n", "Bearer {}", "“{}”", "Authorization: Bearer {}\u200b"]
)
def test_a_paste_is_cleaned(home, paste):
    said = home.run("keys", "add", "zai", stdin=paste.format(key("a"))).output
    assert home.rows("zai")[0]["access_token"] == key("a")
    assert (
        "auth.json" in said
        and "no OS keyring" in said
        and home.auth.stat().st_mode & 0o777 == 0o600
    )
    assert "already has this key" in home.run("keys", "add", "zai", stdin=key("a"), code=1).stderr


@pytest.mark.parametrize(
    "paste", ["", "changeme", "sk-…abcd", "sk-****abcd", "two keys", "k" * 9000, "clé-secrète"]
)
def test_what_is_not_a_key_is_refused(home, paste):
    home.run("keys", "add", "zai", stdin=paste, code=1)
    assert not home.auth.exists()


def test_keys_added_by_hand_go_first_and_can_be_reordered(home):
    home.variables(GLM_API_KEY=key("env"))
    for label in ("one", "two"):
        home.run("keys", "add", "zai", "--label", label, stdin=key(label))
    assert shown(home, "label", "next") == [("one", True), ("two", False), ("GLM_API_KEY", False)]
    home.run("keys", "move", "zai", "GLM_API_KEY", 2)
    assert [row["label"] for row in home.rows("zai")] == ["one", "GLM_API_KEY", "two"]
    assert key("env") not in home.auth.read_text()


def test_a_variable_that_this_shell_lacks_keeps_its_row(home):
    home.pool("zai", {"source": "env:GLM_API_KEY", "novel": [1]})
    home.run("keys", "add", "zai", stdin=key("a"))
    assert home.rows("zai")[1]["novel"] == [1]
    assert shown(home, "status") == [("ok",), ("missing",)]


@pytest.mark.parametrize(
    "command", ["remove zai id1 --yes", "rename zai id1 new", "move zai id1 2"]
)
def test_an_edit_that_hermes_undoes_is_noticed(home, command):
    home.pool("zai", {"access_token": key("a")}, {"access_token": key("b")})
    stale = home.auth.read_text()
    home.run("keys", *command.split())
    assert not home.run("keys", "list").stderr
    home.write("auth.json", stale)
    assert "Hermes has undone" in home.run("keys", "list").stderr


def test_a_key_for_another_address_is_never_sent(home, serve):
    old, new = serve(), serve()
    home.use(new)
    home.pool("custom:lab", {"access_token": key("old"), "base_url": old.url})
    home.run("ask", "hi")
    assert new.asked and not new.keys_seen
    assert any("was added for" in f["message"] for f in home.json("doctor", code=1))


@pytest.mark.parametrize(
    ("version", "row", "seconds"),
    [
        ("0.19.0", {"last_error_code": 429}, 3600),
        ("0.19.0", {"last_error_code": 401}, 300),
        ("0.22.2", {"last_error_code": 429}, 60),
        ("0.22.2", {"failure_reason": "billing"}, 3600),
    ],
)
def test_the_default_cooldown(home, hermes_version, version, row, seconds):
    hermes_version(version)
    now = time.time()
    home.pool(
        "zai", {"access_token": key("a"), "last_status": "exhausted", "last_status_at": now} | row
    )
    assert shown(home, "retry_at") == [(now + seconds,)]


def test_numbered_variables_count_only_where_hermes_reads_them(home, hermes_version):
    home.variables(GLM_API_KEY=key("1"), GLM_API_KEY_2=key("2"), GLM_API_KEY_4=key("4"))
    assert len(shown(home)) == 1
    hermes_version("0.22.2")
    assert len(shown(home)) == 2


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("fill_first", {"k2": 60}),
        ("round_robin", {"k2": 30, "k3": 30}),
        ("least_used", {"k2": 25, "k3": 35}),
    ],
)
def test_strategies_skip_a_cooling_key(home, strategy, expected):
    home.pool(
        "zai",
        {"access_token": key("a")} | cooling(99),
        {"access_token": key("b"), "request_count": 10} | cooling(-1),
        {"access_token": key("c")},
    )
    home.run("keys", "strategy", "zai", strategy, "--yes")
    deck, rotation, picks = home.deck, Rotation(), Counter()
    zai = deck.directory.require("zai")
    for _ in range(60):
        rotation.mark_used(
            picked := rotation.select(deck.pools.keys(zai), deck.pools.strategy(zai))
        )
        picks[picked.label] += 1
    rotation.save(deck)
    assert picks == expected and home.rows("zai")[1]["request_count"] == 10 + expected["k2"]
    assert {rotation.select(deck.pools.keys(zai), "random").label for _ in range(60)} == {
        "k2",
        "k3",
    }


def test_the_lock_excludes_flock_and_leaves_its_file_alone(home):
    fcntl = pytest.importorskip("fcntl")
    lock = home.write("auth.lock", "4242")
    with lock.open() as hermes:
        fcntl.flock(hermes, fcntl.LOCK_EX)
        with pytest.raises(FileError, match="held this lock"), files.locked(lock, wait=0.05):
            pass
    home.run("keys", "add", "zai", stdin=key("a"))
    assert lock.read_text() == "4242"


def test_checking_uses_each_providers_own_endpoint(home, serve):
    server, public = serve(), serve({"m": None})
    balances = {key("rich"): True, key("poor"): False}
    server.pages["/user/balance"] = lambda seen: (
        Raw(
            {
                "is_available": balances[seen.key],
                "balance_infos": [{"total_balance": "4.20", "currency": "USD"}],
            }
        )
        if seen.key in balances
        else Fail(401)
    )
    server.pages["/v1/key"] = Raw({"data": {"limit_remaining": 7.5}})
    server.pages["/v1/models"] = lambda seen: (
        Raw({"data": []}) if seen.key == key("zai") else Fail(401)
    )
    home.pool(
        "deepseek",
        *(
            {"access_token": key(name), "base_url": server.url}
            for name in ("rich", "poor", "wrong")
        ),
    )
    home.variables(
        OPENROUTER_API_KEY=key("or"),
        OPENROUTER_BASE_URL=server.url,
        GLM_API_KEY=key("zai"),
        GLM_BASE_URL=server.url,
    )
    home.configure(providers={"open": {"base_url": public.url, "api_key": key("any")}})
    results = home.json("keys", "check", code=1)
    assert [(row["provider"], row["check"]) for row in results] == [
        ("openrouter", "valid"),
        ("deepseek", "valid"),
        ("deepseek", "no credit"),
        ("deepseek", "invalid"),
        ("zai", "valid"),
        ("open", "unknown"),
    ]
    assert "$7.50" in results[0]["detail"] and results[1]["detail"] == "4.20 USD"
    assert not server.asked and not public.asked
