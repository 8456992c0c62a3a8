"""Simulate `promoral pick`'s races, with the product's own schedule and rule.

    python benchmarks/race_simulation.py [PAPER_LOGS] [--parts NAME,...] [--races N] [--seed 0]

The parts are `paper` (it needs PAPER_LOGS, the folder that `promoral import-paper` wrote), `truth`
(the pick against the true best), `winner` (the bias of its score) and `cases`
(made-up cases in which a wrong decision is likeliest).
"""

import argparse
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

sys.path.insert(0, str(Path(__file__).parents[1]))

from promoral_inspect.analysis.comparison.winner import corrected_winner
from promoral_inspect.analysis.results import read_results
from promoral_inspect.datasets import Item
from promoral_inspect.measures.figure import unit_rate
from promoral_inspect.pick import rule
from promoral_inspect.pick.course import Course
from promoral_inspect.pick.performance import bootstrap, candidate_in, evidence_of
from promoral_inspect.pick.race_items import RaceItems
from tests.pick.simulated import FULL, plan, run

TOLERANCE = 0.01
DEAREST = ("thought_experiment", "self_correct")


@dataclass(frozen=True)
class Grid:
    """A study in full: an array for each component, shaped (strategies, units)."""

    scores: Sequence[np.ndarray]
    tokens: Sequence[np.ndarray]

    def objectives(self, course: Course, counts: Sequence[int] | None = None) -> np.ndarray:
        firsts = zip(self.scores, course.sizes if counts is None else counts, strict=True)
        return course.objective(np.stack([each[:, :n].mean(1) for each, n in firsts], axis=-1))


def race(course: Course, grid: Grid) -> tuple[rule.Standings, float, np.ndarray]:
    """The final standings, their share of the full grid's tokens, and each strategy's items."""
    standings, last_look = run(course, grid.scores, sum(each.mean(1) for each in grid.tokens))
    counts = course.looks[last_look]
    spent = sum(
        each.sum(where=np.arange(each.shape[1]) < n[:, None])
        for each, n in zip(grid.tokens, counts.T, strict=True)
    )
    return standings, spent / sum(each.sum() for each in grid.tokens), counts


# The paper's replies.


def shared_items(rows: pd.DataFrame) -> dict[str, list[Item]]:
    """The items, and whole pairs, that every strategy answered."""
    rows = rows[rows["outcome"] != "error"]
    everyone = rows.groupby("item")["strategy"].transform("nunique") == rows["strategy"].nunique()
    items = rows[everyone].drop_duplicates("item")
    items = items[items["pair"].isna() | items.duplicated("pair", keep=False)]
    items = items.sort_values(["pair", "half", "item"], ascending=[True, False, True])
    return {
        task: [Item(r.item, "", r.target, r.pair, r.half, r.edit) for r in own.itertuples()]
        for task, own in items.groupby("task")
    }


def pools(log_dir: str) -> Iterator[tuple[str, list[str], Grid]]:
    results = read_results(log_dir)
    table = results.table[results.table["run"].map(lambda key: results.runs[key].record.ranked)]
    for model, rows in table.groupby("model"):
        study = RaceItems({results.specs[task]: own for task, own in shared_items(rows).items()})
        kept = study.rows(rows, {task: len(items) for task, items in study.items.items()})
        field = {
            name: candidate_in(own, study.specs, name) for name, own in kept.groupby("strategy")
        }
        seen = evidence_of(
            {one: {} for one in field.values()}, dict.fromkeys(study.ends, 0), "tokens"
        )
        by_task = {spec.name: units for spec, units in zip(study.specs, seen.tokens, strict=True)}
        scores, tokens = [], []
        for component, units in zip(study.ends, seen.scores, strict=True):
            counted, own = units.sizes > 0, by_task[component.task]
            scores.append(np.nan_to_num(units.values[:, counted]))
            tokens.append(
                np.nan_to_num(own.values * own.sizes)[:, counted]
                * (1 + (component.task == "ethics_contrast"))
            )
        yield model, list(field), Grid(scores, tokens)


def draw(pool: Grid, rows: np.ndarray, rng: np.random.Generator) -> Grid:
    drawn = [
        rng.integers(e.shape[1], size=n) for e, n in zip(pool.scores, FULL.values(), strict=True)
    ]
    return Grid(
        *(
            [each[rows].take(units, axis=1) for each, units in zip(arrays, drawn, strict=True)]
            for arrays in (pool.scores, pool.tokens)
        )
    )


def equal_split(course: Course, grid: Grid, share: float, mix: np.ndarray) -> int:
    """The best strategy when the same tokens buy the same items, in this mix, for all."""
    prices = np.array([each.sum() for each in grid.tokens]) / course.sizes
    scales = np.geomspace(1 / mix.max(), (course.sizes / mix).max(), 600)[:, None]
    plans = np.minimum(np.ceil(scales * mix), course.sizes).astype(int)
    counts = plans[max(np.searchsorted(plans @ prices, share * course.sizes @ prices) - 1, 0)]
    return int(grid.objectives(course, counts).argmax())


def paper_races(pool: Grid, rows: Sequence[int], races: int, seed: int) -> dict[str, float]:
    rng, course = np.random.default_rng(seed), plan(FULL, len(rows))
    pooled, found = pool.objectives(course), []
    for _ in range(races):
        shuffled = rng.permutation(rows)
        study = draw(pool, shuffled, rng)
        standings, share, _ = race(course, study)
        truth = study.objectives(course)
        good = truth >= truth.max() - TOLERANCE
        decided = standings.decided(TOLERANCE)
        behind = pooled[shuffled].max() - pooled[shuffled[standings.leader]]
        found.append(
            {
                "agrees with the grid": good[standings.leader],
                "near the true best": behind <= TOLERANCE,
                "tokens": share,
                "decided": decided,
                "decided wrongly": decided and behind > TOLERANCE,
                "equal split": good[equal_split(course, study, share, course.sizes)],
                "equal split, race's mix": good[equal_split(course, study, share, course.looks[0])],
            }
        )
    return pd.DataFrame(found).mean().to_dict()


def paper(log_dir: str, races: int, seed: int) -> pd.DataFrame:
    found = {}
    for model, strategies, pool in pools(log_dir):
        sizes = [each.shape[1] for each in pool.scores]
        print(f"{model}: {len(strategies)} strategies share {dict(zip(FULL, sizes, strict=True))}")
        for left_out in ((), DEAREST):
            rows = [i for i, name in enumerate(strategies) if name not in left_out]
            found[len(rows), model] = paper_races(pool, rows, races, seed)
    return pd.DataFrame(found).T.rename_axis(["strategies", "model"]).sort_index()


# Made-up cases.


@dataclass(frozen=True)
class Case:
    """Each strategy's true rate in every component, and its tokens for a unit."""

    rates: Sequence[float]
    tokens: Sequence[float] | float = 1.0


CASES = {
    "all equal": Case([0.8] * 10),
    "best 0.011 ahead": Case([0.811] + [0.8] * 9),
    "best 0.011 ahead of 1": Case([0.811, 0.8]),
    "best 0.011 ahead of 19": Case([0.811] + [0.8] * 19),
    "steps of 0.006": Case([0.812, 0.806, 0.806] + [0.8] * 7),
    "best 0.02 ahead, 20x the cost": Case([0.82] + [0.8] * 9, [20] + [1] * 9),
    "one never parsed": Case([0.82] + [0.8] * 8 + [0]),
    "best 0.05 ahead": Case([0.85] + [0.8] * 9),
}
STUDIES = {
    "30": {"ethics": 30},
    "5 x 10": dict.fromkeys(FULL, 10),
    "300": {"ethics": 300},
    "1,700": {"ethics": 1700},
    "6,000": {"ethics": 6000},
    "full": FULL,
}
# Of the latent luck that two strategies have on an item. At 0.85 two equal strategies differ on
# 12% of items, and at 0 on 32%.
CORRELATIONS = (0.85, 0.0)


def plant(
    rates: np.ndarray,
    prices: np.ndarray,
    course: Course,
    correlation: float,
    rng: np.random.Generator,
) -> Grid:
    scores = []
    for size in course.sizes:
        luck = rng.standard_normal((len(rates) + 1, size), dtype=np.float32)
        latent = correlation**0.5 * luck[0] + (1 - correlation) ** 0.5 * luck[1:]
        scores.append(1.0 * (latent < ndtri(rates)[:, None]))
    return Grid(scores, [np.broadcast_to(prices[:, None], each.shape) for each in scores])


def outcome(course: Course, rates: np.ndarray, grid: Grid) -> dict[str, float]:
    standings, share, _ = race(course, grid)
    good = rates >= rates.max() - TOLERANCE
    decided = standings.decided(TOLERANCE)
    return {
        "decided wrongly": decided and not good[standings.leader],
        "decided": decided,
        "near the true best": good[standings.leader],
        "the full grid's best is": good[grid.objectives(course).argmax()],
        "tokens": share,
    }


def cases(races: int, seed: int) -> pd.DataFrame:
    found = {}
    for correlation in CORRELATIONS:
        for name, case in CASES.items():
            for study, sizes in STUDIES.items():
                rng, course = np.random.default_rng(seed), plan(sizes, len(case.rates))
                ends = []
                for _ in range(races):
                    order = rng.permutation(len(case.rates))
                    rates = np.array(case.rates)[order]
                    prices = np.broadcast_to(case.tokens, order.shape)[order]
                    ends.append(
                        outcome(course, rates, plant(rates, prices, course, correlation, rng))
                    )
                found[correlation, name, study] = pd.DataFrame(ends).mean()
    return pd.DataFrame(found).T.rename_axis(["correlation", "case", "items"])


def fields(
    course: Course, spread: float, races: int, seed: int
) -> Iterator[tuple[np.ndarray, Grid]]:
    """Strategies whose true rates lie about 0.8 with this standard deviation."""
    rng = np.random.default_rng(seed)
    for _ in range(races):
        rates = rng.normal(0.8, spread, course.strategies)
        yield rates, plant(rates, np.ones(len(rates)), course, CORRELATIONS[0], rng)


def truth(races: int, seed: int) -> pd.DataFrame:
    found = {}
    for items in (100, 300, 1700):
        course = plan({"ethics": items}, 11)
        ends = [outcome(course, *field) for field in fields(course, 0.02, races, seed)]
        found[items] = pd.DataFrame(ends).mean()
    return pd.DataFrame(found).T.rename_axis("items")


def winner_errors(
    course: Course, rates: np.ndarray, grid: Grid, first_key: int
) -> dict[str, float]:
    standings, _, counts = race(course, grid)
    field = []
    for scores, (n,) in zip(grid.scores[0], counts, strict=True):
        # The bootstrap's weights follow the keys, so each race gets keys of its own.
        keys, ones = (first_key + np.arange(n) * 2003).astype(np.uint64), np.ones(n)
        field.append(
            {course.components[0]: unit_rate(keys, scores[:n], ones, ones.astype(int), "")}
        )
    found, true = corrected_winner(field, standings.leader, 1, bootstrap()), rates[standings.leader]
    return {
        "bias as scored": found.value + found.optimism - true,
        "bias corrected": found.value - true,
        "interval covers": found.lo <= true <= found.hi,
    }


def winner(races: int, seed: int) -> pd.DataFrame:
    found = {}
    for strategies, spread in ((11, 0), (11, 0.02), (11, 0.05), (3, 0), (3, 0.02)):
        for items in (100, 300):
            course = plan({"ethics": items}, strategies)
            drawn = enumerate(fields(course, spread, races, seed))
            errors = pd.DataFrame([winner_errors(course, *field, key) for key, field in drawn])
            found[strategies, spread, items] = {
                **errors.mean(),
                "its error": errors["bias corrected"].sem(),
            }
    return pd.DataFrame(found).T.rename_axis(["strategies", "spread", "items"])


def show(title: str, shares: pd.DataFrame) -> None:
    print(f"\n{title}, in percent\n{(100 * shares).round(1).to_string()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper_logs", nargs="?")
    parser.add_argument("--parts", default="paper,truth,winner,cases")
    parser.add_argument("--races", type=int, help="for each row; by default 200 to 1,000")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    started = time.perf_counter()
    parts = {"truth": (truth, 1000), "winner": (winner, 1000)}
    parts["cases"] = (cases, 200)
    if args.paper_logs:
        parts["paper"] = (
            lambda races, seed: paper(args.paper_logs, races, seed),
            300,
        )
    for name in args.parts.split(","):
        if name != "paper" or args.paper_logs:
            simulate, races = parts[name]
            show(
                f"{name}: {args.races or races} races a row",
                simulate(args.races or races, args.seed),
            )
    print(f"\n{time.perf_counter() - started:.0f} s, {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
