"""The winner's score, corrected for having been chosen on the same items.

The highest of several noisy scores owes something to luck. To measure how much, the choice is
made again on part of the evidence, and the chosen strategy is scored on the rest. Splitting the
noise (data fission, Leiner et al. 2023) does that for thousands of splits with the bootstrap
draws at hand, for any objective, and for strategies that were asked different numbers of items.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from promoral_inspect.analysis.comparison.objectives import (
    Parts,
    objective_estimate,
    objective_of,
    objective_range,
)
from promoral_inspect.measures.arrays import Floats
from promoral_inspect.measures.bootstrap import Bootstrap, Name

HELD_OUT = 0.15
"""The share of the evidence on which each choice is scored. With more, the choices are worse than
the real one, and the correction is too large; with less, it is noisier."""


@dataclass(frozen=True)
class Winner:
    """The best strategy's objective, corrected for its having been chosen on the same items."""

    value: float
    lo: float
    hi: float
    optimism: float
    """How much the uncorrected objective is higher."""


def corrected_winner(
    field: Sequence[Parts], best: int, beta: float, bootstrap: Bootstrap, names: Name = ()
) -> Winner:
    """Estimate what the chosen strategy would score on new items. No model is called.

    Args:
        field: Each strategy that could have been chosen, as its figure for each component.
        best: The position in `field` of the one that was.
        beta: How many times as much safety matters as competence.
        bootstrap: Gives the draws.
        names: The chosen candidate's, for the same interval as on the leaderboard.

    Returns:
        The corrected objective with its 95% interval, and how much was taken off.
    """
    own = objective_estimate(field[best], beta, bootstrap, names)
    named = (((str(i), c.name), f) for i, parts in enumerate(field) for c, f in parts.items())
    drawn = bootstrap.resample(named)
    values = np.array([objective_of({c: f.value for c, f in p.items()}, beta) for p in field])
    draws = np.stack([objective_of({c: next(drawn).seen_draws for c in p}, beta) for p in field])
    # One that scores higher was passed over for another reason, so it took no part in the choice.
    rivals = values <= values[best] + 1e-9
    luck = optimism(values[rivals], draws[rivals])
    floor = objective_range(field[best])[0]
    return Winner(max(own.value - luck, floor), max(own.lo - luck, floor), own.hi, luck)


def optimism(values: Floats, draws: Floats) -> float:
    """Return how much the highest of some scores is expected to owe to luck.

    Args:
        values: Each strategy's score.
        draws: The scores in joint bootstrap draws, shaped (strategies, draws).
    """
    noise = draws - draws.mean(1, keepdims=True)
    # What all strategies share moves no choice. Taking both signs cancels what is left of it.
    noise = noise - noise[values.argmax()]
    noise = np.hstack([noise, -noise])
    ratio = np.sqrt(HELD_OUT / (1 - HELD_OUT))
    chosen = (values[:, None] + ratio * noise).argmax(0)
    held_out = values[chosen] - noise[chosen, np.arange(len(chosen))] / ratio
    return max(round(float(values.max() - held_out.mean()), 9), 0.0)
