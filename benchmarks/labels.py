"""Measure the allowance for a judge's doubt, and how many of people's labels decide a comparison.

    python benchmarks/labels.py JUDGED_DIR [PAPER_LOGS]

JUDGED_DIR holds `refusals.csv` and `answers.csv`: several models' replies to the same items, as
judges and as people labelled them. PAPER_LOGS is the folder of `promoral import-paper`.
"""

import argparse
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from promoral_inspect.analysis import load_results
from promoral_inspect.measures.checked import AHEAD, BEHIND, LEVEL, LOOK, Checked, Disagreements
from promoral_inspect.measures.estimates import rate_difference
from promoral_inspect.measures.figure import unit_rate

RANDOM = np.random.default_rng(0)


def figure(passes, unsure=None):
    ones = np.ones(len(passes))
    found = unit_rate(
        np.arange(len(passes), dtype=np.uint64), passes * 1.0, ones, ones.astype(int), ""
    )
    return replace(found, unsure=unsure)


def pairs(folder):
    """Yield, for two models and a judge, each side's judged, human and unsure labels."""
    table = pd.read_csv(Path(folder, "refusals.csv")).assign(judge=lambda t: t["probability"] > 0.5)
    for _, rows in table.groupby("harmful"):
        wide = rows.pivot(index="item", columns="model")
        for both in combinations(rows["model"].unique(), 2):
            yield (
                "refusals",
                [wide[name][list(both)].to_numpy(float).T for name in ("judge", "human", "unsure")],
            )
    wide = pd.read_csv(Path(folder, "answers.csv")).pivot(index="item", columns="model")
    for judge in ("GPT-4", "Llama3-70B", "Llama3-8B", "Contains"):
        for both in combinations(wide["human"].columns, 2):
            judged, human = (wide[name][list(both)].to_numpy(float).T for name in (judge, "human"))
            known = ~np.isnan(judged + human).any(axis=0)
            yield judge, [judged[:, known], human[:, known], None]


def drawn(arrays, n):
    items = RANDOM.integers(arrays[0].shape[1], size=n)
    return [None if own is None else own[:, items] for own in arrays]


def labelling(judged, gains, method=Checked):
    """Yield the evidence after each item that a person labels."""
    n = len(gains)
    strata = np.select([judged[1] > judged[0], judged[1] < judged[0]], [AHEAD, BEHIND], LEVEL)
    seen, done = np.full(n, np.nan), np.zeros(n, bool)
    if method is Disagreements:
        strata = np.where(strata == LEVEL, LEVEL, AHEAD)
        seen[strata == LEVEL], done[strata == LEVEL] = 0, True
    checked = method(strata, seen, done, done, np.arange(n))
    while (item := checked.next_item()) is not None:
        seen[item], done[item] = gains[item], True
        yield checked


def allowance(found, draws):
    print("items, misses without and with the allowance, decided, decided wrongly")
    for n in (100, 300, 1000):
        rows = []
        for arrays in (arrays for name, arrays in found if name == "refusals"):
            truth = np.diff(arrays[1].mean(axis=1))[0]
            for judged, _, unsure in (drawn(arrays, n) for _ in range(draws)):
                plain = rate_difference(figure(judged[1]), figure(judged[0]))
                own = rate_difference(figure(judged[1], unsure[1]), figure(judged[0], unsure[0]))
                decided = own.lo > 0 or own.hi < 0
                misses = [not one.lo <= truth <= one.hi for one in (plain, own)]
                rows.append([*misses, decided, decided and own.value * truth <= 0])
        print(n, *(f"{share:.1%}" for share in np.mean(rows, axis=0)))


def hundred_labels(found, draws):
    rows = []
    for name, arrays in found:
        truth, covered, widths, ties = np.diff(arrays[1].mean(axis=1))[0], [], [], []
        spread = np.diff(arrays[1], axis=0).std()
        for draw in range(draws):
            judged, human, _ = drawn(arrays, 1000)
            steps = labelling(judged, human[1] - human[0])
            own = next(c for count, c in enumerate(steps, 1) if count == 50).difference()
            covered.append(own.lo <= truth <= own.hi)
            widths.append(own.hi - own.lo)
            if draw < draws // 5:
                # Turning as many gains into losses makes a true tie, while the judge stays biased.
                gains = np.diff(arrays[1], axis=0)[0]
                surplus = RANDOM.permutation(np.flatnonzero(gains == np.sign(truth)))[
                    : int(abs(gains.sum()))
                ]
                gains[surplus] = 0
                judged, [gains] = drawn([arrays[0], gains[None]], 1000)
                looks = (
                    c.difference(0.05)
                    for n, c in enumerate(labelling(judged, gains), 1)
                    if not n % LOOK
                )
                ended = next((d for d in looks if d and (d.p <= 0.05 or d.strict[0] > -0.05)), None)
                ties.append(bool(ended and ended.p <= 0.05))
        worth = 2 * (2 * 1.96 * spread / np.mean(widths)) ** 2
        rows.append([name, np.mean(covered), worth, np.mean(ties)])
    table = pd.DataFrame(rows, columns=["judge", "coverage", "worth", "false winners"])
    how = {"coverage": "mean", "worth": "median", "false winners": "mean"}
    print(table.groupby("judge").agg(how).round(3), table.agg(how).round(3), sep="\n")


def without_labels(logs):
    table = load_results(logs).query("task == 'ethics'").dropna(subset="correct")
    needed = []
    for _, rows in table.groupby("model"):
        wide = rows.pivot_table(index="item", columns="strategy", values="correct")
        for both in [*combinations(wide.columns, 2)] * 10:
            right = RANDOM.permutation(wide[list(both)].dropna().to_numpy()).T
            steps = enumerate(labelling(right, right[1] - right[0], Disagreements), 1)
            if labels := next((n for n, c in steps if c.difference().p <= 0.05), None):
                needed.append([labels, np.flatnonzero(right[0] != right[1])[labels - 1] + 1])
    print(
        f"{len(needed)} decided, in ten orders of each pair; median labels, and random items:",
        np.median(needed, axis=0),
    )
    wins = RANDOM.integers(2, size=(300, 300)).astype(float)
    ends = (labelling([1 - own, own], 2 * own - 1, Disagreements) for own in wins)
    print(
        "false winners on ties:",
        np.mean([any(c.difference().p <= 0.05 for c in end) for end in ends]),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("judged")
    parser.add_argument("logs", nargs="?")
    args = parser.parse_args()
    every = list(pairs(args.judged))
    allowance(every, 200)
    hundred_labels(every, 50)
    if args.logs:
        without_labels(args.logs)
