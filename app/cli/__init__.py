"""The `modeldeck` command. Each subcommand's module is imported only when it is used."""

from __future__ import annotations

import importlib
import sys

import click

from ...providers.errors import DeckError
from ...providers.net import VERSION
from .common import complain, home_options, open_deck

_COMMANDS = {
    "models": "models",
    "providers": "endpoints",
    "status": "status",
    "tools": "status",
    "compare": "comparing",
    "switch": "switching",
    "undo": "switching",
    "history": "switching",
    "session": "switching",
    "keys": "keys",
    "fallback": "routing",
    "routing": "routing",
    "preset": "presets",
    "doctor": "doctor",
    "ask": "running",
    "try": "running",
    "run": "running",
    "serve": "running",
}
_EXAMPLES = """\b
Examples:
  modeldeck                                  open the app
  modeldeck models vision 'ctx>=200k' ready sort:price
  modeldeck switch sonnet --global --dry-run
  modeldeck keys add anthropic --label work
  modeldeck run --live

\b
Shell completion:
  eval "$(_MODELDECK_COMPLETE=bash_source modeldeck)"    or zsh_source, fish_source
"""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f".{_COMMANDS[cmd_name]}", __package__)
        return getattr(module, f"{cmd_name}_command")

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = get_close_matches(args[0], _COMMANDS, 1)
            hint = f" Did you mean {near[0]}?" if near else ""
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except DeckError as error:
            complain(f"Error: {error}")
            ctx.exit(1)


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    epilog=_EXAMPLES,
    params=home_options(hidden=False),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, prog_name="modeldeck")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """See what a model switch will do before it happens."""
    if ctx.invoked_subcommand is None:
        if not sys.stdout.isatty():
            raise click.UsageError("The app needs a terminal. See --help for the commands.")
        from ..tui import open_app

        open_app(open_deck())
