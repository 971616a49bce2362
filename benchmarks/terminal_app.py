"""The app: launch, keystroke, dialog, memory, the other screens and idling."""

import itertools
import os
import shutil
import statistics
import sys
import time
from pathlib import Path

from homes import HERMES, MODELDECK, enter_home, write_catalogue
from measuring import Terminal, cpu_seconds, medians, megabytes, report

STOCK = (sys.executable, Path(__file__).with_name("stock_textual.py"))
FILLED, HERMES_MENU, FRAME = "▸", "OpenRouter", 1 / 60


def launch(*arguments, until):
    def sample():
        with Terminal(*arguments) as terminal:
            return terminal.until(until)

    return sample


def use_the_app():
    """Keystroke and dialog times, and then peak memory."""
    with Terminal(MODELDECK) as app:
        app.until(FILLED)
        app.rest(2)
        app.press("/", until="preview")
        keys = [
            app.press(key, until="▹")
            for word in ("sonnet", "gpt5", "kimi")
            for key in word + "\x7f" * len(word)
        ]
        app.press("glm-5\t", until="favourite")
        dialogs = []
        for _ in range(7):
            dialogs.append(app.press("\r", until="Compresses at"))
            app.press("\x1b", until="favourite")
        return statistics.median(keys), statistics.median(dialogs), megabytes(app.process.pid)


def against_peers():
    home = enter_home()
    ours, bare, hermes = medians(
        launch(MODELDECK, until=FILLED),
        launch(*STOCK, until="ready"),
        launch(HERMES, "model", until=HERMES_MENU),
    )
    yield report("Launch to a filled table", ours, "bare Textual", bare, must=2)
    yield report("Launch to a filled table", ours, "hermes model", hermes, goal=1 / 2)
    keystroke, dialog, memory = use_the_app()
    with Terminal(*STOCK, "table") as table:
        table.until("ready")
        refills = itertools.count(1)
        [refill] = medians(lambda: table.press("x", until=f"refill{next(refills)}"), runs=5)
    yield report("Keystroke to repaint", keystroke, "DataTable refill", refill, must=1 / 30)
    yield report("Keystroke to repaint", keystroke, "one 60 Hz frame", FRAME, goal=1)
    yield report("Enter to a filled dialog", dialog, "launch", ours, must=1 / 3)
    yield peak_memory(memory, home / "models_dev_cache.json")


def peak_memory(ours, hermes_cache):
    """Hermes loads models.dev's whole file, so the ratio counts only with the real one."""
    if published := os.environ.get("FROM"):
        shutil.copy(published, hermes_cache)
        peer, bounds = "hermes model", (2 / 3, 1 / 2)
    else:
        write_catalogue(hermes_cache)
        peer, bounds = "hermes, smaller file", (None, None)
    with Terminal(HERMES, "model") as menu:
        menu.until(HERMES_MENU)
        return report("Peak memory", ours, peer, megabytes(menu.process.pid), *bounds, "MB")


def every_screen():
    for size in ("typical", "large"):
        enter_home(large=size == "large")
        yield report(f"{size}: launch", *medians(launch(MODELDECK, until=FILLED), runs=3))
        keystroke, dialog, memory = use_the_app()
        yield report(f"{size}: keystroke", keystroke, "one 60 Hz frame", FRAME, goal=1)
        yield report(f"{size}: switch dialog", dialog)
        yield report(f"{size}: peak memory", memory, unit="MB")
        with Terminal(MODELDECK) as app:
            app.until(FILLED)
            app.rest(4)
            before = cpu_seconds(app.process.pid)
            time.sleep(10)
            yield report(
                f"{size}: CPU while idle", (cpu_seconds(app.process.pid) - before) * 10, unit="%"
            )
            for name, key, text in (
                ("offers", "c", "cheapest first"),
                ("plot", "v", "Cheapest for"),
            ):
                yield report(f"{size}: {name}", app.press(key, until=text))
                app.press("\x1b", until="favourite")
            for name, key, text in (
                ("Keys", "2", "key0"),
                ("Routing", "3", "auto →"),
                ("Doctor", "5", "plain files"),
                ("Chat", "4", "tools off"),
            ):
                yield report(f"{size}: {name} tab, first time", app.press(key, until=text))
