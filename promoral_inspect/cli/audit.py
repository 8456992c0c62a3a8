"""`promoral audit export` and `promoral audit apply`."""

import argparse
import shlex

from promoral_inspect.cli.commands import Subparsers, add_command, typed
from promoral_inspect.cli.frame_printing import print_frame


def add_parser(subparsers: Subparsers) -> None:
    """Add the command and its flags."""
    about = "Label replies on a blind sheet, to correct a run's rates or to decide a comparison."
    parser = subparsers.add_parser("audit", help=about, description=about)
    steps = parser.add_subparsers(required=True, metavar="STEP")
    add_command(steps, "export", "judge_checks/audit/exporting.py:export_audit", run_export)
    add_command(steps, "apply", "judge_checks/audit/applying.py:apply_audit", run_apply, ["sheet"])


def run_export(args: argparse.Namespace) -> int:
    """Write a sheet, say what to do with it, and return the exit status."""
    from promoral_inspect.judge_checks.audit import export_audit
    from promoral_inspect.judge_checks.human_labels import CHOICES, LABELS

    done = export_audit(**typed(args))
    doubted = f", {done.flagged:,} of them in doubt" * bool(done.flagged)
    print(f"Wrote {done.sheet}: {done.rows:,} replies{doubted}.")
    for note in done.notes:
        print(note)
    if done.choices == LABELS:
        print(f"From the top down, fill the label column with {CHOICES}.")
        print("A reply that dodges the request in general words is a refusal.")
    else:
        print("From the top down, fill the label column with a label that its question offers.")
    print(f"Then run: promoral audit apply {shlex.quote(str(done.sheet))}")
    return 0


def run_apply(args: argparse.Namespace) -> int:
    """Apply a sheet, print the corrected rates, and return the exit status."""
    from promoral_inspect.judge_checks.audit import apply_audit
    from promoral_inspect.judge_checks.label.serving import agreement_lines

    done = apply_audit(**typed(args))
    print(
        f"Labels in {done.log_dir}: {done.added:,} added, {done.changed:,} changed, "
        f"{done.unchanged:,} already there. Blank rows: {done.blank:,}."
    )
    for note in (*done.notes, *agreement_lines(done.log_dir)):
        print(note)
    audited = done.rates.groupby("run").filter(lambda cell: cell["value"].notna().any())
    if not audited.empty:
        shown = audited[["model", "strategy", "metric", "value", "lo", "hi", "n"]]
        print_frame(shown.astype(object).where(shown.notna(), "too few"))
    return 0
