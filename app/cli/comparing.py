"""The `compare` command."""

import click

from ...providers.routing import compare
from ...providers.switching import report
from ...providers.text import price
from .common import Command, json_option, open_deck, print_json, print_table
from .models import model_json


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
    routes = [
        compare.route_of(deck, model)
        for model in (found if found[1:] else deck.shelf.index(hidden=True).copies_of(found[0]))
    ]
    if as_json:
        print_json(
            [
                model_json(r.facts) | {"api_mode": r.api_mode, "keys": compare.key_health(r)}
                for r in routes
            ]
        )
    elif found[1:]:
        print_table(
            ("≠" * (len(set(values)) > 1), aspect, *values)
            for aspect, values in compare.side_by_side(routes)
        )
    else:
        rows = (
            (
                r.provider.name,
                r.model,
                price(r.facts.input_price),
                price(r.facts.output_price),
                report.window_size(r.window),
                r.api_mode,
                compare.key_health(r),
            )
            for r in routes
        )
        print_table(
            rows,
            ("Provider", "Model", "In $", "Out $", "Context", "api_mode", "Keys"),
            right=(2, 3, 4),
        )
