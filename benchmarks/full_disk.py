"""Every kind of write on a really full disk. It mounts one, so run it under `unshare -rm`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from homes import MODELDECK

PAGE = 4096
FILES = {
    "config.yaml": "model:\n  default: claude-sonnet-5\n  provider: anthropic\n",
    ".env": "ANTHROPIC_API_KEY=sk-first-0123456789\nGLM_API_KEY=sk-second-0123456789\n",
    "auth.json": '{"version": 1, "providers": {}}',
}
COMMANDS = (
    "switch glm-5 --provider zai --global --yes",
    "switch glm-5 --provider zai --session",
    "fallback add glm-5 --provider zai --yes",
    "keys add zai --store file",
    "keys rename zai GLM_API_KEY work",
    "keys remove zai GLM_API_KEY --yes",
    "preset save daily",
)


def attempt(disk, command, free_pages):
    """The exit status, what was said, and what the home's files then hold."""
    for old in disk.iterdir():
        shutil.rmtree(old)
    home = disk / "hermes"
    home.mkdir()
    for name, text in FILES.items():
        (home / name).write_text(text)
    if free_pages is not None:
        (disk / "filler").mkdir()
        (disk / "filler/zeros").write_bytes(bytes(shutil.disk_usage(disk).free - free_pages * PAGE))
    done = subprocess.run(
        [MODELDECK, *command.split()],
        input="sk-third-0123456789",
        capture_output=True,
        text=True,
        env=os.environ | {"HERMES_HOME": str(home), "MODELDECK_HOME": str(disk / "modeldeck")},
    )
    return done.returncode, done.stderr, {name: (home / name).read_text() for name in FILES}


def outcome(disk, command, free_pages):
    """It must do the whole job, or name the cause and leave the home as it was."""
    _, _, whole = attempt(disk, command, None)
    code, said, files = attempt(disk, command, free_pages)
    if code == 0:
        right = all((files[name] == FILES[name]) == (whole[name] == FILES[name]) for name in FILES)
    else:
        right = files == FILES and "No space left" in said and "Traceback" not in said
    if not right or any(disk.rglob("*.tmp")):
        print(f"{command}, with {free_pages} pages free: {said.strip()}", file=sys.stderr)
        return "wrong"
    return "refused" if code else "done"


if __name__ == "__main__":
    disk = Path(tempfile.mkdtemp(dir=Path.home()))
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True)
    outcomes = [outcome(disk, command, pages) for command in COMMANDS for pages in range(4)]
    print(outcomes.count("refused"), outcomes.count("wrong"))
