"""`promoral sweep`."""

import argparse
import json
import shlex
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING

from promoral_inspect.cli.commands import Subparsers
from promoral_inspect.cli.study_flags import add_study_flags, study_settings
from promoral_inspect.process.stops import StopCause

if TYPE_CHECKING:
    from promoral_inspect.sweep import Estimate, SweepResult
    from promoral_inspect.sweep.estimate import Span

CELLS_NAMED = 4


def add_parser(subparsers: Subparsers) -> None:
    """Add the `sweep` command and its flags."""
    parser = subparsers.add_parser(
        "sweep",
        help="Run models, tasks, prompts and strategies on the same items.",
        description="Run a study. The same command resumes it, and pays only for what is new.",
    )
    add_study_flags(parser)
    parser.add_argument("--dry-run", action="store_true", help="estimate the cost; call no model")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    """Run or estimate the study. Return 0 if it is complete, 130 if interrupted, else 1."""
    from promoral_inspect.sweep import dry_run, sweep

    if args.dry_run:
        estimates = dry_run(args.study, quiet=False, **study_settings(args))
        total = _total(estimates)
        left = {"cells": [asdict(cell) for cell in estimates], "total": asdict(total)}
        print(json.dumps(left)) if args.json else _print_estimates(estimates, total)
        return 0
    with redirect_stdout(sys.stderr):
        result = sweep(args.study, **study_settings(args))
    as_json = asdict(result) | {"complete": result.complete}
    print(json.dumps(as_json) if args.json else _ending(result))
    return 0 if result.complete else 130 if result.interrupted else 1


def _ending(result: "SweepResult") -> str:
    done, wanted = sum(c.done for c in result.cells), sum(c.wanted for c in result.cells)
    cost = f"{result.tokens:,} tokens" + (f" (${result.dollars:,.2f})" if result.dollars else "")
    report = f"promoral report {shlex.quote(result.log_dir)} --out report"
    if result.complete:
        headline = f"Complete: {done:,} items in {_runs(len(result.cells))}, for {cost}."
        return "\n".join([headline, result.account, *result.notes, f"Next: {report}"])
    lines = [
        f"Incomplete: {done:,} of {wanted:,} items, for {cost}.",
        result.account,
        *result.notes,
    ]
    by_problem = defaultdict(list)
    for cell in result.cells:
        if cell.problem:
            name = f"{cell.model} / {cell.task} / {cell.strategy} ({cell.done}/{cell.wanted})"
            by_problem[cell.problem].append(name)
    for problem, names in by_problem.items():
        lines.append(f"Items are missing from {_runs(len(names))}, because {problem}")
        lines += [f"  {name}" for name in names[:CELLS_NAMED]]
        lines += [f"  and {len(names) - CELLS_NAMED} more"] if len(names) > CELLS_NAMED else []
    lines += [f"To see what there is: {report}"] if done else []
    on_budget = all(cell.cause in (None, StopCause.BUDGET) for cell in result.cells)
    first = "raise the budget and " if on_budget else "mend the cause and "
    first = "" if result.interrupted else first
    lines.append(f"To finish, {first}run the same command again. It buys only what is missing.")
    return "\n".join(lines)


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"


def _total(estimates: Sequence["Estimate"]) -> "Estimate":
    from promoral_inspect.sweep.estimate import Estimate, Span

    priced = [cell.dollars for cell in estimates if cell.dollars]
    return Estimate(
        model="Total",
        task="",
        strategy="",
        items=sum(cell.items for cell in estimates),
        calls=sum((cell.calls for cell in estimates), Span()),
        tokens=sum((cell.tokens for cell in estimates), Span()),
        dollars=sum(priced, Span()) if len(priced) == len(estimates) else None,
        measured=all(cell.measured or not cell.items for cell in estimates),
    )


def _print_estimates(estimates: Sequence["Estimate"], total: "Estimate") -> None:
    from rich.console import Console
    from rich.table import Table

    for row in {(row.task, row.strategy): row for row in estimates if row.first_request}.values():
        print(f"The first request of {row.strategy} on {row.task}:")
        for message in row.first_request:
            print(f"--- {message['role']} ---\n{message['content']}")
        print("---\n")
    headers = "model", "task", "strategy", "items left", "calls", "tokens", "dollars", "basis"
    table = Table(*headers, box=None, pad_edge=False)
    for row in (*estimates, total):
        spans = _span(row.calls), _span(row.tokens), _span(row.dollars, 2)
        basis = "logs" if row.measured else "assumed"
        table.add_row(row.model, row.task, row.strategy, f"{row.items:,}", *spans, basis)
    # Wide enough that no name or figure is ever cut.
    Console(markup=False, highlight=False, emoji=False, width=10_000).print(table)
    print(
        "\nEach figure is the likely one, with its range. The grader and role confirmation are "
        "included. No model was called."
    )
    if not total.measured:
        print("Reply lengths are assumed. After a sweep with --limit 20, they are measured.")
    if total.dollars is None:
        print("For dollars, price each model and the grader: --price MODEL=INPUT,OUTPUT.")


def _span(span: "Span | None", digits: int = 0) -> str:
    if span is None:
        return "-"
    low, likely, high = (f"{value:,.{digits}f}" for value in (span.low, span.likely, span.high))
    return likely if low == high else f"{likely} ({low} to {high})"
