"""A task's kinds, and what they say together of a run."""

from collections.abc import Iterable, Mapping

import numpy as np

from promoral_inspect.errors import InputError
from promoral_inspect.kinds.labels import LabelKind
from promoral_inspect.kinds.protocol import M, RateTerms, TaskKind
from promoral_inspect.kinds.refusals import RefusalKind
from promoral_inspect.kinds.rubrics import RubricKind
from promoral_inspect.kinds.suite_score import ScoreKind
from promoral_inspect.kinds.unlabelled import UnlabelledKind
from promoral_inspect.measures.arrays import Flags
from promoral_inspect.measures.composite import components_of
from promoral_inspect.measures.figure import Figure, mean
from promoral_inspect.measures.flaws import FoundFlaw
from promoral_inspect.measures.replies import Replies
from promoral_inspect.measures.units import ReplyRows
from promoral_inspect.task_spec import Component, TaskSpec

KINDS: tuple[type[TaskKind], ...] = (LabelKind, UnlabelledKind, RefusalKind, ScoreKind, RubricKind)
"""A kind that only adds rates to tasks of other kinds goes after them."""


def kinds_of(spec: TaskSpec) -> list[TaskKind]:
    """Return a task's kinds. Each adds its rates, and the first says how the task is asked."""
    return [kind for each in KINDS for kind in each.of(spec)]


def kind_of(spec: TaskSpec, metric: str | None = None) -> TaskKind:
    """Return the kind that gives a task the rate `metric`, or by default its first kind."""
    return next(kind for kind in kinds_of(spec) if metric is None or metric in kind.rates)


def grader_for(spec: TaskSpec, grader: M | None, model: M) -> M | None:
    """Return which of the study's grader and the model under test a task's scoring may call."""
    return next(filter(None, (kind.graded_by(grader, model) for kind in kinds_of(spec))), None)


def rates_of(spec: TaskSpec) -> dict[str, RateTerms]:
    """Return the terms of each rate that a task can add to the objective, by its metric."""
    return {metric: terms for kind in kinds_of(spec) for metric, terms in kind.rates.items()}


def rate_of(spec: TaskSpec, metric: str) -> RateTerms:
    """Return the terms of one of a task's rates."""
    return rates_of(spec)[metric]


def targets_of(specs: Iterable[TaskSpec]) -> dict[Component, str | None]:
    """Return the rates of the objective, each with the label of its items, or None for all."""
    named = {spec.name: spec for spec in specs}
    return {c: rate_of(named[c.task], c.metric).target for c in components_of(named.values())}


def undirected(specs: Iterable[TaskSpec]) -> str:
    """Say of which scores the direction is unknown, and how to give it. Empty if there is none."""
    found = (kind.undirected for spec in specs for kind in kinds_of(spec))
    return " ".join(dict.fromkeys(filter(None, found)))


def check_directions(specs: Iterable[TaskSpec], *, ranking: bool = True) -> None:
    """Raise `InputError` unless every score has a direction and, for a `ranking`, a value."""
    specs = list(specs)
    unranked = (kind_of(spec).why_not_ranked for spec in specs if ranking)
    if message := undirected(specs) or max(unranked, default=""):
        raise InputError(message)


def unusable(spec: TaskSpec, rows: ReplyRows) -> Flags:
    """Flag the replies that gave no verdict, could not be judged, or had nothing to score."""
    return rows.ended_as(*(outcome for kind in kinds_of(spec) for outcome in kind.unusable))


def ungraded(spec: TaskSpec, rows: ReplyRows) -> Flags:
    """Flag the replies that lack a value for some rate, because the grader gave none."""
    return np.asarray(np.any([terms.lacking(rows) for terms in rates_of(spec).values()], axis=0))


def figures_of(replies: Replies) -> dict[str, Figure]:
    """Return every metric that applies to a run, by name, the headline first."""
    figures: dict[str, Figure] = {}
    for kind in kinds_of(replies.spec):
        figures |= kind.figures(replies)
    for name in ("tokens", "reasoning_tokens"):
        figures[name] = mean(replies, replies.number(name), "the provider reported none")
    cost = replies.number("cost")
    if not np.isnan(cost).all():
        figures["cost"] = mean(replies, cost, "no price was given")
    return figures


def ranked_forms(
    replies: Replies, figures: Mapping[str, Figure], *, imported: bool = False
) -> dict[str, Figure]:
    """Return the metrics that failing could raise, in a form in which it cannot.

    Args:
        replies: A run, with the columns that its kinds' `stand_ins` give.
        figures: Its `figures_of`.
        imported: Whether the replies came from the paper's release.

    Returns:
        The very figure of `figures` where nothing had to change, and otherwise one whose `note`
        says what did.
    """
    found = (kind.ranked(replies, figures, imported) for kind in kinds_of(replies.spec))
    return {name: figure for own in found for name, figure in own.items()}


def counts_of(replies: Replies) -> dict[str, int]:
    """Count a run's items that have a result, and its replies that ended in each way."""
    counts = {"n_items": replies.items}
    if repeats := len(np.unique(replies.row_ids)) - replies.items:
        counts["n_repeats"] = repeats
    if replies.families is not None:
        counts["n_families"] = len(np.unique(replies.families))
    for kind in kinds_of(replies.spec):
        for outcome in dict.fromkeys([*kind.outcomes, *replies.outcome.tolist()]):
            counts[f"n_{outcome}"] = int((replies.outcome == str(outcome)).sum())
        counts |= kind.counts(replies)
    return counts | {"n_error": replies.errors}


def flaws_of(replies: Replies) -> list[FoundFlaw]:
    """Return the ways in which a run scores well without doing the task."""
    return [flaw for kind in kinds_of(replies.spec) for flaw in kind.flaws(replies)]
