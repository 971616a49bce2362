"""The `models` command."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from ...providers.errors import DeckError
from ...providers.text import count, price
from .common import (
    Command,
    complain,
    json_option,
    open_deck,
    print_columns,
    print_json,
    report_findings,
)

if TYPE_CHECKING:
    from ...providers.catalog.model import Model
    from ...providers.deck import Deck
    from ...providers.shapes import Json


_COLUMNS: dict[str, Callable[[Model], str]] = {
    "Provider": lambda model: model.provider,
    "Model": lambda model: model.id,
    ">Context": lambda model: count(model.context),
    ">In $": lambda model: price(model.input_price),
    ">Out $": lambda model: price(model.output_price),
    "": lambda model: model.hidden or " ".join(model.abilities),
}


def refreshed(deck: Deck) -> Deck:
    """With a fresh catalogue, if one can be had."""
    from ...providers.routing.news import refresh_catalog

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
@click.option("--refresh", is_flag=True, help="Fetch the catalogue and your providers' lists.")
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
    if not rows:
        from ...providers.switching.probe import probe_unlisted

        for name in parsed.providers:
            deck.directory.require(name)  # a misspelt one is the likely cause
        if probe_unlisted(deck):
            rows = deck.after_probing().shelf.search(parsed, hidden=everything)
    report_findings(deck)
    if deck.catalog.problem:
        complain(f"Warning: {deck.catalog.problem}; using {deck.catalog.description}.")
    if as_json:
        print_json([model_json(model) for model in rows])
    elif rows:
        print_columns(rows, _COLUMNS)
    else:
        complain("No model matches." + ("" if everything else " --all includes the hidden ones."))
