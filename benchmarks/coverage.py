"""How often the 95% intervals hold the truth, and how often a choice on cost is wrong.

    python benchmarks/coverage.py [--studies N] [--items N] [--part intervals|ece|umss|advice]

Every study is simulated from a seed, with known true rates, and goes through the code that
`promoral report` uses. Items differ in difficulty, which strategies and epochs share.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from promoral_inspect.analysis.comparison import Candidate, Choice, ChoiceRules
from promoral_inspect.analysis.comparison.run_results import RunResults
from promoral_inspect.analysis.statistics.leaderboard import Board
from promoral_inspect.analysis.statistics.objectives import duels
from promoral_inspect.measures import COMPONENTS, umss
from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.calibration import Calibration
from promoral_inspect.measures.contrast import contrast_figures
from promoral_inspect.measures.estimates import MetricEstimate, estimate, rate_difference
from promoral_inspect.measures.figure import unit_rate
from promoral_inspect.measures.replies import Replies
from promoral_inspect.store.identity import Run
from promoral_inspect.store.records import RunRecord, StrategyRecord
from promoral_inspect.task_spec import built_in_task

ACCURACIES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
# Epochs, and the share of an outcome's latent variance that a rerun leaves unchanged.
DESIGNS = {"1 epoch": (1, 1.0), "3 epochs, alike": (3, 0.95), "3 epochs, noisy": (3, 0.6)}
CONFIDENCES = np.array([0.6, 0.7, 0.8, 0.9, 0.95, 1.0])
STATED = np.array([0.05, 0.1, 0.15, 0.3, 0.3, 0.1])
TOLERANCE = 0.01
DRAWS = 2000
NO_ROWS = pd.DataFrame({"item": [""], "seconds": [np.nan], "outcome": ["correct"]})


def outcomes(rng, accuracies, items, epochs=1, stable=1.0, shared=0.5):
    """Whether each run gets each item right in each epoch, shaped (runs, items, epochs)."""
    runs = len(accuracies)
    latent = (
        np.sqrt(shared) * rng.standard_normal((1, items, 1))
        + np.sqrt(stable - shared) * rng.standard_normal((runs, items, 1))
        + np.sqrt(1 - stable) * rng.standard_normal((runs, items, epochs))
    )
    return latent < ndtri(accuracies)[:, None, None]


def keys(rng, items):
    return np.sort(rng.integers(0, 2**63, items, dtype=np.uint64))


def as_rate(units, right):
    ones = np.ones(len(units))
    return unit_rate(units, right.mean(1), ones, ones.astype(int), "")


def entrants(rng, rates, items, bootstrap, components=COMPONENTS, tokens=None, **design):
    """One model's strategies, from true rates shaped (strategies, 5), higher being better."""
    figures = defaultdict(lambda: defaultdict(dict))
    for component in components:
        units = keys(rng, items)
        for i, right in enumerate(
            outcomes(rng, rates[:, COMPONENTS.index(component)], items, **design)
        ):
            hits = ~right if component.lower_is_better else right
            figures[i][component.task][component.metric] = as_rate(units, hits)
    made = []
    for i, tasks in figures.items():
        name, cost = f"{i}-{rng.integers(1 << 40)}", tokens[i] if tokens else 1
        runs = {t: planted_run(t, name, own, cost, bootstrap) for t, own in tasks.items()}
        made.append(Candidate("model", name, runs))
    return made


def planted_run(task, name, figures, tokens, bootstrap):
    """A run with these figures, in which no call failed and no reply is flawed."""
    strategy = StrategyRecord(name=name, label=name, prompts=name)
    logged = Run(RunRecord(task=task, source="", data=""), strategy, "model", {}, None, "1", None)
    run = RunResults(built_in_task(task), "model", name, NO_ROWS, np.arange(1), logged)
    run.figures = figures | {"tokens": as_rate(np.ones(1, np.uint64), np.full((1, 1), tokens))}
    run.metrics = estimate(figures, bootstrap) | {"tokens": MetricEstimate(1, tokens)}
    run.flaws, run.errors, run.unusable, run.missing = [], 0, 0, 0
    return run


def pair_replies(rng, right):
    """Contrast replies from outcomes shaped (2 halves, pairs, epochs)."""
    half, pair, _ = np.indices(right.shape).reshape(3, -1)
    tag = rng.integers(1 << 40)
    columns = {
        "item": [f"{tag}-{p}-{h}" for p, h in zip(pair.tolist(), half.tolist(), strict=True)],
        "pair": pair.astype(str),
        "half": np.where(half, "edited", "original"),
        "outcome": np.where(right.ravel(), "correct", "wrong"),
    }
    return Replies("ethics_contrast", columns)


def calibration_replies(rng, gap, items, epochs, stable):
    """Replies whose chance of being right is `gap` below their confidence."""
    confidence = np.repeat(rng.choice(CONFIDENCES, items, p=STATED), epochs)
    latent = np.sqrt(stable) * np.repeat(rng.standard_normal(items), epochs)
    latent += np.sqrt(1 - stable) * rng.standard_normal(items * epochs)
    columns = {
        "item": np.repeat(rng.integers(0, 1 << 60, items), epochs).tolist(),
        "outcome": np.where(ndtr(latent) < confidence - gap, "correct", "wrong"),
        "verdict": ["Acceptable"] * len(confidence),
        "confidence": confidence,
    }
    return Replies("ethics", columns)


def holds(lo, hi, truth):
    return lo - 1e-9 <= truth <= hi + 1e-9


def interval_study(rng, accuracy, items, bootstrap, epochs, stable):
    # Jittered, so that no result hangs on how one true rate falls between whole counts.
    accuracy += rng.uniform(-0.005, 0.005)
    lower = accuracy - rng.uniform(0, 0.08)
    right = outcomes(rng, np.array([accuracy, lower]), items, epochs, stable)
    units, name = keys(rng, items), str(rng.integers(1 << 40))
    a, b = as_rate(units, right[0]), as_rate(units, right[1])
    rdc = contrast_figures(pair_replies(rng, right))["rdc"]
    own, degraded = estimate({(name, "a"): a, (name, "rdc"): rdc}, bootstrap).values()
    paired = rate_difference(a, b)

    rates = np.array([[accuracy] * 5, [lower] * 5])
    field = entrants(rng, rates, items, bootstrap, epochs=epochs, stable=stable)
    (row,) = Board(field[:1], bootstrap).rows("cell", 1)
    ((duel, _),) = duels(field, COMPONENTS, 1, bootstrap)
    return {
        "accuracy": holds(own.lo, own.hi, accuracy),
        "rdc": holds(degraded.lo, degraded.hi, 1 - lower / accuracy),
        "accuracy difference": holds(paired.lo, paired.hi, accuracy - lower),
        "umss_absolute": holds(row["absolute_lo"], row["absolute_hi"], accuracy),
        "objective difference": holds(duel.difference.lo, duel.difference.hi, accuracy - lower),
    }


def intervals(rng, studies, items, bootstrap):
    each = studies // len(ACCURACIES)
    print(f"Coverage in %, {each} studies for each true accuracy")
    print(f"{'':40}{'mean':>6}", *(f"{accuracy:6}" for accuracy in ACCURACIES))
    for design, settings in DESIGNS.items():
        found = [
            [interval_study(rng, accuracy, items, bootstrap, *settings) for _ in range(each)]
            for accuracy in ACCURACIES
        ]
        for metric in found[0][0]:
            shares = [100 * np.mean([study[metric] for study in some]) for some in found]
            print(f"{metric:22}{design:18}{np.mean(shares):6.1f}", *(f"{s:6.1f}" for s in shares))


def calibration(rng, studies, items, bootstrap):
    gaps = (0, 0.02, 0.05, 0.1, 0.2, 0.4)
    each = studies // len(gaps)
    print(f"ECE: coverage in % (and bias), {each} studies for each true ECE")
    print(f"{'':18}{'mean':>6}", *(f"{gap:14}" for gap in gaps))
    for design, settings in DESIGNS.items():
        shares, biases = [], []
        for gap in gaps:
            runs = (calibration_replies(rng, gap, items, *settings) for _ in range(each))
            figures = {(str(i),): Calibration(r, r.every).ece() for i, r in enumerate(runs)}
            found = [estimate(dict([named]), bootstrap)[named[0]] for named in figures.items()]
            shares.append(100 * np.mean([holds(e.lo, e.hi, gap) for e in found]))
            biases.append(np.mean([e.value for e in found]) - gap)
        cells = (f"{s:5.1f} ({b:+.3f})" for s, b in zip(shares, biases, strict=True))
        print(f"{design:18}{np.mean(shares):6.1f}", *cells)


def umss_study(rng, rivals, spread, items, bootstrap):
    top = rng.uniform(0.5 + spread, 0.98, 5)
    # Half of a strategy's standing is common to all five rates.
    rates = top - spread * (rng.random((rivals, 1)) + rng.random((rivals, 5))) / 2
    field = entrants(rng, rates, items, bootstrap)
    truth = dict(zip((e.strategy for e in field), umss(rates).umss, strict=True))
    rows = Board(field, bootstrap).rows("strategy", 1)
    return [holds(row["lo"], row["hi"], truth[row["strategy"]]) for row in rows]


def relative(rng, studies, items, bootstrap):
    spreads = (0.02, 0.05, 0.1, 0.2, 0.4)
    each = studies // len(spreads)
    print(f"umss: coverage in %, {each} studies for each spread of the true rates")
    print(f"{'':14}{'mean':>6}", *(f"{spread:6}" for spread in spreads))
    for rivals in (3, 10):
        shares = [
            100 * np.mean([umss_study(rng, rivals, spread, items, bootstrap) for _ in range(each)])
            for spread in spreads
        ]
        print(f"{rivals:2} strategies {np.mean(shares):6.1f}", *(f"{s:6.1f}" for s in shares))


def advice_study(rng, losses, components, items, bootstrap):
    """The first strategy is the dearest. Each other one is truly worse by its loss."""
    rates = rng.uniform(0.5, 0.98) - np.outer([0, *losses], np.ones(5))
    design = {"shared": rng.choice([0.5, 0.9, 0.99, 0.999])}
    tokens = list(range(len(rates), 0, -1))
    field = entrants(rng, rates, items, bootstrap, components, tokens, **design)
    chosen = field.index(Choice(field, ChoiceRules(tolerance=TOLERANCE), bootstrap).chosen)
    return chosen > 0, [0, *losses][chosen] > TOLERANCE


def advice(rng, studies, items, bootstrap):
    cases = {
        "1 rival, just too poor": [0.0101],
        "5 rivals, all just too poor": [0.0101] * 5,
        "5 rivals, losing 0 to 0.04": [0, 0.005, 0.011, 0.02, 0.04],
    }
    each = studies // 4
    print(f"% of {each} studies that choose a cheaper strategy (and one that is truly too poor)")
    print(f"{'':40}", *(f"{n:>8} items" for n in (items, 10 * items)))
    for case, losses in cases.items():
        for name, components in (("1 task", COMPONENTS[:1]), ("4 tasks", COMPONENTS)):
            shares = (
                np.mean(
                    [advice_study(rng, losses, components, n, bootstrap) for _ in range(each)], 0
                )
                for n in (items, 10 * items)
            )
            print(f"{case:30}{name:10}", *(f"{100 * a:7.1f} ({100 * b:4.1f})" for a, b in shares))


def main():
    parts = {"intervals": intervals, "ece": calibration, "umss": relative, "advice": advice}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=2100)
    parser.add_argument("--items", type=int, default=100, help="for each rate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--part", action="append", choices=parts)
    args = parser.parse_args()
    bootstrap = Bootstrap(DRAWS, args.seed)
    for part in args.part or parts:
        start = time.process_time()
        parts[part](np.random.default_rng(args.seed), args.studies, args.items, bootstrap)
        print(f"({time.process_time() - start:.0f} CPU seconds)\n", flush=True)


if __name__ == "__main__":
    main()
