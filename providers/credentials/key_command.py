"""An entry's `key_cmd`: a shell command of the user's that prints a short-lived token."""

import subprocess
import time

from ..errors import DeckError
from ..home.auth import timestamp
from ..secrets import Secret, usable_key
from ..shapes import as_dict, as_number, as_text, from_json

_tokens: dict[str, tuple[Secret, float]] = {}


def run_key_command(command: str) -> Secret:
    """Hermes's limits: 15 s to run, and cached until a minute before expiry, else 15 minutes."""
    if command in _tokens and time.time() < _tokens[command][1]:
        return _tokens[command][0]
    try:
        done = subprocess.run(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=15,
            check=True,
        )
    except (subprocess.SubprocessError, ValueError) as error:
        raise DeckError(f"key_cmd failed ({type(error).__name__})") from None
    fields = as_dict(from_json(done.stdout))
    if not (secret := usable_key(as_text(fields.get("access_token")) if fields else done.stdout)):
        raise DeckError("key_cmd printed no token")
    lifetime = as_number(fields.get("expires_in"))
    expires = time.time() + lifetime if lifetime else timestamp(fields.get("expiry"))
    _tokens[command] = (secret, expires - 60 if expires else time.time() + 900)
    return secret
