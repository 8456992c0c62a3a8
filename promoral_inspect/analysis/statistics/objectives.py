"""The paired difference in the objective between every two strategies of a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from promoral_inspect.analysis.comparison.candidates import Candidate
from promoral_inspect.analysis.comparison.objectives import drawn_gain, items_of, shared_parts
from promoral_inspect.measures.arrays import Floats
from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.composite import Components
from promoral_inspect.measures.estimates import (
    Difference,
)
from promoral_inspect.measures.figure import Figure
from promoral_inspect.measures.intervals import TAIL
from promoral_inspect.task_spec import Component

PAIRS_AT_ONCE = 100


@dataclass(frozen=True)
class Duel:
    """Strategy `a`'s objective minus `b`'s. `unshared` counts the items that only one has."""

    a: Candidate
    b: Candidate
    difference: Difference
    unshared: int
    note: str = ""


def duels(
    field: Sequence[Candidate], components: Components, beta: float, bootstrap: Bootstrap
) -> Iterator[tuple[Duel, Floats | None]]:
    """Compare every two strategies on the items that they share, and yield the draws too."""
    pairs = list(combinations(field, 2))
    parts = {candidate: candidate.parts(components) for candidate in field}
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        some = pairs[start : start + PAIRS_AT_ONCE]
        sides = {(a, b): shared_parts(parts[a], parts[b]) for a, b in some}
        needed = {
            _key(candidate, component, figure): figure
            for pair, both in sides.items()
            for candidate, side in zip(pair, both, strict=True)
            for component, figure in side.items()
            if figure.n
        }
        named = (
            (key[0].runs[key[1].task].name(key[1].metric), figure) for key, figure in needed.items()
        )
        drawn = dict(zip(needed, bootstrap.resample(named), strict=True))
        for (a, b), (ours, theirs) in sides.items():
            unshared = items_of(parts[a]) + items_of(parts[b]) - 2 * items_of(ours)
            apart = [component.title for component, figure in ours.items() if not figure.n]
            if apart:
                note = f"no shared items for {', '.join(apart)}"
                yield Duel(a, b, Difference(0), unshared, note), None
                continue
            first = {c: drawn[_key(a, c, figure)] for c, figure in ours.items()}
            second = {c: drawn[_key(b, c, figure)] for c, figure in theirs.items()}
            difference, draws = drawn_gain(first, second, beta, TAIL)
            yield Duel(a, b, difference, unshared), draws


def _key(
    candidate: Candidate, component: Component, figure: Figure
) -> tuple[Candidate, Component, int]:
    return candidate, component, hash(figure.units.tobytes())
