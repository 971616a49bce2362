"""The `doctor` command."""

import sys

import click

from ...providers.routing import doctor
from ...providers.text import plural
from .common import (
    Command,
    complain,
    confirm,
    json_option,
    open_deck,
    print_change,
    print_json,
    refuse_if_blocked,
    say,
    yes_option,
)

_MARKS = {"error": ("✗", "red"), "warning": ("!", "yellow"), "note": ("·", None)}


@click.command("doctor", cls=Command)
@click.option("--fix", is_flag=True, help="Preview and apply the fixes that need no decision.")
@yes_option
@json_option
def doctor_command(fix: bool, yes: bool, as_json: bool) -> None:
    """Find what is wrong in the home. Exits 1 if there is an error."""
    deck = open_deck()
    doctor.ask_endpoints(deck)
    deck = deck.after_probing()
    findings = doctor.examine(deck)
    if fix and (fixable := [finding for finding in findings if finding.fixable]):
        change = doctor.plan_fix(deck, fixable)
        if not as_json:
            print_change(change)
        refuse_if_blocked(change)
        confirm("Apply?", yes)
        doctor.fix(deck, fixable, change)
        complain(f"Done: fixed {plural(len(fixable), 'finding')}.\n")
        findings = doctor.examine(deck.reread())
    if as_json:
        print_json([finding.to_json() for finding in findings])
    else:
        for finding in findings:
            mark, colour = _MARKS[finding.level]
            say(f"{mark} {finding.message}.", colour)
            if finding.fix:
                say(f"  {'--fix will' if finding.fixable else 'To do:'} {finding.fix}.")
        if not findings:
            say("Nothing is wrong.", "green")
    if any(finding.level == "error" for finding in findings):
        sys.exit(1)
