"""Whole commands, from start to exit."""

import itertools

from homes import HERMES, LLM, MODELDECK, enter_home
from measuring import command, medians, report


def alternating(*values):
    return itertools.cycle(values).__next__


def switch():
    return command(
        MODELDECK, "switch", alternating("claude-opus-5", "claude-sonnet-5"), "--global", "--yes"
    )


def against_peers():
    enter_home()
    status, keys, hermes = medians(
        command(MODELDECK, "status"),
        command(MODELDECK, "keys", "list"),
        command(HERMES, "auth", "list"),
    )
    yield report("status", status, "hermes auth list", hermes, 1 / 2, 1 / 3)
    yield report("keys list", keys, "hermes auth list", hermes, 1 / 2, 1 / 3)
    ours, theirs = medians(
        switch(), command(HERMES, "config", "set", "model.default", "claude-haiku-4-5")
    )
    yield report("switch --global", ours, "hermes config set", theirs, 2 / 3, 1 / 2)
    ours, theirs = medians(
        command(MODELDECK, "models", "sonnet"), command(LLM, "models", "-q", "gpt")
    )
    yield report("models QUERY", ours, "llm models", theirs, 1 / 3, 1 / 4)


def every_command():
    for size in ("typical", "large"):
        enter_home(large=size == "large")
        yield report(f"{size}: switch --global", *medians(switch(), runs=3))
        for line in (
            "status",
            "keys list",
            "models sonnet",
            "models --all --json",
            "providers",
            "tools",
            "routing",
            "fallback rehearse",
            "compare glm-5",
            "history",
            "undo --dry-run",
            "doctor",
        ):
            yield report(f"{size}: {line}", *medians(command(MODELDECK, *line.split()), runs=3))
