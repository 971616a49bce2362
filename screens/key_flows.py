"""Adding a key, signing in and moving keys, from whichever screen the need comes up on."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial

from textual.app import SuspendNotSupported
from textual.dom import DOMNode

from ..providers import background, urls
from ..providers.deck import Deck
from ..providers.directory import Provider
from ..providers.errors import DeckError
from ..widgets.tones import app_of, muted
from .base import ask, flow, tell
from .choose import Choose
from .confirm import Confirm
from .form import Field, Form
from .progress import Progress
from .workspace import Workspace


class _AddKey(Form[str]):
    def __init__(self, workspace: Workspace, provider: Provider) -> None:
        from ..providers.credentials import manage

        deck = self._deck = workspace.deck
        self._host = f"It will be sent only to {urls.display(manage.key_address(deck, provider))}."
        if link := provider.profile.signup_url:
            self._host += f"\nKeys are made at {urls.display(link)}"
        fields = [
            Field("Key", hint="paste it here", secret=True),
            Field("Label", hint="optional, such as work"),
        ]
        add = partial(manage.add, deck, provider)
        about = f"{self._host}\nChecking the OS keyring…"
        super().__init__(f"Add a key for {provider.name}", fields, add, about)

    @flow
    async def on_mount(self) -> None:
        from ..providers.credentials import vault

        place = "It goes in the OS keyring; a small bridge gives it to Hermes."
        if trouble := await background.off_loop(vault.trouble, self._deck.state):
            place = f"It goes in auth.json, readable only by you, because {trouble}."
        self.about.show([[muted(f"{self._host}\n{place}")]])


_KEYRING_STEPS = {
    "secure": "move plain keys into the keyring",
    "restore": "move them back into files",
    "check": "test the bridge against Hermes",
}


async def add_credential(node: DOMNode, workspace: Workspace, provider: Provider) -> None:
    if provider.signs_in and not provider.takes_keys:
        await sign_in(node, workspace, provider)
    elif outcome := await ask(node, _AddKey(workspace, provider)):
        tell(node, outcome)
    workspace.sync()


async def manage_keyring(node: DOMNode, deck: Deck) -> None:
    from ..providers.credentials import bridge, secure

    title = bridge.describe(deck).partition(".")[0]
    if not (step := await ask(node, Choose(title, _KEYRING_STEPS))):
        return
    if step != "check":
        if not (lines := secure.preview(deck, back=step == "restore")):
            raise DeckError("There are no keys to move.")
        if not await ask(node, Confirm("Move these keys?", [[line] for line in lines])):
            return

    def work(report: Callable[[str], None]) -> str:
        if step == "check":
            return f"{bridge.check(deck)} {bridge.describe(deck)}"
        return secure.secure(deck, report) if step == "secure" else secure.restore(deck)

    progress = Progress("Keyring", partial(background.off_loop, work), stoppable=step == "check")
    if outcome := await ask(node, progress):
        tell(node, outcome)


async def sign_in(node: DOMNode, workspace: Workspace, provider: Provider) -> None:
    from ..providers.credentials import logins
    from ..providers.credentials.oauth import Prompt
    from ..providers.switching.launch import run_to_its_end

    if command := logins.hermes_login_command(workspace.deck, provider):
        hand_over(node, lambda: run_to_its_end(command, {}))
        workspace.sync()
        return
    title = f"Sign in to {provider.name}"
    client_id: str | None = ""
    if provider.profile.login and not provider.profile.login.client_id:
        about = f"Give your own OAuth app's client id, or run `hermes auth add {provider.name}`."
        client_id = await ask(node, Form(title, [Field("Client id")], str.strip, about))
    if client_id is None:
        return
    stop = threading.Event()

    async def run(report: Callable[[str], None]) -> str:
        def show(prompt: Prompt) -> None:
            report(str(prompt))
            app_of(node).call_from_thread(app_of(node).copy_to_clipboard, prompt.link)
            report("The link is on the clipboard, if your terminal allows that.")

        try:
            signing_in = partial(logins.sign_in, workspace.deck, provider, show, stop, client_id)
            return await background.off_loop(signing_in)
        finally:
            stop.set()

    if outcome := await ask(node, Progress(title, run)):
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
        refusal = DeckError("This terminal cannot be handed over. Use the command line.")
    if refusal:
        raise refusal
