"""The `modeldeck` program."""

import gc
import os
import sys


def main() -> None:
    gc.disable()  # most commands end before collecting pays; the others call `resume_collecting`
    os.environ.setdefault("TEXTUAL_FPS", "240")  # a repaint waits for the next tick; idle has none
    try:
        if sys.argv[1:] or not sys.stdout.isatty():
            from .cli import cli

            cli(prog_name="modeldeck")
        else:  # nothing to parse, so the app need not wait for the parser to load
            from ..providers.deck import Deck
            from .tui import open_app

            open_app(Deck())
    except Exception as error:
        import traceback

        from ..providers.errors import DeckError
        from ..providers.text import printable

        # Through the redactor, since a message may quote a key.
        report = f"Error: {error}" if isinstance(error, DeckError) else traceback.format_exc()
        sys.exit(printable(report))
    finally:
        gc.freeze()  # so that leaving does not first walk every object
