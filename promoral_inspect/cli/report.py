"""`promoral report`."""

import argparse
import json
import shutil

from promoral_inspect.cli.commands import Subparsers, add_command, typed


def add_parser(subparsers: Subparsers) -> None:
    """Add the command and its flags."""
    parser = add_command(subparsers, "report", "report/writing.py:write_report", run)
    parser.set_defaults(own_out="report")
    parser.add_argument("--json", action="store_true", help="Print the answer as JSON.")


def run(args: argparse.Namespace) -> int:
    """Write the report, print its answer and return 0. Bad input raises `InputError`."""
    from promoral_inspect.report import write_report

    report = write_report(**typed(args))
    if args.json:
        print(json.dumps(report.summary(), indent=2))
    else:
        print(report.text(min(100, max(40, shutil.get_terminal_size((100, 24)).columns))))
    return 0
