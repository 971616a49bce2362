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
        chain = " → ".join(
            f"{choice.provider} · {choice.model}" for choice in (self.main, *self.fallbacks)
        )
        return chain + (f"; {', '.join(self.tasks)}" if self.tasks else "")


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

    def shareable(choice: Choice) -> Choice:
        return replace(choice, base_url=urls.without_secrets(choice.base_url))

    chosen = [slot for slot in slots.all_slots(deck) if not slot.auto]
    return Preset(
        shareable(main),
        [shareable(slot.route.choice) for slot in chosen if slot.kind == "fallback"],
        {
            slot.name: shareable(slot.route.choice)
            for slot in chosen
            if slot.kind in ("task", "delegation")
        },
    )


def save(deck: Deck, name: str, preset: Preset, *, overwrite: bool = False) -> None:
    with deck.own.editing("presets", dict[str, Preset]) as presets:
        if presets.get(name := edits.checked_name(name), preset) != preset and not overwrite:
            raise DeckError(
                f"There is already a preset {name}. Delete it first, or use another name."
            )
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
    return replace(
        naming.at_url(deck, choice.base_url, choice.model), api_mode=choice.api_mode, pin=choice.pin
    )


def plan_apply(deck: Deck, name: str) -> Change:
    """The steps are worked out one upon another, then written as one."""
    preset, stage = named(deck, name), deck
    steps = [plan_switch(deck, _in_this_home(deck, preset.main), "global", Context([])).change]

    def then() -> Deck:
        return deck.with_config(steps[-1].after)

    stage = then()
    chain = [resolve(stage, _in_this_home(deck, choice)) for choice in preset.fallbacks]
    steps.append(_replace_chain(stage, chain))
    for task in slots.task_names(deck):
        stage = then()
        if task in preset.tasks and not _already(stage, task, preset.tasks[task]):
            steps.append(edits.set_task(stage, task, _in_this_home(deck, preset.tasks[task])))
        elif (
            task not in preset.tasks
            and (
                slot := slots.side_task(
                    stage, task, chain[0] if chain else resolve(stage, preset.main)
                )
            )
            and not slot.auto
        ):
            steps.append(edits.remove(stage, slot))
    warnings = [
        warning for step in steps for warning in step.warnings if "side tasks stay" not in warning
    ]
    blockers = tuple(blocker for step in steps for blocker in step.blockers)
    return replace(
        steps[0],
        title=f"preset {name}",
        after=steps[-1].after,
        warnings=tuple(dict.fromkeys(warnings)),
        blockers=blockers,
    )


def _already(deck: Deck, task: str, choice: Choice) -> bool:
    return any(
        slot.name == task and slot.route.choice == choice for slot in slots.pinned_side_tasks(deck)
    )


def _replace_chain(deck: Deck, chain: list[Route]) -> Change:
    """A fallback that stays keeps its own settings, its key among them."""
    present = {slot.route.choice: slot for slot in slots.fallbacks(deck)}
    wanted = [
        dig(deck.config.raw, *present[r.choice].path)
        if r.choice in present
        else edits.slot_fields(r)
        for r in chain
    ]
    changes: list[Edit] = edits.chain_edits(deck, wanted) if wanted or present else []
    warnings, blockers = list[str](), list[str]()
    for route in (route for route in chain if route.choice not in present):
        changes += edits.entry_edits(deck, route)
        more_warnings, more_blockers = edits.fitness(deck, route, runs_the_agent=True)
        warnings, blockers = warnings + more_warnings, blockers + more_blockers
    return draft(deck, "fallbacks", changes, warnings=warnings, blockers=blockers)
