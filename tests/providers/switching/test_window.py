import pytest

from modeldeck.providers.catalog import local_servers
from support import key
from support.upstream import Hang, Raw


def window(home, *arguments):
    context = home.preview(*arguments)["to"]["context"]
    return context["tokens"], context["source"]


def test_each_source_yields_to_the_one_before(home, upstream):
    home.use(upstream)
    assert window(home, "unheard-of") == (256_000, "guess: the default")
    assert window(home, "my-gemma-3-tune") == (131_072, "guess from the name")
    assert window(home, "z-ai/glm-4.5", "--provider", "lab") == (
        131_072,
        "guess: same id at OpenRouter",
    )
    assert window(home, "m2") == (200_000, "endpoint /models")
    home.use(upstream, model_overrides={"lab": {"M2": {"context_window": 150_000}}})
    assert window(home, "m2") == (150_000, "model_overrides")
    entry = {"base_url": upstream.url, "models": {"m2": {"context_length": 140_000}}}
    home.use(upstream, providers={"lab": entry})
    assert window(home, "m2") == (140_000, "config")
    assert window(home, "m2", "--pin", "130k") == (130_000, "pinned")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            ["kimi-k3", "--base-url", "https://api.kimi.com/coding"],
            (1_048_576, "fixed by the endpoint"),
        ),
        (["us.amazon.nova-pro-v1:0", "--provider", "bedrock"], (300_000, "Bedrock's table")),
        (["gpt-5.5", "--provider", "codex"], (272_000, "OpenAI Codex's usual")),
        (["glm-4.5", "--provider", "zai"], (131_072, "models.dev")),
        (
            ["gpt-6-sol", "--base-url", "https://api.openai.com.example.test/v1"],
            (256_000, "guess: the default"),
        ),
    ],
)
def test_sources_that_need_no_request(home, arguments, expected):
    assert window(home, *arguments) == expected


def test_hermess_cache_counts_for_a_remote_host(home):
    home.write(
        "context_length_cache.yaml",
        "context_lengths:\n  glm-4.5@https://api.z.ai/api/paas/v4: 99000\n",
    )
    assert window(home, "glm-4.5", "--provider", "zai") == (99_000, "cache")


def test_a_global_preview_gives_hermess_figure_and_says_that_it_is_wrong(home, hermes_version):
    hermes_version("0.19.0")
    home.variables(OPENAI_API_KEY=key("o"))
    assert window(home, "gpt-6-sol") == (1_050_000, "models.dev")
    plan = home.preview("gpt-6-sol", "--global")
    assert (plan["to"]["context"]["tokens"], plan["compression"]["threshold_tokens"]) == (
        256_000,
        192_000,
    )
    assert any("Hermes will assume a window of 256,000" in line for line in plan["warnings"])
    assert not home.preview("gpt-6-sol", "--global", "--pin", 1_050_000)["warnings"]


def test_an_input_cap_is_respected(home, hermes_version):
    hermes_version("0.19.0")
    home.variables(OPENAI_API_KEY=key("o"))
    assert home.preview("gpt-5")["compression"]["threshold_tokens"] < 272_000
    assert any(
        "capped at 272,000" in line for line in home.preview("gpt-5", "--global")["warnings"]
    )


@pytest.mark.parametrize(
    "reply",
    [
        Hang(),
        Raw("<html>", "text/html"),
        Raw({"data": "no"}),
        Raw({"data": [{"id": "glm-x", "context_length": -4}, 3]}),
        Raw("", status=302, headers={"Location": "http://elsewhere.example/"}),
    ],
)
def test_a_bad_endpoint_costs_only_that_source(home, upstream, reply):
    upstream.pages["/v1/models"] = reply
    home.use(upstream)
    assert window(home, "glm-x") == (202_752, "guess from the name")


def test_a_window_under_the_minimum_blocks_and_is_not_cached(home, upstream):
    home.use(upstream)
    assert "Hermes needs 64,000" in home.run("switch", "small", "--global", "--yes", code=1).stderr
    assert home.settings["model"]["default"] == "m1"
    assert not home.files_holding("32768")


def test_a_local_server_is_found_and_can_be_chosen(home, serve, monkeypatch):
    server = serve()
    server.pages["/v1/models"] = Raw(
        {
            "data": [
                {"id": "big", "owned_by": "vllm", "max_model_len": 98_304},
                {"id": "lora", "parent": "big"},
            ]
        }
    )
    monkeypatch.setattr(local_servers, "USUAL_PORTS", (int(server.root.rpartition(":")[2]),))
    assert home.json("providers", "--local")[0]["name"] == "vllm-local"
    assert window(home, "lora", "--provider", "vllm-local") == (98_304, "vLLM")
    home.run("switch", "big", "--provider", "vllm-local")
    assert home.json("status")["session"]["base_url"] == server.url
    home.run("switch", "big", "--provider", "vllm-local", "--global", "--yes")
    assert home.settings["providers"]["vllm-local"]["base_url"] == server.url
