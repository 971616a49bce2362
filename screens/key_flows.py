"""Adding a key or signing in, from whichever screen the need comes up on."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial

from textual.app import SuspendNotSupported
from textual.dom import DOMNode

from ..providers import background, urls
from ..providers.directory import Provider
from ..providers.errors import DeckError
from ..widgets.tones import Toned, app_of
from .base import ask, flow, tell
from .form import Field, Form
from .progress import Progress
from .workspace import Workspace


class _AddKey(Form[str]):
    def __init__(self, workspace: Workspace, provider: Provider) -> None:
        from ..providers.credentials import manage

        self._workspace = workspace
        self._host = (
            f"It will be sent only to {urls.display(manage.key_address(workspace.deck, provider))}."
        )
        super().__init__(
            f"Add a key for {provider.name}",
            [
                Field("Key", hint="paste it here", secret=True),
                Field("Label", hint="optional, such as work"),
            ],
            partial(manage.add, workspace.deck, provider),
            f"{self._host}\nChecking the OS keyring…",
        )

    @flow
    async def on_mount(self) -> None:
        from ..providers.credentials import vault

        trouble = await background.off_loop(vault.trouble, self._workspace.deck.state)
        place = (
            f"It goes in auth.json, readable only by you, because {trouble}."
            if trouble
            else "It goes in the OS keyring; a small bridge gives it to Hermes."
        )
        self.about.show([[Toned(f"{self._host}\n{place}", "muted")]])


async def add_credential(node: DOMNode, workspace: Workspace, provider: Provider) -> None:
    signs_in = provider.profile.hermes_login or provider.profile.login
    if signs_in and not provider.takes_keys:
        return await sign_in(node, workspace, provider)
    if outcome := await ask(node, _AddKey(workspace, provider)):
        tell(node, outcome)
    workspace.sync()
    return None


async def sign_in(node: DOMNode, workspace: Workspace, provider: Provider) -> None:
    from ..providers.credentials import logins
    from ..providers.credentials.oauth import Prompt
    from ..providers.switching.launch import run_to_its_end

    if command := logins.hermes_login_command(workspace.deck, provider):
        hand_over(node, lambda: run_to_its_end(command, {}))
        workspace.sync()
        return
    client_id: str | None = ""
    if provider.profile.login and not provider.profile.login.client_id:
        about = (
            f"Give the client id of your own OAuth app. Or run `hermes auth add {provider.name}`."
        )
        client_id = await ask(
            node, Form(f"Sign in to {provider.name}", [Field("Client id")], str.strip, about)
        )
    if client_id is None:
        return
    stop = threading.Event()

    async def run(report: Callable[[str], None]) -> str:
        def show(prompt: Prompt) -> None:
            report(
                f"Open {prompt.link}"
                + (f"\nand enter the code {prompt.code}" if prompt.code else "")
            )
            app_of(node).call_from_thread(app_of(node).copy_to_clipboard, prompt.link)
            report("The link is on the clipboard, if your terminal allows that.")

        try:
            return await background.off_loop(
                logins.sign_in, workspace.deck, provider, show, stop, client_id
            )
        finally:
            stop.set()

    if outcome := await ask(node, Progress(f"Sign in to {provider.name}", run)):
        tell(node, outcome)
    workspace.sync()


def hand_over(node: DOMNode, run: Callable[[], object]) -> None:
    """Give the terminal to another program until it ends."""
    refusal: DeckError | None = None
    try:
        with app_of(node).suspend():
            try:
                run()
            except DeckError as error:
                refusal = error  # raised only once the app has the terminal back
    except SuspendNotSupported:
        refusal = DeckError(
            "This terminal cannot be handed to another program. Use the command line."
        )
    if refusal:
        raise refusal
