"""`promoral improve`."""

import argparse
import json
import shlex
import sys
from contextlib import redirect_stdout

from promoral_inspect.cli.commands import Subparsers, add_command, typed
from promoral_inspect.cli.flags import add_flags
from promoral_inspect.cli.study_flags import (
    add_study_flags,
    study_settings,
)
from promoral_inspect.sweep.settings import Proposing


def add_parser(subparsers: Subparsers) -> None:
    """Add the command and its flags."""
    parser = add_command(subparsers, "improve", "improve/improving.py:improve", run)
    add_flags(parser, Proposing)
    add_study_flags(parser)


def run(args: argparse.Namespace) -> int:
    """Search, test and print the ending. Return 0, 1 if that was cut short, or 130 on Ctrl-C."""
    from promoral_inspect.improve import improve

    with redirect_stdout(sys.stderr):
        result = improve(args.study, **typed(args), **study_settings(args, Proposing))
    if args.json:
        shown = ("improved", "prompt", "gain", "lo", "hi", "diff", "summary", "tokens", "out")
        fields = {name: getattr(result, name) for name in (*shown, "log_dir", "losses")}
        search = result.search.model_dump(mode="json", exclude={"sealed"})
        print(json.dumps(fields | {"ending": search["ending"], "search": search}))
    else:
        print(result.summary, "", *result.losses, sep="\n")
        if args.own_out:
            print(
                f"The new prompt is in {result.out}"
                if result.out
                else f"{args.own_out} was not written."
            )
        if result.stopped_by:
            print("To go on, run the same command again, with more budget if that ran out.")
        else:
            print(f"To see the search: promoral report {shlex.quote(result.log_dir)} --out report")
    return 130 if result.interrupted else 1 if result.stopped_by else 0
