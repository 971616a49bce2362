"""Commands that send requests or start programs: ask, try, run and serve."""

from __future__ import annotations

import asyncio
import base64
import mimetypes
import signal
import sys
from contextlib import suppress
from pathlib import Path

import click

from ...providers import net, urls
from ...providers.errors import DeckError
from ...providers.session.traffic import DEFAULT_PORT, bearer_token
from ...providers.shapes import Json
from ...providers.switching import launch
from ...providers.switching.resolve import resolve
from ...providers.text import printable
from .choosing import choose
from .common import (
    Command,
    complain,
    confirm,
    json_option,
    open_deck,
    print_json,
    provider_option,
    say,
    yes_option,
)


def _image_part(path: Path) -> Json:
    from ...providers import files

    kind = mimetypes.guess_type(path)[0] or ""
    if not kind.startswith("image/"):
        raise DeckError(f"{path} is not named as an image, such as .png or .jpg.")
    data = base64.b64encode(files.read_bytes(path, net.REPLY_LIMIT // 2) or b"").decode()
    return {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}


def _prompt_text(words: tuple[str, ...], system: str) -> str:
    if not words and not sys.stdin.isatty():
        words = ("-",)
    try:
        parts = (sys.stdin.read(net.REPLY_LIMIT + 1) if word == "-" else word for word in words)
        text = " ".join(parts)
        size = len((system + text).encode())
    except UnicodeError:
        raise DeckError("The prompt is not UTF-8 text.") from None
    if not text.strip():
        raise click.UsageError("Give a prompt, as an argument or on standard input.")
    if size > net.REPLY_LIMIT:
        raise DeckError("The prompt is larger than the limit of 64 MB.")
    return text


@click.command("ask", cls=Command)
@click.argument("prompt", nargs=-1)
@click.option("--system", default="", help="A system prompt.")
@click.option(
    "--image",
    "images",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Attach an image.",
)
@click.option("--stats", is_flag=True, help="Show the route, speed and cost afterwards.")
def ask_command(
    prompt: tuple[str, ...], system: str, images: tuple[Path, ...], stats: bool
) -> None:
    """Ask the current model. With no PROMPT, or with -, standard input is read.

    \b
    Example: git diff | modeldeck ask 'Review this:' -
    """
    from ...providers.session.conversation import Conversation, Event
    from ...providers.session.runtime import Runtime

    text = _prompt_text(prompt, system)
    content = [{"type": "text", "text": text}, *map(_image_part, images)] if images else text
    printed = False

    def show(event: Event) -> None:
        nonlocal printed
        if event.kind == "text":
            printed = True
            click.echo(printable(event.text), nl=False)
        elif event.kind in ("hop", "note") or (event.kind == "reply" and stats):
            complain(f"\n{event.text}" if printed else event.text)

    async def ask() -> None:
        async with Runtime(open_deck()) as runtime:
            conversation = Conversation(runtime, system=system)
            conversation.may_restart = False
            await conversation.send(content, show)

    try:
        asyncio.run(ask())
    finally:
        if printed:
            click.echo()


@click.command("try", cls=Command)
@click.argument("model")
@provider_option
@yes_option
@json_option
def try_command(model: str, provider: str, yes: bool, as_json: bool) -> None:
    """Test auth, streaming and a tool call with two tiny requests. Nothing is switched."""
    from ...providers.session.runtime import Runtime
    from ...providers.session.trial import Step, try_route

    deck = open_deck()
    route = resolve(deck, choose(deck, model, provider))
    if not route.approved and not route.problem:
        complain(f"{urls.host(route.base_url)} is an address from the community catalogue.")
        confirm("Send your key there?", yes)

    async def run() -> list[Step]:
        async with Runtime(deck) as runtime:
            return await try_route(runtime, route)

    steps = asyncio.run(run())
    if as_json:
        print_json({"route": route.to_json(), "steps": [step._asdict() for step in steps]})
    else:
        say("\n".join([route.name, *map(str, steps)]))
    if not all(step.passed for step in steps):
        sys.exit(1)


@click.command("run", cls=Command, context_settings={"allow_interspersed_args": False})
@click.option("--live", is_flag=True, help="Use a local endpoint, so a switch applies at once.")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run_command(live: bool, arguments: tuple[str, ...]) -> None:
    """Start Hermes on the session route. Its config is not touched.

    \b
    Examples:
      modeldeck run -- chat -q hello      ARGUMENTS go to Hermes
      modeldeck run --live -- llm hello   with --live, they may be any command
    """
    deck = open_deck()
    if live:
        from ..live import run_live

        sys.exit(run_live(deck, arguments))
    sys.exit(launch.run_hermes(deck, arguments))


@click.command("serve", cls=Command)
@click.option("--port", type=click.IntRange(0, 65_535), default=DEFAULT_PORT, show_default=True)
@click.option("--print-token", is_flag=True, help="Print the bearer token and exit.")
def serve_command(port: int, print_token: bool) -> None:
    """Offer the session as an OpenAI-compatible endpoint on loopback.

    \b
    Example: OPENAI_API_KEY=$(modeldeck serve --print-token)
    """
    deck = open_deck()
    if print_token:
        click.echo(bearer_token(deck))
        return
    from ..serve import Server

    async def serve() -> None:
        stop = asyncio.Event()
        with suppress(NotImplementedError):  # Windows has only Ctrl+C
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        async with Server(deck, port) as server:
            say(f"Serving on {server.base_url}. `modeldeck serve --print-token` prints its key.")
            await stop.wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(serve())
