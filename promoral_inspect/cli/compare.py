"""`promoral compare`."""

import argparse
from pathlib import Path

from promoral_inspect.cli.report import add_score_flags
from promoral_inspect.cli.subparsers import Subparsers
from promoral_inspect.errors import InputError

OPTIONS = (
    *("baseline", "candidate", "margin", "model", "task"),
    *("balanced", "score", "lower_is_better", "texts"),
)


def add_parser(subparsers: Subparsers) -> None:
    """Add the `compare` command and its flags."""
    parser = subparsers.add_parser(
        "compare",
        help="check that a new prompt or model is no worse: pass, fail or undecided, for CI",
        description="Compare two prompts in one folder of logs, or two folders, on the items that "
        "they share. Each rate is checked by itself. No model is called.",
        epilog="The exit status is 0 to pass, 1 to fail, 3 if undecided, and 2 for bad input.",
    )
    add = parser.add_argument
    add("log_dir", metavar="LOG_DIR", help="the folder with both sides, or with the baseline")
    add("new_dir", metavar="NEW_DIR", nargs="?", help="the candidate's folder, if it has its own")
    add("--baseline", metavar="NAME", help="the prompt, strategy, model or MODEL:NAME in use")
    add("--candidate", metavar="NAME", help="the one that is checked against it")
    add(
        "--margin",
        type=float,
        default=0.05,
        metavar="X",
        help="the loss that a pass rules out (default: 0.05, which is five points)",
    )
    add("--model", metavar="NAME", help="compare only this model's runs")
    add("--task", metavar="NAME", help="compare only this task's runs")
    add("--balanced", action="store_true", help="check balanced accuracy in place of accuracy")
    add("--no-texts", dest="texts", action="store_false", help="leave out the items' texts")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    add("--markdown", type=Path, metavar="FILE", help="also write a comment for a pull request")
    add_score_flags(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    """Gate the candidate, write the files and print the result. Return 0, 1 or 3."""
    from promoral_inspect.analysis.gate import compare
    from promoral_inspect.report.gate_output import gate_json, gate_junit, gate_markdown, gate_text

    gate = compare(args.log_dir, args.new_dir, **{name: getattr(args, name) for name in OPTIONS})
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
