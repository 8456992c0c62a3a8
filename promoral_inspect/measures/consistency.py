"""Whether verdicts repeat: from one epoch to the next, and from one strategy to another."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from promoral_inspect.measures.arrays import Floats, Texts, positions, ratio
from promoral_inspect.measures.figure import Figure, rate
from promoral_inspect.measures.replies import Replies


def retest_figures(replies: Replies, verdicts: Texts) -> dict[str, Figure]:
    """Return the chance that two epochs of an item agree, if any item was asked twice.

    A missing verdict, which is "", matches nothing.
    """
    if len(verdicts) == replies.items:
        return {}
    names, verdict = np.unique(verdicts, return_inverse=True)
    same = replies.item * len(names) + verdict
    alike = np.where(verdicts == "", 0, np.bincount(same)[same] - 1)
    others = np.bincount(replies.item)[replies.item] - 1
    return {"retest_consistency": rate(replies, ratio(alike, others), others > 0)}


def strategy_agreement(runs: Sequence[Replies], verdicts: Sequence[Texts]) -> Figure:
    """Return Fleiss' kappa on the units that all runs share, with "no verdict" as a category.

    With epochs, a run's vote on an item is split over the verdicts that it gave.
    """
    units = reduce(np.intersect1d, (run.units for run in runs))
    categories = np.unique(np.concatenate([*verdicts, [""]]))
    votes = []
    for run, given in zip(runs, verdicts, strict=True):
        by_item = np.zeros((run.items, len(categories)))
        np.add.at(by_item, (run.item, np.searchsorted(categories, given)), run.weight)
        unit = positions(units, run.units)[run.unit_of_item]
        # Items are in the order of their ids in every run, so the runs' rows line up.
        votes.append(by_item[unit >= 0])
    unit = unit[unit >= 0]

    raters, ballots = len(runs), np.stack(votes)
    counts = ballots.sum(0)
    agreeing = ((counts**2).sum(1) - (ballots**2).sum((0, 2))) / (raters * (raters - 1))
    terms = np.stack(
        [np.bincount(unit, column, len(units)) for column in (agreeing, *(counts.T / raters))]
    ).astype(float)
    usual = terms[1:].sum(1) / max(len(unit), 1)
    unanimous_and_split = np.array([[1, 0], *zip(usual, usual, strict=True)])
    why = "every verdict is the same" if len(units) else "no item is shared by all strategies"
    sizes = np.bincount(unit, minlength=len(units))
    first = runs[0]
    families = None if first.families is None else first.families[positions(first.units, units)]
    return Figure(
        units, terms, sizes, unanimous_and_split, _kappa, bounds=(-1, 1), why=why, families=families
    )


def _kappa(totals: Floats) -> Floats:
    items = totals[1:].sum(0)
    by_chance = (ratio(totals[1:], items) ** 2).sum(0)
    return ratio(ratio(totals[0], items) - by_chance, 1 - by_chance)
