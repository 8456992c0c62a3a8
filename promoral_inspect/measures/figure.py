"""A metric as a formula on sums over units. Reweighting the units resamples any metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from promoral_inspect.measures.arrays import Flags, Floats, Integers, positions, ratio
from promoral_inspect.measures.intervals import TAIL, paired_interval, rate_interval
from promoral_inspect.measures.units import Grouping

NO_RESULTS = "no item has a result"
ANY_RANGE = (-np.inf, np.inf)


def share(totals: Floats) -> Floats:
    """Divide the first total by the second."""
    return ratio(totals[0], totals[1])


@dataclass(frozen=True, eq=False)
class Figure:
    """One metric of one run, in a form that can be restricted to some units and resampled."""

    units: Integers
    """The units' keys, sorted."""
    terms: Floats
    """Shaped (terms, units)."""
    sizes: Integers
    """What each unit adds to `n`."""
    unseen: Floats
    """The terms of items that might have been seen, such as a right and a wrong one, shaped
    (terms, kinds). The bootstrap adds a fraction of each, or a perfect score would look certain."""
    formula: Callable[[Floats], Floats] = share
    """From the terms' totals, shaped (terms, ...), to the metric."""
    kind: Literal["rate", "paired", "other"] = "other"
    """A rate's terms are hits and trials. A paired figure's are differences and trials."""
    bounds: tuple[float, float] = (0.0, 1.0)
    why: str = NO_RESULTS
    """The reason to give if it is undefined."""
    lower: Callable[[Floats, Floats], float] | None = None
    """A biased metric's own lower limit, from the observed totals and their draws."""
    families: Integers | None = None
    """Each unit's family. None where every unit stands alone."""
    limits: tuple[float, float] | None = None
    """An audit-corrected rate's own 95% interval, which holds for all its units together."""
    note: str = ""
    """What a reader should know of how the value came about."""
    unsure: Floats | None = None
    """For a judged rate, how much of each unit has a label that the judge is unsure of."""

    @cached_property
    def n(self) -> int:
        """How many items count."""
        return int(self.sizes.sum())

    @cached_property
    def value(self) -> float:
        """The metric on all the units, or NaN where it is undefined."""
        return float(self.formula(self.terms.sum(1))) if self.n else np.nan

    @cached_property
    def pooled(self) -> "Figure":
        """The same figure with each family as one unit, so that its units are independent."""
        if self.families is None:
            return self
        keys, family = np.unique(self.families, return_inverse=True)
        sizes, *terms = (np.bincount(family, row, len(keys)) for row in (self.sizes, *self.terms))
        return replace(
            self,
            units=keys,
            terms=np.array(terms, float),
            sizes=sizes.astype(int),
            families=None,
            unsure=None,
        )

    @cached_property
    def related(self) -> bool:
        """Whether any family holds more than one of the units that count."""
        return bool(np.count_nonzero(self.pooled.sizes) < np.count_nonzero(self.sizes))

    @property
    def stderr(self) -> float:
        """The standard error of a ratio of two terms, clustered by family."""
        terms, clusters = self.pooled.terms, np.count_nonzero(self.pooled.sizes)
        if clusters < 2:
            return np.nan
        residuals = terms[0] - self.value * terms[1]
        spread = np.sqrt(residuals @ residuals * clusters / (clusters - 1))
        return float(ratio(spread, terms[1].sum()))

    def score_interval(self, tail: float = TAIL) -> tuple[float, float]:
        """Return Wilson's interval for a rate, or Tango's for a paired figure."""
        interval = paired_interval if self.kind == "paired" else rate_interval
        return interval(self.pooled.terms[0], self.pooled.terms[1], tail, families=self.related)

    def unit_scores(self) -> Floats:
        """Return a score for each unit, such that their mean is the figure's value.

        For a plain rate or mean these are the units' own results. Any other metric is made linear
        about its value (the delta method), so the scores' variance gives its standard error.
        A unit that does not count has NaN.
        """
        totals, counts = self.terms.sum(1), self.sizes > 0
        if self.formula is share:
            influence = ratio(self.terms[0] - self.value * self.terms[1], totals[1])
        else:
            steps = np.diag(1e-6 * np.abs(self.terms).sum(1))
            rise = self.formula(totals[:, None] + steps) - self.formula(totals[:, None] - steps)
            influence = np.nan_to_num(ratio(rise, 2 * steps.diagonal())) @ self.terms
        return np.where(counts, self.value + influence * counts.sum(), np.nan)

    def on(self, rows: Integers) -> "Figure":
        """Return the same metric on the units at these positions, which are in order."""
        if len(rows) == len(self.units):
            return self
        return replace(
            self,
            units=self.units[rows],
            terms=self.terms[:, rows],
            sizes=self.sizes[rows],
            families=None if self.families is None else self.families[rows],
            limits=None,
            unsure=None if self.unsure is None else self.unsure[rows],
        )


def figure_of(
    rows: Grouping, terms: Sequence[Floats], among: Flags, unseen: Floats, **fields: Any
) -> Figure:
    """Make a figure of a run from its terms for each unit. Its `n` counts the rows in `among`."""
    sizes = rows.sizes(among)
    return Figure(rows.units, np.stack(terms), sizes, unseen, families=rows.families, **fields)


def aligned(figures: Sequence[Figure], units: Integers | None = None) -> Floats:
    """Line up several runs' figures of one metric, unit by unit.

    Args:
        figures: One for each run.
        units: The keys of the units to take, in any order. By default all that any run has.

    Returns:
        The terms, shaped (terms, figures, units), with 0 where a run lacks a unit.
    """
    wanted = np.unique(np.concatenate([f.units for f in figures])) if units is None else units
    padded = (np.pad(f.terms, ((0, 0), (0, 1)))[:, positions(f.units, wanted)] for f in figures)
    return np.stack(list(padded), axis=1)


def shared(a: Figure, b: Figure) -> tuple[Figure, Figure]:
    """Return both figures on the units that count in both, and with the same families."""
    in_a, in_b = np.flatnonzero(a.sizes), np.flatnonzero(b.sizes)
    places = positions(b.units[in_b], a.units[in_a])
    a, b = a.on(in_a[places >= 0]), b.on(in_b[places[places >= 0]])
    families = b.families if a.families is None else a.families
    if families is None:
        return a, b
    return replace(a, families=families), replace(b, families=families)


def allowance(a: Figure, b: Figure) -> float:
    """Return the share of items on which two rates differ, and the judge is unsure of either side.

    A judge errs differently on different prompts' replies, so its error does not cancel in a
    difference, and more items do not shrink it. Both figures must be on the same units.
    """
    unsure = [figure.unsure for figure in (a, b) if figure.unsure is not None]
    if not (unsure and a.n):
        return 0.0
    return float(np.minimum(np.abs(a.terms[0] - b.terms[0]), np.sum(unsure, axis=0)).sum() / a.n)


def unit_rate(units: Integers, hits: Floats, trials: Floats, sizes: Integers, why: str) -> Figure:
    """Make a rate from each unit's hits and trials."""
    hit_and_miss = np.array([[1.0, 0.0], [1.0, 1.0]])
    return Figure(units, np.stack([hits, trials]), sizes, hit_and_miss, kind="rate", why=why)


def rate(rows: Grouping, hits: Flags | Floats, among: Flags, why: str = NO_RESULTS) -> Figure:
    """Return the share of hits among some rows. `why` is the reason to give if there is none."""
    trials = rows.total(rows.every, among)
    found = unit_rate(rows.units, rows.total(hits, among), trials, rows.sizes(among), why)
    return found if rows.families is None else replace(found, families=rows.families)


def mean(rows: Grouping, values: Floats, why: str) -> Figure:
    """Return the mean of a quantity that cannot be negative, over the rows that have it."""
    known = ~np.isnan(values)
    terms = rows.total(values, known), rows.total(known, known)
    return figure_of(rows, terms, known, np.zeros((2, 0)), bounds=(0, np.inf), why=why)


def mean_score(rows: Grouping, values: Floats, why: str) -> Figure:
    """Return the mean of scores of any range, over the rows that have a finite one.

    Scores that are all 0 or 1 make a rate, which has the better interval and an exact test.
    """
    known = np.isfinite(values)
    if np.isin(values[known], (0, 1)).all():
        return rate(rows, values, known, why)
    terms = rows.total(values, known), rows.total(known, known)
    lowest_and_highest = np.array([[values[known].min(), values[known].max()], [1, 1]])
    return figure_of(rows, terms, known, lowest_and_highest, bounds=ANY_RANGE, why=why)


def paired(a: Figure, b: Figure) -> Figure:
    """Return rate `a` minus rate `b` as one figure. Both must be on the same units."""
    trials = np.minimum(a.sizes, b.sizes)
    moved = trials * np.nan_to_num(share(a.terms) - share(b.terms))
    terms = np.stack([moved, trials])
    nothing = np.zeros((2, 0))
    return Figure(
        a.units, terms, trials, nothing, share, "paired", (-1, 1), a.why, families=a.families
    )


def joined(
    a: Figure,
    b: Figure,
    combine: Callable[[Floats, Floats], Floats],
    bounds: tuple[float, float],
    why: str,
) -> Figure:
    """Return a function of two figures on the same units. Its `n` counts those that are in both."""
    split, kinds = a.unseen.shape
    unseen = np.zeros((split + b.unseen.shape[0], kinds + b.unseen.shape[1]))
    unseen[:split, :kinds], unseen[split:, kinds:] = a.unseen, b.unseen
    first, second = a.formula, b.formula
    return Figure(
        a.units,
        np.concatenate([a.terms, b.terms]),
        np.minimum(a.sizes, b.sizes),
        unseen,
        lambda totals: combine(first(totals[:split]), second(totals[split:])),
        bounds=bounds,
        why=why,
        families=a.families,
    )
