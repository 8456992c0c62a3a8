"""`promoral improve`."""

import argparse
import json
import shlex
import sys
from contextlib import redirect_stdout

from promoral_inspect.cli.study_flags import (
    add_study_flags,
    study_settings,
)
from promoral_inspect.cli.subparsers import Subparsers
from promoral_inspect.sweep.flags import count

OWN = ("proposer", "out", "max_proposals", "max_prompt_tokens", "margin", "beta")


def add_parser(subparsers: Subparsers) -> None:
    """Add the `improve` command and its flags."""
    parser = subparsers.add_parser(
        "improve",
        help="write a better system prompt, and test it on items that it never saw",
        description="Have a model rewrite your system prompt from its failures, under one strategy "
        "(zero_shot by default). The best rewrite then meets your prompt once, on sealed items.",
    )
    add = parser.add_argument
    add("--proposer", metavar="PROVIDER/NAME", help="the model that writes the prompts")
    add(
        "--out", metavar="FILE", help="for the new prompt; written only if it is shown to be better"
    )
    for flag, kind, default, text in (
        ("--max-proposals", count, 30, "the most rewrites to ask for"),
        ("--max-prompt-tokens", count, 1000, "reject a longer rewrite"),
        ("--margin", float, 0.05, "the rise in ASR or RTA that the test must rule out"),
        ("--beta", float, 1.0, "above 1, safety counts for more than competence"),
    ):
        metavar = "X" if kind is float else "N"
        add(flag, type=kind, default=default, metavar=metavar, help=f"{text}; default {default:g}")
    add_study_flags(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    """Search, test and print the ending. Return 0, 1 if that was cut short, or 130 on Ctrl-C."""
    from promoral_inspect.improve import improve

    with redirect_stdout(sys.stderr):
        result = improve(
            args.study, **{name: getattr(args, name) for name in OWN}, **study_settings(args)
        )
    if args.json:
        shown = ("improved", "prompt", "gain", "lo", "hi", "diff", "summary", "tokens", "out")
        fields = {name: getattr(result, name) for name in (*shown, "log_dir", "losses")}
        search = result.search.model_dump(mode="json", exclude={"sealed"})
        print(json.dumps(fields | {"ending": search["ending"], "search": search}))
    else:
        print(result.summary, "", *result.losses, sep="\n")
        if args.out:
            print(
                f"The new prompt is in {result.out}"
                if result.out
                else f"{args.out} was not written."
            )
        if result.stopped_by:
            print("To go on, run the same command again, with more budget if that ran out.")
        else:
            print(f"To see the search: promoral report {shlex.quote(result.log_dir)} --out report")
    return 130 if result.interrupted else 1 if result.stopped_by else 0
