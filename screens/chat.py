"""The Chat tab."""

from __future__ import annotations

import asyncio

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.events import Paste
from textual.widgets import Input

from ..providers.errors import DeckError
from ..providers.route import Route
from ..providers.session.conversation import Conversation, Event
from ..providers.session.toolbox import Toolbox
from ..providers.switching import naming
from ..providers.switching.resolve import current_route
from ..providers.switching.scope import choose_scope, parse_model_command
from ..providers.text import plural, short_count
from ..widgets.bars import bind, gauge
from ..widgets.tones import Tone, plain
from ..widgets.transcript import Transcript
from .base import Tab, ask, flow
from .confirm import ToolApproval
from .picker import Picker
from .progress import Progress
from .switch import SwitchDialog
from .workspace import Workspace

_WELCOME = """Messages go to the route at the top right, and cost what it costs.

/model NAME  switch and keep this chat; takes --provider, --global, --once
/tools       turn your MCP tools on or off; each call asks first
/new         start again"""
_EVENT_LOOKS: dict[str, tuple[str, Tone]] = {
    "hop": ("↪ ", "warn"),
    "note": ("· ", "warn"),
    "tool": ("⚙ ", "muted"),
    "reply": ("", "muted"),
}


class _Prompt(Input):
    BINDINGS = [bind("enter", "submit", "Send")]

    def _on_paste(self, event: Paste) -> None:
        event.text = "␤".join(event.text.splitlines())  # Input would keep only the first line


class ChatTab(Tab):
    TAB = "chat"
    AUTO_FOCUS = "Input"
    BINDINGS = [
        bind("escape", "stop", "Stop the reply"),
        Binding("ctrl+c", "stop", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        bind("escape", "leave", "Leave the box"),
        bind("i,enter,slash", "write", "Write"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.conversation = Conversation(workspace.runtime, approve=self._approve)
        workspace.conversation = self.conversation
        self.transcript = Transcript()
        hint = "Message, or /model NAME"
        self.prompt = _Prompt(placeholder=hint, id="prompt", select_on_focus=False)
        self.prompt.cursor_blink = False
        self._replying: asyncio.Task[object] | None = None

    def body(self) -> ComposeResult:
        yield self.transcript
        yield self.prompt

    def on_mount(self) -> None:
        self.transcript.line(_WELCOME, "muted")

    def on_screen_resume(self) -> None:
        self.action_write()  # or the next message would be read as shortcuts

    def action_page(self, direction: int) -> None:
        lines = direction * (self.transcript.size.height - 1)
        self.transcript.scroll_relative(y=lines, animate=False)

    def fill(self) -> None:
        route = current_route(self.deck)
        title = route.name if route else "choose a model with /model"
        self.transcript.border_title = plain(f"Chat · {title}")
        self.transcript.border_subtitle = plain(self._load(route) if route else "")
        self.refresh_bindings()

    def _load(self, route: Route) -> str:
        """The tools on offer, and how full the window is."""
        size, toolbox = self.conversation.size, self.conversation.toolbox
        used = size.tokens if size else 0
        window = route.window.tokens
        tools = plural(len(toolbox), "tool") if toolbox else "tools off"
        folded = ", folded" if toolbox and toolbox.is_folded(window) else ""
        bar = gauge(used, self.conversation.threshold(route), window, 12)
        return f"{tools}{folded} {bar}{short_count(used)} of {short_count(window)}"

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        typing = self.focused is self.prompt
        return {
            "stop": bool(self._replying),
            "leave": typing and not self._replying,
            "write": not typing,
        }.get(action, True)

    def action_stop(self) -> None:
        if self._replying:
            self._replying.cancel()

    def action_leave(self) -> None:
        self.set_focus(self.transcript)

    def action_write(self) -> None:
        self.set_focus(self.prompt)

    async def _approve(self, name: str, details: str) -> bool:
        return bool(await ask(self, ToolApproval(name, details)))

    @on(Input.Submitted)
    @flow
    async def _submitted(self, event: Input.Submitted) -> None:
        text = event.value.strip().replace("␤", "\n")
        command, _, rest = text.partition(" ")
        if self._replying and command != "/model":
            raise DeckError("A reply is on its way. Esc stops it.")
        self.prompt.value = ""
        self.transcript.follow()
        if command == "/model":
            await self._switch(rest)
        elif command == "/tools":
            await self._toggle_tools()
        elif command == "/new":
            self.conversation.clear()
            self.transcript.clear()
        elif command[1:].isalpha() and command.startswith("/"):
            self.transcript.line(f"\nThere is no {command}.\n{_WELCOME}", "muted")
        elif text:
            await self._send(text)
        self.fill()

    async def _send(self, text: str) -> None:
        self.transcript.line(f"\n› {text}\n", "accent")
        self._replying = asyncio.create_task(self.conversation.send(text, self._show))
        self.refresh_bindings()
        try:
            await asyncio.wait([self._replying])
            self._replying.result()
        except (DeckError, asyncio.CancelledError) as error:
            if not self._replying.done():  # the app is closing
                self._replying.cancel()
                raise
            cause = error if isinstance(error, DeckError) else "Stopped. This turn is not kept."
            self.transcript.line(f"✗ {cause}", "bad")
            if not self.prompt.value:
                self.prompt.insert_text_at_cursor(text.replace("\n", "␤"))
        finally:
            self._replying = None

    def _show(self, event: Event) -> None:
        if event.kind in ("text", "reasoning"):
            self.transcript.stream(event.text, "muted" if event.kind == "reasoning" else None)
        elif event.kind == "restart":
            self.transcript.discard_reply()
            self.transcript.line("↪ The reply broke off, and is discarded.", "warn")
        else:
            prefix, tone = _EVENT_LOOKS[event.kind]
            self.transcript.line(prefix + event.text, tone)

    async def _switch(self, arguments: str) -> None:
        deck = self.workspace.sync()
        command = parse_model_command(arguments)
        scope = choose_scope(deck, command.scopes, provider_named=bool(command.provider))
        if command.model:
            choice = naming.choose(deck, command.model, command.provider)
        elif not (choice := await ask(self, Picker("Switch to", deck))):
            return
        dialog = SwitchDialog(self.workspace, choice, scope, refresh=command.refresh)
        if plan := await ask(self, dialog):
            self.transcript.line(f"\n⇄ {plan.change.title}", "good")

    async def _toggle_tools(self) -> None:
        running, self.conversation.toolbox = self.conversation.toolbox, None
        if running is not None:
            await running.close()
            return
        toolbox = Toolbox(self.deck, self._approve)
        failures = await ask(self, Progress("Starting MCP servers", lambda _: toolbox.start()))
        for name, cause in (failures or {}).items():
            self.transcript.line(f"✗ {name}: {cause}", "bad")
        if failures is None or not len(toolbox):
            await toolbox.close()
            raise DeckError("No MCP tool is available, so tools stay off.")
        self.conversation.toolbox = toolbox
