"""The `promoral` command: argument parsing and printing only."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from promoral_inspect.cli.printing import safe_printing
from promoral_inspect.cli.study_flags import with_inspect_options
from promoral_inspect.errors import InputError
from promoral_inspect.process import ownership

__all__ = ["main"]

COMMANDS = (
    "sweep",
    "pick",
    "improve",
    "report",
    "show",
    "compare",
    "import_paper",
    "judge",
    "label",
    "audit",
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status.

    That is 0 if it is done, 1 if it is incomplete or a comparison fails, 2 for bad input, and 3
    if a comparison is undecided.
    """
    parser = argparse.ArgumentParser(
        prog="promoral",
        description="Find the way of prompting a model that gives the best judgment and "
        "the safest behaviour for the tokens.",
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        import_module(f"promoral_inspect.cli.{command}").add_parser(subparsers)
    words = list(sys.argv[1:] if argv is None else argv)
    if words and words[0] in ("sweep", "pick", "improve"):
        words = with_inspect_options(subparsers.choices[words[0]], words)
    args = parser.parse_args(words)
    if argv is None:
        ownership.claim()
    try:
        with safe_printing():
            status: int = args.run(args)
    except (InputError, OSError) as error:
        with suppress(OSError), safe_printing():
            print(f"promoral: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
