"""The `keys` commands."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import click

from ...providers import urls
from ...providers.credentials.pools import STRATEGIES
from ...providers.errors import DeckError
from ...providers.text import clock_time, joined
from .common import (
    Group,
    complain,
    confirm,
    dry_run_option,
    json_option,
    open_deck,
    preview_and_commit,
    print_columns,
    print_json,
    print_table,
    report_findings,
    say,
    yes_option,
)

if TYPE_CHECKING:
    from ...providers.credentials.credential import Credential
    from ...providers.deck import Deck
    from ...providers.directory import Provider


def _keys_of(deck: Deck, name: str | None) -> list[Credential]:
    return list(deck.pools.keys(deck.directory.require(name))) if name else deck.pools.every_key()


def _one_key(provider_name: str, reference: str) -> tuple[Deck, Provider, Credential]:
    from ...providers.credentials.manage import find_key

    deck = open_deck()
    provider = deck.directory.require(provider_name)
    return deck, provider, find_key(deck, provider, reference)


class _KeysGroup(Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Stops before a usage error can repeat a key that was typed as an argument."""
        if "login" not in args and any(re.search(r"(?=[^\W_]*\d)[^\W_]{20}", a) for a in args):
            raise click.UsageError(
                "That looks like a key, and your shell's history now has it. "
                "Run `modeldeck keys add PROVIDER`, and paste the key at the prompt."
            )
        return super().parse_args(ctx, args)


@click.group("keys", cls=_KeysGroup)
def keys_command() -> None:
    """Manage credential pools, the keyring and logins.

    \b
    KEY is a key's id or label, as `keys list` shows them.
    Example: modeldeck keys add openrouter --label work
    """


@keys_command.command("list")
@click.argument("provider", required=False)
@json_option
def list_keys(provider: str | None, as_json: bool) -> None:
    """List keys from every source, in the order they are tried. ▸ marks the next."""
    from ...providers.credentials.reverts import noticed

    deck = open_deck()
    keys = _keys_of(deck, provider)
    if as_json:
        print_json([key.to_json() | {"next": deck.pools.is_next(key)} for key in keys])
    elif keys:
        _print_keys(deck, keys)
    else:
        say(f"No keys yet. Add one with `modeldeck keys add {provider or 'PROVIDER'}`.")
    for message in noticed(deck):
        complain(f"Warning: {message}")
    if report_findings(deck):
        sys.exit(1)


def _state(key: Credential) -> str:
    until = f" until {clock_time(back)}" if (back := key.retry_at()) else ""
    return joined(": ", f"{key.status()}{until}", key.explanation())


def _print_keys(deck: Deck, keys: list[Credential]) -> None:
    columns: dict[str, Callable[[Credential], str]] = {
        "": lambda key: "▸" if deck.pools.is_next(key) else "",
        "Provider": lambda key: key.provider,
        "Id": lambda key: key.id,
        "Label": lambda key: key.label,
        "Key": lambda key: key.masked,
        "Where": lambda key: key.place,
        "Endpoint": lambda key: urls.host(key.endpoint),
        ">Uses": lambda key: str(key.uses),
        "Status": _state,
    }
    print_columns(keys, columns)


@keys_command.command("add")
@click.argument("provider")
@click.option("--label", default="", help="A name to tell it from the others.")
@click.option("--store", type=click.Choice(["keyring", "file"]), help="Else the keyring, if any.")
@yes_option
def add_key(provider: str, label: str, store: Literal["keyring", "file"] | None, yes: bool) -> None:
    """Add a key, read from standard input or a hidden prompt."""
    from ...providers.credentials import manage

    deck = open_deck()
    target = deck.directory.require(provider)
    host = urls.host(manage.key_address(deck, target))
    if sys.stdin.isatty():
        pasted = click.prompt(f"Key for {host}", hide_input=True, err=True)
    else:
        pasted = sys.stdin.read(65_536)
    say(manage.add(deck, target, pasted, label, store))


@keys_command.command("remove")
@click.argument("provider")
@click.argument("key")
@yes_option
def remove_key(provider: str, key: str, yes: bool) -> None:
    """Remove a key from its pool, and from where it lives."""
    from ...providers.credentials import manage

    deck, owner, found = _one_key(provider, key)
    confirm(manage.removal_effect(found), yes)
    manage.remove(deck, owner, found)
    say(f"Removed {found.label}.")


@keys_command.command("rename")
@click.argument("provider")
@click.argument("key")
@click.argument("label")
def rename_key(provider: str, key: str, label: str) -> None:
    """Change a key's label."""
    from ...providers.credentials import manage

    deck, _, found = _one_key(provider, key)
    manage.rename(deck, found, label)
    say(f"{found.label} is now {label}.")


@keys_command.command("move")
@click.argument("provider")
@click.argument("key")
@click.argument("position", type=click.IntRange(min=1))
def move_key(provider: str, key: str, position: int) -> None:
    """Move a key within its pool. Position 1 is tried first."""
    from ...providers.credentials import manage

    deck, owner, found = _one_key(provider, key)
    manage.move(deck, owner, found, position)
    say(", ".join(each.label for each in deck.reread().pools.keys(owner)))


@keys_command.command("reset")
@click.argument("provider")
@click.argument("key")
@yes_option
def reset_key(provider: str, key: str, yes: bool) -> None:
    """End one key's cooldown."""
    from ...providers.credentials import manage

    say(manage.reset(*_one_key(provider, key)))


@keys_command.command("strategy")
@click.argument("provider")
@click.argument("strategy", type=click.Choice(STRATEGIES))
@dry_run_option
@yes_option
def set_strategy(provider: str, strategy: str, dry_run: bool, yes: bool) -> None:
    """Choose how the next key is picked."""
    from ...providers.credentials.manage import plan_strategy

    preview_and_commit(
        lambda deck: plan_strategy(deck, deck.directory.require(provider), strategy), yes, dry_run
    )


@keys_command.command("check")
@click.argument("provider", required=False)
@click.argument("key", required=False)
@json_option
def check_keys(provider: str | None, key: str | None, as_json: bool) -> None:
    """Test keys at no cost. Exits 1 if one is invalid or out of credit."""
    from ...providers import background
    from ...providers.credentials.check import check

    deck = open_deck()
    keys = [_one_key(provider, key)[2]] if provider and key else _keys_of(deck, provider)
    verdicts = background.gather(lambda each: check(deck, each), keys)
    results = list(zip(keys, verdicts, strict=True))
    if as_json:
        print_json([k.to_json() | {"check": v.state, "detail": v.detail} for k, v in results])
    elif results:
        print_table((each.provider, each.label, each.masked, *verdict) for each, verdict in results)
    else:
        say("No keys to check.")
    failed = any(verdict.state in ("invalid", "no credit") for verdict in verdicts)
    if report_findings(deck) or failed:
        sys.exit(1)


@keys_command.command("login")
@click.argument("provider")
@click.option("--client-id", default="", help="Your own OAuth app, where one is needed.")
def log_in(provider: str, client_id: str) -> None:
    """Sign in with OAuth. Hermes's own logins are handed over to Hermes."""
    import threading

    from ...providers.credentials import logins
    from ...providers.switching.launch import run_to_its_end

    deck = open_deck()
    target = deck.directory.require(provider)
    if command := logins.hermes_login_command(deck, target):
        sys.exit(run_to_its_end(command, {}))

    say(logins.sign_in(deck, target, lambda prompt: say(str(prompt)), threading.Event(), client_id))


@keys_command.command("secure")
@click.option("--back", is_flag=True, help="Move the keys out of the keyring again.")
@dry_run_option
@yes_option
def secure_keys(back: bool, dry_run: bool, yes: bool) -> None:
    """Move plain keys from .env, config.yaml and auth.json into the OS keyring."""
    from ...providers.credentials import secure

    deck = open_deck()
    lines = secure.preview(deck, back=back)
    say("\n".join(lines) or "There are no keys to move.")
    if lines and not dry_run:
        confirm("Move them?", yes)
        say(secure.restore(deck) if back else secure.secure(deck, complain))


@keys_command.command("bridge")
@click.argument("action", type=click.Choice(["show", "check", "install", "remove"]), default="show")
@yes_option
def manage_bridge(action: str, yes: bool) -> None:
    """Show, check, install or remove what gives Hermes the keyring's keys."""
    from ...providers.credentials import bridge

    deck = open_deck()
    if action == "check":
        return say(bridge.check(deck))
    if action == "install":
        bridge.install(deck)
    if action == "remove":
        if not bridge.installed(deck):
            raise DeckError("No bridge is installed.")
        confirm("Hermes will no longer get the keys in the keyring. Remove the bridge?", yes)
        bridge.remove(deck)
    return say(bridge.describe(deck.reread()))
