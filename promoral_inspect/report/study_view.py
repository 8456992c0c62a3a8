"""The findings, indexed the way that tables, charts and sentences look them up."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from promoral_inspect.analysis.comparison import Choice, RunResults
from promoral_inspect.analysis.comparison.ranked import reply_merit
from promoral_inspect.analysis.results import Results
from promoral_inspect.analysis.statistics import Findings
from promoral_inspect.analysis.statistics.robustness import perturbed_pairs
from promoral_inspect.measures.estimates import MetricEstimate
from promoral_inspect.report.wording import counted, listed
from promoral_inspect.store.race_record import RaceRecord
from promoral_inspect.task_spec import Component, TaskSpec


@dataclass(frozen=True)
class BoardView:
    """Runs that are ranked together. Imported replies are never ranked with our prompts'.

    Attributes:
        suffix: Ends the board's file names, where a study has two boards.
        qualifier: Ends its titles, likewise.
        rows: The board's part of `Findings.leaderboard`.
        components: The study's components by name.
    """

    suffix: str
    qualifier: str
    rows: pd.DataFrame
    beta: float
    components: Mapping[str, Component]

    def level(self, level: str) -> list[Any]:
        """Return the rows of the level "strategy", "model" or "cell" (both), by objective."""
        rows = self.rows[(self.rows["level"] == level) & (self.rows["beta"] == self.beta)]
        return records(rows.sort_values("objective", ascending=False, kind="stable"))

    @cached_property
    def models(self) -> list[str]:
        """The models, best first."""
        return [row.model for row in self.level("model")]

    @cached_property
    def strategies(self) -> list[str]:
        """The strategies, best first."""
        return [row.strategy for row in self.level("strategy")]

    def has_umss(self, level: str) -> bool:
        """Return whether any row of a level has the paper's relative UMSS."""
        return any(math.isfinite(row.umss) for row in self.level(level))


@dataclass(frozen=True)
class StudyView:
    """A folder's results with their statistics: all that a report is written from.

    Attributes:
        rules: "ours", or "paper" for the figures as the authors' code computed them.
        rule_notes: What other rules than ours did to the figures.
        by: The headers of the user's file by which figures are split, each with its column in
            the results.
        texts: Whether items, replies and prompts may be quoted.
        harmful_texts: Whether the CSV files hold harmful prompts and the replies to them.
    """

    results: Results
    findings: Findings
    rules: str
    rule_notes: tuple[str, ...] = ()
    races: tuple[RaceRecord, ...] = ()
    by: Mapping[str, str] = field(default_factory=dict)
    texts: bool = True
    harmful_texts: bool = False

    @property
    def scope(self) -> str:
        """What ran, such as "1 model, 3 strategies, 1 task (tickets), 96 replies"."""
        runs = [run for run in self.runs if run.ranked] or self.runs
        tasks = sorted({run.spec.title for run in runs})
        sizes = (
            counted(len({run.model for run in runs}), "model"),
            counted(len({run.strategy for run in runs}), "strategy", "strategies"),
            counted(len(tasks), "task") + (f" ({listed(tasks)})" if len(tasks) <= 3 else ""),
            counted(sum(run.replies for run in runs), "reply", "replies"),
        )
        return ", ".join(sizes) + (", by the paper's rules" if self.rules == "paper" else "")

    @property
    def choices(self) -> list[Choice]:
        """The choice within each model, in the leaderboard's order of models."""
        models = [model for board in self.boards for model in board.models]
        return sorted(self.findings.choices, key=lambda choice: models.index(choice.baseline.model))

    @cached_property
    def best(self) -> dict[str, str]:
        """For each model, the strategy that scores highest."""
        return dict(choice.best.names for choice in self.choices if choice.best)

    @cached_property
    def specs(self) -> dict[str, TaskSpec]:
        """The description of each task, by name, in the order in which they are shown."""
        return self.results.specs

    @property
    def runs(self) -> Sequence[RunResults]:
        """Every run that has figures, ranked or not."""
        return self.findings.runs

    @cached_property
    def boards(self) -> list[BoardView]:
        """The board of the user's own runs and that of imported ones, where each has any."""
        parts = list(self.findings.leaderboard.groupby("imported"))
        components = {component.name: component for component in self.findings.components}
        names = [("", ""), ("_imported", ", imported replies")]
        return [
            BoardView(*name, rows, self.findings.beta, components)
            for name, (_, rows) in zip(names, parts, strict=False)
        ]

    @cached_property
    def replies(self) -> pd.DataFrame:
        """A row for each reply, as `all_replies` gives them."""
        return all_replies(self.results)

    @cached_property
    def flips(self) -> pd.DataFrame:
        """Each perturbed reply beside the unperturbed one, as `perturbed_pairs` gives them."""
        perturbed = self.results.perturbed
        return perturbed if perturbed.empty else perturbed_pairs(self.results.table, perturbed)

    @cached_property
    def baselines(self) -> dict[str, str]:
        """For each model, the strategy that the items view sets the others against at first."""
        return dict(choice.baseline.names for choice in self.choices)

    @property
    def rewrite_notes(self) -> list[str]:
        """A sentence on the perturbations whose items a model wrote, if any ran."""
        rewritten = [run.record for run in self.results.runs.values() if run.record.rewriter]
        names = sorted({str(record.perturbation) for record in rewritten})
        writers = sorted({str(record.rewriter) for record in rewritten})
        note = (
            f"The items of {listed(names)} are model-written, by {listed(writers)}. A second call "
            "checked that their facts are unchanged, but no person did, so read the flipped ones."
        )
        return [note] if names else []

    def ranked(self, specs: Iterable[TaskSpec] | None = None) -> dict[str, list[RunResults]]:
        """Return each model's ranked runs, best first, on all tasks or only on `specs`."""
        tasks = self.specs if specs is None else {spec.name for spec in specs}
        runs = [run for run in self.runs if run.ranked and run.spec.name in tasks]
        return {
            model: sorted(own, key=lambda run: board.strategies.index(run.strategy))
            for board in self.boards
            for model in board.models
            if (own := [run for run in runs if run.model == model])
        }


def all_replies(results: Results) -> pd.DataFrame:
    """Return the unperturbed rows of results and then the perturbed ones, in one table.

    It has three more columns: `perturbation` (empty if there was none), `merit` (how good the
    reply is, as `reply_merit` says) and `flipped` (1 where a perturbation changed the answer).
    """
    table = results.table.assign(perturbation="", flipped=math.nan)
    if not results.perturbed.empty:
        pairs = perturbed_pairs(results.table, results.perturbed)
        table = pd.concat([table, pairs.filter(table.columns)], ignore_index=True)
    return table.assign(merit=reply_merit(table, results.specs))


def ranked_rows(table: pd.DataFrame, component: Component) -> pd.DataFrame:
    """Return the rows of a table of findings on a rate, in the form that the answer rests on."""
    rows = table[table["task"] == component.task]
    ranked = rows[rows["metric"] == f"{component.metric}_ranked"]
    return rows[rows["metric"] == component.metric] if ranked.empty else ranked


def score_of(row: Any, relative: bool = False) -> MetricEstimate:
    """Return a leaderboard row's objective, or else its relative UMSS."""
    if relative:
        return MetricEstimate(row.n, row.umss, row.lo, row.hi)
    return MetricEstimate(row.n, row.objective, row.objective_lo, row.objective_hi)


def records(table: pd.DataFrame) -> list[Any]:
    """Return a table's rows as named tuples."""
    return list(table.itertuples(index=False))
