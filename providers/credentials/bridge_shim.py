"""Gives Hermes the keys that modeldeck keeps in the OS keyring. It holds no key itself.

Installed by modeldeck; `modeldeck keys bridge remove` takes it away. It runs inside Hermes,
so it uses the standard library only and never prompts.
"""

import json
import os
import subprocess
import sys
from typing import Any

READER: list[str] = []


def _read_keys() -> list[dict[str, Any]]:
    try:
        done = subprocess.run(
            READER, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=15, check=True
        )
        return json.loads(done.stdout)
    except (OSError, ValueError, subprocess.SubprocessError):
        print("modeldeck: the keys in the keyring could not be read", file=sys.stderr)
        return []


def _extend_pools(pools: Any, keys: list[dict[str, Any]]) -> None:
    """Hermes has no public way to put several keys in every kind of pool, so wrap its seeding."""

    def with_our_keys(seed: Any) -> Any:
        def seed_more(pool: str, entries: list[Any]) -> tuple[bool, set[str]]:
            changed, sources = seed(pool, entries)
            for key in (key for key in keys if key["pool"] == pool):
                source = f"env:{key['variable']}"
                overridden = os.environ.get(key["variable"], key["key"]) != key["key"]
                others = (entry.access_token for entry in entries if entry.source != source)
                if overridden or key["key"] in others:
                    continue
                row = {"source": source, "auth_type": "api_key", "access_token": key["key"]}
                row |= {"base_url": key["endpoint"], "label": key["label"]}
                changed |= pools._upsert_entry(entries, pool, source, row)
                sources.add(source)
            return changed, sources

        return seed_more

    def in_the_users_order(pool: str, entries: list[Any]) -> bool:
        return not any(key["pool"] == pool for key in keys) and reorder(pool, entries)

    reorder = pools._normalize_pool_priorities
    pools._seed_from_env = with_our_keys(pools._seed_from_env)
    pools._seed_custom_pool = with_our_keys(pools._seed_custom_pool)
    pools._normalize_pool_priorities = in_the_users_order


def _install() -> None:
    keys = _read_keys()
    for key in keys:
        if key["exported"]:
            os.environ.setdefault(key["variable"], key["key"])
    waiting = bool(keys)

    # Plugins load while Hermes's pool module is only half imported. It opens auth.json before
    # it seeds a pool, so a file being opened is the cue to look again.
    def on_event(event: str, _: object) -> None:
        nonlocal waiting
        if waiting and event == "open":
            pools = sys.modules.get("agent.credential_pool")
            if hasattr(pools, "load_pool"):
                waiting = False
                if all(hasattr(pools, name) for name in _NEEDED):
                    _extend_pools(pools, keys)

    sys.addaudithook(on_event)


_NEEDED = ("_seed_from_env", "_seed_custom_pool", "_upsert_entry", "_normalize_pool_priorities")
if READER:
    _install()
