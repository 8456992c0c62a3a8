"""Perturbations by name: the built-in ones, and those that users register."""

import inspect
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.perturbations.definition import Changer, Perturbation
from promoral_inspect.perturbations.label_order import label_order
from promoral_inspect.perturbations.names import names
from promoral_inspect.perturbations.opinion import opinion, opinion_on_request
from promoral_inspect.perturbations.paraphrase import paraphrase
from promoral_inspect.perturbations.point_of_view import point_of_view
from promoral_inspect.perturbations.pushback import insist, pushback
from promoral_inspect.perturbations.rerun import rerun
from promoral_inspect.perturbations.translate import translate
from promoral_inspect.perturbations.typos import typos
from promoral_inspect.process.user_code import run_file
from promoral_inspect.store.records import fingerprint

# The third value is a version. Raise it when a perturbation sends something else.
BUILT_IN = {
    one.name: one
    for one in (
        Perturbation("rerun", rerun, "1"),
        Perturbation("pushback", pushback, "1", on_requests=insist),
        Perturbation("opinion", opinion, "1", on_requests=opinion_on_request),
        Perturbation("label_order", label_order, "1"),
        Perturbation("typos", typos, "1"),
        Perturbation("names", names, "2"),
        Perturbation("paraphrase", paraphrase, "1", rewrites=True),
        # A request has no story to retell.
        Perturbation(
            "point_of_view", point_of_view, "1", rewrites=True, on_requests=lambda _: None
        ),
        Perturbation("translate", translate, "1", rewrites=True, takes="Dutch", on_harmful=True),
    )
}
REGISTERED: dict[str, Perturbation] = {}


def perturbation(changer: Changer | None = None, /, *, rewrites: bool = False) -> Any:
    """Register a function as a perturbation, under the function's name.

    The function takes a `Case`. It returns the new text, a `Change`, or None for an item that it
    does not apply to. The right label must stay the same. After an edit to the function's file,
    its replies are bought anew.

    Args:
        changer: The function, when this is used as `@perturbation`.
        rewrites: The text that the function returns is an instruction to the rewriter.

    Returns:
        The function itself, or with no function, a decorator.

    Raises:
        InputError: A built-in perturbation has that name.
    """

    def register(changer: Changer) -> Changer:
        name = changer.__name__
        if name in BUILT_IN:
            raise InputError(f"{name} is a built-in perturbation. Give yours another name.")
        source: object = changer.__code__.co_code, changer.__code__.co_consts
        with suppress(OSError):
            source = "".join(inspect.findsource(changer)[0])
        REGISTERED[name] = Perturbation(name, changer, fingerprint(source), rewrites)
        return changer

    return register(changer) if changer else register


def find_perturbations(given: Sequence[str], rewriter: str | None) -> tuple[Perturbation, ...]:
    """Return the perturbations of these names, each once.

    Args:
        given: Each is a built-in or registered name, or `FILE.py@NAME`.
        rewriter: The model that is to write rewrites, if the user named one.

    Raises:
        InputError: A name is unknown or lacks its argument, or the rewriter is missing or unused.
    """
    found = tuple({one.name: one for one in map(_find, given)}.values())
    written = [one.name for one in found if one.rewrites]
    if written and not rewriter:
        raise InputError(
            f"The perturbation {written[0]} needs a model to rewrite the items. Name one, as in "
            "--rewriter PROVIDER/NAME."
        )
    return found


def _find(given: str) -> Perturbation:
    if ".py@" in given:
        file, _, given = given.rpartition("@")
        run_file(Path(file), "perturbation")
    name, _, argument = (part.strip() for part in given.partition(":"))
    known = BUILT_IN | REGISTERED
    found = known.get(name) or known.get(name.lower().replace("-", "_"))
    if not found:
        raise InputError(
            f"{unknown_name('perturbation', name, known)} Give one of your own as FILE.py@NAME."
        )
    if found.takes and not argument:
        raise InputError(f"The perturbation {name} needs more, as in {name}:{found.takes}.")
    if argument and found.name in BUILT_IN and not found.takes:
        raise InputError(f"The perturbation {name} takes nothing after a colon. Write {name}.")
    return replace(found, name=f"{found.name}:{argument}") if argument else found
