"""The program itself on a terminal. Textual starts up differently there, and from Python 3.12."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from support import key
from support.peers import peer

ESCAPES = re.compile(rb"\x1b\[[\d;?]*[a-zA-Z]")  # they can fall in the middle of a word
STEPS = [
    ("", "▸"),
    ("2", "strategy"),
    ("3", "Rehearsal"),
    ("5", "Cause and fix"),
    ("1", "favourite"),
    ("/", "preview"),
    ("m2 lab\r", "Compresses at"),
    ("\r", "undoes"),
    ("4", "tools off"),
    ("hi\r", "hello there"),
    ("\x1b", "write"),
]


@pytest.mark.parametrize("python", ["this", "3.13"])
def test_every_tab_while_the_window_is_resized(home, serve, python):
    home.use(serve({"m1": 100_000, "m2": 200_000}), "m1", key("a"))
    home.run("status", "--refresh")
    folder = Path(sys.executable).parent if python == "this" else peer("python313/bin")
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("HHHH", 36, 120, 0, 0))
    app = subprocess.Popen([folder / "modeldeck"], **streams)
    try:
        for number, (keys, expected) in enumerate(STEPS):
            os.write(screen, keys.encode())
            drawn = b""
            while expected.encode() not in ESCAPES.sub(b"", drawn):
                assert select.select([screen], [], [], 30)[0], (expected, drawn[-3000:])
                drawn += os.read(screen, 65_536)
            fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("HHHH", 36, 150 + number, 0, 0))
            app.send_signal(signal.SIGWINCH)
        os.write(screen, b"\x03")
        for _ in range(300):
            if app.poll() is None and select.select([screen], [], [], 0.1)[0]:
                os.read(screen, 65_536)
        assert app.returncode == 0 and home.json("status")["session"]["model"] == "m2"
    finally:
        app.kill()
        os.close(screen)
        os.close(terminal)
