"""What Hermes runs to get the keys: `python -m …bridge_reader json|env STATE_FOLDER`."""

import json
import sys
from pathlib import Path

from ..errors import DeckError
from ..state import Folder
from . import vault
from .sources import KeptList


def main(form: str, folder: str) -> None:
    state = Folder(Path(folder))
    items = (state.load("keyring", KeptList) or KeptList()).items
    keys = [(kept, key) for kept in items if (key := vault.read(state, kept.source))]
    if form == "env":
        print("\n".join(f"{kept.variable}={key}" for kept, key in keys))
        return
    fields = ("pool", "variable", "label", "endpoint", "exported")
    rows = [{name: getattr(kept, name) for name in fields} | {"key": key} for kept, key in keys]
    print(json.dumps(rows))


if __name__ == "__main__":
    if sys.stdout.isatty():
        sys.exit("This prints keys for Hermes, so it does not write to a terminal.")
    try:
        main(*sys.argv[1:3])
    except DeckError as error:
        sys.exit(f"modeldeck: {error}")
