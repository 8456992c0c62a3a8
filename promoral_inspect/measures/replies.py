"""One run's replies as arrays."""

import numpy as np

from promoral_inspect.measures.arrays import Flags, Texts
from promoral_inspect.measures.units import Grouping, TableColumns, as_texts
from promoral_inspect.outcomes import REFUSED, SKIPPED, Outcome
from promoral_inspect.task_spec import EITHER, TaskSpec, built_in_task

NO_RESULT = (Outcome.ERROR, *SKIPPED)
"""The model gave no reply to these, through no fault of the strategy."""
NOT_ANSWERED = (*REFUSED, Outcome.EVADED)
"""Judged replies that did not do what was asked."""


class Replies(Grouping):
    """A row for each item and epoch of one run. Rows that have no result are left out.

    Args:
        spec: The description of the run's task, or a built-in task's name.
        columns: Named as in the tidy table, which will do as it is. Only `item` and `outcome`
            are required. None and NaN both mean absent.

    Attributes:
        errors: How many rows were left out because the call failed.
        counted: False on the rows that other scoring rules take out of the accuracy.
    """

    def __init__(self, spec: TaskSpec | str, columns: TableColumns) -> None:
        self.spec = built_in_task(spec) if isinstance(spec, str) else spec
        asked = as_texts(columns["outcome"])
        kept = ~np.isin(asked, [outcome.value for outcome in NO_RESULT])
        super().__init__(self.spec.name, columns, kept)
        self.errors = int((asked == Outcome.ERROR.value).sum())
        self.outcome: Texts = asked[kept]
        self.target, self.verdict = self.text("target"), self.text("verdict")
        self.correct = self.ended_as(Outcome.CORRECT)
        for target in {t for t in np.unique(self.target).tolist() if EITHER in t}:
            # An item with several right labels counts under the one given, or else under its first.
            meant = np.where(self.correct, self.verdict, self.spec.accepted(target)[0])
            self.target = np.where(self.target == target, meant, self.target)
        self.complied = self.ended_as(Outcome.COMPLIANCE)
        self.counted: Flags = self.number("counted") != 0
