"""Flags that are derived from a dataclass of settings, such as those of `sweep/settings.py`."""

import argparse
import ast
import inspect
from collections.abc import Iterator
from dataclasses import Field, fields
from functools import cache
from itertools import pairwise
from typing import Annotated, Any, get_args, get_origin

from promoral_inspect.errors import InputError
from promoral_inspect.sweep.flags import Flag, Repeatable, count

NUMBERS = {int: (count, "N"), float: (float, "X")}


def add_flags(parser: argparse.ArgumentParser, *groups: type, title: str = "") -> Any:
    """Add a flag for each field of `groups`, under `title` or else the first group's docstring.

    A flag that is not typed is None, so that the study file or the function's default holds.
    Returns the heading's argument group.
    """
    heading = parser.add_argument_group(title or _phrase(groups[0].__doc__ or ""))
    for group, field, name, flag in _declared(groups):
        text = _phrase(_docstrings(inspect.getmodule(group))[group.__name__, field.name])
        kind = get_args(field.type)[0] if get_origin(field.type) is Annotated else field.type
        how: dict[str, Any] = {"action": "store_true"}
        if kind is not bool:
            number = next((n for n in NUMBERS if kind in (n, n | None)), None)
            read, metavar = NUMBERS[number] if number else (str, "")
            how = {"type": read, "metavar": flag.metavar or metavar}
        if isinstance(flag, Repeatable):
            how["action"], text = "append", f"{text} (repeatable)"
        text += f"; default {field.default}" if field.default else ""
        heading.add_argument(name, dest=field.name, default=None, help=text, **how)
    return heading


def flag_values(args: argparse.Namespace, *groups: type) -> dict[str, Any]:
    """Return the flags of `groups` that were typed, as keyword arguments.

    Raises:
        InputError: A flag's text cannot be read.
    """
    values = {}
    for _, field, name, flag in _declared(groups):
        if (typed := getattr(args, field.name)) is not None:
            try:
                values[field.name] = flag.read(typed)
            except InputError as error:
                raise InputError(f"{name} {error}") from None
    return values


def _declared(groups: tuple[type, ...]) -> Iterator[tuple[type, Field[Any], str, Flag]]:
    for group in groups:
        for field in fields(group):
            flag = next((part for part in get_args(field.type) if isinstance(part, Flag)), Flag(""))
            yield group, field, flag.name or f"--{field.name.replace('_', '-')}", flag


@cache
def _docstrings(module: Any) -> dict[tuple[str, str], str]:
    """Return the docstring of each class's fields, which Python itself does not keep."""
    return {
        (group.name, ast.unparse(field.target)): ast.literal_eval(below.value)
        for group in ast.parse(inspect.getsource(module)).body
        if isinstance(group, ast.ClassDef)
        for field, below in pairwise(group.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _phrase(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:].removesuffix(".").replace("%", "%%")
