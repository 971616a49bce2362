"""Seeded Hermes homes of two sizes, and the environment that points every program at one."""

import json
import os
import random
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import yaml

from modeldeck.providers.deck import Deck
from modeldeck.providers.switching.mcp_tools import fingerprint

ROOT = Path(__file__).parents[1]
MODELDECK = Path(sys.executable).with_name("modeldeck")
HERMES, LLM, LITELLM = (
    ROOT / ".peers" / name / "bin" / name for name in ("hermes", "llm", "litellm")
)
POOLED = ("anthropic", "zai", "deepseek", "xai", "openrouter")


def enter_empty_home():
    folder = Path(tempfile.mkdtemp(dir=Path.home()))
    (folder / "hermes").mkdir()
    os.environ.pop("MODELDECK_CATALOG", None)
    os.environ.update(HERMES_HOME=str(folder / "hermes"), MODELDECK_HOME=str(folder / "modeldeck"))
    os.environ["PATH"] = f"{HERMES.parent}:/usr/bin:/bin"
    return folder / "hermes"


def enter_home(*, large=False):
    """Typical: the whole catalogue, 10 keys, 60 tools, 300 config lines and 1,000 chats."""
    home, dice = enter_empty_home(), random.Random(1)
    keys, tools, lines, chats = (500, 3000, 3000, 100_000) if large else (10, 60, 300, 1000)
    servers = {f"server{n}": {"command": f"server{n}"} for n in range(tools // 30)}
    config = {
        "model": {"default": "claude-sonnet-5", "provider": "anthropic"},
        "mcp_servers": servers,
    }
    config["personalities"] = {
        f"voice{n}": f"Speak as voice {n} would." for n in range(lines - 2 * len(servers))
    }
    (home / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    rows = [
        {
            "id": f"{n:06x}",
            "label": f"key{n}",
            "auth_type": "api_key",
            "priority": n,
            "source": "manual",
            "access_token": f"sk-{dice.randbytes(20).hex()}",
        }
        for n in range(keys)
    ]
    pools = {name: rows[at :: len(POOLED)] for at, name in enumerate(POOLED)}
    (home / "auth.json").write_text(
        json.dumps({"version": 1, "providers": {}, "credential_pool": pools})
    )
    (home / ".env").write_text(f"GEMINI_API_KEY=sk-{dice.randbytes(20).hex()}\n")
    _cache_tools(home, servers)
    _record_chats(home, chats, dice)
    if large:
        os.environ["MODELDECK_CATALOG"] = str(write_catalogue(home.parent / "api.json", 10))
    return home


def _cache_tools(home, servers):
    fields = {f"field{n}": {"type": "string", "description": "What goes here."} for n in range(6)}
    schema = {"type": "object", "properties": fields, "required": ["field0"]}
    tools = [
        {"name": f"tool{n}", "description": "Does one thing. " * 10, "inputSchema": schema}
        for n in range(30)
    ]
    cache = {
        name: {"fingerprint": fingerprint(settings), "tools": tools}
        for name, settings in servers.items()
    }
    (home / "cache").mkdir()
    (home / "cache/mcp_schema_cache.json").write_text(json.dumps(cache))


def _record_chats(home, chats, dice):
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.executescript("""
            CREATE TABLE sessions (id PRIMARY KEY, started_at, api_call_count, input_tokens,
                output_tokens, cache_read_tokens, cache_write_tokens, system_prompt);
            CREATE INDEX idx_sessions_started ON sessions (started_at DESC);
            CREATE TABLE messages (session_id, content, tool_calls, active);
            CREATE INDEX idx_messages_session ON messages (session_id);
        """)
        year = 365 * 86_400
        sessions = (
            (
                str(n),
                time.time() - year * (1 - n / chats),
                9,
                dice.randrange(10**6),
                9000,
                10**6,
                0,
                "x" * 200,
            )
            for n in range(chats)
        )
        db.executemany("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", sessions)
        db.executemany(
            "INSERT INTO messages VALUES (?, 'hello', NULL, 1)", ((str(n),) for n in range(chats))
        )


def write_catalogue(file, times=1):
    """The bundled catalogue in models.dev's format. It lacks descriptions, so it is smaller."""
    catalog = Deck().catalog
    document = {
        f"{name}{copy or ''}": {
            "name": seller.name,
            "env": seller.env,
            "npm": seller.npm,
            "api": seller.api,
            "models": {model.id: _as_published(model) for model in catalog.models(name)},
        }
        for copy in range(times)
        for name, seller in catalog.sellers.items()
    }
    file.write_text(json.dumps(document))
    return file


def _as_published(model):
    return {
        "id": model.id,
        "name": model.name,
        "tool_call": model.tools,
        "reasoning": model.reasoning,
        "reasoning_options": [{"type": "effort", "values": model.efforts}] if model.efforts else [],
        "temperature": model.temperature,
        "open_weights": model.open_weights,
        "release_date": model.released,
        "canonical_model_id": model.canonical,
        "modalities": {
            "input": ["text", "image"] if model.vision else ["text"],
            "output": ["text"],
        },
        "limit": {"context": model.context, "output": model.output},
        "cost": {"input": model.input_price, "output": model.output_price},
    }
