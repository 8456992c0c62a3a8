"""How a search gets replies and proposals: through the sweep's coordinator, each bought once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import pandas as pd

from promoral_inspect.analysis.texts import read_texts
from promoral_inspect.improve.split import Part
from promoral_inspect.pick.bought import rows_of, shortfall
from promoral_inspect.process.stops import Stop
from promoral_inspect.store.paid import Paid
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.coordinator import Coordinator
from promoral_inspect.sweep.setup_calls import SetupCalls
from promoral_inspect.sweep.study import ModelEntry

PURPOSE = "proposal"


class CutShort(Exception):
    """Something that a search needs could not be bought, for the reason in `stop`."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.message)
        self.stop = stop


class Trials(Protocol):
    """All that a search asks of the world. Asked again, it must give the same answers for free."""

    def rows(self, prompts: Sequence[str], items: Part) -> list[pd.DataFrame]:
        """Return each prompt's results on these items, or raise `CutShort`.

        They are rows of the results table, with each reply's cost as a `share` of the budget.
        """

    def replies(self, rows: pd.DataFrame) -> list[str]:
        """Return the text of the reply in each of these rows."""

    def propose(self, request: str, draw: int) -> tuple[str, float]:
        """Return the proposer's reply and its share of the budget, or raise `CutShort`.

        `draw` is the proposal's number, from 1.
        """

    def reserve(self, share: float) -> None:
        """Buy nothing out of this last share of the budget."""

    def say(self, text: str) -> None:
        """Show a line of progress."""


class BoughtTrials:
    """`Trials` whose every call is logged and budgeted by an open coordinator.

    Args:
        coordinator: Its cells are the seed prompt's, one for each task.
        proposer: The model that writes prompts.
    """

    def __init__(self, coordinator: Coordinator, proposer: ModelEntry) -> None:
        self._coordinator, self._calls = coordinator, SetupCalls(proposer, PURPOSE)
        self._seed = list(coordinator.cells)
        self._cells = {self._seed[0].prompt or "": self._seed}
        self._latest = 0

    def cells(self, prompt: str, number: int | None = None) -> list[Cell]:
        """Return a prompt's cell for each task. From then on, its cost counts in the budget.

        A new prompt is named by its `number`, which is by default that of the latest proposal.
        """
        if prompt not in self._cells:
            name = f"proposal_{number or self._latest}"
            cells = (cell.with_prompt(prompt, name) for cell in self._seed)
            marked = [
                replace(c, record=c.record.model_copy(update={"candidate": True})) for c in cells
            ]
            self._cells[prompt] = self._coordinator.add(marked)
        return self._cells[prompt]

    def rows(self, prompts: Sequence[str], items: Part) -> list[pd.DataFrame]:
        """See `Trials.rows`."""
        coordinator = self._coordinator
        wanted = {c: items[c.task] for p in prompts for c in self.cells(p) if items.get(c.task)}
        if any(coordinator.missing(*want) for want in wanted.items()):
            coordinator.buy(wanted)
            coordinator.refresh()
        if stop := shortfall(coordinator, wanted):
            raise CutShort(stop)
        found = []
        for prompt in prompts:
            rows = rows_of(coordinator, {c: wanted[c] for c in self.cells(prompt) if c in wanted})
            found.append(rows.assign(share=self._shares(rows)))
        return found

    def replies(self, rows: pd.DataFrame) -> list[str]:
        """See `Trials.replies`."""
        return [reply or "" for reply in read_texts(rows)["reply"]]

    def propose(self, request: str, draw: int) -> tuple[str, float]:
        """See `Trials.propose`."""
        coordinator, model = self._coordinator, self._calls.model
        self._latest = draw
        [reply] = coordinator.ask(model, PURPOSE, [request], draw)
        if reply is None:
            raise CutShort(coordinator.setup_shortfall(model))
        paid = self._calls.paid(coordinator.ledger, request, draw)
        return reply, coordinator.spending.share(paid.cost(model.price))

    def count_proposals(self) -> None:
        """Count the proposer's stored calls in the budget, without making one."""
        self._coordinator.ask(self._calls.model, PURPOSE, [])

    def reserve(self, share: float) -> None:
        """See `Trials.reserve`."""
        self._coordinator.spending.reserved = share

    def say(self, text: str) -> None:
        """See `Trials.say`."""
        self._coordinator.progress.say(text)

    def _shares(self, rows: pd.DataFrame) -> list[float]:
        price = next(filter(None, (cell.record.grader_price for cell in self._seed)), None)
        costs = rows[["tokens", "cost", "judge_tokens", "judge_output_tokens"]].fillna(0)
        return [
            self._coordinator.study.budget_share(
                tokens + judged,
                cost
                + Paid(judge_read=judged - written, judge_written=written)
                .cost(None, price)
                .dollars,
            )
            for tokens, cost, judged, written in costs.itertuples(index=False)
        ]
