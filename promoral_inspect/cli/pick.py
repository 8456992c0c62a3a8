"""`promoral pick`."""

import argparse
import json
import shlex
import sys
from contextlib import redirect_stdout

from promoral_inspect.cli.commands import Subparsers, add_command, typed
from promoral_inspect.cli.study_flags import add_study_flags, study_settings
from promoral_inspect.process.stops import StopCause


def add_parser(subparsers: Subparsers) -> None:
    """Add the command and its flags."""
    add_study_flags(add_command(subparsers, "pick", "pick/picking.py:pick", run))


def run(args: argparse.Namespace) -> int:
    """Run the race and print its ending. Return 0, 1 if it was cut short, or 130 on Ctrl-C."""
    from promoral_inspect.pick.picking import pick
    from promoral_inspect.report.race_wording import limits_verdict

    with redirect_stdout(sys.stderr):
        result = pick(args.study, **typed(args), **study_settings(args))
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
