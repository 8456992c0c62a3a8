"""A race's items: which of them each round asks, and which rows of the results answer them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.kinds import targets_of
from promoral_inspect.measures.arrays import Integers
from promoral_inspect.outcomes import Outcome
from promoral_inspect.task_spec import Component, TaskSpec

Prefixes = Mapping[str, int]
"""For each task, a number of its first items."""


class RaceItems:
    """The items of a race, in the order in which they are asked. A pair is never split.

    Attributes:
        step: For each task, the items that are asked together: 2 for pairs, else 1.
        targets: For each component, the label of the items that it is measured on, if not all.
        ends: For each component, the length of the prefix that completes each of its steps.

    Raises:
        InputError: If there is no item to race on.
    """

    def __init__(self, tasks: Mapping[TaskSpec, Sequence[Item]]) -> None:
        self.step = {spec.name: 1 + spec.paired for spec in tasks}
        self.specs = [spec for spec, items in tasks.items() if len(items) >= self.step[spec.name]]
        self.items = {
            spec.name: tasks[spec][: len(tasks[spec]) - len(tasks[spec]) % self.step[spec.name]]
            for spec in self.specs
        }
        self.targets = targets_of(self.specs)
        self.ends: dict[Component, Integers] = {}
        for component, target in self.targets.items():
            labels = (item.label for item in self.items[component.task])
            places = np.flatnonzero([target in (None, label) for label in labels]) + 1
            if places.size:
                self.ends[component] = places[places % self.step[component.task] == 0]
        if not self.ends:
            raise InputError("There are no items to race on. Raise --limit (a pair needs 2).")

    def prefixes(self, counts: Integers) -> dict[str, int]:
        """Return the shortest prefixes that hold this many steps of each component."""
        needed = dict.fromkeys(self.items, 0)
        for (component, ends), n in zip(self.ends.items(), counts, strict=True):
            needed[component.task] = max(needed[component.task], int(ends[n - 1]))
        return needed

    def counts(self, prefixes: Prefixes) -> Integers:
        """Return how many steps of each component these prefixes hold."""
        return np.array([(ends <= prefixes[c.task]).sum() for c, ends in self.ends.items()])

    def independent(self) -> list[int]:
        """Count each component's independent units: its families, pairs and other texts."""
        return [
            len({self.items[component.task][end - 1].unit for end in ends})
            for component, ends in self.ends.items()
        ]

    def rows(self, table: pd.DataFrame, prefixes: Prefixes) -> pd.DataFrame:
        """Return the rows of `table` that answer these prefixes, with each item's `place`."""
        asked = [
            (task, item.id, place)
            for task, items in self.items.items()
            for place, item in enumerate(items[: prefixes[task]])
        ]
        places = pd.DataFrame(asked, columns=["task", "item", "place"], dtype=object)
        kept = table[table["outcome"] != Outcome.ERROR].astype({"task": object, "item": object})
        return kept.merge(places, on=["task", "item"]).astype({"place": int})

    def answered(self, rows: pd.DataFrame, by: Sequence[str], start: Prefixes) -> dict[str, int]:
        """Extend the prefixes `start` for as long as every strategy in `by` has a result."""
        ends, rows = {}, rows[rows["strategy"].isin(by) & rows["perturbation"].isna()]
        for task in self.items:
            answers = rows[rows["task"] == task].groupby("place")["strategy"].nunique()
            complete, end = set(answers.index[answers == len(by)]), start[task]
            while end in complete:
                end += 1
            ends[task] = end - end % self.step[task]
        return ends
