"""Regenerates the README's pictures from the real app on a throwaway home: `make screenshots`."""

import asyncio
import json
import os
import re
import tempfile
import time
from pathlib import Path

import yaml

from modeldeck.app.tui import ModelDeck
from modeldeck.providers.deck import Deck
from modeldeck.providers.switching.mcp_tools import fingerprint

PICTURES = {
    "switch": ((110, 30), [*"/glm-4.5", "enter", "g"]),
    "models": ((150, 32), [*"/vision ctx>=200k ready sort:price", "down", "down"]),
}


def pool_row(label, ending, **status):
    secret = f"sk-example-000000000000{ending}"
    return {"id": label, "label": label, "source": "manual", "access_token": secret, **status}


def furnish(home):
    server = {"command": "notes-mcp"}
    tool = {"description": "x" * 3000, "inputSchema": {"type": "object"}}
    tools = [tool | {"name": f"tool{number}"} for number in range(24)]
    limited = {
        "last_status": "exhausted",
        "last_error_code": 429,
        "last_error_reset_at": time.time() + 255,
    }
    pools = {
        "anthropic": [pool_row("work", "77c0")],
        "zai": [pool_row("work", "a1b2"), pool_row("home", "9f3e", **limited)],
        "gemini": [pool_row("work", "5d1e"), pool_row("home", "c4d8", **limited)],
    }
    config = {
        "model": {"default": "claude-sonnet-5", "provider": "anthropic"},
        "mcp_servers": {"notes": server},
    }
    cache = {"notes": {"fingerprint": fingerprint(server), "tools": tools}}
    for name, text in {
        "config.yaml": yaml.safe_dump(config),
        "auth.json": json.dumps({"version": 1, "credential_pool": pools}),
        "cache/mcp_schema_cache.json": json.dumps(cache),
        "logs/agent.log": "[chat] agent: API call #1: model=m provider=p in=112000 out=0\n",
    }.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)


async def take(name, size, keys):
    app = ModelDeck(Deck())
    async with app.run_test(size=size) as pilot:
        await pilot.press(*keys)
        await pilot.pause(1)
        # Without the web fonts, opening the picture fetches nothing.
        picture = re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)
    Path(__file__).with_name(f"{name}.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.clear()
        os.environ.update(HOME=folder, MODELDECK_OFFLINE="1", MODELDECK_HERMES_VERSION="0.19.0")
        furnish(Path(folder, ".hermes"))
        for name, (size, keys) in PICTURES.items():
            asyncio.run(take(name, size, keys))
