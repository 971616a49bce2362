"""The manual's examples, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from support import ROOT, key
from support.peers import peer
from support.upstream import Say


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def shell(script, typed="", cwd=None):
    return subprocess.run(
        ["bash", "-ec", script], input=typed, capture_output=True, text=True, cwd=cwd, timeout=120
    )


@pytest.fixture(autouse=True)
def furnished(isolated, home, upstream, monkeypatch):
    def answer(seen):
        last = seen.body["messages"][-1]
        if "get_code" in str(last):
            return Say("", call=("get_code", {"topic": "test"}))
        return Say(last["content"] if last["role"] == "tool" else "hello there")

    upstream.answer = answer
    home.configure(model={"provider": "zai", "default": "glm-4.5"})
    home.variables(GLM_BASE_URL=upstream.url, GLM_API_KEY=key("a"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def test_the_commands(home, upstream, gnome_keyring, tmp_path):
    with (home.path / ".env").open("a") as variables:
        variables.write(f"ANTHROPIC_API_KEY={key('b')}\nANTHROPIC_BASE_URL={upstream.root}\n")
    for line in "".join(blocks("commands.md", "sh")).splitlines():
        command = line.partition(" #")[0].strip().replace("git diff", "echo a change")
        command += " -- -z hi" * (command == "modeldeck run")
        done = shell(command, key("typed"), tmp_path)
        if "add --yes" in done.stderr:
            done = shell(f"{command} --yes", cwd=tmp_path)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"


def test_the_plugin_and_the_python_api(home):
    plugin, program = blocks("plugins.md", "python")
    assert shell(blocks("plugins.md", "sh")[0]).returncode == 0
    home.write("plugins/model-providers/acme/__init__.py", plugin)
    assert [row["id"] for row in home.json("models", "provider:acme")] == ["acme-large"]
    done = shell("python -", program)
    assert "hello there zai · glm-5" in done.stdout, done.stderr


def test_the_clients_of_serve(start):
    _, exports, hermes = blocks("serve.md", "sh")
    start("modeldeck", "serve")
    httpx.Client(transport=httpx.HTTPTransport(retries=6)).get("http://127.0.0.1:8643")
    adding, chatting = hermes.splitlines()
    for client in (
        f"python - <<'END'\n{blocks('serve.md', 'python')[0]}END",
        f"{adding} --yes\n{chatting} -Q -q hi",
        f"{peer('llm/bin/llm')} -m gpt-4o-mini hi",
    ):
        done = shell(exports + client)
        assert "hello there" in done.stdout, done.stdout + done.stderr
