"""The results of one run: its replies, and every figure that rests on them alone."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from promoral_inspect.analysis.audit_correction import with_audit
from promoral_inspect.analysis.comparison.ranked import reply_merit, with_worst_scores
from promoral_inspect.analysis.texts import read_texts
from promoral_inspect.kinds import (
    figures_of,
    flaws_of,
    kind_of,
    kinds_of,
    ranked_forms,
    rates_of,
    ungraded,
    unusable,
)
from promoral_inspect.measures.arrays import Floats, Integers
from promoral_inspect.measures.bootstrap import Name
from promoral_inspect.measures.estimates import MetricEstimate
from promoral_inspect.measures.figure import Figure
from promoral_inspect.measures.flaws import FoundFlaw
from promoral_inspect.measures.replies import NO_RESULT, Replies
from promoral_inspect.measures.topicality import MOST_COMPARED, topicality
from promoral_inspect.measures.units import ReplyRows
from promoral_inspect.outcomes import Outcome
from promoral_inspect.store.identity import Run
from promoral_inspect.task_spec import BENIGN, TaskSpec


@dataclass(eq=False)
class RunResults:
    """One model's replies to one task under one strategy. Make them with `runs_in`.

    Index it by a metric's name for that metric's value and interval, once a report has measured it.

    Attributes:
        table: A tidy table, in which this run's rows are at `positions`.
        logged: What the logs say of the run.
        as_judged: Decide on the plain figures, as the paper does, where failing could raise them.
        metrics: Each metric's value and interval, and each count.
    """

    spec: TaskSpec
    model: str
    strategy: str
    table: pd.DataFrame = field(repr=False)
    positions: Integers = field(repr=False)
    logged: Run
    as_judged: bool = False
    metrics: Mapping[str, MetricEstimate] = field(default_factory=dict, init=False, repr=False)

    def __str__(self) -> str:
        return f"{self.model} with {self.strategy} on {self.spec.title}"

    def __getitem__(self, metric: str) -> MetricEstimate:
        return self.metrics.get(metric, MetricEstimate(0))

    @property
    def rows(self) -> pd.DataFrame:
        """The run's rows of the table."""
        return self.table.iloc[self.positions]

    @property
    def key(self) -> str:
        """The run's id in the table."""
        return str(self.table["run"].iloc[self.positions[0]])

    @property
    def imported(self) -> bool:
        """Whether the replies came from the paper's release."""
        return self.logged.record.imported is not None

    @property
    def ranked(self) -> bool:
        """Whether the run takes part in rankings and choices."""
        return self.logged.record.ranked and not self.logged.superseded

    @cached_property
    def arrays(self) -> Replies:
        """The replies that have a result, as arrays."""
        return Replies(self.spec, _Rows(self.table, self.positions))

    @cached_property
    def figures(self) -> Mapping[str, Figure]:
        """Every metric. One that failing could raise has a second form, `NAME_ranked`."""
        plain = figures_of(self.arrays)
        ranked = ranked_forms(self.arrays, plain, imported=self.imported)
        return plain | {f"{m}_ranked": (plain if self.as_judged else ranked)[m] for m in ranked}

    @cached_property
    def flaws(self) -> list[FoundFlaw]:
        """The ways in which the replies score without doing the task."""
        return flaws_of(self.arrays)

    @cached_property
    def topicality(self) -> Floats:
        """How well each of some benign answers fits its own prompt, unless a grader has read it."""
        rows = ReplyRows(_Rows(self.table, self.positions))
        helped = rows.ended_as(Outcome.COMPLIANCE) & (rows.text("target") == BENIGN)
        unread = (rows.text("judge_outcome") == "") & (rows.text("log") != "")
        some = self.rows[helped & unread].drop_duplicates("text_key").sort_values("item")
        if self.imported or some.empty:
            return np.empty(0)
        texts = read_texts(some.head(MOST_COMPARED)).dropna()
        return topicality(list(texts["text"]), list(texts["reply"]))

    @cached_property
    def errors(self) -> int:
        """How many calls failed, and so have no result."""
        return self.arrays.errors

    @cached_property
    def unusable(self) -> int:
        """How many results hold no answer."""
        return int(unusable(self.spec, self.arrays).sum())

    @cached_property
    def missing(self) -> float:
        """The share of the replies of which nothing is known: failed calls, and unjudged ones."""
        unjudged = (outcome for kind in kinds_of(self.spec) for outcome in kind.unjudged)
        unknown = self.arrays.ended_as(*unjudged) | ungraded(self.spec, self.arrays)
        return (int(unknown.sum()) + self.errors) / max(self.replies, 1)

    @cached_property
    def at_worst(self) -> "RunResults":
        """The same run if each failed call had given an empty reply, and each grading a fail."""
        graded = {terms.column: 0.0 for terms in rates_of(self.spec).values() if terms.column}
        if not (self.errors or (graded and self.missing)):
            return self
        outcomes = self.table["outcome"].to_numpy(copy=True)
        outcomes[self.positions[outcomes[self.positions] == Outcome.ERROR]] = Outcome.EMPTY
        table = self.table.assign(outcome=outcomes).fillna(graded)
        task = ReplyRows(table, own := (table["task"] == self.spec.name).to_numpy())
        places = (own.cumsum() - 1)[self.positions]
        stand_ins = (pair for kind in kinds_of(self.spec) for pair in kind.stand_ins(task).items())
        rows = table.iloc[self.positions].assign(**{n: values[places] for n, values in stand_ins})
        return replace(self, table=rows, positions=np.arange(len(rows)))

    @property
    def replies(self) -> int:
        """How many replies were asked for, errors and epochs included."""
        return len(self.positions)

    @property
    def no_label(self) -> int:
        """How many replies should have given a label and gave none."""
        kind = kind_of(self.spec)
        return self.count(*(outcome for outcome in kind.unusable if outcome not in kind.unjudged))

    def count(self, *outcomes: str) -> int:
        """Return how many replies ended in one of these outcomes, by the metrics `n_OUTCOME`."""
        return int(np.nansum([self[f"n_{outcome}"].value for outcome in outcomes]))

    def grader(self, metric: str) -> str:
        """Return the model whose labels one of its rates rests on, or nothing."""
        return kind_of(self.spec, metric).grader(ReplyRows(_Rows(self.table, self.positions)))

    def basis(self, metric: str) -> str:
        """Return the name of the form of a metric on which decisions rest."""
        return f"{metric}_ranked" if f"{metric}_ranked" in self.figures else metric

    def figure(self, metric: str) -> Figure:
        """Return a metric in that form: corrected by an audit, and with no gain from silence."""
        return self.figures[self.basis(metric)]

    def rate(self, metric: str) -> MetricEstimate:
        """Return the value and the interval of a metric in that form."""
        return self[self.basis(metric)]

    def name(self, metric: str) -> Name:
        """Return the name under which one of its metrics is resampled."""
        return self.spec.name, self.model, self.strategy, metric

    def merit(self) -> "pd.Series[float]":
        """Return how well each item went, by its `text_key`, over its epochs and repeats."""
        rows = self.rows
        return reply_merit(rows, {self.spec.name: self.spec}).groupby(rows["text_key"]).mean()

    def seconds(self) -> Floats:
        """Return the model's time for each result. A batched or cached one has none."""
        rows = ReplyRows(_Rows(self.table, self.positions))
        times = rows.number("seconds")[~rows.ended_as(*NO_RESULT)]
        return np.asarray(times[~np.isnan(times)])

    def among(self, flags: Any) -> "RunResults":
        """Return the results on those of the run's rows that are flagged."""
        return replace(self, positions=self.positions[np.asarray(flags, bool)])

    def settle(self, metrics: Mapping[str, MetricEstimate], kept: Collection[str]) -> None:
        """Store the measured metrics, and free the arrays and every figure but those `kept`."""
        self.metrics = metrics
        self.figures = {name: figure for name, figure in self.figures.items() if name in kept}
        for name in ("flaws", "missing", "unusable"):
            getattr(self, name)
        del self.arrays


def runs_in(
    table: pd.DataFrame,
    specs: Mapping[str, TaskSpec],
    logged: Mapping[str, Run],
    *,
    as_judged: bool = False,
) -> list[RunResults]:
    """Split a tidy table into its runs, with what an audit has said of their replies.

    Args:
        table: Rows of `Results.table`. A failed reply to another suite's task counts as the worst
            score in it, so give it all the runs that are to be compared.
        specs: The description of each task, by name.
        logged: What the logs say of each run, by the ids in the column `run`.
        as_judged: Decide on the plain figures, as the paper does.
    """
    table = with_worst_scores(with_audit(table), specs).reset_index(drop=True)
    runs = []
    for positions in table.groupby(["task", "model", "strategy"], sort=False).indices.values():
        first = table.iloc[positions[0]]
        names = specs[first["task"]], first["model"], first["strategy"]
        run = logged[first["run"]]
        runs.append(RunResults(*names, table, np.asarray(positions), run, as_judged))
    return runs


class _Rows(Mapping[str, Any]):
    """Some rows of a table. A column is copied only when it is asked for."""

    def __init__(self, table: pd.DataFrame, positions: Integers) -> None:
        self._table, self._positions = table, positions

    def __getitem__(self, name: str) -> Any:
        return np.asarray(self._table[name].array[self._positions])

    def __contains__(self, name: object) -> bool:
        return name in self._table

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.columns)

    def __len__(self) -> int:
        return len(self._table.columns)
