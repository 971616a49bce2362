"""The `preset` commands."""

from pathlib import Path

import click
from msgspec.structs import asdict

from ...providers.routing import presets
from .common import (
    Group,
    dry_run_option,
    json_option,
    open_deck,
    preview_and_commit,
    print_json,
    print_table,
    say,
    yes_option,
)


@click.group("preset", cls=Group)
def preset_command() -> None:
    """Save and apply a main model, fallbacks and side tasks together.

    \b
    Example: modeldeck preset save cheap
    """


@preset_command.command("list")
@json_option
def list_presets(as_json: bool) -> None:
    """List the saved presets."""
    saved = presets.saved(open_deck())
    if as_json:
        print_json([{"name": name, **asdict(preset)} for name, preset in saved.items()])
    elif saved:
        print_table((name, preset.summary) for name, preset in saved.items())
    else:
        say("None yet. `modeldeck preset save NAME` keeps the present routing.")


@preset_command.command("save")
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Replace a preset of that name.")
def save_preset(name: str, yes: bool) -> None:
    """Save the home's present routing."""
    deck = open_deck()
    preset = presets.capture(deck)
    presets.save(deck, name, preset, overwrite=yes)
    say(f"Saved {name}: {preset.summary}")


@preset_command.command("apply")
@click.argument("name")
@dry_run_option
@yes_option
def apply_preset(name: str, dry_run: bool, yes: bool) -> None:
    """Apply a preset in one write."""
    preview_and_commit(lambda deck: presets.plan_apply(deck, name), yes, dry_run)


@preset_command.command("delete")
@click.argument("name")
def delete_preset(name: str) -> None:
    """Delete a preset."""
    presets.delete(open_deck(), name)
    say(f"Deleted {name}.")


@preset_command.command("export")
@click.argument("name")
def export_preset(name: str) -> None:
    """Print a preset as JSON. It holds no keys."""
    print_json(presets.named(open_deck(), name))


@preset_command.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--name", help="Else the file's name.")
@click.option("--yes", "-y", is_flag=True, help="Replace a preset of that name.")
def import_preset(file: Path, name: str | None, yes: bool) -> None:
    """Save a preset from an exported file."""
    name = name or file.stem
    preset = presets.read_file(file)
    presets.save(open_deck(), name, preset, overwrite=yes)
    say(f"Saved {name}: {preset.summary}")
