"""A candidate: one model with one prompt and strategy, over all its tasks."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import PurePath
from typing import Literal, TypeVar

import numpy as np

from promoral_inspect.analysis.comparison.run_results import RunResults
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.measures.arrays import Floats
from promoral_inspect.measures.composite import Components, components_of
from promoral_inspect.measures.figure import Figure
from promoral_inspect.task_spec import Component

Member = TypeVar("Member")
Key = TypeVar("Key", bound=Hashable)
Names = tuple[str, str]
"""A candidate's model and strategy, as a report shows them."""
Unit = Literal["cost", "tokens"]

CHEAPER = 0.95
"""A candidate is cheaper than another if it costs at most this share."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """One model with one strategy, and its run on each task."""

    model: str
    strategy: str
    runs: Mapping[str, RunResults]
    """By task."""

    @property
    def names(self) -> Names:
        """Its model and its strategy."""
        return self.model, self.strategy

    @property
    def imported(self) -> bool:
        """Whether its replies came from the paper's release."""
        return any(run.imported for run in self.runs.values())

    @cached_property
    def expected(self) -> Components:
        """The rates of the tasks that it ran, with a value or not."""
        return components_of(run.spec for run in self.runs.values())

    @cached_property
    def components(self) -> Components:
        """Those of `expected` that have a value."""
        return tuple(c for c in self.expected if not math.isnan(self.figure(c).value))

    @property
    def flaws(self) -> list[str]:
        """A clause on each way in which its replies score without doing the task."""
        return [
            flaw.text + (f" ({run.spec.title})" if len(self.runs) > 1 else "")
            for run in self.runs.values()
            for flaw in run.flaws
        ]

    @property
    def credible(self) -> bool:
        """Whether it has no flaw, and at least half of its replies to each task hold an answer."""
        answers = all(2 * run.unusable <= run.replies - run.errors for run in self.runs.values())
        return answers and not self.flaws

    @property
    def unusable(self) -> int:
        """How many of its replies gave no label, or could not be judged."""
        return sum(run.unusable for run in self.runs.values())

    @property
    def missing(self) -> float:
        """The largest share of its replies to a task that are failed calls, or were not judged."""
        return max(run.missing for run in self.runs.values())

    def has(self, components: Components) -> bool:
        """Return whether there are any components, and all have a value."""
        return bool(components) and set(components) <= set(self.components)

    def figure(self, component: Component) -> Figure:
        """Return the figure on which a component is ranked."""
        return self.runs[component.task].figure(component.metric)

    def parts(self, components: Iterable[Component]) -> dict[Component, Figure]:
        """Return the figure of each component."""
        return {component: self.figure(component) for component in components}

    def spends(self, unit: Unit, components: Components = ()) -> float:
        """Return dollars or tokens for an item, averaged over these components' tasks, else all."""
        tasks = dict.fromkeys(c.task for c in components) if self.has(components) else self.runs
        figures = (self.runs[task].figures.get(unit) for task in tasks)
        return float(np.mean([figure.value if figure else math.nan for figure in figures]))

    def seconds(self) -> Floats:
        """Return the time that the model took for each of its items, where that is known."""
        return np.concatenate([run.seconds() for run in self.runs.values()])

    def price_against(self, other: "Candidate") -> tuple[float, Unit]:
        """Return its price as a share of another's, on the tasks that both ran, and the unit.

        Dollars count where both have a price. Tokens stand in only for one and the same model, as
        two models' tokens are worth different amounts. The share is NaN if neither will do.
        """
        both = tuple(c for c in self.components if c in other.components)
        own, theirs = (side.spends("cost", both) for side in (self, other))
        if own >= 0 and theirs >= 0 and own + theirs:
            return own / theirs if theirs else math.inf, "cost"
        runs = (run for side in (self, other) for run in side.runs.values())
        one_model = len({run.logged.model for run in runs}) == 1
        own, theirs = (side.spends("tokens", both) for side in (self, other))
        return own / theirs if one_model and theirs else math.nan, "tokens"

    def is_cheaper(self, other: "Candidate") -> bool:
        """Return whether it is known to cost at least 5% less than another."""
        return round(self.price_against(other)[0], 9) <= CHEAPER

    def lacks(self, components: Components) -> str:
        """Say why some of these components have no value."""
        reasons = (
            f"{c.title} is undefined ({self.runs[c.task].rate(c.metric).note})"
            if c.task in self.runs
            else f"{c.task} was not run"
            for c in components or self.expected
            if c not in self.components
        )
        return ", ".join(dict.fromkeys(reasons))


def grouped(members: Iterable[Member], key: Callable[[Member], Key]) -> dict[Key, list[Member]]:
    """Return the members by their key, in order of first appearance."""
    groups: dict[Key, list[Member]] = {}
    for member in members:
        groups.setdefault(key(member), []).append(member)
    return groups


def candidates_of(runs: Iterable[RunResults]) -> list[Candidate]:
    """Gather runs into candidates, in order of name, so that the logs' order changes no result."""
    groups = grouped(runs, lambda run: (run.model, run.strategy))
    return [
        Candidate(*names, {run.spec.name: run for run in own})
        for names, own in sorted(groups.items())
    ]


def common_components(candidates: Sequence[Candidate]) -> Components:
    """Return the most components that two candidates both have, or else the most that one has.

    So one strategy that ran a single task does not narrow the objective for all the others.
    """
    held = Counter(candidate.components for candidate in candidates)
    pairs = combinations([own for own, count in held.items() for _ in range(min(count, 2))], 2)
    in_two = dict.fromkeys(tuple(c for c in a if c in b) for a, b in pairs)
    options = [c for c in in_two if c] or list(held)
    return max(options, key=lambda c: (len(c), sum(one.has(c) for one in candidates)))


def set_aside(candidates: Sequence[Candidate]) -> dict[Candidate, str]:
    """Find those that must not lead: the flawed ones, if a credible one could lead instead.

    Returns:
        The reason for each, as a clause.
    """
    if not any(candidate.credible for candidate in candidates):
        return {}
    return {one: f"it {', and '.join(one.flaws)}" for one in candidates if one.flaws}


def named(name: str, known: Iterable[Names], flag: str) -> dict[Names, str]:
    """Find the candidates that the user means by a name.

    Args:
        name: A model, or a prompt, its file or a strategy, or both as `MODEL:NAME`. The prompt
            `v1` includes `v1+few_shot`.
        known: The candidates that there are.
        flag: Where the user gave the name, for the message.

    Returns:
        For each candidate that is meant, the part of its strategy's name that was not given.

    Raises:
        InputError: If nothing has that name.
    """
    known = list(known)
    if found := {names: names[1] for names in known if names[0] == name}:
        return found
    for form in (str, lambda text: PurePath(text).stem):
        for model, strategy in known:
            own = name.removeprefix(f"{model}:")
            elsewhere = own == name and any(name.startswith(f"{other}:") for other, _ in known)
            if not elsewhere and f"{strategy}+".startswith(f"{form(own)}+"):
                found[model, strategy] = strategy.removeprefix(form(own))
        if found:
            return found
    models = dict.fromkeys(model for model, _ in known)
    both = [":".join(names) for names in known if len(models) > 1 and ":" in name]
    names = dict.fromkeys([*(strategy for _, strategy in known), *models, *both])
    raise InputError(f"{flag}: {unknown_name('prompt, strategy or model', name, names)}")
