"""A home with a plain key in every kind of place."""

import subprocess
import sys

from modeldeck.providers.credentials.reveal import reveal
from modeldeck.providers.routing.slots import all_slots
from support import key

PLAIN = [key(name) for name in ("main", "entry", "fallback", "dotenv", "row1", "row2")]


def plant_plain_keys(home, upstream):
    main, entry, fallback, dotenv, *rows = PLAIN
    home.write(
        "config.yaml",
        f"""\
        model:
          default: m1
          provider: custom
          base_url: {upstream.url}
          api_key: {main}  # mine
        providers:
          lab:
            base_url: https://lab.example/v1
            api_key: {entry}
        fallback_providers:
        - provider: custom
          model: m
          base_url: https://spare.example/v1
          api_key: {fallback}
        """,
    )
    home.write(
        ".env",
        f"# GLM_API_KEY={dotenv}\nGLM_API_KEY={dotenv}\nTELEGRAM_BOT_TOKEN=not-a-model-key\n",
    )
    home.pool("anthropic", *({"access_token": row} for row in rows))


def reachable_keys(home):
    deck = home.deck
    keys = [key for provider in deck.pools.with_keys() for key in deck.pools.keys(provider)]
    keys += [key for slot in all_slots(deck) for key in slot.route.keys]
    return {reveal(deck, key) for key in keys if key.ready()}


def kill_secure_at(step):
    """Runs `keys secure`, and dies as it is about to replace its `step`th file."""
    script = f"""
import itertools, os, sys
from modeldeck.app.main import main
count = itertools.count(1)
sys.addaudithook(
    lambda event, _: event == "os.rename" and next(count) == {step} and os.kill(os.getpid(), 9)
)
main()
"""
    return (
        subprocess.run(
            [sys.executable, "-B", "-P", "-c", script, "keys", "secure", "--yes"],
            capture_output=True,
        ).returncode
        == -9
    )
