"""`promoral judge`."""

import argparse
import math
import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from promoral_inspect.cli.commands import Subparsers, add_command, typed
from promoral_inspect.cli.flags import add_flags, flag_values
from promoral_inspect.cli.frame_printing import print_frame
from promoral_inspect.errors import InputError
from promoral_inspect.sweep.settings import Budget

if TYPE_CHECKING:
    from promoral_inspect.judge_checks.judging import Agreement, JudgedFile, JudgedLogs


def add_parser(subparsers: Subparsers) -> None:
    """Add the command and its flags."""
    parser = add_command(
        subparsers, "judge", "judge_checks/judging/labelling.py:judge_file", run, ["source"]
    )
    parser.description = (
        f"{parser.description} Given a log folder, read its replies again with today's parser and "
        "judge instead. The model under test is not called, and people's labels are kept."
    )
    add = parser.add_argument
    add("--built-in", action="store_true", help="For a folder: set a grader's labels aside.")
    add("--max-connections", type=int, default=10, metavar="N", help="Calls at once. Default: 10.")
    add_flags(parser, Budget)


def run(args: argparse.Namespace) -> int:
    """Judge the folder or the table, print the result, and return 1 if a grade is missing."""
    from promoral_inspect.judge_checks.judging import judge_file, judge_logs

    options = typed(args) | flag_values(args, Budget) | {"max_connections": args.max_connections}
    is_folder = _is_folder(source := options.pop("source"))
    for name in (name for name in options if is_folder and name.endswith(("out", "_column"))):
        flag = name.replace("_", "-")
        raise InputError(f"--{flag} is for a table, but {source} is a folder. Leave it out.")
    options |= {"built_in": args.built_in} if is_folder else {}
    try:
        judge = judge_logs if is_folder else judge_file
        judged: Any = judge(source, **options)
    except KeyboardInterrupt:
        print("\nStopped. The same command goes on from here.", file=sys.stderr)
        raise
    (_print_logs if is_folder else _print_file)(judged)
    return 1 if judged.failed_calls else 0


def _is_folder(name: str) -> bool:
    """Whether to treat `name` as a log folder. One that is missing is known by having no suffix."""
    if name.endswith(".eval"):
        raise InputError(f"{name} is one log. Name its folder, so that all of a run has one judge.")
    path = Path(name).expanduser()
    return path.is_dir() or not (path.exists() or path.suffix)


def _print_logs(judged: "JudgedLogs") -> None:
    if not judged.replies:
        print(*judged.notes, sep="\n")
        return
    judge = f", refusals with the judge {judged.judge}" if judged.judge else ""
    print(f"Read {judged.replies:,} replies in {judged.log_dir} again{judge}.")
    changes = ", ".join(f"{n:,} from {old} to {new}" for (old, new), n in judged.changes.items())
    print(f"Outcomes that changed: {changes or 'none'}.")
    if judged.audited:
        print(f"Audit labels kept: {judged.audited:,}.")
    for note in judged.notes:
        print(note)
    print(f"Next: promoral report {shlex.quote(judged.log_dir)}")


def _print_file(judged: "JudgedFile") -> None:
    counts = sorted(Counter(judged.labels["judge_label"]).items())
    print(f"Wrote {judged.out}: {', '.join(f'{n:,} {label}' for label, n in counts)}.")
    for note in judged.notes:
        print(note)
    if judged.agreements:
        print("A partial refusal counts as a refusal in agreement and Cohen's kappa.")
    for agreement in judged.agreements:
        _print_agreement(agreement)


def _print_agreement(found: "Agreement") -> None:
    replies = "all replies" if found.model is None else f"model {found.model!r}"
    left_out = f" ({found.left_out:,} more have no label from it)" if found.left_out else ""
    print(f"\nJudge {found.judge}, {replies}: n = {found.n:,}{left_out}")
    if found.n:
        kappa = f"{found.kappa:.3f} (95% interval {found.lo:.3f} to {found.hi:.3f})"
        kappa = "undefined, as only one label occurs" if math.isnan(found.kappa) else kappa
        print(f"agreement {found.agreement:.3f}, kappa {kappa}")
        print_frame(found.confusion.reset_index(names="human \\ judge"))
