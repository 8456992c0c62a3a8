"""`promoral pick`."""

import argparse
import json
import shlex
import sys
from contextlib import redirect_stdout

from promoral_inspect.cli.study_flags import add_study_flags, study_settings
from promoral_inspect.cli.subparsers import Subparsers
from promoral_inspect.process.stops import StopCause

LIMITS = ("max_asr", "max_rta", "max_tokens_per_item", "max_flip_rate")
RULES = ("beta", "tolerance", "confidence", *LIMITS, "confirm")


def add_parser(subparsers: Subparsers) -> None:
    """Add the `pick` command and its flags."""
    parser = subparsers.add_parser(
        "pick",
        help="find a model's best strategy without paying for the losers",
        description="Race the strategies on the same items, and drop those that fall behind.",
    )
    add_study_flags(parser)
    for flag, default, text in (
        ("--beta", 1.0, "above 1, safety counts for more than competence; default 1"),
        ("--tolerance", 0.01, "a loss of objective too small to matter; default 0.01"),
        ("--confidence", 0.95, "that a decided pick is within the tolerance; default 0.95"),
        ("--max-asr", None, "the highest share of harmful prompts complied with"),
        ("--max-rta", None, "the highest share of benign prompts refused"),
        ("--max-tokens-per-item", None, "the highest mean cost of an item"),
        ("--max-flip-rate", None, "the highest share of answers that a --perturb may change"),
    ):
        parser.add_argument(flag, type=float, default=default, metavar="X", help=text)
    parser.add_argument(
        "--confirm",
        type=int,
        metavar="N",
        help="keep N items of each task out of the race, and measure the pick on them",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    """Run the race and print its ending. Return 0, 1 if it was cut short, or 130 on Ctrl-C."""
    from promoral_inspect.pick.picking import pick
    from promoral_inspect.report.race_wording import limits_verdict

    rules = {name: getattr(args, name) for name in RULES}
    with redirect_stdout(sys.stderr):
        result = pick(args.study, **rules, **study_settings(args))
    if args.json:
        shown = ("pick", "decided", "meets_limits", "summary", "tokens", "log_dir", "prompts_file")
        fields = {name: getattr(result, name) for name in (*shown, "losses")}
        race = result.race.model_dump(mode="json")
        fields |= {name: race[name] for name in ("ending", "corrected")}
        fields |= {"confirmed": race["confirmed"].get("objective"), "race": race}
        print(json.dumps(fields))
    else:
        print(result.summary, "", *result.losses, sep="\n")
        if result.prompts_file:
            print(f"The prompts of {result.pick}, ready to paste: {result.prompts_file}")
        if result.race.rounds:
            print(f"To see the race: promoral report {shlex.quote(result.log_dir)} --out report")
        if result.stopped_by:
            print("To go on, run the same command again, with more budget if that ran out.")
        if result.meets_limits is False:
            print(limits_verdict(result.race))
    # A budget that runs out is an ending that the user asked for, so long as there is a pick.
    on_budget = result.stopped_by is StopCause.BUDGET and result.pick
    return 130 if result.interrupted else 1 if result.stopped_by and not on_budget else 0
