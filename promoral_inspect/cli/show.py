"""`promoral show`."""

import argparse

from promoral_inspect.cli.commands import Subparsers, add_command, typed


def add_parser(subparsers: Subparsers) -> None:
    """Add the command and its flags."""
    parser = add_command(
        subparsers, "show", "report/item_text.py:find_item", run, ["log_dir", "id"]
    )
    parser.add_argument("--json", action="store_true", help="Print an object for each reply.")


def run(args: argparse.Namespace) -> int:
    """Print the item and return 0. Raises `InputError` if no item has the id."""
    import pandas as pd

    from promoral_inspect.report.item_text import find_item, item_text

    found = find_item(**typed(args))
    if args.json:
        print(pd.concat([rows for _, rows in found]).to_json(orient="records", indent=2))
    else:
        print("\n\n".join(item_text(spec, rows) for spec, rows in found))
    return 0
