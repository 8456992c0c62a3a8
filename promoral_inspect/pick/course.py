"""What is fixed before a race starts: how many items each look has, and how strict a look is."""

from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from promoral_inspect.measures.arrays import Floats, Integers
from promoral_inspect.measures.composite import objective
from promoral_inspect.store.race_record import RaceSettings
from promoral_inspect.task_spec import Component

FIRST_LOOK = 60
"""Items over all components, a pair counting as one."""
GROWTH = 1.4
FEWEST = 4
# Until a strategy is shown to meet a limit it can drop no other, so those prompts come early.
LIMIT_HASTE = 3
SHAPE = 0.25
"""Wang and Tsiatis's Δ. At 0.5 every look is as strict; below it, later looks are less so."""


class Course:
    """The plan of one race. A *look* is the judging of a round, and a pair counts as one item.

    Args:
        sizes: The items of each component in the whole study.
        strategies: How many take part.
        settings: What the user asks of the race.
        paired: The tasks whose items are pairs, which cost two calls each.

    Attributes:
        limited: For each component, whether the user has set a limit on its rate.
    """

    def __init__(
        self,
        sizes: Mapping[Component, int],
        strategies: int,
        settings: RaceSettings,
        paired: Collection[str] = (),
    ) -> None:
        self.components, self.sizes = tuple(sizes), np.array(list(sizes.values()))
        self.strategies, self.settings, self.paired = strategies, settings, paired
        self.limited = np.array([c.metric in settings.limits for c in sizes])
        self._weights = self.slopes(np.full(len(sizes), 0.5))

    def objective(self, rates: Floats) -> Floats:
        """Return the objective of rates whose last axis follows `components`."""
        return objective(rates, self.settings.beta, self.components)

    def slopes(self, rates: Floats) -> Floats:
        """Return how much the objective gains from each rate, in the shape of `rates`."""
        step = 1e-6 * np.eye(len(self.components))
        around = rates[..., None, :]
        return (self.objective(around + step) - self.objective(around - step)) / 2e-6

    @cached_property
    def looks(self) -> Integers:
        """The items of each component at each look. No result has a say in it.

        Neyman's allocation, with equal spreads and one price an item: a component's share is
        its weight in the objective over the root of its item's cost.
        """
        share = self._weights / np.sqrt([1 + (c.task in self.paired) for c in self.components])
        if self.limited.any():
            share = share * [LIMIT_HASTE if c.side == "safety" else 1 for c in self.components]
        # Rounded, so that harmful and benign prompts keep in step despite floating point.
        units = np.maximum(FEWEST, np.round(FIRST_LOOK * share / share.sum(), 3))
        looks = [self.sizes]
        # A look that leaves only a few units for the next is not worth its round.
        while (units * GROWTH**0.5 < self.sizes).any():
            looks.insert(-1, np.minimum(self.sizes, np.ceil(units).astype(np.intp)))
            units = units * GROWTH
        return np.array(looks)

    def threshold(self, shares: int, component: int | None = None) -> float:
        """Return the constant z that noise reaches with a chance of (1 − confidence) / `shares`.

        The statistic is a difference in the objective, or the rate of `components[component]`.
        This is Pocock's boundary. Limits use it, as a race needs them settled early.
        """
        if component is None:
            information = self._information(self.looks)
        else:
            information = np.unique(self.looks[:, component])
        return last_z(tuple(information.tolist()), (1 - self.settings.confidence) / shares)

    def threshold_at(self, asked: Integers, shares: int) -> float:
        """Return the z that a difference must pass, under the race's boundary, at `asked` items."""
        planned = self._information(self.looks)
        z = last_z(tuple(planned.tolist()), (1 - self.settings.confidence) / shares, SHAPE)
        return float(z * (self._information(asked) / planned[-1]) ** (SHAPE - 0.5))

    def _information(self, counts: Integers) -> Floats:
        return np.asarray(1 / (self._weights**2 / counts).sum(-1))


@lru_cache(maxsize=256)
def last_z(information: tuple[float, ...], chance: float, shape: float = 0.5) -> float:
    """Return the last look's z on a one-sided boundary that noise crosses with this `chance`.

    The boundary is Wang and Tsiatis's (1987): with a share t of the final information (inverse
    variance), a look's z is the last one's times t^(shape − 0.5). A `shape` of 0.5 is Pocock's.
    """
    one_look = -float(ndtri(chance))
    if len(information) == 1:
        return one_look
    kept = np.sqrt(np.divide(information[:-1], information[1:]))
    heights = np.divide(information, information[-1]) ** (shape - 0.5)
    ends = one_look - 0.1, 0.1 - float(ndtri(chance / len(information)))
    return round(
        float(brentq(lambda z: _crossing(z * heights, kept) - chance, *ends, xtol=1e-5)), 3
    )


def _crossing(boundary: Floats, kept: Floats) -> float:
    """Carry the chances of the paths that have stayed under it from look to look, on a grid."""
    # Hardly any path gets above 8, and a grid that reached further would be too coarse.
    grids = np.linspace(-5, np.minimum(boundary, 8), 161, axis=1)
    mass = np.diff(ndtr(grids[0]))
    crossed = float(ndtr(-grids[0, -1]))
    for correlation, before, edges in zip(kept, grids, grids[1:], strict=False):
        middles = (before[1:] + before[:-1]) / 2
        spread = np.sqrt(max(1 - correlation**2, 1e-12))
        above = ndtr((correlation * middles[:, None] - edges) / spread)
        crossed += float(mass @ above[:, -1])
        mass = -np.diff(mass @ above)
    return crossed
