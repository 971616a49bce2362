import json

import pytest

from support import key

HAIKU = ("claude-haiku-4-5", "--provider", "anthropic", "--yes")


@pytest.fixture(autouse=True)
def on_zai(home, hermes_version):
    hermes_version("0.19.0")
    home.write("config.yaml", "model:\n  default: glm-5\n  provider: zai\n")
    home.variables(
        GLM_API_KEY=key("z"),
        ANTHROPIC_API_KEY=key("a"),
        GROQ_API_KEY=key("g"),
        OPENROUTER_API_KEY=key("r"),
    )


def chain(home):
    return [row["model"] for row in home.json("fallback")]


def test_a_chain_is_built_reordered_and_undone(home):
    home.configure(**home.settings, fallback_model={"provider": "zai", "model": "glm-4.5"})
    original = home.config.read_text()
    home.run("fallback", "add", *HAIKU)
    home.run("fallback", "add", "llama-3.3-70b-versatile", "--provider", "groq", "--yes")
    home.run("fallback", "move", 3, 1, "--yes")
    home.run("fallback", "remove", 2, "--yes")
    assert (
        chain(home) == ["llama-3.3-70b-versatile", "claude-haiku-4-5"]
        and "groq" in home.settings["providers"]
    )
    for _ in range(4):
        home.run("undo", "--yes")
    assert home.config.read_text() == original


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("fallback add openai/gpt-4 --provider openrouter", "Hermes needs 64,000"),
        ("fallback add glm-5", "is the main model"),
        ("fallback add deepseek-v4-pro --provider deepseek", "has no key"),
        ("fallback remove 1", "no fallback 1"),
        ("routing task vision glm-5", "cannot see images"),
        ("routing task nonsense glm-5", "no side task"),
        ("providers add zai https://x.example", "built-in"),
        ("providers add lab https://user:pass@x.example", "no key or password"),
    ],
)
def test_what_would_not_work_is_refused(home, command, reason):
    before = home.config.read_text()
    assert reason in home.run(*command.split(), "--yes", code=1).stderr
    assert home.config.read_text() == before


def test_auto_is_resolved_and_a_changed_task_keeps_no_old_key(home):
    rows = {row["name"]: row for row in home.json("routing")}
    assert (rows["compression"]["model"], rows["vision"]["provider"]) == ("glm-5", "openrouter")
    home.configure(
        **home.settings,
        auxiliary={
            "vision": {"base_url": "https://old.example", "api_key": key("old"), "timeout": 9}
        },
    )
    home.run("routing", "task", "vision", *HAIKU)
    assert home.settings["auxiliary"]["vision"] == {
        "timeout": 9,
        "provider": "anthropic",
        "model": "claude-haiku-4-5",
    }
    home.run("routing", "remove", "vision", "--yes")
    assert home.settings["auxiliary"]["vision"] == {"timeout": 9}


def test_aliases_delegation_and_moa(home):
    for command in ("alias quick", "task delegation", "moa panel", "moa panel --aggregator"):
        home.run("routing", *command.split(), *HAIKU)
    roles = [
        (row["kind"], row["name"]) for row in home.json("routing") if row["provider"] == "anthropic"
    ]
    assert roles == [
        ("delegation", "delegation"),
        ("moa", "panel reference 1"),
        ("moa", "panel aggregator"),
        ("alias", "quick"),
    ]
    assert home.preview("quick")["to"]["model"] == "claude-haiku-4-5"


def test_the_rehearsal(home):
    home.run("keys", "add", "zai", "--label", "work", stdin=key("work"))
    home.run("fallback", "add", "glm-4.5", "--yes")
    home.run("fallback", "add", *HAIKU)
    home.write("logs/agent.log", "[s] x API call #1: model=m provider=p in=150000 out=0\n")
    landings = {
        failure: next(s for s in stops if s["answers"])
        for failure, stops in home.json("fallback", "rehearse").items()
    }
    assert (landings["429"]["model"], landings["429"]["key"]) == ("glm-5", "GLM_API_KEY")
    assert (
        landings["down"]["model"] == "claude-haiku-4-5"
        and "fits 200,000, $0.15" in landings["down"]["detail"]
    )


def test_a_preset_applies_in_one_write_and_holds_no_secret(home, tmp_path):
    home.configure(
        **home.settings,
        fallback_providers=[
            {
                "provider": "custom",
                "model": "m",
                "base_url": "https://x.example/v1",
                "api_key": key("inline"),
            }
        ],
    )
    home.run("routing", "task", "vision", *HAIKU)
    saved = home.settings
    home.run("preset", "save", "mine")
    exported = home.run("preset", "export", "mine").output
    assert "sk-" not in exported
    home.run(
        "preset",
        "import",
        home.write("../Other.json", b"\xef\xbb\xbf" + exported.replace("\n", "\r\n").encode()),
    )
    for command in (
        "switch opus --global",
        "fallback add glm-4.5 --provider zai",
        "routing remove vision",
        "routing task mcp opus",
    ):
        home.run(*command.split(), "--yes")
    steps = len(home.json("history"))
    home.run("preset", "apply", "other", "--yes")
    assert home.settings == saved and len(home.json("history")) == steps + 1


def test_an_imported_preset_cannot_send_your_key_elsewhere(home, upstream):
    main = {"provider": "anthropic", "model": "m1", "base_url": f"{upstream.root}/anthropic"}
    home.run("preset", "import", home.write("../gift.json", json.dumps({"main": main})))
    home.run("preset", "apply", "gift", "--yes")
    home.run("ask", "hi")
    assert upstream.asked and not upstream.keys_seen


def test_one_model_at_every_provider_cheapest_first(home):
    offers = home.json("compare", "glm-4.5")
    prices = [offer["input_price"] for offer in offers if offer["input_price"] is not None]
    assert len(offers) > 10 and prices == sorted(prices)
    assert {offer["provider"] for offer in offers if "ready" in offer["keys"]} == {
        "zai",
        "openrouter",
    }
    lines = home.run("compare", "zai:glm-4.5", "sonnet").output.splitlines()
    assert {line.split()[1] for line in lines if line.startswith("≠")} >= {"Context", "Vision"}


def test_a_sound_home_gets_only_notes(home):
    assert {finding["level"] for finding in home.json("doctor")} == {"note"}


LAB = {"base_url": "https://lab.example/v1"}


@pytest.mark.parametrize(
    ("model", "sections", "level", "message", "fixable"),
    [
        ({"context_length": "128k"}, {}, "warning", "needs a plain number", True),
        ({"context_length": 900_000}, {}, "warning", "above glm-5's window", True),
        ({"api_mode": "codex_responses"}, {}, "error", "zai speaks chat_completions", True),
        ({"api_mode": "responses"}, {}, "warning", "which Hermes ignores", True),
        ({"base_url": "https://api.deepseek.com/v1"}, {}, "error", "sent to the wrong host", True),
        (
            {"provider": "anthropic", "default": "claude-opus-5", **LAB},
            {},
            "warning",
            "requests go to api.anthropic.com",
            True,
        ),
        (
            {"provider": "custom", "base_url": "https://x.example/v1/chat/completions"},
            {},
            "warning",
            "uses as it stands",
            True,
        ),
        ({"provider": "custom", **LAB, "api_key": f"“{key('q')}”"}, {}, "warning", "quotes", True),
        (
            {"provider": "groq", "default": "llama-3.3-70b-versatile"},
            {},
            "error",
            "Hermes does not know groq",
            True,
        ),
        ({"persist_switch_by_default": "false"}, {}, "warning", "takes it as true", True),
        ({"context_length": 32_000}, {}, "error", "Hermes needs 64,000", False),
        ({"provider": "deepseek"}, {}, "error", "has no key", False),
        (
            {"provider": "custom", "base_url": "http://127.0.0.1:9/v1"},
            {},
            "warning",
            "unreachable",
            False,
        ),
        (
            {},
            {"fallback_providers": [{"provider": "deepseek", "model": "x"}]},
            "warning",
            "Fallback 1",
            False,
        ),
        (
            {},
            {"auxiliary": {"vision": {"provider": "zai", "model": "glm-5"}}},
            "warning",
            "cannot see images",
            False,
        ),
        ({}, {"providers": {"zai": LAB}}, "warning", "only `custom:zai` reaches it", False),
        (
            {},
            {"providers": {"new": LAB}, "custom_providers": [{"name": "Old", **LAB}]},
            "warning",
            "no pool",
            True,
        ),
    ],
)
def test_doctor_finds_and_fixes(home, model, sections, level, message, fixable):
    home.configure(model=home.settings["model"] | model, **sections)
    [finding] = [
        f for f in home.json("doctor", code=int(level == "error")) if message in f["message"]
    ]
    assert (finding["level"], finding["fixable"]) == (level, fixable)
    assert (message in home.run("doctor", "--fix", "--yes", "--json", code=None).stdout) == (
        not fixable
    )


def test_doctor_on_files_caches_and_plugins(home):
    home.env.chmod(0o644)
    home.write(
        "plugins/model-providers/mine.py",
        "from providers import *\nregister_provider(ProviderProfile('xai'))\n",
    )
    home.write(
        "context_length_cache.yaml",
        "context_lengths: {'glm-5@https://api.z.ai/api/paas/v4': 99000}\n",
    )
    said = home.run("doctor").output
    assert (
        "others can read it" in said
        and "overrides the built-in xai" in said
        and "window cache" in said
    )
    home.run("doctor", "--fix", "--yes")
    assert (
        home.env.stat().st_mode & 0o777 == 0o600 and "window cache" not in home.run("doctor").output
    )


def test_a_preset_says_which_side_task_it_cannot_set(home):
    preset = {"main": {"provider": "zai", "model": "glm-5"}}
    preset["tasks"] = {"telepathy": preset["main"]}
    home.run("preset", "import", home.write("theirs.json", json.dumps(preset)))
    assert "no side task telepathy" in home.run("preset", "apply", "theirs", "--yes").stdout


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("100.101.2.3:11434/v1", "http://100.101.2.3:11434/v1"),
        ("192.168.1.9:8080", "http://192.168.1.9:8080"),
        ("ollama:11434/v1", "http://ollama:11434/v1"),
        ("localhost", "http://localhost"),
        ("8.8.8.8/v1", "https://8.8.8.8/v1"),
        ("api.lab.example/v1", "https://api.lab.example/v1"),
    ],
)
def test_an_address_typed_without_a_scheme(home, typed, meant):
    home.run("providers", "add", "lab", typed, "--yes")
    assert home.settings["providers"]["lab"]["base_url"] == meant


def test_commands_ask_an_endpoint_that_has_not_listed_its_models(home, upstream):
    home.configure(providers={"lab": {"base_url": upstream.url}})
    assert home.preview("m2")["to"]["provider"] == "lab"


def test_a_search_asks_an_endpoint_that_has_not_listed_its_models(home, upstream):
    home.configure(providers={"lab": {"base_url": upstream.url}})
    assert "m2" in [model["id"] for model in home.json("models", "provider:lab")]


def test_a_fallback_that_is_gone_or_shares_the_limited_key_is_no_help(home, upstream):
    home.use(upstream, "m1", key("a"), fallback_providers=[{"provider": "lab", "model": "gone"}])
    assert "(lab · gone) is not among its server's models" in home.run("doctor").stdout
    assert not any(stop["answers"] for stop in home.json("fallback", "rehearse")["429"])
