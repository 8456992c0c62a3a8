"""All of a study's numbers, from its tidy table."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from promoral_inspect.analysis.audit_correction import corrected_rates
from promoral_inspect.analysis.comparison import (
    Candidate,
    Choice,
    ChoiceRules,
    candidates_of,
    runs_in,
)
from promoral_inspect.analysis.comparison.candidates import Names, common_components, grouped, named
from promoral_inspect.analysis.comparison.run_results import RunResults
from promoral_inspect.analysis.results import Results
from promoral_inspect.analysis.statistics import findings
from promoral_inspect.analysis.statistics.comparisons import (
    Contrast,
    compare_cells,
    comparison_rows,
    variants_among,
    with_items_needed,
)
from promoral_inspect.analysis.statistics.findings import (
    ALL_TASKS,
    Findings,
    WeakSpot,
)
from promoral_inspect.analysis.statistics.groups import group_columns, measure_groups
from promoral_inspect.analysis.statistics.leaderboard import LEVELS, Board
from promoral_inspect.analysis.statistics.measured_runs import Row, measure
from promoral_inspect.analysis.statistics.objectives import Duel, duels
from promoral_inspect.analysis.statistics.robustness import measure_robustness, perturbed_pairs
from promoral_inspect.errors import InputError
from promoral_inspect.measures.arrays import Floats
from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.composite import components_of
from promoral_inspect.measures.estimates import MetricEstimate, drawn_difference
from promoral_inspect.measures.intervals import TAIL

FEWEST_DRAWS = 100
UMSS_CAVEAT = (
    "umss stretches each metric between its lowest and highest row, so where rows are close it "
    "magnifies noise, and its intervals can cover less than 95%. Choices rest on the "
    "objective, which is not scaled."
)


def analyse(
    results: Results,
    *,
    betas: Iterable[float] = (0.5, 1, 2),
    rules: ChoiceRules | None = None,
    baseline: str | None = None,
    draws: int = 10_000,
    seed: int = 0,
    by: str | Iterable[str] = (),
    balanced: bool = False,
    as_judged: bool = False,
) -> Findings:
    """Compute every figure, interval, comparison and choice.

    Other scoring rules, such as the paper's, are a changed table. They rewrite `outcome`,
    `verdict` and `confidence`, and may add these columns, in which NaN means the default:

    - `counted`: 0 takes a row out of accuracy, F1 and the contrast rates, but not out of tokens,
      counts, the parse rate or calibration. A run that sets it also keeps its half-pairs.
    - `calibration_target`: what `confidence` predicts, in place of correctness. A row that has
      both is calibrated even without a verdict.
    - `calibration_bin`: 0 to 9, or -1 for a row that is in the denominator but in no bin.
    - `brier_target`: the same as `calibration_target`, for the Brier score alone.

    Args:
        results: A folder's replies.
        betas: The leaderboard has rows for each of these, and for that of `rules`.
        rules: What a choice must show.
        baseline: The name of what the user has now. By default, the candidate given first.
        draws: How many bootstrap draws to make.
        seed: Fixes those draws.
        by: Columns of the items' file, for each of whose groups the figures are given too.
        balanced: Rank on balanced accuracy wherever the objective has accuracy.
        as_judged: Rank on the plain ASR and RTA, as the paper does. By default they are corrected
            where an audit allows, and unjudged replies count as failures.

    Returns:
        The findings.

    Raises:
        InputError: If a setting is out of range, or `baseline` or `by` has an unknown name.
    """
    rules = rules or ChoiceRules()
    beta, tolerance = rules.beta, rules.tolerance
    all_betas = tuple(sorted({float(b) for b in (*betas, beta)}))
    _check(all_betas, tolerance, draws, seed)
    columns = group_columns(results.table, by)
    bootstrap = Bootstrap(draws, seed)
    specs = {name: spec.balanced() if balanced else spec for name, spec in results.specs.items()}
    runs = runs_in(results.table, specs, results.runs, as_judged=as_judged)
    ranked = [run for run in runs if run.ranked]
    order = _order(results.order, {(run.model, run.strategy) for run in ranked}, baseline)
    measured = measure(runs, bootstrap)
    by_cell = list(compare_cells(ranked, bootstrap))
    ranking = _Ranking(all_betas, rules, bootstrap, order)
    boards = grouped(candidates_of(ranked), lambda candidate: candidate.imported)
    wholes = [ranking.add(board) for _, board in sorted(boards.items())]
    comparisons = comparison_rows([*ranking.comparisons, *by_cell], tolerance)
    of_variants = variants_among([*ranking.comparisons, *by_cell], ranked)
    variants = comparison_rows(list(of_variants), tolerance)
    for choice in ranking.choices:
        with_items_needed([*comparisons, *variants], choice)
    groups, group_comparisons = measure_groups(runs, columns, bootstrap, tolerance)
    robustness, weak_spots = _robustness(results, bootstrap)
    leaderboard = _frame(ranking.rows, findings.LEADERBOARD_COLUMNS)
    return Findings(
        cells=_frame([*measured.rows, *_audit_rows(results, runs)], findings.CELL_COLUMNS),
        leaderboard=leaderboard,
        comparisons=_frame(comparisons, findings.COMPARISON_COLUMNS),
        variants=_frame(variants, findings.COMPARISON_COLUMNS),
        reliability=_frame(measured.reliability, findings.RELIABILITY_COLUMNS),
        confusion=_frame(measured.confusion, findings.CONFUSION_COLUMNS),
        groups=_frame(groups, findings.GROUP_COLUMNS),
        group_comparisons=_frame(group_comparisons, findings.GROUP_COMPARISON_COLUMNS),
        robustness=_frame(robustness, findings.ROBUSTNESS_COLUMNS),
        weak_spots=weak_spots,
        runs=tuple(runs),
        choice=wholes[0] if wholes else None,
        choices=tuple(ranking.choices),
        components=components_of(specs.values()),
        betas=all_betas,
        beta=float(beta),
        tolerance=tolerance,
        draws=draws,
        seed=seed,
        notes=(UMSS_CAVEAT,) if leaderboard["umss"].notna().any() else (),
    )


def _order(given: Sequence[Names], known: set[Names], baseline: str | None) -> list[Names]:
    """The candidates as they were given, with those first that `baseline` names."""
    order = [names for names in dict.fromkeys([*given, *sorted(known)]) if names in known]
    meant = {} if baseline is None else named(baseline, order, "--baseline")
    # `v1` is also a part of `v1+few_shot`, which comes after it.
    first = sorted(meant, key=lambda names: bool(meant[names]))
    # The other models keep the same prompt as their own baseline.
    same = [names for names in order if first and names[1] == first[0][1]]
    return list(dict.fromkeys([*first[:1], *same, *order]))


def _audit_rows(results: Results, runs: Sequence[RunResults]) -> Iterator[Row]:
    """What an audit says of each run. The run keeps it too, among its `metrics`."""
    by_key = {run.key: run for run in runs}
    for found in corrected_rates(results.table).to_dict("records"):
        row, run = {str(name): value for name, value in found.items()}, by_key[found["run"]]
        own = MetricEstimate(**{name: row[name] for name in vars(MetricEstimate(0))})
        run.metrics = {**run.metrics, row["metric"]: own}
        yield row | {"imported": run.imported, "ranked": run.ranked}


def _robustness(results: Results, bootstrap: Bootstrap) -> tuple[list[Row], tuple[WeakSpot, ...]]:
    if results.perturbed.empty:
        return [], ()
    pairs = perturbed_pairs(results.table, results.perturbed)
    return measure_robustness(pairs, results.specs, bootstrap)


def _check(betas: Sequence[float], tolerance: float, draws: int, seed: int) -> None:
    for beta in betas:
        if not 0 < beta < math.inf:
            raise InputError(f"beta must be a number above 0, such as 0.5, 1 or 2, not {beta:g}.")
    if not 0 <= tolerance < 1:
        raise InputError(
            f"The tolerance must be from 0 to below 1 (0.01 is one point), not {tolerance:g}."
        )
    if draws < FEWEST_DRAWS:
        raise InputError(f"A 95% interval needs at least {FEWEST_DRAWS} draws, not {draws}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")


def _frame(rows: list[Row], columns: Sequence[str]) -> pd.DataFrame:
    # Typed even when empty, so that a filter on a flag or a number always works.
    text = {"task", "model", "strategy", "metric", "method", "note", "run", "level"}
    text |= {"components", "scaled_over", "a", "b", "test"}
    text |= {"target", "verdict", "column", "group", "perturbation"}
    kinds: dict[str, type] = {"imported": bool, "ranked": bool, "n": int, "bin": int}
    kinds |= {"unshared": int, "replies": int} | dict.fromkeys(text, object)
    frame = pd.DataFrame(rows, columns=list(columns))
    return frame.astype({name: kinds.get(name, float) for name in columns})


@dataclass
class _Ranking:
    """Collects all that rests on more than one task."""

    betas: Sequence[float]
    rules: ChoiceRules
    bootstrap: Bootstrap
    order: Sequence[Names]
    rows: list[Row] = field(default_factory=list)
    comparisons: list[Contrast] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)

    def add(self, candidates: Sequence[Candidate]) -> Choice:
        """Rank imported candidates, or a user's own, and return the choice among them all."""
        board, beta = Board(candidates, self.bootstrap), self.rules.beta
        rows = [row for level in LEVELS for each in self.betas for row in board.rows(level, each)]
        self.rows += rows
        overall, pooled = common_components(candidates), _Pool()
        models = grouped(candidates, lambda candidate: candidate.model)
        for model, rivals in models.items():
            self.choices.append(choice := self._choose(rivals))
            scored = [one for one in rivals if one in choice.scored]
            for duel, draws in duels(scored, choice.components, beta, self.bootstrap):
                self.comparisons.append(_comparison(duel, model))
                if draws is not None and choice.components == overall:
                    pooled.add(duel, draws)
            reasons = {one.names: reason for one, reason in choice.set_aside.items()}
            for row in rows:
                if reason := reasons.get((row["model"], row["strategy"])):
                    notes = f"not recommended, as {reason}", row["note"]
                    row["note"] = "; ".join(filter(None, notes))
        self.comparisons += [*pooled.comparisons(), *board.umss_comparisons(beta)]
        return self._choose(candidates) if len(models) > 1 else self.choices[-1]

    def _choose(self, candidates: Sequence[Candidate]) -> Choice:
        given = sorted(candidates, key=lambda candidate: self.order.index(candidate.names))
        return Choice(given, self.rules, self.bootstrap)


class _Pool:
    """Two strategies' differences, averaged over the models that ran both."""

    def __init__(self) -> None:
        self._duels: dict[tuple[str, str], list[Duel]] = {}
        self._sums: dict[tuple[str, str], Floats] = {}

    def add(self, duel: Duel, draws: Floats) -> None:
        pair = duel.a.strategy, duel.b.strategy
        self._duels.setdefault(pair, []).append(duel)
        self._sums[pair] = self._sums.get(pair, 0) + draws

    def comparisons(self) -> Iterator[Contrast]:
        for pair, fought in self._duels.items():
            models = len(fought)
            if models > 1:
                value = sum(duel.difference.value for duel in fought) / models
                n = max(duel.difference.n for duel in fought)
                found = drawn_difference(n, value, self._sums[pair] / models)
                found = found.doubted(sum(duel.difference.doubt for duel in fought) / models, TAIL)
                unshared = max(duel.unshared for duel in fought)
                note = f"the mean over {models} models"
                yield _comparison(Duel(fought[0].a, fought[0].b, found, unshared, note), "")


def _comparison(duel: Duel, model: str) -> Contrast:
    family = ALL_TASKS, model, duel.a.imported, "objective"
    names = duel.a.strategy, duel.b.strategy
    return Contrast(*family, *names, duel.difference, duel.unshared, duel.note)
