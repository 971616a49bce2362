"""Times commands, and programs on a real pseudo-terminal, as a user meets them."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import termios
import time
from pathlib import Path

RUNS = 11


def medians(*samplers, runs=RUNS):
    """The samplers take turns, so that a busy moment falls on all of them. One round warms up."""
    rounds = [[sample() for sample in samplers] for _ in range(runs + 1)][1:]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def command(*arguments):
    def sample():
        began = time.perf_counter()
        subprocess.run(
            [str(a() if callable(a) else a) for a in arguments],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            check=True,
        )
        return time.perf_counter() - began

    return sample


def megabytes(pid, field="VmHWM"):
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def cpu_seconds(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf(
        "SC_CLK_TCK"
    )


class Terminal:
    """A program on a terminal of 120 by 36."""

    def __init__(self, *arguments):
        self._screen, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", 36, 120, 0, 0))
        self._since = time.perf_counter()
        self.process = subprocess.Popen(
            arguments, stdin=child, stdout=child, stderr=child, start_new_session=True
        )
        os.close(child)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)

    def until(self, text):
        """Seconds from the start, or the last key, until `text` is drawn."""
        drawn = b""
        while text.encode() not in drawn:
            assert select.select([self._screen], [], [], 120)[0], (
                f"{text!r} never came: {drawn[-2000:]}"
            )
            drawn = drawn[-200:] + os.read(self._screen, 65_536)
        return time.perf_counter() - self._since

    def press(self, keys, until):
        self.rest()
        self._since = time.perf_counter()
        os.write(self._screen, keys.encode())
        return self.until(until)

    def rest(self, seconds=0.15):
        while select.select([self._screen], [], [], seconds)[0]:
            os.read(self._screen, 65_536)


def report(what, ours, peer="", theirs=None, must=None, goal=None, unit="ms"):
    """One row of the table. False if a ratio that must hold does not."""
    scale = 1000 if unit == "ms" else 1
    line = f"{what:<40}{ours * scale:>8.1f} {unit:<2}"
    if theirs is None:
        print(line, flush=True)
        return True
    ratio = ours / theirs
    verdicts = (
        f"{name} ≤ {limit:.3g} {'✓' if ratio <= limit else '✗'}"
        for name, limit in (("must", must), ("goal", goal))
        if limit
    )
    print(
        f"{line}  {peer:<24}{theirs * scale:>8.1f} {unit}  ratio {ratio:<6.3f} "
        f"{'  '.join(verdicts)}",
        flush=True,
    )
    return not must or ratio <= must
