"""Rebuilds the bundled snapshot: `make catalogue [FROM=api.json]`. It keeps facts, not prose."""

import sys
import time
from pathlib import Path

import msgspec

from .. import net
from .models_dev import compile_index
from .store import LIMIT, MODELS_DEV, SNAPSHOT, index_file

if __name__ == "__main__":
    if sys.argv[1:]:
        index = index_file(Path(sys.argv[1]))
    else:
        index = compile_index(net.fetch(MODELS_DEV, timeout=60, limit=LIMIT).body, time.time())
    SNAPSHOT.write_bytes(msgspec.msgpack.encode(index))
    print(f"{SNAPSHOT}: {len(index.sellers)} providers")
