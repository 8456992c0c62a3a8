"""The rows that a race or a search has bought, as a candidate and as figures for its record."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from promoral_inspect.analysis.audit_correction import with_audit
from promoral_inspect.analysis.comparison import Candidate, RunResults
from promoral_inspect.analysis.comparison.candidates import Unit
from promoral_inspect.analysis.comparison.objectives import objective_estimate
from promoral_inspect.analysis.comparison.ranked import with_worst_scores
from promoral_inspect.analysis.statistics.robustness import perturbed_pairs, robustness_figures
from promoral_inspect.kinds import rate_of
from promoral_inspect.measures.arrays import Floats, ratio
from promoral_inspect.measures.bootstrap import Bootstrap, percentiles
from promoral_inspect.measures.composite import Components
from promoral_inspect.measures.estimates import ROUNDING, estimate
from promoral_inspect.measures.figure import Figure, aligned, unit_rate
from promoral_inspect.measures.intervals import unvarying_interval
from promoral_inspect.pick.evidence import Evidence, Units
from promoral_inspect.store.identity import Run
from promoral_inspect.store.race_record import RaceFigure
from promoral_inspect.store.records import RunRecord, StrategyRecord
from promoral_inspect.task_spec import Component, TaskSpec

DRAWS = 2000


def candidate_in(rows: pd.DataFrame, specs: Sequence[TaskSpec], name: str) -> Candidate:
    """Return one strategy's unperturbed rows as a candidate, with a run for each task.

    A race or a search has one model and one judge, so its runs need no more of a record than this.
    """
    table = with_worst_scores(with_audit(rows), {spec.name: spec for spec in specs})
    strategy, runs = StrategyRecord(name=name, label=name, prompts=""), {}
    for spec in specs:
        record = RunRecord(task=spec.name, source="", data="", description=spec.stored())
        places = np.flatnonzero(table["task"] == spec.name)
        logged = Run(record, strategy, "", {}, None, "1", None)
        runs[spec.name] = RunResults(spec, "", name, table, places, logged)
    return Candidate("", name, runs)


def objective_figure(one: Candidate, parts: Components, beta: float) -> RaceFigure:
    """Return a candidate's objective over some rates, with its 95% interval."""
    found = objective_estimate(one.parts(parts), beta, bootstrap())
    return RaceFigure.of(*found.numbers, found.n)


def stored_figures(one: Candidate, parts: Components, beta: float) -> dict[str, RaceFigure]:
    """Return a candidate's objective, each of its rates, and its tokens for an item."""
    tokens = {task: run.figures["tokens"] for task, run in one.runs.items()}
    return {
        "objective": objective_figure(one, parts, beta),
        **with_intervals({part.name: one.figure(part) for part in parts}),
        "tokens": _tokens({task: each for task, each in tokens.items() if each.n}),
    }


def evidence_of(
    field: Mapping[Candidate, Mapping[str, Figure]], asked: Mapping[Component, int], unit: Unit
) -> Evidence:
    """Line up several strategies' results, unit by unit, as the arrays that the rule reads.

    Args:
        field: The strategies, on the same items, each with its `flips_of`.
        asked: The components to take, with how many items of each were asked.
        unit: What breaks a tie.
    """
    first = next(iter(field))
    return Evidence(
        tuple(_scores([one.runs[part.task] for one in field], part) for part in asked),
        tuple(_units([one.runs[task].figures["tokens"] for one in field]) for task in first.runs),
        np.array([one.spends(unit) for one in field]),
        np.array(list(asked.values())),
        flips={name: _units([own[name] for own in field.values()]) for name in field[first]},
        flawed=np.array([bool(one.flaws) for one in field]),
        credible=np.array([one.credible for one in field]),
        unanswered=np.array([one.unusable for one in field]),
    )


def with_intervals(figures: Mapping[str, Figure]) -> dict[str, RaceFigure]:
    """Return each figure's value with its 95% interval, as a record holds them."""
    found = estimate({(name,): figure for name, figure in figures.items()}, bootstrap())
    return {name: RaceFigure.of(*e.numbers, e.n) for (name,), e in found.items()}


@cache
def bootstrap() -> Bootstrap:
    """Return the one seeded bootstrap, so that the same replies give the same intervals."""
    return Bootstrap(DRAWS, seed=0)


def _scores(runs: Sequence[RunResults], part: Component) -> Units:
    """Several strategies' results on one rate, in which a reply without a grade cannot gain."""
    worst = [run.at_worst.figure(part.metric) for run in runs]
    terms = rate_of(runs[0].spec, part.metric)
    ungraded = np.array([terms.lacking(run.arrays).sum() / max(run.replies, 1) for run in runs])
    return replace(_units(worst, turned=part.lower_is_better), ungraded=ungraded)


def _units(figures: Sequence[Figure], *, turned: bool = False) -> Units:
    """Several strategies' figures of one metric, with a family's mean score as one result."""
    scores = [figure.unit_scores() for figure in figures]
    summed = [
        replace(
            f,
            terms=np.stack(
                [
                    np.nan_to_num(each),
                    ~np.isnan(each),
                    f.sizes * 0 if f.unsure is None else f.unsure,
                ]
            ),
        ).pooled
        for f, each in zip(figures, scores, strict=True)
    ]
    totals, counts, unsure = aligned(summed)
    values = ratio(totals, counts)
    seen: Floats = np.concatenate(scores)
    seen = seen[~np.isnan(seen)]
    # Scores of any range are taken to span no more than those seen.
    rates = all(figure.bounds == (0, 1) for figure in figures)
    span = 1.0 if rates or not seen.size else float(np.ptp(seen))
    widths = np.array([np.ptp(figure.limits or (0.0, 0.0)) for figure in figures])
    sizes = counts.max(0, initial=0)
    least = (widths / (2 * 1.96)) ** 2
    return Units(
        1 - values if turned else values, sizes, span, least, unsure if unsure.any() else None
    )


def flips_of(one: Candidate, perturbed: pd.DataFrame) -> Figure:
    """Return one perturbation's flip rate, with the items of all tasks taken together."""
    parts = [
        robustness_figures(run.spec, perturbed_pairs(run.rows, own))["flip_rate"]
        for task, run in one.runs.items()
        if len(own := perturbed[perturbed["task"] == task])
    ]
    nothing = np.zeros(0, np.uint64)
    units = np.concatenate([nothing, *(part.units for part in parts)])
    families = np.concatenate(
        [nothing, *(p.units if p.families is None else p.families for p in parts)]
    )
    hits, trials = np.hstack([np.zeros((2, 0)), *(part.terms for part in parts)])
    sizes = np.concatenate([np.zeros(0, int), *(part.sizes for part in parts)])
    order, why = np.argsort(units), "it applied to no item"
    rate = unit_rate(units[order], hits[order], trials[order], sizes[order], why)
    return replace(rate, families=families[order])


def _tokens(by_task: Mapping[str, Figure]) -> RaceFigure:
    n = sum(tokens.n for tokens in by_task.values())
    if not n:
        return RaceFigure()
    value = float(np.mean([tokens.value for tokens in by_task.values()]))
    named = (((task,), tokens) for task, tokens in by_task.items())
    draws = np.mean([drawn.draws for drawn in bootstrap().resample(named)], axis=0)
    lo, hi = percentiles(value, draws)
    if hi - lo <= ROUNDING * value:
        lo, hi = unvarying_interval(value, n, (0, math.inf))
    return RaceFigure.of(value, lo, hi, n)
