"""Figures, and differences between figures, with the interval and the test that suit each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from promoral_inspect.measures.arrays import Floats
from promoral_inspect.measures.bootstrap import Bootstrap, Name, Resampled, percentiles
from promoral_inspect.measures.figure import Figure, allowance, paired
from promoral_inspect.measures.intervals import TAIL, unvarying_interval, wilson, z_score
from promoral_inspect.measures.significance import bootstrap_p, items_needed, sign_flip

Named = TypeVar("Named", bound=Name)

CORRECTED = "stratified prediction-powered inference"
UNVARYING = "no item differed, so the interval only allows for items not yet seen"
# Draws are in single precision, so a narrower interval than this is rounding.
ROUNDING = 1e-5


@dataclass(frozen=True)
class MetricEstimate:
    """A value on `n` items with its 95% interval. Where it is NaN, `note` says why."""

    n: int
    value: float = math.nan
    lo: float = math.nan
    hi: float = math.nan
    method: str = ""
    note: str = ""

    @property
    def defined(self) -> bool:
        """Whether there is a value."""
        return math.isfinite(self.value)

    @property
    def numbers(self) -> tuple[float, float, float]:
        """The value, and the two ends of its interval."""
        return self.value, self.lo, self.hi


@dataclass(frozen=True)
class Difference:
    """One figure minus another, on the same `n` items."""

    n: int
    value: float = math.nan
    lo: float = math.nan
    hi: float = math.nan
    p: float = math.nan
    test: str = ""
    stderr: float = math.nan
    strict: tuple[float, float] = (math.nan, math.nan)
    """The interval at the smaller tail that was asked for."""
    doubt: float = 0.0
    """The part of the interval's half-width, in squares, that no number of items would shrink."""

    def reversed(self) -> "Difference":
        """Return the difference the other way round."""
        strict = -self.strict[1], -self.strict[0]
        # Subtracting from 0 never gives -0.0.
        return replace(self, value=0 - self.value, lo=-self.hi, hi=-self.lo, strict=strict)

    def doubted(self, doubt: float, tail: float) -> "Difference":
        """Add a judge's doubt in squares to both intervals, of which `strict` leaves `tail`."""
        if not doubt:
            return self
        value, stricter = self.value, doubt_at(doubt, tail)
        lo, hi, *strict = (
            value + side * math.hypot(end - value, added)
            for end, side, added in zip(
                (self.lo, self.hi, *self.strict),
                (-1, 1, -1, 1),
                (doubt, doubt, stricter, stricter),
                strict=True,
            )
        )
        p = 2 * doubted_chance(self.p / 2, value, doubt)
        return replace(self, lo=lo, hi=hi, p=p, strict=(strict[0], strict[1]), doubt=doubt)

    def clears(self, level: float, tail: float) -> bool:
        """Return whether it is shown to be above `level`, which is 0 or more, at this one tail."""
        reach = (self.value - self.lo) * z_score(tail) / z_score(TAIL)
        return self.p / 2 <= tail and self.value - reach > level

    def items_to_clear(self, distance: float, tail: float) -> int | None:
        """Return the items in all on which the interval at `tail` should be within `distance`."""
        room = distance**2 - doubt_at(self.doubt, tail) ** 2
        half = math.sqrt(max(((self.hi - self.lo) / 2) ** 2 - self.doubt**2, 0))
        return (
            items_needed(math.sqrt(room), self.n, self.stderr, half, tail)
            if room > 0 < distance
            else None
        )


def doubt_at(doubt: float, tail: float) -> float:
    """Return what a judge's doubt adds, in squares, to a bound that leaves `tail`: all, or more."""
    return doubt * max(z_score(tail) / z_score(TAIL), 1)


def doubted_chance(p: float, value: float, doubt: float, tail: float = TAIL) -> float:
    """Return the one-sided p-value of a difference once a judge's doubt is added to its noise."""
    if not (doubt and value and p < 0.5):
        return p
    noise = abs(value) / z_score(max(p, 1e-300))
    return math.erfc(abs(value) / math.hypot(noise, doubt / z_score(tail)) / math.sqrt(2)) / 2


def estimate(figures: Mapping[Named, Figure], bootstrap: Bootstrap) -> dict[Named, MetricEstimate]:
    """Give each figure its 95% interval.

    A rate gets Wilson's, a paired difference Tango's, and an audit-corrected rate its own. The
    others are resampled. Related items count as one family throughout.
    """
    direct = {name: _direct(figure) for name, figure in figures.items()}
    rest = {name: figures[name] for name, found in direct.items() if found is None}
    drawn = dict(zip(rest, map(_drawn, bootstrap.resample(rest.items())), strict=True))
    return {name: found or drawn[name] for name, found in direct.items()}


def _direct(figure: Figure) -> MetricEstimate | None:
    value = figure.value
    if math.isnan(value):
        return MetricEstimate(figure.n, note=figure.why)
    if figure.limits:
        return MetricEstimate(figure.n, value, *figure.limits, CORRECTED, figure.note)
    if figure.kind == "other":
        return None
    method = "wilson" if figure.kind == "rate" else "score"
    return MetricEstimate(figure.n, value, *figure.score_interval(), method, figure.note)


def _drawn(resampled: Resampled) -> MetricEstimate:
    figure, value = resampled.figure, resampled.figure.value
    lo, hi = percentiles(value, resampled.draws)
    if figure.lower:
        lo = min(value, figure.lower(figure.terms.sum(1), resampled.totals))
    if hi - lo <= ROUNDING * abs(value):
        limits = unvarying_interval(value, figure.n, figure.bounds)
        return MetricEstimate(figure.n, value, *limits, "bootstrap", UNVARYING)
    floor, ceiling = figure.bounds
    return MetricEstimate(figure.n, value, max(lo, floor), min(hi, ceiling), "bootstrap")


def time_estimates(seconds: Floats) -> dict[str, MetricEstimate]:
    """Return the median of some times as `seconds`, and their 95th percentile as `seconds_p95`.

    The intervals are Woodruff's: the times at the ends of Wilson's interval for the share below.
    Without any time, the result is empty.
    """
    n, found = len(seconds), {}
    for name, share in (("seconds", 0.5), ("seconds_p95", 0.95)) if n else ():
        value, lo, hi = np.quantile(seconds, [share, *wilson(share, n)]).tolist()
        found[name] = MetricEstimate(n, value, lo, hi, "woodruff")
    return found


def rate_difference(a: Figure, b: Figure, tail: float = TAIL) -> Difference:
    """Return rate `a` minus rate `b`, which are on the same units.

    The interval is Tango's. The test flips the sign of each family's difference, which for single
    replies to independent items is the exact McNemar test. Both allow for a judge's doubt.
    """
    if not a.n:
        return Difference(0)
    change = paired(a, b)
    moved, trials = change.pooled.terms
    limits = change.score_interval()
    single = a.n == len(moved) and np.abs(moved - np.round(moved)).max() < 1e-9
    return Difference(
        a.n,
        change.value,
        *limits,
        sign_flip(moved),
        "mcnemar" if single else "sign_flip",
        float(np.linalg.norm(moved - change.value * trials)) / a.n,
        limits if tail == TAIL else change.score_interval(tail),
    ).doubted(allowance(a, b), tail)


def drawn_difference(
    n: int, value: float, draws: Floats, stderr: float | None = None, tail: float = TAIL
) -> Difference:
    """Return a difference on `n` items with the interval and the p-value of its bootstrap draws."""
    limits = percentiles(value, draws)
    strict = limits if tail == TAIL else percentiles(value, draws, tail)
    spread = float(draws.std()) if stderr is None else stderr
    return Difference(n, value, *limits, bootstrap_p(value, draws), "bootstrap", spread, strict)


def differences(
    pairs: Sequence[tuple[tuple[Name, Figure], tuple[Name, Figure]]],
    bootstrap: Bootstrap,
    tail: float = TAIL,
) -> list[Difference]:
    """Return the first figure minus the second, for each of some pairs.

    Args:
        pairs: Two named figures of one metric, on the same units.
        bootstrap: Resamples the figures that are not both plain rates.
        tail: The chance on each side of each difference's `strict` interval.
    """
    needed = {
        (name, hash(figure.units.tobytes())): figure
        for pair in pairs
        if not exact(pair[0][1], pair[1][1])
        for name, figure in pair
    }
    resampled = bootstrap.resample((name, figure) for (name, _), figure in needed.items())
    draws = {key: drawn.draws for key, drawn in zip(needed, resampled, strict=True)}
    found = []
    for (first, a), (second, b) in pairs:
        if exact(a, b):
            found.append(rate_difference(a, b, tail))
        else:
            units = hash(a.units.tobytes())
            drawn = draws[first, units] - draws[second, units]
            found.append(resampled_difference(a, b, drawn, tail))
    return found


def exact(a: Figure, b: Figure) -> bool:
    """Return whether two figures' difference needs no resampling: they are rates, or empty."""
    return a.kind == b.kind == "rate" or not a.n


def resampled_difference(a: Figure, b: Figure, draws: Floats, tail: float = TAIL) -> Difference:
    """Return figure `a` minus figure `b`, which are on the same units, given that in every draw."""
    first, second = a.value, b.value
    value = first - second
    if math.isnan(value):
        return Difference(a.n)
    if np.ptp(draws) > 2 * ROUNDING * max(abs(first), abs(second)):
        return drawn_difference(a.n, value, draws, tail=tail).doubted(allowance(a, b), tail)
    # Every unit differs by the same amount, which leaves nothing to resample.
    larger, independent = max(abs(first), abs(second)), len(a.pooled.units)
    half = unvarying_interval(larger, a.n, (-math.inf, math.inf))[1] - larger
    p = sign_flip(np.full(independent, value / (larger or 1)))
    limits = value - half, value + half
    return Difference(a.n, value, *limits, p, "sign_flip", 0, limits)
