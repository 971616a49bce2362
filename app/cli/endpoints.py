"""The `providers` commands."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING

import click

from ...providers import urls
from ...providers.profile import API_MODES
from .common import (
    Group,
    dry_run_option,
    json_option,
    open_deck,
    preview_and_commit,
    print_columns,
    print_json,
    report_findings,
    say,
    yes_option,
)

if TYPE_CHECKING:
    from ...providers.deck import Deck
    from ...providers.directory import Provider
    from ...providers.shapes import Json


_COLUMNS: dict[str, Callable[[Json], str]] = {
    "": lambda row: "●" if row["ready"] else "",
    "Provider": itemgetter("name"),
    "Origin": itemgetter("origin"),
    "api_mode": itemgetter("api_mode"),
    "Address": lambda row: row["base_url"] or "",
}


@click.group("providers", cls=Group)
def providers_command() -> None:
    """List providers, add an endpoint or start a plugin."""


@providers_command.command("list")
@click.option("--local", is_flag=True, help="Also look for servers on their usual local ports.")
@json_option
def list_providers(local: bool, as_json: bool) -> None:
    """List every provider. ● marks those that are ready to use."""

    from ...providers.switching.probe import find_local_servers

    deck = open_deck()
    if local:
        find_local_servers(deck)
    ready = deck.pools.ready
    rows = [_row(deck, each, each.name in ready) for each in deck.directory.everything()]
    rows.sort(key=lambda row: not row["ready"])
    report_findings(deck)
    if as_json:
        print_json(rows)
    else:
        print_columns(rows, _COLUMNS)


def _row(deck: Deck, provider: Provider, ready: bool) -> Json:
    from ...providers.switching import api_mode

    url = deck.pools.address(provider)
    setting = provider.entry.api_mode if provider.entry else ""
    return {
        "name": provider.name,
        "api_mode": api_mode.decide(deck, provider, "", url, setting, as_hermes=False)[0],
        "base_url": urls.without_secrets(url) or None,
        "origin": provider.origin,
        "label": provider.profile.label,
        "aliases": list(provider.profile.aliases),
        "ready": ready,
        "retired": provider.profile.retired or None,
    }


@providers_command.command("add")
@click.argument("name")
@click.argument("url")
@click.option("--api-mode", type=click.Choice(API_MODES), help="Else it follows from the URL.")
@click.option("--key-env", metavar="VARIABLE", help="The variable that holds its key.")
@dry_run_option
@yes_option
def add_endpoint(
    name: str, url: str, api_mode: str | None, key_env: str | None, dry_run: bool, yes: bool
) -> None:
    """Add or edit an endpoint. The default model stays as it is."""
    from ...providers.routing.endpoints import save_endpoint

    preview_and_commit(lambda deck: save_endpoint(deck, name, url, api_mode, key_env), yes, dry_run)


@providers_command.command("remove")
@click.argument("name")
@dry_run_option
@yes_option
def remove_endpoint(name: str, dry_run: bool, yes: bool) -> None:
    """Remove an endpoint from config.yaml."""
    from ...providers.routing import endpoints

    preview_and_commit(lambda deck: endpoints.remove_endpoint(deck, name), yes, dry_run)


@providers_command.command("new")
@click.argument("name")
def new_plugin(name: str) -> None:
    """Write a starter provider plugin into the Hermes home."""
    from ...providers.starter_plugin import write_starter

    folder = write_starter(open_deck().home, name)
    say(f"Wrote {folder}. Put the real address and models in __init__.py.")
