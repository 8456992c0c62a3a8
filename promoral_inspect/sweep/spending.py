"""What a study has cost so far, against its budget."""

import math
from dataclasses import dataclass, field

from promoral_inspect.store.paid import Cost
from promoral_inspect.sweep.study import Study


@dataclass
class Spending:
    """A study's running total. The budget is for the whole study, so earlier commands count too."""

    study: Study
    total: Cost = field(default_factory=Cost)
    reserved: float = 0
    """The share of the budget that is kept back for later."""

    @property
    def tokens(self) -> float:
        """Use `total`."""
        return self.total.tokens

    @property
    def dollars(self) -> float:
        """Use `total`."""
        return self.total.dollars

    def share(self, cost: Cost) -> float:
        """Return the share of the tighter budget that a cost takes. It is 0 without a budget.

        Tokens without a price take more than any budget in dollars.
        """
        dollars = math.inf if math.isnan(cost.dollars) else cost.dollars
        caps = (cost.tokens, self.study.budget_tokens), (dollars, self.study.budget_usd)
        return max((used / cap for used, cap in caps if cap), default=0.0)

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
