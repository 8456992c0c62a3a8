"""How often the 95% intervals hold the truth when the rows of a file are not independent.

    python benchmarks/families.py [--studies N]

Each study has two strategies on 300 rows with three labels, split 60 to 30 to 10. It is simulated
from a seed, and goes through the code that `promoral report` uses. The objective is the mean
accuracy on two such files.
"""

import argparse

import numpy as np
from scipy.special import ndtri

from promoral_inspect.analysis.comparison.objectives import objective_difference
from promoral_inspect.measures import COMPONENTS, classification
from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.estimates import differences, estimate
from promoral_inspect.measures.replies import Replies
from promoral_inspect.tasks.own import labels_task

ROWS = 300
LABELS, SHARES = np.array(["allow", "escalate", "deny"]), np.array([0.6, 0.3, 0.1])
TASK = labels_task("tickets", LABELS.tolist())
# The column that relates rows, the size of each group, and their latent correlation.
DESIGNS = {
    "independent": ("text_key", [1] * ROWS, 0),
    "3 copies": ("text_key", [3] * 100, 1),
    "10 copies": ("text_key", [10] * 30, 1),
    "families of 10": ("family", [10] * 30, 0.5),
    "families of 10, alike": ("family", [10] * 30, 0.9),
    "families of 1 to 50": ("family", [50, 30, 20, 20, *[10] * 8, *[5] * 10, *[1] * 50], 0.5),
}


def runs(rng, accuracy, column, sizes, correlation):
    """Two strategies of the same true accuracy, which share half of each row's difficulty."""
    group = np.repeat(np.arange(len(sizes)), sizes)

    def latent():
        common = np.sqrt(correlation) * rng.standard_normal(len(sizes))[group]
        return common + np.sqrt(1 - correlation) * rng.standard_normal(ROWS)

    tag, difficulty = rng.integers(1 << 40), latent()
    target = rng.choice(3, ROWS, p=SHARES)[group if column == "text_key" else slice(None)]
    columns = {"item": [f"{tag}.{i}" for i in range(ROWS)], "target": LABELS[target]}
    columns[column] = [f"{tag}.{i}" for i in group.tolist()]
    for _ in range(2):
        right = (difficulty + latent()) / np.sqrt(2) < ndtri(accuracy)
        verdict = LABELS[np.where(right, target, (target + 1) % 3)]
        outcome = np.where(right, "correct", "wrong")
        yield Replies(TASK, columns | {"verdict": verdict, "outcome": outcome})


def figures(replies):
    return {
        "accuracy": classification.accuracy(replies, replies.every),
        "balanced": classification.balanced_accuracy(replies),
        "macro F1": classification.macro_f1(replies),
    }


def study(rng, design, bootstrap):
    accuracy, name = rng.uniform(0.6, 0.95), str(rng.integers(1 << 40))
    predicted = accuracy * SHARES + (1 - accuracy) * np.roll(SHARES, 1)
    truths = accuracy, accuracy, np.mean(2 * accuracy * SHARES / (SHARES + predicted))
    a, b = map(figures, runs(rng, accuracy, *design))
    own = estimate({(name, metric): figure for metric, figure in a.items()}, bootstrap).values()
    found = {m: e.lo <= truth <= e.hi for m, e, truth in zip(a, own, truths, strict=True)}
    pairs = [(((name, m), a[m]), ((name, m, "b"), b[m])) for m in ("accuracy", "balanced")]
    plain, balanced = differences(pairs, bootstrap)
    second_task = (classification.accuracy(run, run.every) for run in runs(rng, accuracy, *design))
    rates = zip((a["accuracy"], b["accuracy"]), second_task, strict=True)
    parts = (dict(zip(COMPONENTS[:2], own, strict=True)) for own in rates)
    mixed = objective_difference(*parts, 1, bootstrap)
    gaps = {"Δ accuracy": plain, "Δ balanced": balanced, "Δ objective": mixed}
    found |= {metric: gap.lo <= 0 <= gap.hi for metric, gap in gaps.items()}
    return found | {"false p<.05": plain.p < 0.05}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=1000)
    studies, rng = parser.parse_args().studies, np.random.default_rng(0)
    bootstrap = Bootstrap(2000, seed=0)
    for place, (name, design) in enumerate(DESIGNS.items()):
        found = [study(rng, design, bootstrap) for _ in range(studies)]
        if not place:
            print(f"{'%':22}", *(f"{metric:>11}" for metric in found[0]))
        shares = (100 * np.mean([one[metric] for one in found]) for metric in found[0])
        print(f"{name:22}", *(f"{share:11.1f}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
