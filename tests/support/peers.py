"""The outside programs that tests/real/install-peers puts under .peers."""

import json
import socket
import subprocess

import pytest

from support import ROOT

# Runs Hermes's own command line, and reports the figures of the agent that it built.
_WATCHED = """
import json, sys
import run_agent
from hermes_cli.main import main
run = run_agent.AIAgent.run_conversation
def watched(agent, *args, **kwargs):
    compressor = agent.context_compressor
    json.dump({"window": compressor.context_length, "threshold": compressor.threshold_tokens},
              open(report, "w"))
    return run(agent, *args, **kwargs)
run_agent.AIAgent.run_conversation = watched
report = sys.argv.pop()
main()
"""


def peer(path):
    name = path.partition("/")[0]
    if not (ROOT / ".peers" / name / ".installed").exists():
        pytest.skip(f"{name} is not installed")
    return ROOT / ".peers" / path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Hermes:
    def __init__(self, home):
        self.home = home

    def _run(self, *command):
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            timeout=180,
            stdin=subprocess.DEVNULL,
            cwd=self.home.path.parent,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def run(self, *arguments):
        return self._run(peer("hermes/bin/hermes"), *arguments)

    def python(self, script):
        return self._run(peer("hermes/bin/python"), "-c", script)

    def ask(self):
        return self.run("-z", "hi")

    def figures(self):
        """Ask once, and return the window and compression threshold that were in force."""
        report = self.home.path.parent / "figures.json"
        said = self._run(
            peer("hermes/bin/python"), "-c", _WATCHED, "chat", "-Q", "-q", "hi", report
        )
        assert report.exists(), said
        return json.loads(report.read_text())


def turns(upstream):
    """The agent's own requests. Titles and other side tasks come without tools."""
    return [seen for seen in upstream.asked if seen.body.get("tools")]


def tool_names(seen):
    return [tool.get("name") or tool["function"]["name"] for tool in seen.body["tools"]]
