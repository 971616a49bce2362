"""Previews giving a role a model. It asks the model's endpoint, and can add a missing key."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from ..providers import background
from ..providers.deck import Deck
from ..providers.route import Choice, Route
from ..providers.switching.change import Change
from ..providers.switching.probe import probe
from ..providers.switching.resolve import resolve
from ..widgets.bars import bind
from .base import flow
from .change import ChangeDialog
from .key_flows import add_credential
from .workspace import Workspace


class AssignDialog(ChangeDialog):
    BINDINGS = [bind("a", "add_key", "Add a key")]

    def __init__(
        self, workspace: Workspace, choice: Choice, make: Callable[[Deck, Choice], Change]
    ) -> None:
        self._choice, self._asked = choice, asyncio.Event()
        super().__init__(workspace, lambda deck: make(deck, choice))

    @property
    def _route(self) -> Route:
        return resolve(self._workspace.deck, self._choice)

    def on_mount(self) -> None:
        self._ask_endpoint()

    @flow
    async def _ask_endpoint(self) -> None:
        workspace = self._workspace
        self._asked.clear()
        try:
            if await background.off_loop(probe, workspace.deck, self._route):
                workspace.use(workspace.deck.after_probing())
            self._preview_again()
        finally:
            self._asked.set()

    async def _settled(self) -> None:
        await self._asked.wait()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "add_key":
            return self._route.lacks_key
        return super().check_action(action, parameters)

    @flow
    async def action_add_key(self) -> None:
        await add_credential(self, self._workspace, self._route.provider)
        self._ask_endpoint()
