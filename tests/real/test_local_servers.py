import subprocess

import httpx
import pytest

from modeldeck.providers.session.conversation import Conversation
from modeldeck.providers.session.runtime import Runtime
from support import key
from support.peers import free_port, peer

MODES = ["chat_completions", "anthropic_messages", "codex_responses"]


@pytest.fixture
def llama_cpp(start):
    root = f"http://127.0.0.1:{(port := free_port())}"
    options = (
        f"--offline --no-ui -np 1 -c 65536 -n 12 -t 1 --alias fast --api-key {key('llama')} "
        f"--port {port}"
    )
    start(
        peer("llama/bin/llama-server"),
        "-m",
        peer("model/fast.gguf"),
        *options.split(),
        ready=f"{root}/health",
    )
    return root


@pytest.fixture
def ollama(start, home, monkeypatch):
    root = f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("OLLAMA_HOST", root)
    monkeypatch.setenv("OLLAMA_NO_CLOUD", "1")
    start(peer("ollama/bin/ollama"), "serve", ready=f"{root}/api/version")
    for name, parameter in (("plain", ""), ("fast", "PARAMETER num_ctx 65536")):
        recipe = home.write(
            f"../{name}.modelfile",
            f"FROM {peer('model/fast.gguf')}\nPARAMETER num_thread 1\n{parameter}",
        )
        subprocess.run(
            [peer("ollama/bin/ollama"), "create", name, "-f", recipe],
            check=True,
            capture_output=True,
        )
    return root


def configure(home, root):
    entries = {
        mode: {"base_url": f"{root}/v1", "api_mode": mode, "api_key": key("llama")}
        for mode in MODES
    }
    home.configure(
        model={"provider": MODES[0], "default": "fast", "max_tokens": 16}, providers=entries
    )


def window(home, model):
    context = home.preview(model, "--provider", MODES[0])["to"]["context"]
    return context["tokens"], context["source"]


def test_llama_cpp_gives_the_window_in_force_and_a_true_key_check(home, llama_cpp):
    configure(home, llama_cpp)
    assert window(home, "any-name") == (65_536, "llama.cpp")
    home.run("keys", "add", MODES[0], stdin=key("wrong"))
    assert [row["check"] for row in home.json("keys", "check", MODES[0], code=1)] == [
        "invalid",
        "valid",
    ]


def test_ollama_trained_for_131072_serves_4096(home, ollama):
    configure(home, ollama)
    assert window(home, "plain") == (131_072, "Ollama: not loaded, at most")
    assert httpx.get(f"{ollama}/api/ps").json()["models"] == []
    httpx.post(f"{ollama}/api/generate", json={"model": "plain"}, timeout=60)
    assert window(home, "plain") == (4096, "Ollama")
    assert window(home, "fast") == (65_536, "Ollama")


def test_a_pinned_window_is_asked_of_ollama_natively(home, ollama):
    configure(home, ollama)
    home.run("switch", "plain", "--pin", 70_000)
    home.run("ask", "hi")
    assert httpx.get(f"{ollama}/api/ps").json()["models"][0]["context_length"] == 70_000


@pytest.mark.parametrize("server", ["llama_cpp", "ollama"])
async def test_one_conversation_crosses_three_protocols_and_returns(home, server, request):
    configure(home, request.getfixturevalue(server))
    async with Runtime() as runtime:
        chat, sizes = Conversation(runtime), []
        for mode in [*MODES, MODES[0]]:
            await chat.switch("fast", mode)
            exchange = await chat.send("Count to three.")
            assert (exchange.route.api_mode, exchange.hops) == (
                mode,
                [],
            ) and exchange.completion_tokens
            sizes.append(exchange.prompt_tokens)
    assert sizes == sorted(set(sizes)) and len(chat.messages) == 8
