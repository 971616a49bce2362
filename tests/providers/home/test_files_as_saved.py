import json
import os

import pytest

from support import CASES, key
from support.home import cooling

CONFIGS = json.loads((CASES / "configs/expected.json").read_text())
ENVS = json.loads((CASES / "envs/expected.json").read_text())
ROUTE_WORDS = ("model", "default", "provider", "base_url", "api_key", "context_length")


@pytest.mark.parametrize(
    "name", [name for name, case in CONFIGS.items() if case["outcome"] != "refuse_write"]
)
def test_a_config_is_read_edited_and_restored(home, name):
    case, original = CONFIGS[name], (CASES / "configs" / name).read_bytes()
    home.write("config.yaml", original)
    home.variables(GLM_API_KEY=key("zai"))
    block = home.deck.config.model
    read = (block.provider or None, block.model or None, block.pin, block.base_url or None)
    assert read == (case["provider"], case["model"], case["context_length"], case["base_url"])
    assert (block.key and block.key.reveal()) == (
        None if "${" in str(case["api_key"]) else case["api_key"]
    )
    assert bool(home.json("status")["warnings"]) == (case["outcome"] == "read_warn")

    home.run("switch", "glm-5", "--provider", "zai", "--global", "--yes")
    assert sorted(home.settings["model"].values()) == ["glm-5", "zai"]
    edited = iter(home.config.read_bytes().splitlines(keepends=True))
    for line in original.splitlines(keepends=True):
        if not line.strip().decode("utf-8-sig").startswith(ROUTE_WORDS):
            assert line in edited or line.rstrip() in home.config.read_bytes()
    assert home.config.read_bytes()[:3] == original[:3]

    home.run("undo", "--yes")
    assert home.config.read_bytes() == original


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("broken-tab-indent.yaml", "line 4"),
        ("broken-unclosed-quote.yaml", "line 3"),
        ("typed-utf16.yaml", "not UTF-8"),
        ("typed-windows-1252.yaml", "not UTF-8"),
    ],
)
def test_a_broken_config_is_named_and_left_alone(home, name, cause):
    home.write("config.yaml", (CASES / "configs" / name).read_bytes())
    home.variables(GLM_API_KEY=key("zai"))
    before = home.snapshot()
    refusal = home.run("switch", "glm-5", "--provider", "zai", "--global", "--yes", code=1).stderr
    assert "config.yaml" in refusal and cause in refusal
    assert home.json("models", "glm-5")
    assert home.snapshot() == before


def test_an_aliased_model_value_is_announced(home):
    home.write("config.yaml", (CASES / "configs/typed-aliased-model-value.yaml").read_bytes())
    assert any(
        "delegation.model" in line for line in home.preview("model-b", "--global")["warnings"]
    )


@pytest.mark.parametrize("name", ENVS)
def test_an_env_file(home, name):
    case = ENVS[name]
    home.write(".env", (CASES / "envs" / name).read_bytes())
    if case["outcome"] == "refuse_write":
        before = home.snapshot()
        assert "not UTF-8" in home.run("keys", "list", code=1).stderr
        assert "not UTF-8" in home.run("keys", "secure", "--yes", code=1).stderr
        assert home.snapshot() == before
        return
    deck = home.deck
    [found] = deck.pools.keys(deck.directory.require("deepseek"))
    assert found.secret.reveal() == case["keys"]["DEEPSEEK_API_KEY"]
    assert bool(home.run("keys", "list").stderr) == (case["outcome"] == "read_warn")


def test_removing_a_variable_keeps_the_rest_of_the_file(home):
    home.write(".env", f"\ufeff# mine\r\n\r\nexport GLM_API_KEY='{key('a')}'\r\nOTHER=1".encode())
    home.run("keys", "remove", "zai", "GLM_API_KEY", "--yes")
    assert home.env.read_bytes() == "\ufeff# mine\r\n\r\nOTHER=1".encode()


def test_looking_writes_nothing(home, upstream):
    home.use(upstream, "m1", key("a"))
    home.pool("zai", {"access_token": key("z")} | cooling(-5))
    home.write("plugins/model-providers/acme/__init__.py", "import providers\n")
    before = home.snapshot()
    for command in (
        "status",
        "models m1",
        "providers",
        "keys list",
        "tools",
        "routing",
        "doctor",
        "history",
        "switch m2",
        "switch m2 --global --dry-run",
    ):
        home.run(*command.split())
    assert home.snapshot() == before


@pytest.mark.parametrize(
    ("name", "megabytes"), [("config.yaml", 4), (".env", 4), ("auth.json", 16)]
)
def test_a_file_past_its_limit_is_refused_unread(home, name, megabytes):
    os.truncate(home.write(name, ""), 2**36)
    assert f"limit of {megabytes} MB" in home.run("status", code=1).stderr


def test_the_active_profile_beats_hermes_home_and_the_flag_beats_both(home):
    home.configure(model="root-model")
    home.write("profiles/work/config.yaml", "model: work-model\n")
    home.write("active_profile", "work\n")
    assert home.json("status")["global"]["model"] == "work-model"
    assert home.json("-p", "default", "status")["global"]["model"] == "root-model"
    assert "There is: default, work" in home.run("status", "--profile", "../x", code=1).stderr


@pytest.mark.parametrize(
    ("files", "version", "basis"),
    [
        ({"hermes-agent/hermes_cli/__init__.py": '__version__ = "0.20.1"'}, "0.20.1", "0.20 rules"),
        ({"hermes-agent/install-stamp.json": '{"baseVersion": "0.22.2"}'}, "0.22.2", "0.22 rules"),
        ({"hermes-agent/install-stamp.json": '{"baseVersion": "0.31.0"}'}, "0.31.0", "unchecked"),
        (
            {
                "hermes-agent/install-stamp.json": (
                    '{"baseVersion": "0.22.2", "source": "git", "commit": "old"}'
                )
            },
            None,
            "no Hermes",
        ),
        ({"config.yaml": "_config_version: 50"}, None, "0.22 rules, guessed"),
    ],
)
def test_the_hermes_version_is_read_from_files(home, files, version, basis):
    for name, content in files.items():
        home.write(name, content)
    status = home.json("status")
    assert status["hermes_version"] == version and basis in status["rules"]


def test_old_mac_line_ends_are_kept(home):
    home.variables(GLM_API_KEY=key("a"))
    text = "model:\r  default: {}\r  provider: zai\r{}agent:\r  max_turns: 4\r"
    home.write("config.yaml", text.format("glm-4.5", "  context_length: 99000\r").encode())
    home.run("switch", "glm-5", "--global", "--yes")
    assert home.config.read_bytes() == text.format("glm-5", "").encode()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model:\n\tdefault: a\n", "a tab"),
        ("model:\n  default:\xa0a\n  provider: zai\n", "a no-break space"),
        ("```yaml\nmodel: a\n```\n", "a Markdown fence"),
    ],
)
def test_an_unseen_character_is_named(home, text, cause):
    home.write("config.yaml", text)
    assert cause in home.run("status", code=1).output
