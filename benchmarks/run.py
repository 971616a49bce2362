"""`make bench [ROWS="app commands"] [FROM=api.json]`. Exits 1 if a required ratio is missed."""

import sys

import commands
import faults
import runtime
import terminal_app

GROUPS = {
    "app": terminal_app.against_peers,
    "commands": commands.against_peers,
    "recovery": runtime.recovery,
    "serve": runtime.serve,
    "chat": runtime.long_reply,
    "screens": terminal_app.every_screen,
    "all-commands": commands.every_command,
    "faults": faults.faults,
}

if __name__ == "__main__":
    held = [row for name in sys.argv[1:] or GROUPS for row in GROUPS[name]()]
    sys.exit(0 if all(held) else 1)
