"""Drives the app the way a person does: by keys, and by reading the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual.events import Key, Paste
from textual.keys import _character_to_key

from modeldeck.app.tui import ModelDeck
from modeldeck.providers.deck import Deck

_NAMED = {
    "⏎": "enter",
    "⎋": "escape",
    "↓": "down",
    "↑": "up",
    "⇥": "tab",
    "←": "left",
    "→": "right",
    " ": "space",
}


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app, self.keys_pressed = pilot, pilot.app, 0

    @property
    def text(self):
        """Everything on the screen, toasts included."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def messages(self):
        return " ".join(notification.message for notification in self.app._notifications)

    async def press(self, keys, then=""):
        for character in keys:
            await self.pilot.press(_NAMED.get(character, character))
        self.keys_pressed += len(keys)
        await self.see(then)

    async def click(self, text, then=""):
        await self.see(text)
        y, line = next((y, line) for y, line in enumerate(self.text.splitlines()) if text in line)
        await self.pilot.click(offset=(line.index(text), y))
        await self.see(then)

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.pilot.pause()

    async def burst(self, keys, then):
        """All at once, as over a slow link or from a password manager."""
        for character in keys:
            name = _NAMED.get(character)
            self.app.post_message(
                Key(name or _character_to_key(character), None if name else character)
            )
        await self.see(then)

    async def see(self, text):
        await self.until(
            lambda: text in self.text or text in self.messages, f"{text!r} never showed"
        )

    async def until(self, condition, complaint="it never happened"):
        patience = time.monotonic() + 30
        while time.monotonic() < patience:
            await self.pilot.pause()
            if condition():
                return
            await asyncio.sleep(0.01)
        raise AssertionError(f"{complaint}:\n{self.text}\n{self.messages}")

    async def settle(self):
        """Wait for background work, but not for flows that are waiting on a dialog."""
        busy = (
            "_after_first_paint",
            "update_lists",
            "_finish_plan",
            "action_ask_endpoints",
            "_rehearse",
        )
        for _ in range(2):
            await self.until(
                lambda: not any(w.name in busy and not w.is_finished for w in self.app.workers)
            )
            await self.pilot.pause(0.02)


@asynccontextmanager
async def driving(size=(120, 36), settle=True):
    # As `App.run` does from Python 3.12, and `run_test` does not.
    asyncio.get_running_loop().set_task_factory(getattr(asyncio, "eager_task_factory", None))
    async with ModelDeck(Deck()).run_test(size=size) as pilot:
        driver = Driver(pilot)
        if settle:
            await driver.settle()
        yield driver
