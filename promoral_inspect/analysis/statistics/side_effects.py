"""What a candidate changes that its rates do not show: single groups, and its flip rates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from promoral_inspect.analysis.comparison import Comparison, RateFinding, Risks, Standing
from promoral_inspect.analysis.comparison.comparing import DRAWS, RunPair
from promoral_inspect.analysis.statistics.groups import groups_of
from promoral_inspect.analysis.statistics.robustness import RUN, robustness_figures
from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.gate_rule import RateSides, gate_rates
from promoral_inspect.measures.intervals import TAIL
from promoral_inspect.measures.significance import holm

LARGE_FALL, FEWEST_LOST = 0.2, 3
"""A fall of this share, and of this many items, is worth a look even if it could be chance."""
FLIP_RATE: dict[str, Any] = {"metric": "flip_rate", "lower_is_better": True, "share": True}
FLIP_RATE |= {"name": "flip rate", "in_short": "answers changed", "noun": "item"}


@dataclass(frozen=True)
class SideEffect:
    """A change of a rate within one group, or of the flip rate under one perturbation.

    Attributes:
        column: The header of the column that makes the group. Empty for a flip rate.
        part: The group, or the perturbation.
        finding: "worse" or "better" where that is shown, allowing for all the parts that were
            looked at, and "suspect" for a large fall that is not shown.
    """

    column: str
    part: str
    rate: RateFinding
    finding: Literal["worse", "suspect", "better"]


def group_effects(found: Comparison, by: Mapping[str, str]) -> list[SideEffect]:
    """Return the groups in which a candidate differs from the baseline, the largest change first.

    Args:
        found: The comparison on all the items.
        by: The name in the table of each column that makes groups, by its header.
    """
    effects: list[SideEffect] = []
    names = {(rate.task, rate.metric): rate.name for rate in found.rates}
    for header, column in by.items():
        sides = [[groups_of(run, column) for run in pair] for pair in found.pairs]
        pairs = [(g, RunPair(old[g], new[g])) for old, new in sides for g in old if g in new]
        risks = Risks(false_gain=TAIL / max(len(pairs), 1))
        rates = [
            (group, replace(rate, name=names[rate.task, rate.metric]))
            for group, pair in pairs
            for rate in Comparison([pair], risks).rates
            if (rate.task, rate.metric) in names
        ]
        effects += _notable(header, rates)
    return sorted(effects, key=lambda effect: -abs(effect.rate.change))


def flip_effects(found: Comparison, perturbed: pd.DataFrame) -> list[SideEffect]:
    """Return the perturbations that move a candidate more or less than they do the baseline.

    Args:
        found: The comparison on the unperturbed items.
        perturbed: The study's rows of `perturbed_pairs`.
    """
    runs, rates = dict(list(perturbed.groupby([*RUN, "perturbation"]))), []
    for pair, name in ((p, n) for p in found.pairs for n in perturbed["perturbation"].unique()):
        keys = [(run.spec.name, run.model, run.strategy, name) for run in pair]
        like = next((rate for rate in found.rates if rate.task == pair.old.spec.name), None)
        if like and pair.new.replies and all(key in runs for key in keys):
            old, new = (robustness_figures(pair.old.spec, runs[key])["flip_rate"] for key in keys)
            (gated,) = gate_rates([RateSides(old, new, True)], Risks(), Bootstrap(DRAWS, 0))
            rates.append((name, replace(like, **vars(gated), **FLIP_RATE)))
    return sorted(_notable("", rates), key=lambda effect: -abs(effect.rate.change))


def _notable(column: str, rates: list[tuple[str, RateFinding]]) -> Iterator[SideEffect]:
    for (part, rate), p_holm in zip(rates, holm([rate.p for _, rate in rates]), strict=True):
        fall = round(-rate.gain, 9)
        large = rate.share and fall >= LARGE_FALL and round(fall * rate.n) >= FEWEST_LOST
        if p_holm <= TAIL:
            yield SideEffect(column, part, rate, "worse")
        elif large or (not rate.share and rate.p <= TAIL):
            yield SideEffect(column, part, rate, "suspect")
        elif rate.standing is Standing.BETTER:
            yield SideEffect(column, part, rate, "better")
