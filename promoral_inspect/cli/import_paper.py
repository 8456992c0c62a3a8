"""`promoral import-paper`."""

import argparse
import shlex
import sys

from promoral_inspect.cli.commands import Subparsers, add_command, typed


def add_parser(subparsers: Subparsers) -> None:
    """Add the command and its flags."""
    add_command(subparsers, "import-paper", "paper/importing.py:import_paper", run, ["source"])


def run(args: argparse.Namespace) -> int:
    """Import the release, print what was written, and return the exit status."""
    from rich.console import Console

    from promoral_inspect.paper import import_paper

    with Console(stderr=True).status("Reading the release") as status:
        done = import_paper(
            **typed(args),
            progress=lambda written, total: status.update(f"Written {written} of {total} logs"),
        )
    for note in done.notes:
        print(f"promoral: {note}", file=sys.stderr)
    log_dir, kept = args.own_log_dir or "logs", len(done.logs) - done.written
    print(
        f"{len(done.logs):,} logs with {done.replies:,} of the paper's replies are in "
        f"{log_dir}{f' ({kept:,} were there already)' if kept else ''}."
    )
    if done.failed:
        print(f"Calls that failed in the authors' runs, kept as errors: {done.failed:,}.")
    print(f"Next: promoral report {shlex.quote(log_dir)} --out report")
    return 0
