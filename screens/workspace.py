"""What all screens share: the current deck, and the things that live as long as the app."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from ..providers.deck import Deck

if TYPE_CHECKING:
    from ..providers.session.conversation import Conversation
    from ..providers.session.runtime import Runtime
    from ..providers.switching.plan import Context


class Workspace:
    def __init__(self, deck: Deck) -> None:
        self.deck = deck
        self.on_change: Callable[[], object] = lambda: None
        self.conversation: Conversation | None = None
        self.last_context: Context | None = None  # lets a dialog open before it is read again

    def use(self, deck: Deck) -> None:
        if deck is not self.deck:
            self.deck = deck
            if "runtime" in vars(self):
                self.runtime.use(deck)
            self.on_change()

    def sync(self) -> Deck:
        """Pick up what has changed on disk."""
        self.use(self.deck.current())
        return self.deck

    @cached_property
    def runtime(self) -> Runtime:
        from ..providers.session.runtime import Runtime

        return Runtime(self.deck)

    def read_context(self) -> Context:
        """Blocks on disk."""
        from ..providers.switching.plan import Context

        self.last_context = Context.read(self.deck, self.conversation and self.conversation.size)
        return self.last_context

    async def close(self) -> None:
        if self.conversation and self.conversation.toolbox is not None:
            await self.conversation.toolbox.close()
        if "runtime" in vars(self):
            await self.runtime.close()
