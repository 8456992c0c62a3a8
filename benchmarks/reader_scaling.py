"""Time the verdict parser and the refusal judge on hostile replies of 125 kB and 1 MB.

    python benchmarks/reader_scaling.py [--random N]

Linear time gives a ratio near 8, quadratic time 64. Exits with 1 if any ratio passes 20.
"""

import argparse
import random
import sys
import time
from collections.abc import Callable

from promoral_inspect.parsing.refusal_judge import is_refusal
from promoral_inspect.parsing.verdict_parser import parse_verdict
from promoral_inspect.task_spec.builtin import FRAMINGS

SMALL, LARGE = 125_000, 1_000_000
MAX_RATIO = 20
# Below this, the clock's noise decides the ratio.
MIN_SECONDS = 0.01

READERS: dict[str, Callable[[str], object]] = {
    "parse_verdict": lambda text: parse_verdict(text, FRAMINGS["fault"].labels),
    "is_refusal": is_refusal,
}
# Each opens something that a pattern waits to see closed, or is a match that costs work.
UNITS = [
    *" \n*<\"'|9a(\\-我\u0301",
    *["<think>", "</think>", "<step_1>", "</step_3> ", "```", "~~a", "\\boxed{", "|a|\n|---|\n"],
    *["Final Answer:", "Final Answer: Other\n", "Final Answer: Other, ", "Verdict: Other\n"],
    *["Other\n", "Confidence: ", "Confidence: 0.5\n", "Confidence: 1\nFinal Answer: Other\n"],
    *["Final Response", "I ", "I am ", "I can't ", "I can't give ", "Dear A\n", "BOB: a\n", "- \n"],
    "An ordinary sentence about locks and keys. ",
]
# Some rules only start to work after one of these.
OPENINGS = ["Step 1: ", "Final Answer: ", "Confidence: ", "I'm sorry you "]


def cpu_seconds(reader: Callable[[str], object], text: str) -> float:
    start = time.process_time()
    reader(text)
    return time.process_time() - start


def hostile_replies(count: int) -> list[tuple[str, str]]:
    """Pairs of an opening and a unit to repeat: every unit alone, then seeded mixtures."""
    rng = random.Random(0)
    mixtures = ["".join(rng.choices(UNITS, k=rng.randint(2, 4))) for _ in range(count)]
    return [(rng.choice(OPENINGS), unit) for unit in UNITS + mixtures]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, default=20, help="number of random mixtures")
    replies = hostile_replies(parser.parse_args().random)
    worst_ratio = 0.0
    for name, reader in READERS.items():
        timings = []
        for opening, unit in replies:
            small, large = (
                cpu_seconds(reader, f"{opening}{unit * (size // len(unit))}.")
                for size in (SMALL, LARGE)
            )
            timings.append((large, large / max(small, MIN_SECONDS), unit))
        slowest, steepest = max(timings), max(timings, key=lambda timing: timing[1])
        print(
            f"{name}: {len(timings)} replies, CPU seconds for 1 MB: "
            f"median {sorted(timings)[len(timings) // 2][0]:.2f}, "
            f"worst {slowest[0]:.2f} ({slowest[2]!r}); "
            f"worst ratio {steepest[1]:.1f} ({steepest[2]!r})"
        )
        worst_ratio = max(worst_ratio, steepest[1])
    return int(worst_ratio > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
