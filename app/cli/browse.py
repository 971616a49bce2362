"""Looking: models, providers, status and tools."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from ...providers import urls
from ...providers.errors import DeckError
from ...providers.profile import API_MODES
from ...providers.text import count, price
from .common import (
    Command,
    Group,
    complain,
    dry_run_option,
    json_option,
    open_deck,
    preview_and_commit,
    print_json,
    print_table,
    report_findings,
    say,
    yes_option,
)

if TYPE_CHECKING:
    from ...providers.catalog.model import Model
    from ...providers.deck import Deck
    from ...providers.shapes import Json


def refreshed(deck: Deck) -> Deck:
    """With a fresh catalogue, if one can be had."""
    from ...providers.routing.compare import refresh_catalog

    try:
        for line in refresh_catalog(deck):
            complain(line)
    except DeckError as error:
        complain(f"{error} Using {deck.catalog.description}.")
    return deck.reread()


def model_json(model: Model) -> Json:
    return {
        "provider": model.provider,
        "id": model.id,
        "name": model.name or None,
        "context": model.context,
        "output": model.output,
        "input_price": model.input_price,
        "output_price": model.output_price,
        "tools": model.tools,
        "vision": model.vision,
        "reasoning": model.reasoning,
        "released": model.released or None,
        "hidden": model.hidden or None,
        "suspect": model.suspect,
    }


@click.command("models", cls=Command)
@click.argument("query", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Include models that do not suit an agent.")
@click.option(
    "--refresh", is_flag=True, help="Fetch the catalogue and your providers' lists first."
)
@json_option
def models_command(query: tuple[str, ...], everything: bool, refresh: bool, as_json: bool) -> None:
    """Search the catalogue.

    \b
    Words match names. Filters: tools vision reasoning open free ready,
    ctx>=200k, in<1, out<=5, provider:zai, sort:price|context|newest|name.
    Example: modeldeck models vision 'ctx>=200k' ready sort:price
    """
    from ...providers.catalog.query import QueryError, parse

    try:
        parsed = parse(" ".join(query))
    except QueryError as error:
        raise click.UsageError(str(error)) from None
    deck = open_deck()
    if refresh:
        from ...providers.switching.probe import probe_configured

        probe_configured(deck, again=True)
        deck = refreshed(deck)
    rows = deck.shelf.search(parsed, hidden=everything)
    for name in () if rows else parsed.providers:
        deck.directory.require(name)
    report_findings(deck)
    if deck.catalog.problem:
        complain(f"Warning: {deck.catalog.problem}; using {deck.catalog.description}.")
    if as_json:
        print_json([model_json(model) for model in rows])
    elif rows:
        cells = (
            (
                m.provider,
                m.id,
                count(m.context),
                price(m.input_price),
                price(m.output_price),
                m.hidden or " ".join(m.abilities),
            )
            for m in rows
        )
        print_table(cells, ("Provider", "Model", "Context", "In $", "Out $", ""), right=(2, 3, 4))
    else:
        complain("No model matches." + ("" if everything else " --all includes the hidden ones."))


@click.command("status", cls=Command)
@click.option("--refresh", is_flag=True, help="Ask the endpoints for their windows first.")
@json_option
def status_command(refresh: bool, as_json: bool) -> None:
    """Show the global and session routes."""
    from ...providers.credentials.credential import readiness
    from ...providers.switching.resolve import global_route, resolve, session_route

    deck = open_deck()
    if refresh:
        from ...providers.switching.probe import probe

        for route in filter(None, (global_route(deck), session_route(deck))):
            probe(deck, route, again=True)
        deck = deck.reread()
    once = deck.session.once and resolve(deck, deck.session.once)
    routes = {"global": global_route(deck), "session": session_route(deck), "once": once}
    if as_json:
        about = {
            "hermes_version": deck.hermes.version,
            "rules": deck.hermes.basis,
            "home": str(deck.home.path),
        }
        found = {scope: route and route.to_json() for scope, route in routes.items()}
        print_json(about | found | {"warnings": [finding.message for finding in deck.findings]})
    else:
        rows = [("Home", str(deck.home.path)), ("Rules", deck.hermes.basis)]
        for scope, route in routes.items():
            if route:
                keys = readiness(route.keys, route.model) if route.needs_key else "no key needed"
                rows += [
                    (scope.capitalize(), route.name),
                    ("", f"{urls.display(route.base_url)}, {route.api_mode}, {keys}"),
                ][: 2 if route.base_url else 1]
                rows += [
                    (
                        "",
                        route.problem or f"context {route.window.tokens:,} ({route.window.source})",
                    )
                ]
            elif scope != "once":
                rows.append((scope.capitalize(), "none"))
        print_table(rows)
    if report_findings(deck):
        sys.exit(1)


@click.command("tools", cls=Command)
@click.option("--measure", is_flag=True, help="Start each MCP server once to list its tools.")
@json_option
def tools_command(measure: bool, as_json: bool) -> None:
    """Show the size of each MCP server's tools, and whether they fold."""
    from ...providers.switching import folding, report
    from ...providers.switching.mcp_tools import Inventory, tokens_in
    from ...providers.switching.plan import folding_json
    from ...providers.switching.resolve import global_route, session_route

    deck, failures = open_deck(), dict[str, str]()
    if deck.config.error:
        raise deck.config.error
    if measure:
        import asyncio

        from ...providers.switching import mcp_client

        failures = asyncio.run(
            mcp_client.measure(deck, lambda name, cause: complain(f"{name}: {cause or 'measured'}"))
        )
    servers, main = Inventory(deck).servers, global_route(deck)
    route = main or session_route(deck)
    result = route and folding.forecast(
        deck, route, servers, as_hermes=bool(main) and deck.hermes.present
    )
    if as_json:
        sizes = [
            {
                "name": server.name,
                "tools": len(server.tools) if server.source else None,
                "tokens": tokens_in(sum(tool.characters for tool in server.tools))
                if server.source
                else None,
                "source": server.source or None,
                "error": failures.get(server.name),
            }
            for server in servers
        ]
        print_json({"servers": sizes, "folding": result and folding_json(result)})
    elif not servers:
        say("config.yaml has no MCP servers.")
    else:
        print_table(report.tools_by_server(servers, result), right=(1, 2))
        if result:
            say(f"\n{result.summary.capitalize()}. {report.folding_rule(result)}")
    if failures:
        sys.exit(1)


@click.group("providers", cls=Group)
def providers_command() -> None:
    """List providers, add an endpoint or start a plugin."""


@providers_command.command("list")
@click.option("--local", is_flag=True, help="Also look for servers on their usual local ports.")
@json_option
def list_providers(local: bool, as_json: bool) -> None:
    """List every provider. ● marks those that are ready to use."""
    from ...providers.switching import api_mode
    from ...providers.switching.probe import find_local_servers

    deck = open_deck()
    if local:
        find_local_servers(deck)
    ready, rows = deck.pools.ready, list["Json"]()
    for provider in sorted(
        deck.directory.everything(), key=lambda provider: provider.name not in ready
    ):
        url, setting = (
            deck.pools.address(provider),
            provider.entry.api_mode if provider.entry else "",
        )
        rows.append(
            {
                "name": provider.name,
                "api_mode": api_mode.decide(deck, provider, "", url, setting, as_hermes=False)[0],
                "base_url": urls.without_secrets(url) or None,
                "origin": provider.origin,
                "label": provider.profile.label,
                "aliases": list(provider.profile.aliases),
                "ready": provider.name in ready,
                "retired": provider.profile.retired or None,
            }
        )
    report_findings(deck)
    if as_json:
        return print_json(rows)
    cells = (
        ("●" * row["ready"], row["name"], row["origin"], row["api_mode"], row["base_url"] or "")
        for row in rows
    )
    return print_table(cells, ("", "Provider", "Origin", "api_mode", "Address"))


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

    say(
        f"Wrote {write_starter(open_deck().home, name)}. "
        "Put the real address and models in __init__.py."
    )
