"""A command whose flags and help come from the signature and the docstring of its function.

So each option is declared and explained once. The source is parsed and not imported, which keeps
`--help` quick.
"""

import argparse
import ast
import re
from collections.abc import Callable, Collection
from importlib.resources import files
from typing import Any, TypeAlias

from promoral_inspect.sweep.flags import count

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
IN_PYTHON_ONLY = ("quiet", "progress", "study")
SINGULAR = {"models": "model", "strategies": "strategy"}
NUMBERS: dict[str, Callable[[str], float]] = {"int": count, "float": float}


def add_command(
    subparsers: Subparsers,
    name: str,
    function: str,
    run: Callable[[argparse.Namespace], int],
    positional: Collection[str] = ("log_dir",),
) -> argparse.ArgumentParser:
    """Add a command with a flag for each argument of a function, and return its parser.

    Args:
        subparsers: Where it goes.
        name: The command's.
        function: As FILE:NAME, within this package.
        run: Does the command, and gets what was typed from `typed`.
        positional: The arguments that take no flag.
    """
    file, _, own = function.partition(":")
    tree = ast.parse(files("promoral_inspect").joinpath(file).read_text("utf-8"))
    found = next(n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == own)
    about, _, rest = (ast.get_docstring(found) or "").partition("\n\nArgs:")
    helps = dict(re.findall(r"^    (\w+): (.*(?:\n        .*)*)", rest, re.M))
    parser = subparsers.add_parser(name, help=about.partition("\n")[0], description=about)
    signature = found.args
    defaults = [None] * (len(signature.args) - len(signature.defaults)) + signature.defaults
    given = zip(
        signature.args + signature.kwonlyargs, defaults + signature.kw_defaults, strict=True
    )
    for argument, default in (pair for pair in given if pair[0].arg not in IN_PYTHON_ONLY):
        key, kind = argument.arg, ast.unparse(argument.annotation or argument)
        value = ast.literal_eval(default) if default else None
        flag = SINGULAR.get(key, key).replace("_", "-")
        text = re.sub(
            r"`(\w+)`",
            lambda m: f"--{m[1].replace('_', '-')}" if m[1] in helps else m[1],
            helps[key],
        )
        text += " Repeatable." * ("Sequence" in kind) + f" Default: {value}." * (
            bool(value) and kind != "bool"
        )
        how: dict[str, Any] = {"type": NUMBERS.get(kind.split()[0], str), "metavar": key.upper()}
        if kind == "bool":
            flag, how = "no-" * bool(value) + flag, {"action": "store_const", "const": not value}
            text = text.replace("False", "This")
        elif "Sequence" in kind:
            how["action"] = "append"
        how |= {"default": None, "help": text.replace("%", "%%")}
        if key in positional:
            parser.add_argument(f"own_{key}", nargs="?" if default else None, **how)
        else:
            parser.add_argument(f"--{flag}", dest=f"own_{key}", **how)
    parser.set_defaults(run=run)
    return parser


def typed(args: argparse.Namespace) -> dict[str, Any]:
    """Return those of the function's arguments that were typed. The others keep its defaults."""
    own = ((name, value) for name, value in vars(args).items() if name.startswith("own_"))
    return {name.removeprefix("own_"): value for name, value in own if value is not None}
