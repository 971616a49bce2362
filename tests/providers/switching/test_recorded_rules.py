"""Our rules against Hermes 0.19.0's recorded answers. Differences are listed with their reasons."""

import pytest

from modeldeck.providers.errors import DeckError
from modeldeck.providers.hermes_rules import V0_19, V0_20, V0_22
from modeldeck.providers.switching import folding, scope
from modeldeck.providers.switching.families import DEFAULT_WINDOW, family_window
from modeldeck.providers.switching.mcp_tools import Server, Tool, fingerprint, sized
from support import key, recorded


@pytest.mark.parametrize(
    "case", recorded("api_mode")["cases"], ids=lambda case: "-".join(map(str, case["in"].values()))
)
def test_api_mode_at_start_up(home, case):
    given, expected = case["in"], case["startup"]
    endpoint = {name: given[name] for name in ("base_url", "api_mode") if given[name]}
    model = {"provider": given["provider"], "default": given["model"]}
    if given.get("named"):
        home.configure(model=model, providers={"lab": endpoint})
    else:
        home.configure(model=model | endpoint)
    route = home.json("status")["global"]
    if "error" in expected:
        assert "No provider is called" in home.run("status").output
        return
    assert (route["api_mode"], route["base_url"]) == (expected["api_mode"], expected["base_url"])
    assert route["provider"] == (
        "lab" if given.get("named") else expected["provider"]
    )  # Hermes calls every entry `custom`


MODEL_COMMAND_DIFFERENCES = {
    "m1 --provider=deepseek": ("m1", "deepseek"),  # Hermes takes the flag as part of the name
    "m1 --GLOBAL": ("m1", ""),  # likewise
    "m1 --provider": DeckError,  # likewise
    "m1 --provider --global": DeckError,  # Hermes looks for a provider called --global
}


@pytest.mark.parametrize(
    "case", recorded("persist")["cases"], ids=lambda case: str(list(case["in"].values()))
)
def test_whether_a_switch_persists(home, case):
    arguments, parsed = case["in"]["args"], case["parsed"]
    home.configure(model={"persist_switch_by_default": case["in"]["persist_switch_by_default"]})
    if MODEL_COMMAND_DIFFERENCES.get(arguments) is DeckError or (
        parsed["global"] and parsed["once"]
    ):
        with pytest.raises(DeckError):
            scope.choose_scope(home.deck, scope.parse_model_command(arguments).scopes)
        return
    command = scope.parse_model_command(arguments)
    assert command[:2] == MODEL_COMMAND_DIFFERENCES.get(
        arguments, (parsed["model"], parsed["provider"])
    )
    if arguments not in MODEL_COMMAND_DIFFERENCES:
        chosen = scope.choose_scope(
            home.deck, command.scopes, provider_named=bool(command.provider)
        )
        assert (chosen == "global", command.refresh) == (case["persist"], parsed["refresh"])


@pytest.mark.parametrize("case", recorded("folding")["cases"])
def test_folding(case):
    given = case["in"]
    template = recorded("folding")["tool_template"]
    functions = (
        template["function"]
        | {"name": f"mcp__s__t{n:03}", "description": given["char"] * given["description_chars"]}
        for n in range(given["count"])
    )
    tools = tuple(sized(f["name"], "", template | {"function": f}) for f in functions)
    settings = folding.Settings.read(given["config"], V0_19)
    result = folding.fold(
        [Server("s", tools, "measured")], settings, V0_19, given["context_length"] or 0
    )
    assert {name: getattr(settings, name) for name in case["parsed"]} == case["parsed"]
    assert (result.folded, result.deferrable_tokens) == (case["folded"], case["deferrable_tokens"])
    if (
        given["context_length"] and tools
    ):  # otherwise Hermes reports 0, and we the threshold in force
        assert result.threshold_tokens == case["threshold_tokens"]


@pytest.mark.parametrize("case", recorded("compression")["cases"])
def test_compression(home, hermes_version, case):
    given = case["in"]
    hermes_version("0.19.0")
    provider = given["provider"] or "zai"
    home.configure(
        model={"max_tokens": given["max_tokens"]}, compression={"threshold": given["threshold"]}
    )
    plan = home.preview(
        given["model"], "--provider", provider, "--pin", given["context_length"], "--global"
    )
    assert plan["compression"]["threshold_tokens"] == case["threshold_tokens"]


def test_windows_guessed_from_names():
    cases = recorded("context_fallback")["cases"]
    guessed = [(family_window(case["model"]) or ("", DEFAULT_WINDOW))[1] for case in cases]
    assert guessed == [case["context_length"] for case in cases]


def server(name, count):
    definition = {"function": {"description": "d" * 50}}
    return Server(
        name, tuple(Tool("n" * 30, "", definition, 200) for _ in range(count)), "measured"
    )


@pytest.mark.parametrize(
    ("servers", "window", "budget", "listing", "tier"),
    [
        ({"github": 170}, 200_000, 4000, 3638, 1),
        ({"github": 170}, 65_536, 3276, 1385, 1),
        ({"github": 170, "cloud": 3000}, 200_000, 4000, 1402, 1),
        ({"cloud": 3000}, 200_000, 4000, 37, 2),
    ],
)
def test_later_versions_size_only_the_listing(servers, window, budget, listing, tier):
    result = folding.fold(
        [server(*each) for each in servers.items()],
        folding.Settings.read({"defer": []}, V0_22),
        V0_22,
        window,
    )
    assert (result.folded, result.threshold_tokens, result.tier) == (True, budget, tier)
    assert result.sent_tokens == folding.LATER_BRIDGE_TOKENS + listing


@pytest.mark.parametrize(("rules", "folded"), [(V0_19, False), (V0_20, False), (V0_22, True)])
def test_a_bare_install_folds_only_once_core_tools_are_deferred(rules, folded):
    assert folding.fold([], folding.Settings.read(None, rules), rules, 200_000).folded is folded


@pytest.mark.parametrize(
    ("version", "settings", "window", "expected"),
    [
        ("0.20.1", {}, 65_536, 64_000),
        ("0.22.2", {}, 65_536, 55_705),
        ("0.19.0", {"threshold_tokens": 90_000}, 200_000, 150_000),
        ("0.20.1", {"threshold_tokens": 90_000}, 200_000, 90_000),
        ("0.20.1", {"model_thresholds": {"glm": 0.6, "glm-5": 0.7}}, 1_000_000, 700_000),
        ("0.22.2", {"enabled": False}, 200_000, None),
    ],
)
def test_compression_by_version(home, hermes_version, version, settings, window, expected):
    hermes_version(version)
    home.configure(compression=settings)
    home.variables(GLM_API_KEY=key("zai"))
    assert (
        home.preview("glm-5", "--pin", window, "--global")["compression"]["threshold_tokens"]
        == expected
    )


def test_the_schema_cache_fingerprint():
    assert fingerprint({"command": "npx", "args": ["x"]}) == "59ff2a45bf8521e5"
