"""Layout, as text. `make snapshots` rewrites the files after a deliberate change."""

import os
import time
from pathlib import Path

import pytest

from support import key
from support.catalogue import catalogue, row, use_catalogue
from support.driving import driving
from support.home import tools

SCREENS = {
    "models": "",
    "switch": "/glm-4.5⏎g",
    "keys": "2",
    "routing": "3",
    "chat": "4",
    "doctor": "5",
}


@pytest.mark.parametrize("size", [(80, 24), (160, 45)], ids=["80x24", "160x45"])
@pytest.mark.parametrize("screen", SCREENS)
async def test_layout(home, monkeypatch, hermes_version, screen, size):
    hermes_version("0.19.0")
    seeing = {"input": ["text", "image"], "output": ["text"]}
    claude = {
        "claude-sonnet-5": row(
            1_000_000, modalities=seeing, reasoning=True, release_date="2026-06-29"
        )
    }
    use_catalogue(
        home,
        monkeypatch,
        catalogue(anthropic=claude, zai={"glm-4.5": row(131_072, release_date="2025-07-28")}),
    )
    os.utime(os.environ["MODELDECK_CATALOG"], (0, time.time() - 2 * 3600))
    home.configure(
        model={"default": "claude-sonnet-5", "provider": "anthropic"},
        mcp_servers=home.cache_tools(notes=tools(24, 3500)),
    )
    home.variables(ANTHROPIC_API_KEY=key("work"))
    home.pool("zai", {"access_token": key("home"), "label": "home"})
    home.write("logs/agent.log", "[s] x API call #1: model=m provider=p in=112000 out=0\n")
    async with driving(size) as ui:
        await ui.press(SCREENS[screen])
        await ui.settle()
        await ui.pilot.pause(0.1)
        seen = "".join(line.rstrip() + "\n" for line in ui.text.splitlines())
    file = Path(__file__).with_name("snapshots") / f"{screen}-{size[0]}x{size[1]}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(seen, encoding="utf-8")
    assert seen == file.read_text(encoding="utf-8")
