"""The `compare` command."""

from collections.abc import Callable

import click

from ...providers.route import Route
from ...providers.routing import compare
from ...providers.shapes import Json
from ...providers.text import price
from .common import Command, json_option, open_deck, print_columns, print_json, print_table
from .models import model_json

_OFFER: dict[str, Callable[[Route], str]] = {
    "Provider": lambda route: route.provider.name,
    "Model": lambda route: route.model,
    ">In $": lambda route: price(route.facts.input_price),
    ">Out $": lambda route: price(route.facts.output_price),
    ">Context": lambda route: route.window.size(),
    "api_mode": lambda route: route.api_mode,
    "Keys": lambda route: route.key_health,
}


@click.command("compare", cls=Command)
@click.argument("models", nargs=-1, required=True)
@json_option
def compare_command(models: tuple[str, ...], as_json: bool) -> None:
    """Compare models side by side, or one model at every provider.

    \b
    A model is an id, a family name, or PROVIDER:ID. ≠ marks a difference.
    Example: modeldeck compare sonnet zai:glm-5
    """
    deck = open_deck()
    found = [compare.find_model(deck, name) for name in models]
    if len(models) == 1:
        found = deck.shelf.index(hidden=True).copies_of(found[0])
    routes = [compare.route_of(deck, model) for model in found]
    if as_json:
        print_json([_route_json(route) for route in routes])
    elif len(models) == 1:
        print_columns(routes, _OFFER)
    else:
        print_table(
            ("≠" if len(set(values)) > 1 else "", aspect, *values)
            for aspect, values in compare.side_by_side(routes)
        )


def _route_json(route: Route) -> Json:
    return model_json(route.facts) | {"api_mode": route.api_mode, "keys": route.key_health}
