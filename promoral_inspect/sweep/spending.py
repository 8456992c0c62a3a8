"""What a study has cost so far, against its budget."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from promoral_inspect.store.paid import Cost
from promoral_inspect.sweep.study import Study


class Account(NamedTuple):
    """What a command has bought, what its study has cost with earlier commands, and the folder."""

    command: Cost
    study: Cost
    folder: Cost

    def __str__(self) -> str:
        return (
            f"This command bought {self.command}. The study has cost {self.study}, and the whole "
            f"folder {self.folder}."
        )


@dataclass
class Spending:
    """A study's running total. The budget is for the whole study, so earlier commands count too."""

    study: Study
    total: Cost = field(default_factory=Cost)
    reserved: float = 0
    """The share of the budget that is kept back for later."""

    def share(self, cost: Cost) -> float:
        """Return the share of the tighter budget that a cost takes."""
        return self.study.budget_share(cost.tokens, cost.dollars)

    @property
    def room(self) -> float:
        """The share of the budget that may still be spent now."""
        return 1 - self.reserved - self.share(self.total)

    @property
    def exhausted(self) -> str | None:
        """Why the budget allows no more, in words, or None while it does."""
        tokens, dollars = self.study.budget_tokens, self.study.budget_usd
        if self.room > 0 or not self.study.capped:
            return None
        if self.share(self.total) < 1:
            return "the rest of the budget is reserved"
        if dollars and math.isnan(self.total.dollars):
            return (
                "the folder holds a grader's calls that have no price, so no budget in dollars can "
                "be kept. Name that grader with --grader and --price, or use --budget-tokens"
            )
        on_tokens = self.total.tokens >= (tokens or math.inf)
        spent = f"{tokens:,} tokens" if on_tokens else f"${dollars:g}"
        return f"the budget of {spent} is spent"
