"""Run by Hermes's own Python to report, as fingerprints, which keys reach it."""

import hashlib
import json
import os
import sys
from importlib import import_module


def _stay_offline(event: str, _: object) -> None:
    # Loading some pools makes Hermes try the key, which could cost money.
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("no network during the bridge check")


def _fingerprint(key: str | None) -> str:
    return "sha256:" + hashlib.sha256((key or "").encode()).hexdigest()[:16]


if __name__ == "__main__":
    sys.addaudithook(_stay_offline)
    question = json.loads(sys.argv[1])
    import_module("hermes_cli.env_loader").load_hermes_dotenv()
    load_pool = import_module("agent.credential_pool").load_pool
    pools = {
        name: [_fingerprint(e.access_token) for e in load_pool(name).entries()]
        for name in question["pools"]
    }
    variables = {name: _fingerprint(os.environ.get(name)) for name in question["variables"]}
    print(json.dumps({"pools": pools, "variables": variables}))
