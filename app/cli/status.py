"""What is in force now: `status` and `tools`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ...providers import urls
from .common import (
    Command,
    complain,
    json_option,
    open_deck,
    print_json,
    print_table,
    report_findings,
    say,
)

if TYPE_CHECKING:
    from ...providers.route import Route
    from ...providers.shapes import Json
    from ...providers.switching.mcp_tools import Server


SERVER_HEADINGS = ("MCP server", ">Tools", ">Size", "")


@click.command("status", cls=Command)
@click.option("--refresh", is_flag=True, help="Ask the endpoints for their windows first.")
@json_option
def status_command(refresh: bool, as_json: bool) -> None:
    """Show the global and session routes."""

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
            if route or scope != "once":
                rows += _route_rows(scope.capitalize(), route)
        print_table(rows)
    if report_findings(deck):
        sys.exit(1)


def _route_rows(label: str, route: Route | None) -> Iterator[tuple[str, str]]:
    yield label, route.name if route else "none"
    if route and route.base_url:
        yield "", f"{urls.display(route.base_url)}, {route.api_mode}, {route.key_health}"
    if route:
        yield "", route.problem or f"context {route.window.tokens:,} ({route.window.source})"


@click.command("tools", cls=Command)
@click.option("--measure", is_flag=True, help="Start each MCP server once to list its tools.")
@json_option
def tools_command(measure: bool, as_json: bool) -> None:
    """Show the size of each MCP server's tools, and whether they fold."""
    from ...providers.switching import folding, report
    from ...providers.switching.mcp_tools import known_servers
    from ...providers.switching.plan import folding_json
    from ...providers.switching.resolve import global_route, session_route

    deck, failures = open_deck(), dict[str, str]()
    if deck.config.error:
        raise deck.config.error
    if measure:
        import asyncio

        from ...providers.switching import mcp_client

        failures = asyncio.run(mcp_client.measure(deck, complain))
    servers, main = known_servers(deck), global_route(deck)
    route = main or session_route(deck)
    as_hermes = main is not None and deck.hermes.present
    result = route and folding.forecast(deck, route, servers, as_hermes=as_hermes)
    if as_json:
        sizes = [_server_json(server) | {"error": failures.get(server.name)} for server in servers]
        print_json({"servers": sizes, "folding": result and folding_json(result)})
    elif not servers:
        say("config.yaml has no MCP servers.")
    else:
        print_table(report.tools_by_server(servers, result), SERVER_HEADINGS)
        if result:
            say(f"\n{result.summary.capitalize()}. {report.folding_rule(result)}")
    if failures:
        sys.exit(1)


def _server_json(server: Server) -> Json:
    return {
        "name": server.name,
        "tools": len(server.tools) if server.source else None,
        "tokens": server.tokens if server.source else None,
        "source": server.source or None,
    }
