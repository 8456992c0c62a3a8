"""The objective of a strategy, and its paired difference between two strategies."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from promoral_inspect.measures.arrays import Floats
from promoral_inspect.measures.bootstrap import Bootstrap, Name, Resampled, percentiles
from promoral_inspect.measures.composite import objective
from promoral_inspect.measures.estimates import (
    Difference,
    MetricEstimate,
    drawn_difference,
    estimate,
    exact,
    rate_difference,
    resampled_difference,
)
from promoral_inspect.measures.figure import Figure, allowance, shared
from promoral_inspect.measures.intervals import TAIL
from promoral_inspect.task_spec import Component

Parts = Mapping[Component, Figure]
"""One strategy's figure for each component of the objective."""


def items_of(parts: Parts) -> int:
    """Return how many items some figures rest on. One that enters several rates counts once."""
    total = 0
    for task in {component.task for component in parts}:
        own = [figure for component, figure in parts.items() if component.task == task]
        units, sizes = np.hstack([(figure.units, figure.sizes) for figure in own])
        _, first = np.unique(units[sizes > 0], return_index=True)
        total += int(sizes[sizes > 0][first].sum())
    return total


def as_rates(values: Mapping[Component, Floats | float]) -> Floats:
    """Stack metrics, or their draws, as the array that `measures.objective` takes."""
    scores = [component.score(value) for component, value in values.items()]
    # A view, so that each component's draws stay side by side in memory.
    return np.array(scores, dtype=np.float32 if scores[0].ndim else float).T


def objective_of(values: Mapping[Component, Floats | float], beta: float) -> Floats:
    """Return the objective, given each component's metric as a number or in every draw."""
    return objective(as_rates(values), beta, tuple(values))


def slopes(parts: Parts, beta: float) -> dict[Component, float]:
    """Return how far the objective moves with each of its rates, near these figures."""
    values = {component: figure.value for component, figure in parts.items()}
    here = objective_of(values, beta)
    return {
        c: abs(float(objective_of(values | {c: v + 1e-6}, beta) - here)) / 1e-6
        for c, v in values.items()
    }


def objective_range(parts: Parts) -> tuple[float, float]:
    """Return the lowest and the highest value that an objective of these figures can have."""
    ends = np.sort([component.score(figure.bounds) for component, figure in parts.items()])
    return float(ends[:, 0].mean()), float(ends[:, 1].mean())


def objective_interval(
    value: float, draws: Floats, items: int, bounds: tuple[float, float] = (0, 1)
) -> tuple[float, float]:
    """Return the 95% interval of a score on some items, from its draws."""
    lo, hi = percentiles(value, draws)
    # Scaling pins a clear first or last place to 1 or 0 in every draw. Allow one item's worth.
    if hi - lo < 1e-6:
        lo, hi = value - 1 / items, value + 1 / items
    return max(lo, bounds[0]), min(hi, bounds[1])


def objective_estimate(
    parts: Parts, beta: float, bootstrap: Bootstrap, names: Name = ()
) -> MetricEstimate:
    """Return one strategy's objective with its 95% interval. It is NaN if any part is.

    With a candidate's `names`, the draws are those of the leaderboard.
    """
    named = {(c.task, *names, c.metric): figure for c, figure in parts.items()}
    n = items_of(parts)
    if any(math.isnan(figure.value) for figure in parts.values()):
        return MetricEstimate(n, note="a part of the objective is undefined")
    value = float(objective_of({c: figure.value for c, figure in parts.items()}, beta))
    if len(parts) == 1:
        (component,), (own,) = parts, estimate(named, bootstrap).values()
        lo, hi = sorted(component.score([own.lo, own.hi]).tolist())
        return MetricEstimate(n, value, lo, hi, own.method)
    drawn = dict(zip(parts, (d.centred for d in bootstrap.resample(named.items())), strict=True))
    lo, hi = objective_interval(value, objective_of(drawn, beta), n, objective_range(parts))
    return MetricEstimate(n, value, lo, hi, "bootstrap")


def objective_difference(
    a: Parts,
    b: Parts,
    beta: float,
    bootstrap: Bootstrap,
    tail: float = TAIL,
    names: tuple[Name, Name] = (("a",), ("b",)),
) -> Difference:
    """Return one strategy's objective minus another's, on the items that they share.

    Args:
        a: The first one's figures.
        b: The second one's, for the same components.
        beta: How many times as much safety matters as competence.
        bootstrap: Gives the draws.
        tail: The chance on each side of the `strict` interval.
        names: The two sides' names. With those of candidates, the draws are those of the tables.

    Returns:
        The difference. Its `n` is 0 and its value NaN if any component has no shared item.
    """
    sides = shared_parts(a, b)
    if not all(figure.n for figure in sides[0].values()):
        return Difference(0)
    if len(a) == 1 and exact(*(pair := [figure for side in sides for figure in side.values()])):
        found = rate_difference(pair[0], pair[1], tail)
        return found.reversed() if next(iter(a)).lower_is_better else found
    drawn = bootstrap.resample(
        ((c.task, *name, c.metric), f)
        for name, side in zip(names, sides, strict=True)
        for c, f in side.items()
    )
    first, second = ({component: next(drawn) for component in side} for side in sides)
    return drawn_gain(first, second, beta, tail)[0]


def shared_parts(a: Parts, b: Parts) -> tuple[Parts, Parts]:
    """Return both sides' figures on the items that they share."""
    both = {component: shared(figure, b[component]) for component, figure in a.items()}
    return {c: pair[0] for c, pair in both.items()}, {c: pair[1] for c, pair in both.items()}


def drawn_gain(
    a: dict[Component, Resampled], b: dict[Component, Resampled], beta: float, tail: float
) -> tuple[Difference, Floats]:
    """Return objective `a` minus `b` and its draws, given both sides' resampled shared items."""
    value, draws, seen = (
        objective_of(ours, beta) - objective_of(theirs, beta)
        for ours, theirs in zip(_forms(a), _forms(b), strict=True)
    )
    if len(a) > 1:
        n = items_of({component: drawn.figure for component, drawn in a.items()})
        found = drawn_difference(n, float(value), draws, float(seen.std()), tail)
        doubts = {c: allowance(a[c].figure, b[c].figure) for c in a}
        if any(doubts.values()):
            weights = slopes({c: drawn.figure for c, drawn in a.items()}, beta)
            found = found.doubted(math.hypot(*(weights[c] * doubts[c] for c in a)), tail)
        return found, draws
    ((component, first),), (second,) = a.items(), b.values()
    if exact(first.figure, second.figure):
        found = rate_difference(first.figure, second.figure, tail)
    else:
        found = resampled_difference(first.figure, second.figure, first.draws - second.draws, tail)
    return found.reversed() if component.lower_is_better else found, draws


def _forms(side: dict[Component, Resampled]) -> Iterator[dict[Component, Floats | float]]:
    """The rates as observed, in every draw, and in every draw without the unseen items."""
    yield {component: drawn.figure.value for component, drawn in side.items()}
    yield {component: drawn.centred for component, drawn in side.items()}
    yield {component: drawn.seen_draws for component, drawn in side.items()}
