"""The replies so far as arrays, and what they show about each pair of strategies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from promoral_inspect.measures.arrays import Flags, Floats, Integers, ratio
from promoral_inspect.measures.intervals import TAIL, z_score
from promoral_inspect.pick.course import Course


@dataclass(frozen=True, eq=False)
class Units:
    """One quantity for each strategy on each independent unit: an item, a pair or a family.

    Attributes:
        values: Shaped (strategies, units), and NaN where there is no result.
        sizes: The items in each unit.
        span: The most by which two results can differ.
        least_variance: What an audit's own interval says of each mean's variance. An audit that
            found no mistake leaves the values as they were, but does not make them certain.
        unsure: Shaped as `values`: how many of a unit's labels the judge is unsure of.
        ungraded: For each strategy, the share of results that count as failures for want of a
            grade, and by which its mean may therefore be too low.
    """

    values: Floats
    sizes: Floats
    span: float = 1.0
    least_variance: Floats | float = 0.0
    unsure: Floats | None = None
    ungraded: Floats | float = 0.0

    @cached_property
    def doubt(self) -> Floats:
        """For every two strategies, the `allowance` for the judge's doubt."""
        if self.unsure is None:
            return np.zeros((len(self.values),) * 2)
        apart = np.nan_to_num(np.abs(self.values[:, None] - self.values)) * self.sizes
        doubted = np.minimum(apart, self.unsure[:, None] + self.unsure)
        return np.asarray(doubted.sum(-1) / max(self.sizes.sum(), 1))

    @cached_property
    def weights(self) -> Floats:
        """`sizes` in the shape of `values`, and 0 where there is no result."""
        return np.where(np.isnan(self.values), 0, self.sizes)

    @cached_property
    def mean(self) -> Floats:
        """Each strategy's mean over the items that have a result."""
        return ratio(np.nansum(self.values * self.sizes, 1), self.weights.sum(1))

    @cached_property
    def count(self) -> Floats:
        """For each strategy, how many units of equal size would say as much (Kish, 1965)."""
        return np.nan_to_num(ratio(self.weights.sum(1) ** 2, (self.weights**2).sum(1)))

    @cached_property
    def influence(self) -> Floats:
        """Each unit's part in the error of `mean`. Their squares add up to its variance."""
        shares = ratio(self.weights, self.weights.sum(1, keepdims=True))
        return np.nan_to_num((self.values - self.mean[:, None]) * shares)

    @cached_property
    def variance(self) -> Floats:
        """The variance of each strategy's `mean`."""
        return np.asarray(np.maximum((self.influence**2).sum(1), self.least_variance))


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that the rule knows of the live strategies.

    Attributes:
        scores: For each of `Course.components`, turned so that higher is better.
        tokens: For each task.
        cost: Each strategy's cost for an item, which breaks ties.
        asked: The items of each component that were asked so far.
        flips: For each perturbation, whether it changed the answer.
        flawed: Whether a strategy gives one answer to everything, or one reply to many prompts.
        credible: Whether it has no flaw, and most of its replies in each task could be read.
        unanswered: How many of its replies could not be read, which breaks a tie before the cost.
    """

    scores: tuple[Units, ...]
    tokens: tuple[Units, ...]
    cost: Floats
    asked: Integers
    flips: Mapping[str, Units] = field(default_factory=dict)
    flawed: Flags | bool = False
    credible: Flags | bool = True
    unanswered: Integers | int = 0


@dataclass(frozen=True, eq=False)
class RaceComparison:
    """Entry [i, j] of each matrix is about strategy i's objective minus strategy j's."""

    objective: Floats
    measured: Flags
    """Whether a strategy has a result in every component."""
    difference: Floats
    bound: Floats
    """The upper confidence bound, for new items like these."""
    study_bound: Floats
    """The upper confidence bound on what the whole study would show."""
    final_bound: Floats
    """What `bound` would come to on the whole study, if the rest were like the part seen."""


def compare(course: Course, evidence: Evidence) -> RaceComparison:
    """Compare every two strategies on the items so far, allowing for all the planned looks."""
    counts = np.stack([units.count for units in evidence.scores], axis=1)
    measured: Flags = counts.min(1) > 0
    counts = np.maximum(counts, 1)
    rates = np.nan_to_num(np.stack([units.mean for units in evidence.scores], axis=1))
    # At a rate of 0 the harmonic mean has no slope in the others, which would hide their noise.
    slopes = course.slopes((rates * counts + 0.5) / (counts + 1))
    variance = np.stack([_variance(u, slopes[:, c]) for c, u in enumerate(evidence.scores)], -1)
    item_weights = slopes / counts * [units.span for units in evidence.scores]
    heaviest = np.maximum(item_weights[:, None], item_weights)
    objective = course.objective(rates)
    difference = objective[:, None] - objective
    seen = evidence.asked / course.sizes
    final_variance = variance @ seen

    doubts = np.stack([units.doubt for units in evidence.scores], -1)
    doubt = ((np.maximum(slopes[:, None], slopes) * doubts / z_score(TAIL)) ** 2).sum(-1)
    hidden = sum(slopes[:, c] * units.ungraded for c, units in enumerate(evidence.scores))

    def bound(z: Floats | float, part: Floats, doubt: Floats | float = doubt) -> Floats:
        step = (heaviest * part).max(-1)
        # A continuity correction, which matters less the more components smooth the sum.
        upper = _upper(difference + step / (2 * len(part)), variance @ part + doubt, step, z)
        return np.where(measured[:, None] & measured, upper + np.reshape(hidden, (-1, 1)), np.inf)

    return RaceComparison(
        objective,
        measured,
        difference,
        bound=bound(_thresholds(course, evidence.asked, final_variance), np.ones_like(seen)),
        study_bound=bound(course.threshold(1), 1 - seen, 0),
        final_bound=bound(_thresholds(course, course.sizes, final_variance), seen),
    )


def _variance(units: Units, slopes: Floats) -> Floats:
    """One component's part in the variance of each paired difference, by the delta method.

    As in McNemar's test it is taken about no difference rather than about the one observed, so
    that a few items that all go one way do not look like no noise.
    """
    influence, rates = units.influence * slopes[:, None], np.nan_to_num(units.mean)
    covariance = influence @ influence.T
    own = units.variance * slopes**2
    centred = np.maximum(own[:, None] + own - 2 * covariance, 0)
    unit = slopes**2 / np.maximum(units.count, 1)
    return np.asarray(centred + (unit[:, None] + unit) / 2 * (rates[:, None] - rates) ** 2)


def _upper(difference: Floats, variance: Floats, heaviest: Floats, z: Floats | float) -> Floats:
    """The largest lead u with (u − difference)² ≤ z²·(variance + u·heaviest).

    A true lead of u needs items on which the two differ, and these add u·heaviest to the
    variance even if none was drawn. So n identical answers leave a lead of about z²/n possible.
    """
    half = z**2 * heaviest / 2
    square = half**2 + 2 * half * difference + z**2 * variance
    lead = difference + half + np.sqrt(np.maximum(square, 0))
    return np.where((square >= 0) & (lead > 0), lead, difference + z * np.sqrt(variance))


def _thresholds(course: Course, asked: Integers, final_variance: Floats) -> Floats:
    """Each pair's z: always allowing for the looks, and for the rivals as far as they matter.

    A wrong decision needs a worse strategy to get past the best one *and* all its own equals.
    While the whole study's standard error exceeds the tolerance, equals cannot be told apart,
    so more rivals make such a race end open, not wrong. Where the error is a third of the
    tolerance or less they can, and the chance is split among the rivals (Bonferroni).
    """
    resolution = course.settings.tolerance / np.sqrt(np.maximum(final_variance, 1e-18))
    ends = [course.threshold_at(asked, shares) for shares in (1, max(course.strategies - 1, 1))]
    return np.asarray(np.interp(resolution, [1, 3], ends))
