"""Examines a home, and applies the fixes that need no decision."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from .. import background
from ..errors import DeckError
from ..findings import Finding, note, warning
from ..switching.change import Change, commit, draft
from ..switching.probe import probe
from . import doctor_config, doctor_keys, doctor_routes, slots

if TYPE_CHECKING:
    from ..deck import Deck

_STALE_CATALOGUE_SECONDS = 7 * 86_400
_LEVELS = ("error", "warning", "note")


def ask_endpoints(deck: Deck) -> None:
    """The network part. Run it first, or again later, to include reachability and live windows."""
    routes = (slot.route for slot in slots.all_slots(deck))
    askable = (route for route in routes if route.provider.profile.supports_health_check)
    distinct = {(route.base_url, route.model): route for route in askable}
    background.gather(lambda route: probe(deck, route, again=True), distinct.values())


def examine(deck: Deck) -> list[Finding]:
    used = [slot for slot in slots.all_slots(deck) if not slot.auto]
    findings = [
        *deck.findings,
        *doctor_config.examine(deck),
        *doctor_routes.examine(deck, used),
        *_sources(deck),
        *doctor_keys.examine(deck, used),
    ]
    unique = {finding.message: finding for finding in findings}
    return sorted(unique.values(), key=lambda finding: _LEVELS.index(finding.level))


def plan_fix(deck: Deck, findings: list[Finding]) -> Change:
    edits = [edit for finding in findings for edit in finding.edits]
    repairs = [f"Also, and not covered by undo: {each.fix}." for each in findings if each.repair]
    return draft(deck, "doctor's fix", edits, warnings=repairs)


def fix(deck: Deck, findings: list[Finding], change: Change) -> None:
    commit(deck, change)
    for finding in findings:
        if finding.repair:
            try:
                finding.repair()
            except OSError as error:
                raise DeckError(f"Could not {finding.fix}: {error.strerror}.") from None


def _sources(deck: Deck) -> Iterator[Finding]:
    """How far the catalogue and the rules behind every forecast can be trusted."""
    catalog, hermes = deck.catalog, deck.hermes

    def refresh() -> None:
        with suppress(DeckError):  # if it fails, the finding simply stays
            deck.catalogs.refresh()

    if catalog.problem:
        yield warning(f"A catalogue copy was skipped: {catalog.problem}")
    if time.time() - catalog.fetched_at > _STALE_CATALOGUE_SECONDS:
        message = f"The catalogue is stale: {catalog.description}"
        if deck.catalogs.due:
            yield note(message, "refresh the catalogue", repair=refresh)
        else:
            yield note(message, "run `modeldeck models --refresh`")
    if hermes.present and (hermes.version is None or hermes.newer_than_known):
        yield note(hermes.basis, "set MODELDECK_HERMES_VERSION if that is wrong")
