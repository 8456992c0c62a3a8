"""How often `promoral compare` fails or passes a candidate that is, or is not, worse.

    python benchmarks/gate.py [--studies N]

Every study is simulated from a seed, and goes through the rule that the command uses. The margin
is 0.05.
"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np

from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.figure import unit_rate
from promoral_inspect.measures.gate_rule import RateSides, Risks, gate_rates

MARGIN = 0.05
# Items, the share of them on which the two sides differ, and the items in a family.
DESIGNS = ((100, 0.1, 1), (300, 0.1, 1), (300, 0.25, 1), (1000, 0.1, 1), (300, 0.1, 10))
FAMILY_SHARE = 0.5
"""The chance that an item of a family changes as the family does, and not by itself."""
BOOTSTRAP = Bootstrap(100, seed=0)


def result(changes, family=1):
    """Gate a study in which each item was broken (-1), unchanged (0) or mended (1)."""
    units, ones = np.arange(len(changes), dtype=np.uint64), np.ones(len(changes))
    sides = [
        unit_rate(units, 1.0 * (changes != lost), ones, ones.astype(int), "") for lost in (1, -1)
    ]
    if family > 1:
        sides = [replace(side, families=units // np.uint64(family)) for side in sides]
    return gate_rates([RateSides(*sides)], Risks(MARGIN), BOOTSTRAP)[0].result


@cache
def counted_result(*counts):
    return result(np.repeat([-1, 0, 1], counts))


def study(rng, items, differing, family, drop):
    chances = [(differing + drop) / 2, 1 - differing, (differing - drop) / 2]
    if family == 1:
        return counted_result(*rng.multinomial(items, chances))
    own = rng.choice([-1, 0, 1], items, p=chances)
    common = np.repeat(rng.choice([-1, 0, 1], items // family, p=chances), family)
    return result(np.where(rng.random(items) < FAMILY_SHARE, common, own), family)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=10_000)
    studies, rng = parser.parse_args().studies, np.random.default_rng(0)
    print("items  differ  family  no change: fail, pass  a 5-point drop: fail, pass")
    for design in DESIGNS:
        # Studies of families cannot share results, so fewer are run.
        runs = studies if design[2] == 1 else studies // 5
        found = (Counter(study(rng, *design, drop) for _ in range(runs)) for drop in (0, MARGIN))
        shares = (f"{c['fail'] / runs:16.1%} {c['pass'] / runs:6.1%}" for c in found)
        print("{:5} {:7.0%} {:7}".format(*design), *shares, flush=True)


if __name__ == "__main__":
    main()
