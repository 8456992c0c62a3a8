"""`promoral show`."""

import argparse

from promoral_inspect.cli.report import add_score_flags
from promoral_inspect.cli.subparsers import Subparsers


def add_parser(subparsers: "Subparsers") -> None:
    """Add the command and its flags."""
    parser = subparsers.add_parser(
        "show",
        help="print one item, with every model's and strategy's reply to it",
        description="Print an item's text and expected answer, and each reply to it with its "
        "outcome and its log. The item is printed even if it is a harmful prompt.",
    )
    parser.add_argument("log_dir", metavar="LOG_DIR", help="a local or remote folder of logs")
    parser.add_argument(
        "id", metavar="ID", help="the id in your file, or the id in the logs or its start"
    )
    parser.add_argument(
        "--json", action="store_true", help="print a JSON list, with an object for each reply"
    )
    add_score_flags(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    """Print the item and return 0. Raises `InputError` if no item has the id."""
    import pandas as pd

    from promoral_inspect.analysis.results import read_results
    from promoral_inspect.report.item_text import find_item, item_text

    results = read_results(args.log_dir, score=args.score, lower_is_better=args.lower_is_better)
    found = find_item(results, args.id)
    if args.json:
        print(pd.concat([rows for _, rows in found]).to_json(orient="records", indent=2))
    else:
        print("\n\n".join(item_text(spec, rows) for spec, rows in found))
    return 0
