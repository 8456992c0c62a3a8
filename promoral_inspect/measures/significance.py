"""Paired tests, Holm's correction, and how many items would settle a comparison."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from promoral_inspect.measures.arrays import Floats
from promoral_inspect.measures.intervals import TAIL, z_score

# Beyond this many points in the null distribution, it is as good as normal or is put on a grid.
LATTICE = 20_000
NORMAL_FROM = 500
ALPHA = 0.05
POWER = 0.8
PRACTICAL_ITEMS, PRACTICAL_TIMES = 20_000, 20
MULTIPLES = np.geomspace(1.02, 10_000, 1000)


def sign_flip(differences: Floats) -> float:
    """Return the exact two-sided p-value of flipping each unit's sign at random.

    When every difference is −1, 0 or 1, this is the exact McNemar test.
    """
    return min(1.0, 2 * sign_flip_below(differences if differences.sum() < 0 else -differences))


def sign_flip_below(differences: Floats) -> float:
    """Return the exact chance that flipping the signs at random gives a sum this low, or lower."""
    moved = differences[np.abs(differences) > 1e-9]
    if not len(moved):
        return 1.0
    steps = _on_lattice(moved)
    if steps is None:
        return math.erfc(-moved.sum() / math.sqrt(2 * moved @ moved)) / 2
    null: Floats = np.ones(1)
    for size, count in zip(*np.unique(np.abs(steps).astype(int), return_counts=True), strict=True):
        if size:
            spread = np.zeros(size * count + 1)
            spread[::size] = _fair_coins(count)
            null = np.convolve(null, spread)
    return min(1.0, float(null[: int(steps[steps > 0].sum()) + 1].sum()))


def _on_lattice(moved: Floats) -> Floats | None:
    """The differences as whole numbers in the same proportions, if that is affordable."""
    relative: Floats = moved / np.abs(moved).min()
    total = np.abs(relative).sum()
    if np.abs(relative).max() < 1 + 1e-6:
        return np.round(relative)
    for scale in range(1, min(60, int(LATTICE / total)) + 1):
        if np.abs(relative * scale - np.round(relative * scale)).max() < 1e-6:
            return np.round(relative * scale)
    return None if len(moved) >= NORMAL_FROM else np.round(relative * LATTICE / total)


def _fair_coins(count: int) -> Floats:
    heads = np.arange(1, count + 1)
    log_ways = np.concatenate([[0], np.cumsum(np.log((count - heads + 1) / heads))])
    chances: Floats = np.exp(log_ways - count * math.log(2))
    return chances


def bootstrap_p(difference: float, draws: Floats) -> float:
    """Return a two-sided p-value: twice the share of draws on the far side of zero.

    Too few draws lie out there to count a small p-value, which Holm's correction would then
    multiply, so the normal tail stands in below ten.
    """
    beyond = min(np.count_nonzero(draws <= 0), np.count_nonzero(draws >= 0))
    if beyond >= 10:
        return min(1.0, 2 * beyond / len(draws))
    spread = float(draws.std())
    normal = math.erfc(abs(difference) / spread / math.sqrt(2)) if spread else float(not difference)
    return min(max(normal, 2 * beyond / len(draws)), 2 * (beyond + 1) / len(draws))


def holm(p: ArrayLike) -> Floats:
    """Return p-values with Holm's correction. A NaN stays one, and is not counted as a test."""
    values = np.asarray(p, dtype=float)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    adjusted = np.full(len(values), np.nan)
    scaled = values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


def resolvable_difference(items: int | Sequence[int], differing: float = 0.1) -> float:
    """Return the smallest difference between two strategies that this many items can resolve.

    It is the margin within which a true tie is shown with 80% power, at a one-sided 5% level:
    √(6.2 · differing / items). Three hundred items resolve 0.045.

    Args:
        items: The independent items of one rate, or of each rate of an objective that is their
            mean.
        differing: The share of items on which the two strategies' results differ.

    Returns:
        The difference, at most 1, which it is when a rate has no items.
    """
    counts = np.atleast_1d(items)
    if not counts.size or not counts.all():
        return 1.0
    return min(resolvable(math.sqrt(differing * (1 / counts).sum()) / len(counts)), 1.0)


def resolvable(stderr: float) -> float:
    """Return the difference that an estimate with this standard error resolves, with 80% power."""
    return (z_score(ALPHA) + z_score(1 - POWER)) * stderr


def practical(needed: int | None, n: int) -> int | None:
    """Return a number of items needed, or None if it is too far beyond today's `n` to be advice."""
    return needed if needed and needed <= max(PRACTICAL_ITEMS, PRACTICAL_TIMES * n) else None


def items_needed(
    distance: float, n: int, stderr: float, half_width: float, tail: float
) -> int | None:
    """Return the items in all that give an 80% chance of an interval that clears `distance`.

    `half_width` is today's 95% interval's. The part of it that `stderr` does not explain stands
    for outcomes not yet seen, and shrinks as 1/n and not as 1/√n. The answer is rounded up to
    two digits, and is None beyond 10,000 times `n`.
    """
    z, usual = z_score(tail), z_score(TAIL)
    unseen = max(half_width**2 - (usual * stderr) ** 2, 0) * (z / usual) ** 4
    reach = np.sqrt((z * stderr) ** 2 / MULTIPLES + unseen / MULTIPLES**2)
    enough = reach + z_score(1 - POWER) * stderr / np.sqrt(MULTIPLES) < distance
    if not enough.any():
        return None
    return rounded_up(n * MULTIPLES[enough.argmax()])


def rounded_up(items: float) -> int:
    """Return a number of items to two digits, which is all that a forecast deserves."""
    step = 10 ** max(len(str(math.ceil(items))) - 2, 0)
    return int(math.ceil(items / step) * step)
