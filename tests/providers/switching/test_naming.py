import pytest

from support import key


@pytest.fixture(autouse=True)
def on_anthropic(home):
    home.configure(model={"provider": "anthropic", "default": "claude-haiku-4-5"})
    home.variables(
        ANTHROPIC_API_KEY=key("a"),
        GLM_API_KEY=key("z"),
        OPENAI_API_KEY=key("o"),
        OPENROUTER_API_KEY=key("r"),
    )


def landing(home, *arguments):
    route = home.preview(*arguments)["to"]
    return route["provider"], route["model"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["sonnet"], ("anthropic", "claude-sonnet-5-5")),
        (["claude-opus-4.8"], ("anthropic", "claude-opus-4-8")),
        (["glm"], ("zai", "glm-5.3")),
        (["gpt5"], ("openai-api", "gpt-5.6")),
        (["GLM-4.5"], ("zai", "glm-4.5")),
        (["glm-9000-ultra-turbo"], ("zai", "glm-9000-ultra-turbo")),
        (["opus", "--provider", "or"], ("openrouter", "anthropic/claude-opus-5.5")),
        (["z-ai:glm-4.5", "--provider", "openrouter"], ("openrouter", "z-ai/glm-4.5")),
        (["glm-4.5", "--provider", "openrouter"], ("openrouter", "z-ai/glm-4.5")),
        (["in-no-list", "--provider", "zai"], ("zai", "in-no-list")),
    ],
)
def test_names(home, arguments, expected):
    assert landing(home, *arguments) == expected


def test_a_change_of_provider_is_said(home):
    assert "The provider changes too: anthropic → zai." in home.preview("glm")["warnings"]


def test_it_never_lands_on_an_aggregator_unasked(home):
    assert "--provider openrouter" in home.run("switch", "kimi", code=1).stderr
    assert home.json("status")["session"] is None


def test_it_never_lands_on_a_provider_with_no_key(home):
    home.variables(ANTHROPIC_API_KEY=key("a"))
    assert "--provider zai" in home.run("switch", "glm-4.5", code=1).stderr.splitlines()[1]


@pytest.mark.parametrize(
    ("typed", "meant"), [("claude-sonet-5", "claude-sonnet-5"), ("sonet", "sonnet")]
)
def test_a_near_miss_gets_suggestions(home, typed, meant):
    assert f"Did you mean {meant}" in home.run("switch", typed, code=1).stderr


def test_a_provider_that_declares_the_model_gets_it(home):
    home.configure(
        **home.settings,
        providers={"lab": {"base_url": "https://lab.example/v1", "models": ["glm-4.5"]}},
    )
    assert landing(home, "glm-4.5") == ("lab", "glm-4.5")


def test_user_aliases_are_exact_and_the_long_form_wins(home):
    model = home.settings["model"] | {"aliases": {"sonnet": "zai/glm-4.5", "quick": "zai/glm-4.5"}}
    home.configure(
        model=model, model_aliases={"Quick": {"provider": "openai", "model": "gpt-5-mini"}}
    )
    assert landing(home, "sonnet") == ("zai", "glm-4.5")
    assert landing(home, "quick") == ("openai-api", "gpt-5-mini")


@pytest.mark.parametrize("provider", ["custom", "anthropic"])
def test_an_alias_with_its_own_address_gets_protocol_and_key_afresh(home, serve, provider):
    first, second = serve({"m": 99_000}), serve({"m": 99_000})
    alias = {"model": "m", "provider": provider, "base_url": f"{second.root}/anthropic"}
    home.configure(
        model={
            "provider": "custom",
            "default": "m",
            "base_url": first.url,
            "api_key": key("first"),
        },
        model_aliases={"other": alias},
    )
    route = home.json("switch", "other")["to"]
    home.run("ask", "hi")
    assert (route["api_mode"], route["key"], second.keys_seen) == (
        "anthropic_messages",
        None,
        set(),
    )
    assert second.asked


@pytest.mark.parametrize("name", ["", "a\nb", "a\x1b[2J", "${ANTHROPIC_API_KEY}"])
def test_what_is_not_an_id_is_refused(home, name):
    assert "not a model id" in home.run("switch", name, "--provider", "zai", code=1).stderr
