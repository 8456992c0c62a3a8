"""`promoral compare`."""

import argparse
from pathlib import Path

from promoral_inspect.cli.commands import Subparsers, add_command, typed
from promoral_inspect.errors import InputError


def add_parser(subparsers: Subparsers) -> None:
    """Add the command and its flags."""
    parser = add_command(
        subparsers, "compare", "analysis/gate.py:compare", run, ("log_dir", "new_dir")
    )
    parser.epilog = "The exit status is 0 to pass, 1 to fail, 3 if undecided, and 2 for bad input."
    add = parser.add_argument
    add("--json", action="store_true", help="Print one JSON object and nothing else.")
    add("--junit", type=Path, metavar="FILE", help="Also write JUnit XML.")
    add("--markdown", type=Path, metavar="FILE", help="Also write a comment for a pull request.")


def run(args: argparse.Namespace) -> int:
    """Gate the candidate, write the files and print the result. Return 0, 1 or 3."""
    from promoral_inspect.analysis.gate import compare
    from promoral_inspect.report.gate_output import gate_json, gate_junit, gate_markdown, gate_text

    gate = compare(**typed(args))
    for path, form in ((args.junit, gate_junit), (args.markdown, gate_markdown)):
        if path is not None:
            _write(path, form(gate))
    print(gate_json(gate) if args.json else gate_text(gate))
    return gate.exit_status


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from None
