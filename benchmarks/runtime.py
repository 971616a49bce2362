"""Requests: recovering from a 429, `serve` beside LiteLLM's proxy, and a long reply in the app."""

import asyncio
import http.client
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import yaml
from homes import HERMES, LITELLM, MODELDECK, enter_empty_home
from measuring import Terminal, command, medians, megabytes, report

UPSTREAM, OURS, THEIRS = 18001, 18002, 18003
URL, TOKEN = f"http://127.0.0.1:{UPSTREAM}/v1", "sk-benchmark"


@contextmanager
def listening(port, *arguments, stdout=subprocess.DEVNULL):
    with subprocess.Popen(
        list(map(str, arguments)), stdout=stdout, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            for _ in range(1200):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield process
        finally:
            process.terminate()


def upstream():
    return listening(
        UPSTREAM,
        sys.executable,
        Path(__file__).with_name("upstream.py"),
        UPSTREAM,
        stdout=subprocess.PIPE,
    )


def enter_lab(model, *keys):
    home = enter_empty_home()
    aliases = {name: {"provider": "lab", "model": name} for name in ("n200",)}
    config = {
        "model": {"default": model, "provider": "lab"},
        "providers": {"lab": {"base_url": URL}},
        "model_aliases": aliases,
    }
    (home / "config.yaml").write_text(yaml.safe_dump(config))
    rows = [
        {
            "id": f"{at:06}",
            "label": str(at),
            "auth_type": "api_key",
            "priority": at,
            "source": "manual",
            "access_token": key,
            "base_url": URL,
        }
        for at, key in enumerate(keys)
    ]
    (home / "auth.json").write_text(
        json.dumps({"version": 1, "providers": {}, "credential_pool": {"custom:lab": rows}})
    )
    return home


def recovery():
    """Measured at the server, from its first 429 to the request that it answers."""
    with upstream() as server:

        def sampler(wait, *arguments):
            def sample():
                enter_lab("n1", f"sk-limited-{wait}", "sk-ready-key")
                command(*arguments)()
                return float(server.stdout.readline())

            return sample

        for wait, runs in ((0, 3), (20, 1)):
            ours, theirs = medians(
                sampler(wait, MODELDECK, "ask", "hi"), sampler(wait, HERMES, "-z", "hi"), runs=runs
            )
            yield report(
                f"429 to the next key{f', Retry-After {wait}' if wait else ''}",
                ours,
                "Hermes",
                theirs,
                must=1 / 20,
            )


def request_time(port, model, *, whole):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    body = json.dumps(
        {"model": model, "stream": True, "messages": [{"role": "user", "content": "hi"}]}
    ).encode()

    def sample():
        began = time.perf_counter()
        connection.request(
            "POST",
            "/v1/chat/completions",
            body,
            {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"},
        )
        reply = connection.getresponse()
        reply.read(1)
        first = time.perf_counter() - began
        assert reply.read().endswith(b"[DONE]\n\n")
        seconds = time.perf_counter() - began if whole else first
        time.sleep(0.005)  # so that one proxy's bookkeeping does not run into the other's turn
        return seconds

    return sample


async def flood(requests, at_once):
    async with aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {TOKEN}"}, connector=aiohttp.TCPConnector(limit=0)
    ) as client:

        async def worker():
            for _ in range(requests // at_once):
                async with client.post(
                    f"http://127.0.0.1:{OURS}/v1/chat/completions",
                    json={"stream": True, "messages": [{"role": "user", "content": "hi"}]},
                ) as reply:
                    assert (await reply.read()).endswith(b"[DONE]\n\n")

        await asyncio.gather(*(worker() for _ in range(at_once)))


def serve():
    home = enter_lab("n1", "sk-ready-key")
    models = [
        {
            "model_name": name,
            "litellm_params": {
                "model": f"openai/{name}",
                "api_base": URL,
                "api_key": "sk-ready-key",
            },
        }
        for name in ("n1", "n200")
    ]
    (config := home.parent / "litellm.yaml").write_text(
        yaml.safe_dump({"model_list": models, "general_settings": {"master_key": TOKEN}})
    )
    os.environ.update(MODELDECK_SERVE_TOKEN=TOKEN, LITELLM_LOCAL_MODEL_COST_MAP="True")
    with (
        upstream(),
        listening(OURS, MODELDECK, "serve", "--port", OURS) as ours,
        listening(
            THEIRS, LITELLM, "--config", config, "--host", "127.0.0.1", "--port", THEIRS
        ) as theirs,
    ):
        for what, model in (("the first byte", "n1"), ("200 chunks", "n200")):
            direct, through_ours, through_theirs = medians(
                *(
                    request_time(port, model, whole=model == "n200")
                    for port in (UPSTREAM, OURS, THEIRS)
                ),
                runs=150,
            )
            yield report(
                f"serve: time added to {what}",
                through_ours - direct,
                "LiteLLM",
                through_theirs - direct,
                1 / 4,
                1 / 8,
            )
        yield report(
            "serve: memory",
            megabytes(ours.pid),
            "LiteLLM",
            megabytes(theirs.pid),
            1 / 4,
            1 / 8,
            "MB",
        )
        asyncio.run(flood(2000, 200))
        before, began = megabytes(ours.pid, "VmRSS"), time.perf_counter()
        asyncio.run(flood(10_000, 200))
        yield report("serve: per request, 200 at once", (time.perf_counter() - began) / 10_000)
        yield report(
            "serve: growth over 10,000 requests", megabytes(ours.pid, "VmRSS") - before, unit="MB"
        )


def long_reply():
    """The server sends as fast as it can, far faster than any model."""
    enter_lab("n20000", "sk-ready-key")
    with upstream(), Terminal(MODELDECK) as app:
        app.until("Favourites")
        app.press("4", until="tools off")
        app.press("hi\r", until="word word")
        app.rest = lambda: None
        yield report(
            "chat: worst key echo in 20,000 tokens",
            max(app.press(key, until=key) for key in "§±¶µ¤¥"),
        )
