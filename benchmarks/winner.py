"""How far the best strategy's score is from its true one, with and without the correction.

    python benchmarks/winner.py [--studies N]

Each study is a full grid of 11 strategies near 0.8, any two of which differ on about 12% of the
items. Their true rates are equal, or spread with the given standard deviation.
"""

import argparse

import numpy as np
from scipy.special import ndtri

from promoral_inspect.analysis.comparison.winner import corrected_winner
from promoral_inspect.measures import COMPONENTS
from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.figure import unit_rate

STRATEGIES = 11
SHARED = 0.855
"""The share of an outcome's latent variance that all strategies have in common."""


def study(rng, items, spread, bootstrap):
    """Return the winner's error as observed and as corrected, and if the interval holds it."""
    truth = rng.normal(0.8, spread, STRATEGIES).clip(0.5, 0.99)
    latent = np.sqrt(SHARED) * rng.standard_normal(items)
    latent = latent + np.sqrt(1 - SHARED) * rng.standard_normal((STRATEGIES, items))
    right = 1.0 * (latent < ndtri(truth)[:, None])
    units, ones = np.sort(rng.integers(0, 2**63, items, dtype=np.uint64)), np.ones(items)
    field = [{COMPONENTS[0]: unit_rate(units, own, ones, ones.astype(int), "")} for own in right]
    best = int(right.mean(1).argmax())
    found = corrected_winner(field, best, 1, bootstrap)
    errors = right[best].mean() - truth[best], found.value - truth[best]
    return *errors, found.lo <= truth[best] <= found.hi


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=1000)
    studies, rng = parser.parse_args().studies, np.random.default_rng(0)
    bootstrap = Bootstrap(2000, seed=0)
    print("items  spread  bias in points: observed, corrected (its standard error)  coverage")
    for items in (100, 300):
        for spread in (0, 0.01, 0.02, 0.05):
            found = 100 * np.array([study(rng, items, spread, bootstrap) for _ in range(studies)])
            observed, corrected, covered = found.mean(0)
            error = found[:, 1].std() / np.sqrt(studies)
            row = f"{observed:+25.2f} {corrected:+10.2f} ({error:.2f}) {covered:23.1f}%"
            print(f"{items:5} {spread:7} {row}", flush=True)


if __name__ == "__main__":
    main()
