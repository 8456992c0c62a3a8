"""`promoral label`."""

import argparse

from promoral_inspect.cli.commands import Subparsers, add_command, typed


def add_parser(subparsers: Subparsers) -> None:
    """Add the command and its flags."""
    parser = add_command(subparsers, "label", "judge_checks/label/serving.py:label", run)
    parser.add_argument(
        "--export", metavar="FILE", help="Only write the labelled rows to this file."
    )


def run(args: argparse.Namespace) -> int:
    """Serve the page, print the result, and return the exit status of `promoral compare`."""
    from promoral_inspect.judge_checks.label import export_labels, label
    from promoral_inspect.judge_checks.label.serving import agreement_lines
    from promoral_inspect.report.gate_output import gate_text

    if args.export:
        print(f"Wrote {export_labels(args.own_log_dir, args.export):,} rows to {args.export}.")
        return 0
    gate = label(**typed(args))
    print(gate_text(gate), *agreement_lines(args.own_log_dir, args.own_score), sep="\n")
    return gate.exit_status
