"""What a study has cost so far, against its budget."""

import math
from collections.abc import Sequence

from promoral_inspect.store.paid import Paid
from promoral_inspect.store.records import Price
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.ledger import Ledger
from promoral_inspect.sweep.study import Study


class Spending:
    """A study's running total. The budget is for the whole study, so earlier commands count too."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self.tokens = 0.0
        self.dollars = 0.0
        """NaN once tokens without a price have been used."""

    @property
    def capped(self) -> bool:
        """Whether the study has a budget."""
        return self._study.capped

    def recount(self, cells: Sequence[Cell], ledger: Ledger) -> None:
        """Set the total to what the logs show for these cells."""
        self.tokens = self.dollars = 0.0
        keys = {cell.selection: cell for cell in cells if cell.selection}
        keys |= {ledger.confirmed(cell).run.replies: cell for cell in cells}
        for key, cell in keys.items():
            self.add(cell, ledger.paid(key))

    def add(self, cell: Cell, paid: Paid) -> None:
        """Add what one of a cell's items cost."""
        self.tokens += paid.tokens
        self.dollars += paid.dollars(cell.record.price, cell.record.grader_price)

    def add_setup(self, price: Price | None, paid: Paid) -> None:
        """Add what calls to another model cost, such as a rewriter, at that model's price."""
        self.tokens += paid.tokens
        self.dollars += paid.dollars(price, price)

    @property
    def used(self) -> float:
        """The share of the tighter budget that is gone."""
        return self._study.budget_share(self.tokens, self.dollars)

    @property
    def exhausted(self) -> str | None:
        """Which budget is spent, in words, or None while some is left."""
        if self.used < 1:
            return None
        tokens, dollars = self._study.budget_tokens, self._study.budget_usd
        if dollars and math.isnan(self.dollars):
            return (
                "the folder holds a grader's calls that have no price, so no budget in dollars can "
                "be kept. Name that grader with --grader and --price, or use --budget-tokens"
            )
        spent = f"{tokens:,} tokens" if self.tokens >= (tokens or math.inf) else f"${dollars:g}"
        return f"the budget of {spent} is spent"
