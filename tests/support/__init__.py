"""What the tests share: a throwaway Hermes home, and upstream servers on loopback."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"


def recorded(name):
    """What Hermes 0.19.0 answered, from tests/cases."""
    return json.loads((CASES / f"{name}.json").read_text(encoding="utf-8"))


def key(name):
    return f"sk-marked-{name}-0123456789-{name[-4:]:_>4}"
