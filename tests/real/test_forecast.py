"""For generated homes, the preview must equal what Hermes 0.19.0 then does."""

import json
import math
import random

import pytest

from support import key
from support.peers import peer, tool_names, turns

PATHS = {
    "chat_completions": "/chat/completions",
    "anthropic_messages": "/v1/messages",
    "codex_responses": "/responses",
}
MODELS = [
    "m1",
    "my-llama-tune",
    "qwen3-coder:30b",
    "deepseek-v3.2",
    "claude-3-haiku",
    "glm-4.5",
    "4.1",
    "trinity-large-thinking",
]
VENDORS = {
    "zai": "GLM",
    "deepseek": "DEEPSEEK",
    "anthropic": "ANTHROPIC",
    "xai": "XAI",
    "openai-api": "OPENAI",
    "openrouter": "OPENROUTER",
    "opencode-zen": "OPENCODE_ZEN",
    "lmstudio": "LM",
}
KINDS = ["entry", "legacy", "bare", "vendor", "pooled entry", "pooled vendor"]


def notion():
    return {"notion": {"command": str(peer("notion/node_modules/.bin/notion-mcp-server"))}}


def generate(home, dice, kind, old, new, model):
    """A home on `old`, and the arguments that switch it to `new`."""
    block = {
        "provider": "custom",
        "default": "old-model",
        "base_url": old.url,
        "api_key": key("old"),
    }
    block |= dice.choice(
        [{}, {"context_length": 900_000}, {"api_mode": "anthropic_messages"}, {"max_tokens": 8192}]
    )
    sections = dice.choice(
        [{}, {"compression": {"threshold": 0.9}}, {"compression": {"threshold": 0.3}}]
    )
    entry = {"base_url": new.url} | dice.choice(
        [{"api_key": key("inline")}, {"key_env": "LAB_KEY"}, {"api_key": "${LAB_KEY}"}]
    )
    entry |= dice.choice([{}, {"api_mode": "anthropic_messages"}, {"api_mode": "codex_responses"}])
    entry |= dice.choice(
        [{}, {"models": {model: {"context_length": 150_000}}}, {"context_length": 77_000}]
    )
    variables, target, pool = {"LAB_KEY": key("env")}, ["--provider", "lab"], "custom:lab"
    if kind == "legacy":
        sections["custom_providers"] = [{"name": "Lab"} | entry]
    elif kind == "bare":
        target = ["--base-url", dice.choice([new.url, f"{new.root}/anthropic"])]
    elif "vendor" in kind:
        pool = dice.choice(list(VENDORS))
        variables = {
            f"{VENDORS[pool]}_API_KEY": key("vendor"),
            f"{VENDORS[pool]}_BASE_URL": new.url,
        }
        target = ["--provider", pool]
    else:
        sections["providers"] = {"lab": entry}
    if dice.random() < 0.4:
        sections |= {
            "mcp_servers": notion(),
            "tools": {"tool_search": dice.choice([{}, {"threshold_pct": 8}, {"enabled": "on"}])},
        }
    home.configure(model=block, **sections)
    home.variables(**variables)
    if "pooled" in kind and pool != "openrouter":
        home.pool(
            pool, *({"access_token": key(name), "base_url": new.url} for name in ("row1", "row2"))
        )
    return target + dice.choice([[], [], ["--pin", 128_000], ["--pin", 600_000]])


def compare(home, hermes, new, *arguments):
    home.run("tools", "--measure")
    plan = home.json("switch", *arguments, "--global", "--yes")
    route, figures = plan["to"], hermes.figures()
    sent = turns(new)[-1]
    base = route["base_url"].removeprefix(new.root)
    base = base.removesuffix("/v1") if route["api_mode"] == "anthropic_messages" else base
    assert sent.path == base + PATHS[route["api_mode"]]
    assert sent.body["model"] == route["model"] or any(
        f"asks for {sent.body['model']} instead" in w for w in plan["warnings"]
    )
    assert (
        route["key"]["masked"][1:] == sent.key[-4:]
        if route["key"]
        else not sent.key.startswith("sk-marked")
    )
    assert (route["context"]["hermes_assumes"], plan["compression"]["threshold_tokens"]) == (
        figures["window"],
        figures["threshold"],
    )
    offered = tool_names(sent)
    assert plan["folding"]["folded"] == ("tool_search" in offered)
    assert not set(plan["folding"]["folded_tools"]) & set(offered)
    return plan, offered


@pytest.mark.parametrize("seed", range(36))
def test_a_generated_home(home, hermes, serve, seed):
    dice = random.Random(seed)
    model = dice.choice(MODELS)
    old, new = (
        serve({}),
        serve(
            dice.choice(
                [{model: 131_072, "other": 70_000}, {model: 1_000_000}, {model: None, "z": None}]
            )
        ),
    )
    compare(
        home, hermes, new, model, *generate(home, dice, KINDS[seed % len(KINDS)], old, new, model)
    )
    assert key("old") not in new.keys_seen and not old.asked


@pytest.mark.parametrize(("window", "folded"), [(128_000, True), (200_000, False)])
def test_notion_folds_at_128k_and_not_at_200k(home, hermes, upstream, window, folded):
    home.use(upstream, mcp_servers=notion())
    plan, offered = compare(home, hermes, upstream, "m2", "--pin", window)
    assert plan["folding"]["folded"] == folded
    if not folded:
        sent = [
            t
            for t in turns(upstream)[-1].body["tools"]
            if t["function"]["name"].startswith("mcp__")
        ]
        characters = sum(
            len(json.dumps(t, separators=(",", ":"), ensure_ascii=False)) for t in sent
        )
        assert plan["folding"]["deferrable_tokens"] == math.ceil(characters / 4)
    assert (
        len(plan["folding"]["folded_tools"])
        + sum(name.startswith("mcp__notion") for name in offered)
        == 24
    )
