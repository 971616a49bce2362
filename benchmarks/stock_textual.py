"""The yardsticks: an empty Textual app, or with `table`, a stock DataTable refilled on each key."""

import sys

from textual.app import App
from textual.widgets import Static


class Bare(App):
    def compose(self):
        yield Static("ready")


class Table(App):
    refills = 0

    def compose(self):
        from textual.widgets import DataTable

        from modeldeck.providers.deck import Deck

        models = Deck().shelf.index(hidden=False).rows
        self.rows = [(m.id, m.provider, m.context, m.input_price, m.output_price) for m in models]
        self.table = DataTable()
        self.table.add_columns("ready", "Provider", "Context", "In", "Out")
        yield self.table

    def on_key(self):
        self.refills += 1
        self.table.clear()
        self.table.add_rows([(f"refill{self.refills}",), *self.rows])


(Table if sys.argv[1:] else Bare)().run()
