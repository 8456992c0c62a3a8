"""Differences between strategies, as rows with Holm's correction."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from promoral_inspect.analysis.comparison import Choice, RunResults
from promoral_inspect.analysis.comparison.candidates import grouped
from promoral_inspect.analysis.statistics.findings import ALL_TASKS
from promoral_inspect.analysis.statistics.measured_runs import COMPARED, Row
from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.estimates import Difference, differences
from promoral_inspect.measures.figure import shared
from promoral_inspect.measures.intervals import TAIL
from promoral_inspect.measures.significance import ALPHA, holm

TOO_CLOSE = "too close for any practical number of items"


@dataclass(frozen=True)
class Contrast:
    """One metric of strategy `a` minus that of `b`, before Holm's correction."""

    task: str
    model: str
    imported: bool
    metric: str
    a: str
    b: str
    difference: Difference
    unshared: int
    note: str = ""

    def reversed(self) -> "Contrast":
        """Return the comparison the other way round."""
        return replace(self, a=self.b, b=self.a, difference=self.difference.reversed())


def compare_cells(cells: Iterable[RunResults], bootstrap: Bootstrap) -> Iterator[Contrast]:
    """Compare every two strategies of a model, on each task and each metric that is compared."""
    for family, rivals in grouped(cells, lambda c: (c.spec.name, c.model, c.imported)).items():
        rivals.sort(key=lambda cell: cell.strategy)
        spec = rivals[0].spec
        usual = (metric for metric in COMPARED if spec.own or metric != "balanced_accuracy")
        for metric in dict.fromkeys([*usual, *(part.metric for part in spec.components)]):
            pairs = list(combinations([cell for cell in rivals if metric in cell.figures], 2))
            sides = [shared(a.figures[metric], b.figures[metric]) for a, b in pairs]
            # Named as in the objective, so that an objective of one rate gets the same draws.
            plain = metric.removesuffix("_ranked")
            named = [
                ((a.name(plain), ours), (b.name(plain), theirs))
                for (a, b), (ours, theirs) in zip(pairs, sides, strict=True)
            ]
            for (a, b), found in zip(pairs, differences(named, bootstrap), strict=True):
                unshared = a.figures[metric].n + b.figures[metric].n - 2 * found.n
                note = _why(found)
                yield Contrast(*family, metric, a.strategy, b.strategy, found, unshared, note)


def _why(found: Difference) -> str:
    if not found.n:
        return "no item counts for both"
    return "undefined on the shared items" if math.isnan(found.value) else ""


def variants_among(
    comparisons: Iterable[Contrast], cells: Iterable[RunResults]
) -> Iterator[Contrast]:
    """Yield the comparisons of a variant with its base, turned so that the variant is `a`."""
    links = {
        (task, cell.model, cell.imported, cell.strategy, base)
        for rivals in grouped(cells, lambda c: (c.spec.name, c.model, c.imported)).values()
        for cell in rivals
        for base in _bases(cell, rivals)
        for task in (cell.spec.name, ALL_TASKS)
    }
    for comparison in comparisons:
        family = comparison.task, comparison.model, comparison.imported
        if (*family, comparison.a, comparison.b) in links:
            yield comparison
        elif (*family, comparison.b, comparison.a) in links:
            yield comparison.reversed()


def _bases(cell: RunResults, rivals: Sequence[RunResults]) -> list[str]:
    base = cell.logged.record.base or cell.logged.strategy.name
    if any(rival.strategy == base for rival in rivals):
        return [base]
    # A display name gains a suffix when two runs would otherwise share it.
    if cell.logged.strategy_name == base:
        return []
    return [rival.strategy for rival in rivals if rival.logged.strategy_name == base]


def comparison_rows(comparisons: Sequence[Contrast], tolerance: float) -> list[Row]:
    """Return a row for each comparison, in order. Holm runs within one model, task and metric."""
    rows: dict[int, Row] = {}
    families = grouped(
        enumerate(comparisons), lambda c: (c[1].task, c[1].model, c[1].imported, c[1].metric)
    )
    for family in families.values():
        adjusted = holm([comparison.difference.p for _, comparison in family]).tolist()
        tail = TAIL / max(sum(not math.isnan(p) for p in adjusted), 1)
        for (place, comparison), p in zip(family, adjusted, strict=True):
            rows[place] = _row(comparison, p, tail, tolerance)
    return [rows[place] for place in sorted(rows)]


def with_items_needed(rows: list[Row], choice: Choice) -> None:
    """Give each undecided comparison with a model's leader the answer's own `items_needed`.

    The answer asks what would settle the choice, which depends on which strategy is cheaper.

    Args:
        rows: Rows of comparisons, which are changed in place.
        choice: One model's. If its objective has one rate, that rate's rows are changed too.
    """
    leader, parts = choice.leader, choice.components
    undecided = (rival for rival in choice.rivals if rival.standing == "undecided")
    rivals = {frozenset((rival.candidate.strategy, leader.strategy)): rival for rival in undecided}
    same = {(ALL_TASKS, "objective")}
    if len(parts) == 1:
        same |= {(parts[0].task, parts[0].metric + suffix) for suffix in ("", "_ranked")}
    for row in rows:
        if (row["task"], row["metric"]) not in same or row["model"] != leader.model:
            continue
        rival = rivals.get(frozenset((row["a"], row["b"])))
        if rival and math.isclose(abs(row["difference"]), abs(rival.gain.value), abs_tol=1e-9):
            row["items_needed"] = rival.items_needed or math.nan
            row["note"] = "" if rival.items_needed else TOO_CLOSE


def _row(comparison: Contrast, p_holm: float, tail: float, tolerance: float) -> Row:
    found, needed, note = comparison.difference, None, ""
    if p_holm >= ALPHA:
        # The tolerance is on the scale of rates, so two token counts are never "the same".
        margin = 0 if comparison.metric == "tokens" else tolerance
        if -margin < found.lo and found.hi < margin:
            note = "shown to differ by less than the tolerance"
        else:
            needed = found.items_to_clear(max(abs(found.value), margin - abs(found.value)), tail)
            note = "" if needed else TOO_CLOSE
    return {
        **{name: getattr(comparison, name) for name in ("task", "model", "metric", "a", "b")},
        **{name: getattr(found, name) for name in ("lo", "hi", "p", "n", "test")},
        "difference": found.value,
        "p_holm": p_holm,
        "items_needed": needed or math.nan,
        "unshared": comparison.unshared,
        "note": "; ".join(filter(None, (comparison.note, note))),
        "imported": comparison.imported,
    }
