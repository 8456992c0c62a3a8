"""What a person's labels on some of a comparison's items show, and which item to label next.

`docs/labelling.md` gives both methods. Each may be looked at again and again as labels come in.
"""

import math
from dataclasses import dataclass

import numpy as np

from promoral_inspect.measures.arrays import Flags, Floats, Integers
from promoral_inspect.measures.estimates import Difference
from promoral_inspect.measures.intervals import TAIL, wilson, z_score

AHEAD, BEHIND, LEVEL = range(3)
"""The strata: by the judge, only the candidate passes, only the baseline does, or neither."""
WEIGHTS = (2, 2, 1)
SPREADS = np.array([0.6, 0.6, 0.3])
"""About how far a person's difference scatters in each stratum, for telling labels in advance."""
LOOK = 10
"""The items between two looks, which take twenty labels."""
STRICTER = 10
"""A look decides at this fraction of a one-sided risk, so that 5% becomes the 99% interval."""


@dataclass(frozen=True, eq=False)
class Checked:
    """The items that two sides share, in the random order in which each stratum is drawn.

    Attributes:
        strata: Each item's stratum.
        gains: By the person, 1 where only the candidate passes, -1 where only the baseline does,
            and 0 otherwise. NaN where the item is not labelled.
        done: The items that are labelled or skipped.
        drawn: Those that were drawn for this very comparison.
        families: A number for each item, which related items share.
    """

    strata: Integers
    gains: Floats
    done: Flags
    drawn: Flags
    families: Integers

    def sample(self, stratum: int) -> Flags:
        """Flag a stratum's items that are a random sample of it, and have a label.

        A label that was given for another comparison counts once the draw has reached its item.
        """
        inside = self.strata == stratum
        reached = np.cumsum(inside & ~self.done) == 0
        return np.asarray(inside & (reached | self.drawn) & ~np.isnan(self.gains))

    @property
    def used(self) -> Flags:
        """The items whose labels count."""
        return self.sample(AHEAD) | self.sample(BEHIND) | self.sample(LEVEL)

    @property
    def looks(self) -> int:
        """How many looks the labels have earned."""
        return int(self.used.sum()) // LOOK

    @property
    def basis(self) -> str:
        """A clause on what the difference rests on."""
        skipped = int((self.done & np.isnan(self.gains)).sum())
        text = f"the change is by people's labels on {self.used.sum():,} items"
        return f"{text}, and leaves out {skipped:,} that they skipped" if skipped else text

    def next_item(self) -> int | None:
        """Return the item that tells most, or None if all are done."""
        needs = {}
        for stratum, weight in enumerate(WEIGHTS):
            inside, m = self.strata == stratum, int(self.sample(stratum).sum())
            if len(waiting := np.flatnonzero(inside & ~self.done)):
                worth = weight * inside.sum() / math.sqrt(max(m * (m + 1), 1))
                needs[int(waiting[0])] = max(2 - m, 0), worth
        return max(needs, key=needs.__getitem__, default=None)

    def difference(self, tail: float = TAIL) -> Difference | None:
        """Return the candidate's gain by the labels, or None while they are too few to say.

        Its `p` and its `strict` interval, which leaves `tail`, allow for the repeated looks.
        """
        n, samples = len(self.strata), [self.gains[self.sample(own)] for own in range(3)]
        sizes, counts = np.bincount(self.strata, minlength=3), np.array([len(x) for x in samples])
        if (counts < np.minimum(sizes, 2)).any() or counts.sum() < min(LOOK, n) or not n:
            return None
        shares, m = sizes / n, np.maximum(counts, 1)
        means = np.array([x.sum() for x in samples]) / m
        squares = np.array(
            [((x - mean) ** 2).sum() for x, mean in zip(samples, means, strict=True)]
        )
        value = float(shares @ means)
        within = shares**2 @ ((squares + 0.5) / m**2) * self._related(self.used)
        error = math.sqrt(
            within + shares @ (means - value) ** 2 / n * self._related(self.strata >= 0)
        )
        half, strict = (z_score(own) * error for own in (TAIL, tail / STRICTER))
        p = min(math.erfc(abs(value) / error / math.sqrt(2)) * STRICTER / 2, 1)
        ends = value - strict, value + strict
        return Difference(n, value, value - half, value + half, p, "people", error, ends)

    def labels_needed(self, distance: float, tail: float) -> int | None:
        """Return about how many more labels should bring the interval within `distance`."""
        if self.next_item() is None:
            return None
        shares = np.bincount(self.strata, minlength=3) / len(self.strata)
        return labels_to_clear(shares, len(self.strata), distance, tail, int(self.used.sum()))

    def _related(self, among: Flags) -> float:
        """By how much related items raise a variance, if they always go the same way."""
        sizes = np.bincount(self.families[among])
        return float(sizes @ sizes / sizes.sum()) if sizes.sum() else 1.0


class Disagreements(Checked):
    """Rows without labels. Two sides' accuracies differ only where their answers do.

    Those items are the stratum `AHEAD`, and no other needs a label.
    """

    @property
    def used(self) -> Flags:
        """The items whose labels count."""
        return self.sample(AHEAD)

    @property
    def looks(self) -> int:
        """How many looks the labels have earned: one each."""
        return int(self.used.sum())

    @property
    def basis(self) -> str:
        """A clause on what the difference rests on."""
        differ = f"the answers differ on {(self.strata == AHEAD).sum():,} items"
        return f"{differ}, and {super().basis}" if self.done[self.strata == AHEAD].any() else differ

    def difference(self, tail: float = TAIL) -> Difference:
        """Return the gain in accuracy. Before any label, only its size is bounded."""
        n, differ, used = len(self.strata), self.strata == AHEAD, self.used
        won, lost, both = (
            np.isin(self.gains[used], own).sum() / self._related(used)
            for own in ([1], [-1], [-1, 0, 1])
        )
        # The evidence against each chance of winning an item that only one side has right.
        chances = np.linspace(0, 1, 2001).clip(1e-12, 1 - 1e-12)
        mixed = _log_beta(won + 4, lost + 4) - _log_beta(4, 4)
        against = mixed - won * np.log(chances) - lost * np.log(1 - chances)

        def interval(risk: float, tail: float) -> tuple[float, float]:
            leads = 2 * chances[against < -math.log(risk)][[0, -1]] - 1
            shares = np.array(
                wilson(float(differ.mean()), n / self._related(self.strata >= 0), tail)
            )
            shares *= wilson((won + lost) / both, both, tail) if both else (0, 1)
            return float((leads[0] * shares).min()), float((leads[1] * shares).max())

        value = float(differ.mean() * (won - lost) / both) if both else 0.0
        p = min(math.exp(-against[len(chances) // 2]), 1)
        return Difference(n, value, *interval(2 * TAIL, TAIL), p, "people", 0, interval(tail, tail))

    def labels_needed(self, distance: float, tail: float) -> int | None:
        """Return how many items that differ are still to be labelled."""
        return int((~self.done).sum()) or None


def labels_to_clear(shares: Floats, n: int, distance: float, tail: float, given: int = 0) -> int:
    """Return about how many labels bring a stratified interval within `distance`, in whole looks.

    Args:
        shares: The share of the items in each stratum.
        n: The number of items.
        distance: From the difference to what must be ruled out.
        tail: The one-sided risk.
        given: The items that are labelled already.
    """
    room = (distance / z_score(tail / STRICTER)) ** 2 - (1 - shares[LEVEL]) / n / 2
    items = (shares @ SPREADS) ** 2 / room if room > 0 else n
    return 2 * min(LOOK * math.ceil(max(items - given, 1) / LOOK), n - given)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
