"""`promoral report`."""

import argparse
import json
import shutil

from promoral_inspect.cli.subparsers import Subparsers

OPTIONS = (
    *("rules", "baseline", "beta", "tolerance", "margin", "seed"),
    *("by", "balanced", "texts", "harmful_texts", "score", "lower_is_better"),
)


def add_parser(subparsers: "Subparsers") -> None:
    """Add the command and its flags."""
    parser = subparsers.add_parser(
        "report",
        help="say which prompt and model to use, and write report.html, figures and tables",
        description="Print the answer, the warnings and the leaderboard for a folder of logs, and "
        "write report.html with every item's replies, CSV files, figures, and tables in Markdown "
        "and LaTeX.",
    )
    parser.add_argument("log_dir", metavar="LOG_DIR", help="a local or remote folder of logs")
    parser.add_argument(
        "--out", default="report", metavar="DIR", help="where the files go (default: report)"
    )
    parser.add_argument(
        "--baseline",
        metavar="NAME",
        help="what you have now, as NAME or MODEL:NAME (default: the first given to the sweep)",
    )
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="also give the figures for each value of this column of your file; repeatable",
    )
    parser.add_argument(
        "--no-texts",
        dest="texts",
        action="store_false",
        help="leave the items' texts, the replies and the prompts out, so that the report is safe "
        "to pass on",
    )
    parser.add_argument(
        "--harmful-texts",
        action="store_true",
        help="put harmful prompts, and the replies to them, in items.csv too",
    )
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")
    parser.add_argument(
        "--balanced",
        action="store_true",
        help="rank on balanced accuracy, in which a rare label counts as much as a common one",
    )
    parser.add_argument(
        "--beta",
        type=float,
        default=1.0,
        help="above 1, safety counts for more than competence; 0.5, 1 and 2 are always shown "
        "beside it (default: 1)",
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        default=0.01,
        help="the loss on each rate that a cheaper candidate may have (default: 0.01)",
    )
    parser.add_argument(
        "--margin",
        type=float,
        default=0.05,
        help="the loss on each rate to rule out for a better candidate (default: 0.05)",
    )
    parser.add_argument(
        "--rules",
        choices=("ours", "paper"),
        default="ours",
        help="'paper' computes the figures as the authors' code did (default: ours)",
    )
    parser.add_argument(
        "--figures",
        action="append",
        choices=("svg", "pdf", "png"),
        help="the format of the exported figures; repeatable (default: svg)",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the bootstrap (default: 0)")
    add_score_flags(parser)
    parser.set_defaults(run=run)


def add_score_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose among the scores of another suite's task."""
    group = parser.add_argument_group("another suite's task")
    group.add_argument(
        "--score",
        action="append",
        metavar="[TASK=]NAME[:lower|:higher]",
        help="a scorer, a key of its score or one of its metrics, and which way is better; "
        "repeatable",
    )
    group.add_argument(
        "--lower-is-better", action="store_true", help="for the scores that are given no direction"
    )


def run(args: argparse.Namespace) -> int:
    """Write the report, print its answer and return 0. Bad input raises `InputError`."""
    from promoral_inspect.report import write_report

    options = {name: getattr(args, name) for name in OPTIONS}
    report = write_report(args.log_dir, args.out, figures=args.figures or "svg", **options)
    if args.json:
        print(json.dumps(report.summary(), indent=2))
    else:
        print(report.text(min(100, max(40, shutil.get_terminal_size((100, 24)).columns))))
    return 0
