"""A main model, its fallbacks and its side tasks under one name. A preset holds no secret."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from .. import files, urls
from ..errors import DeckError, FileError
from ..findings import Edit
from ..home import yaml_text
from ..home.config import LIMIT
from ..route import Choice, Route
from ..shapes import dig
from ..switching import naming
from ..switching.change import Change, draft
from ..switching.config_edits import entry_edits
from ..switching.consequences import TASKS_LEFT_BEHIND, unusable
from ..switching.plan import Context, plan_switch
from ..switching.resolve import global_choice, resolve
from . import edits, slots

if TYPE_CHECKING:
    from ..deck import Deck

FORMAT = 1


class Preset(Struct, forbid_unknown_fields=True):
    main: Choice
    fallbacks: list[Choice] = field(default_factory=list[Choice])
    tasks: dict[str, Choice] = field(default_factory=dict[str, Choice])
    format: int = FORMAT

    @property
    def summary(self) -> str:
        chain = [f"{choice.provider} · {choice.model}" for choice in (self.main, *self.fallbacks)]
        return " → ".join(chain) + (f"; {', '.join(self.tasks)}" if self.tasks else "")


def saved(deck: Deck) -> dict[str, Preset]:
    return deck.own.load("presets", dict[str, Preset]) or {}


def named(deck: Deck, name: str) -> Preset:
    if preset := saved(deck).get(edits.checked_name(name)):
        return preset
    raise DeckError(f"There is no preset {name!r}. There is: {', '.join(saved(deck)) or 'none'}.")


def capture(deck: Deck) -> Preset:
    main = global_choice(deck)
    if main is None:
        raise deck.config.error or DeckError("There is no main model to save yet.")
    preset = Preset(_shareable(main))
    for slot in slots.all_slots(deck):
        if slot.kind == "fallback":
            preset.fallbacks.append(_shareable(slot.route.choice))
        elif slot.kind in ("task", "delegation") and not slot.auto:
            preset.tasks[slot.name] = _shareable(slot.route.choice)
    return preset


def _shareable(choice: Choice) -> Choice:
    return replace(choice, base_url=urls.without_secrets(choice.base_url))


def save(deck: Deck, name: str, preset: Preset, *, overwrite: bool = False) -> None:
    name = edits.checked_name(name)
    with deck.own.editing("presets", dict[str, Preset]) as presets:
        if presets.get(name, preset) != preset and not overwrite:
            raise DeckError(f"There is already a preset {name}. Delete it, or use another name.")
        presets[name] = preset


def delete(deck: Deck, name: str) -> None:
    named(deck, name)
    with deck.own.editing("presets", dict[str, Preset]) as presets:
        presets.pop(edits.checked_name(name), None)


def read_file(path: Path) -> Preset:
    """JSON as exported, or the same in YAML."""
    text = files.read_text(path, LIMIT)
    if text is None:
        raise FileError(path, "no such file")
    data = yaml_text.parse(text, path).data
    if dig(data, "format") not in (None, FORMAT, str(FORMAT)):
        raise FileError(path, "written by a newer modeldeck; upgrade to use it")
    try:
        return msgspec.convert(data, Preset, strict=False)
    except msgspec.ValidationError as error:
        raise FileError(path, f"not a modeldeck preset ({error})") from None


def _in_this_home(deck: Deck, choice: Choice) -> Choice:
    """A preset may come from anyone, so its address never gets the key of the provider it names."""
    provider = deck.directory.require(choice.provider)
    if not choice.base_url or choice.base_url == deck.pools.address(provider):
        return replace(choice, provider=provider.name)
    elsewhere = naming.at_url(deck, choice.base_url, choice.model)
    return replace(elsewhere, api_mode=choice.api_mode, pin=choice.pin)


def plan_apply(deck: Deck, name: str) -> Change:
    """The steps are worked out one upon another, then written as one."""
    preset = named(deck, name)
    switch = plan_switch(deck, _in_this_home(deck, preset.main), "global", Context([]))
    stage = deck.with_config(switch.change.after)
    chain = [resolve(stage, _in_this_home(deck, choice)) for choice in preset.fallbacks]
    steps = [switch.change, _replace_chain(stage, chain)]
    tasks = slots.task_names(deck)
    for task in tasks:
        stage = deck.with_config(steps[-1].after)
        if step := _task_step(stage, task, preset.tasks.get(task), switch.after.route):
            steps.append(step)
    # The preset decides the side tasks, so the switch's own warning about them does not hold.
    warnings = [w for step in steps for w in step.warnings if not w.startswith(TASKS_LEFT_BEHIND)]
    warnings += [
        f"This Hermes has no side task {task}, so that part is left out."
        for task in preset.tasks
        if task not in tasks
    ]
    if switch.change.session:
        warnings.append("The session ends, as with any global switch.")
    return replace(
        steps[0],
        title=f"preset {name}",
        after=steps[-1].after,
        warnings=tuple(dict.fromkeys(warnings)),
        blockers=tuple(blocker for step in steps for blocker in step.blockers),
    )


def _task_step(deck: Deck, task: str, wanted: Choice | None, main: Route) -> Change | None:
    """A side task that the preset does not name goes back to auto."""
    slot = slots.side_task(deck, task, main)
    chosen = slot if slot and not slot.auto else None
    if wanted is None:
        return chosen and edits.remove(deck, chosen)
    if chosen and chosen.route.choice == wanted and chosen in slots.pinned_side_tasks(deck):
        return None
    return edits.set_task(deck, _in_this_home(deck, wanted), task)


def _replace_chain(deck: Deck, chain: list[Route]) -> Change:
    """A fallback that stays keeps its own settings, its key among them."""
    now = {slot.route.choice: dig(deck.config.raw, *slot.path) for slot in slots.fallbacks(deck)}
    wanted = [now.get(route.choice) or edits.slot_fields(route) for route in chain]
    changes: list[Edit] = edits.chain_edits(deck, wanted) if wanted or now else []
    warnings: list[str] = []
    blockers: list[str] = []
    for route in chain:
        if route.choice not in now:
            changes += entry_edits(deck, route)
            warnings += edits.cautions(route, runs_the_agent=True)
            blockers += unusable(deck, route)
    return draft(deck, "fallbacks", changes, warnings=warnings, blockers=blockers)
