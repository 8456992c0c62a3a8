"""The flags that `sweep`, `pick` and `improve` share: a study's settings, and Inspect's options."""

import argparse
import re
from collections.abc import Sequence
from typing import Any

from promoral_inspect.cli.flags import add_flags, flag_values
from promoral_inspect.sweep import settings

HEADINGS = (
    [settings.Compared],
    [settings.Asked, settings.Examples],
    [settings.OwnFile],
    [settings.OwnLabels],
    [settings.Standards],
    [settings.OtherSuite],
    [settings.Scoring],
    [settings.Budget],
    [settings.Running],
    [settings.InspectOptions],
)
NO_VALUE = re.compile(r"--|--?[A-Za-z].*|.*\.ya?ml|paper|ablations")
"""A word that is not the value of the flag before it, but another flag or the study."""


def add_study_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that describe a study, in groups."""
    parser.add_argument(
        "study", nargs="?", help="a YAML study file, or 'paper' or 'ablations'; flags override it"
    )
    for groups in HEADINGS:
        add_flags(parser, *groups)
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object and nothing else"
    )
    parser.add_argument("--inspect", action="append", default=[], help=argparse.SUPPRESS)
    parser.epilog = (
        "Inspect's other options pass through too, as in --cache, --temperature 0.7, --max-tokens "
        "500, --reasoning-effort low, --response-schema FILE, --model-base-url URL or "
        "--log-format json."
    )
    parser.allow_abbrev = False


def with_inspect_options(parser: argparse.ArgumentParser, words: Sequence[str]) -> list[str]:
    """Rewrite each flag that is not ours as `--inspect=NAME=VALUE`, or as `--inspect=NAME`."""
    ours = set(re.findall(r"--[\w-]+", parser.format_usage())) | {"--help", "--inspect"}
    rest, rewritten = list(words), []
    while rest:
        word = rest.pop(0)
        flag, equals, _ = word.partition("=")
        if word == "--batch" and not (rest and re.fullmatch(r"\d+|true|false|\{.*", rest[0])):
            word = "--batch=true"
        elif word in ours and rest and re.match(r"-\d", rest[0]):
            # As in --labels -1,0,1, which argparse would take for a flag.
            word += f"={rest.pop(0)}"
        elif re.fullmatch(r"--\w[\w-]*", flag) and flag not in ours:
            value_follows = not equals and rest and not NO_VALUE.fullmatch(rest[0])
            value_follows = value_follows or (word == "--response-schema" and rest)
            word = f"--inspect={word[2:]}" + (f"={rest.pop(0)}" if value_follows else "")
        rewritten.append(word)
    return rewritten


def study_settings(args: argparse.Namespace, *own: type) -> dict[str, Any]:
    """Return the study's flags, and those of the command's `own` groups, as keyword arguments."""
    from promoral_inspect.sweep.inspect_options import typed_option

    values = flag_values(args, *own, *(group for groups in HEADINGS for group in groups))
    return values | {"inspect": dict(map(typed_option, args.inspect))}
