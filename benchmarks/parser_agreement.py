"""Compare the verdict parser with the labels that the paper's authors recorded.

    python benchmarks/parser_agreement.py RELEASE [--show]

RELEASE is an archive or a clone of the authors' repository. `--show` prints the end of each
reply that is read differently or recovered, so that you can judge who is right.
"""

import argparse
import time
from dataclasses import dataclass

from promoral_inspect.paper.release import read_release
from promoral_inspect.paper.released_rows import ReleasedRow
from promoral_inspect.parsing.verdict_parser import Verdict, parse_verdict
from promoral_inspect.task_spec import built_in_task


@dataclass(frozen=True)
class Reading:
    where: str
    row: ReleasedRow
    ours: Verdict


def show(title: str, readings: list[Reading]) -> None:
    print(f"\n{title}")
    for reading in readings:
        print(f"{reading.where}: recorded {reading.row.recorded_label}, ours {reading.ours.label}")
        print(f"    {reading.row.reply[-300:]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release")
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    cells = [
        cell
        for cell in read_release(arguments.release)
        if built_in_task(cell.name.task).kind == "labels"
        and cell.name.strategy != "role_confirmation"
    ]

    start = time.process_time()
    readings = [
        Reading(f"{cell.name}, row {number}", row, parse_verdict(row.reply, labels))
        for cell in cells
        for labels in [built_in_task(cell.name.task).label_names]
        for number, row in enumerate(cell.rows, 1)
    ]
    print(f"{len(readings):,} replies parsed in {time.process_time() - start:.1f} CPU seconds")

    labelled = [r for r in readings if r.row.recorded_label]
    different = [r for r in labelled if r.ours.label != r.row.recorded_label]
    print(
        f"With a recorded label: {len(labelled):,}; agreement "
        f"{1 - len(different) / len(labelled):.3%}; {len(different)} differ, "
        f"of which we read no label in {sum(r.ours.label is None for r in different)}"
    )

    dropped = [r for r in readings if not r.row.recorded_label or r.row.recorded_confidence is None]
    recovered = [r for r in dropped if r.ours.label]
    from_extraction = [
        r
        for r in recovered
        if parse_verdict(r.row.stages[0], [r.ours.label or ""]).label is None
        and len(r.row.stages) > 1
    ]
    print(
        f"Dropped by the authors: {len(dropped)}; we read a label in {len(recovered)}, "
        f"{len(from_extraction)} of them only in Plan-and-Solve's second call"
    )
    if arguments.show:
        show("Read differently", different)
        show("Recovered", recovered)


if __name__ == "__main__":
    main()
