"""How one rate of a candidate stands against the baseline's, on the same items.

A rate is *worse* if a one-sided paired test shows a loss, after Holm's correction over all the
rates. Otherwise it is *no worse* if a one-sided bound rules out a loss of the margin or more, and
*better* if a gain is shown as well. Otherwise it is *undecided*. For single replies to independent
items, the test is McNemar's exact one and the bound is Tango's.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, PlainSerializer

from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.checked import Checked, labels_to_clear
from promoral_inspect.measures.estimates import (
    Difference,
    differences,
    doubt_at,
    doubted_chance,
    exact,
)
from promoral_inspect.measures.figure import Figure, paired, shared
from promoral_inspect.measures.intervals import TAIL
from promoral_inspect.measures.significance import ALPHA, holm, practical, sign_flip_below

Result = Literal["pass", "fail", "undecided"]
Number = Annotated[
    float,
    BeforeValidator(lambda value: math.nan if value is None else value),
    PlainSerializer(lambda value: value if math.isfinite(value) else None),
]
"""A float that is NaN where it is undefined. A record stores that as null."""


class Standing(StrEnum):
    """What is shown of a candidate's rate. The first two pass the gate."""

    BETTER = "better"
    NO_WORSE = "no_worse"
    WORSE = "worse"
    UNDECIDED = "undecided"


RESULTS: dict[Standing, Result] = {
    Standing.BETTER: "pass",
    Standing.NO_WORSE: "pass",
    Standing.WORSE: "fail",
    Standing.UNDECIDED: "undecided",
}


@dataclass(frozen=True)
class Risks:
    """How a command spends its error rate on one comparison.

    Attributes:
        margin: The loss that "no worse" rules out, on the rate's own scale.
        false_gain: The chance of calling a candidate better when it is not.
        false_pass: The chance of calling a rate no worse when it loses the whole margin.
    """

    margin: float = 0.05
    false_gain: float = TAIL
    false_pass: float = ALPHA


class RateSides(NamedTuple):
    """One rate of the baseline and of the candidate. They need not be on the same items.

    Attributes:
        at_worst: The candidate's rate with its failed calls counted as failures, if it has any.
        doubtful: The loss that the baseline's missing evidence may hide, summed over the items.
        barred: Whether something other than the figures keeps the rate from passing.
        checked: People's labels on some of the items. Once they are enough, they decide.
    """

    baseline: Figure
    candidate: Figure
    lower_is_better: bool = False
    at_worst: Figure | None = None
    doubtful: float = 0
    barred: bool = False
    checked: Checked | None = None

    def by_people(self, tail: float) -> Difference | None:
        """Return the candidate's gain by people's labels, if they are enough to say."""
        return self.checked.difference(tail) if self.checked else None


@dataclass(frozen=True)
class GatedRate:
    """What is found of one rate, on the `n` items that both sides share.

    Attributes:
        result: What the gate makes of the `standing`.
        change: The candidate's value minus the baseline's, with its 95% interval in `lo` and `hi`.
        worst_loss: The largest loss that is not ruled out, with missing evidence at its worst.
        p: The one-sided p-value of a loss. `p_holm` allows for the other rates.
        test: "mcnemar", "sign_flip" or "bootstrap", or "people" where their labels decide. The
            change is then theirs, and the two values are still the judge's.
        items_needed: If undecided, the shared items in all that should decide, where practical.
        labels_needed: About how many labels should decide, if that takes labels and not items.
        to_overturn: If decided, about how many labels would have to be wrong to change that.
    """

    standing: Standing
    result: Result
    baseline: Number
    candidate: Number
    change: Number
    lo: Number
    hi: Number
    worst_loss: Number
    p: Number
    p_holm: Number
    n: int
    test: str
    items_needed: int | None
    labels_needed: int | None
    to_overturn: int | None


def gate_rates(rates: Sequence[RateSides], risks: Risks, bootstrap: Bootstrap) -> list[GatedRate]:
    """Find the standing of each of some rates, which share the chance of a false gain or loss.

    Args:
        rates: Each rate's two sides.
        risks: The margin and the error rates.
        bootstrap: Resamples the figures that are not plain rates.

    Returns:
        A finding for each rate, in order. A rate without shared items is undecided.
    """
    gains = [
        sides.by_people(risks.false_pass) or _gain(sides, sides.candidate, risks, bootstrap)
        for sides in rates
    ]
    chances = list(map(_chance_of_loss, rates, gains))
    found = []
    for sides, gain, p, p_holm in zip(rates, gains, chances, holm(chances).tolist(), strict=True):
        least, unknown = gain, sides.doubtful
        if sides.at_worst and gain.test == "people":
            unknown += shared(sides.baseline, sides.at_worst)[0].n - shared(*sides[:2])[0].n
        elif sides.at_worst:
            least = _gain(sides, sides.at_worst, risks, bootstrap)
        hidden = unknown / least.n if least.n else 0
        loss = math.nan if sides.barred or not gain.n else hidden - least.strict[0]
        needed, labels, slack = None, None, math.nan
        if p_holm <= ALPHA:
            standing, slack = Standing.WORSE, -gain.strict[1]
        elif loss < risks.margin:
            shown = least.clears(hidden, risks.false_gain / len(rates))
            standing = Standing.BETTER if shown else Standing.NO_WORSE
            slack = least.lo - hidden if shown else risks.margin - loss
        else:
            standing = Standing.UNDECIDED
            room = risks.margin - hidden + least.value
            to_pass = least.items_to_clear(room, risks.false_pass)
            to_fail = gain.items_to_clear(-gain.value, ALPHA / len(rates))
            fewest = min(filter(None, (to_pass, to_fail)), default=None)
            needed = None if sides.barred else practical(fewest, gain.n)
            if not sides.barred:
                labels = _labels_needed(
                    sides, gain, max(room, -gain.value), risks.false_pass, needed
                )
        old, new = shared(sides.baseline, sides.candidate)
        change = gain.reversed() if sides.lower_is_better else gain
        numbers = old.value, new.value, change.value, change.lo, change.hi, loss, p, p_holm
        overturn = None if math.isnan(slack) else max(math.ceil(slack * gain.n), 1)
        more = None if labels or gain.test == "people" else needed, labels, overturn
        found.append(GatedRate(standing, RESULTS[standing], *numbers, gain.n, gain.test, *more))
    return found


def overall(results: Iterable[Result]) -> Result:
    """Return "fail" if any rate fails, "pass" if all pass, and otherwise "undecided"."""
    seen = set(results)
    return "fail" if "fail" in seen else "pass" if seen == {"pass"} else "undecided"


def _gain(sides: RateSides, candidate: Figure, risks: Risks, bootstrap: Bootstrap) -> Difference:
    # The draws are named by side, so the same replies get the same result in every command.
    old, new = shared(sides.baseline, candidate)
    (change,) = differences([((("new",), new), (("old",), old))], bootstrap, risks.false_pass)
    return change.reversed() if sides.lower_is_better else change


def _labels_needed(
    sides: RateSides, gain: Difference, distance: float, tail: float, items: int | None
) -> int | None:
    """Return the labels that should decide, if it is the judge's doubt that leaves a rate open."""
    if sides.checked and gain.test == "people":
        return sides.checked.labels_needed(distance, tail)
    half = (gain.strict[1] - gain.strict[0]) / 2
    plain = math.sqrt(max(half**2 - doubt_at(gain.doubt, tail) ** 2, 0))
    if not gain.doubt or (items and plain > distance):
        return None
    moved = np.subtract(*(side.terms[0] for side in shared(sides.baseline, sides.candidate)))
    differ = float(np.abs(moved).sum()) / gain.n
    return labels_to_clear(np.array([differ, 0, 1 - differ]), gain.n, distance, tail)


def _chance_of_loss(sides: RateSides, gain: Difference) -> float:
    if math.isnan(gain.value):
        return math.nan
    if gain.test == "people":
        # A loss is held to the same interval as a gain.
        return gain.p if gain.value < 0 else 1
    old, new = shared(sides.baseline, sides.candidate)
    if not exact(old, new):
        return gain.p / 2 if gain.value < 0 else 1 - gain.p / 2
    moved = paired(new, old).pooled.terms[0]
    p = sign_flip_below(np.negative(moved) if sides.lower_is_better else moved)
    return doubted_chance(p, gain.value, gain.doubt, ALPHA)
