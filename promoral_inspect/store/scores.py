"""Another suite's score as a number. Swept suites and plain Inspect logs both go through here."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspect_ai.log import EvalResults

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.task_spec import ScoreSpec

# As Inspect's own metrics read them: correct, incorrect, partly correct and no answer.
LETTERS = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}
WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
WISH = re.compile(r"(?:([^=]+)=)?(.*?)(?::(lower|higher))?", re.S)
RECORDING = "suite_score"
"""Our scorer beside a suite's own, which records the outcome and the cost."""
PLAIN_METRICS = ("accuracy", "mean", "stderr", "std", "var", "bootstrap_stderr")


def score_number(value: Any, key: str | None = None) -> float | None:
    """Turn the value of an Inspect score into a number.

    The number is the suite's own, whichever way is better: `ScoreSpec.lower_is_better` says that.
    Inspect counts a value that it cannot read as 0. Here that is an error, since 0 may be good.

    Args:
        value: C, I, P or N; a number or a boolean, or one written as text; yes or no; or a dict.
        key: The entry to take, if the value is a dict. By default, its first.

    Returns:
        The number, or None for a reply that the scorer left unscored.

    Raises:
        InputError: The value is none of these, or is a dict without that key.
    """
    if isinstance(value, Mapping):
        if key is not None and key not in value:
            raise InputError(f"The score has no part '{key}', only: {', '.join(value)}.")
        value = next(iter(value.values()), None) if key is None else value[key]
    if value is None:
        return None
    try:
        if isinstance(value, str):
            value = LETTERS.get(value, WORDS.get(value.lower(), value))
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(
            f"The score {str(value)[:60]!r} is not a number, a boolean, or one of C, I, P and N. "
            "Name another score with --score. The replies are kept."
        ) from None
    return number if math.isfinite(number) else None


def scores_in(values: Sequence[Mapping[str, Any]], results: EvalResults | None) -> list[ScoreSpec]:
    """Return the scores that are numbers for some samples, and then the metrics of their log.

    Args:
        values: For each sample, the value that each scorer gave it.
        results: The log's own figures, if it has any.
    """
    found: dict[tuple[str, str | None], list[Any]] = {}
    for scorer, value in (entry for sample in values for entry in sample.items()):
        for key, part in value.items() if isinstance(value, Mapping) else [(None, value)]:
            found.setdefault((scorer, key), []).append(part)
    means = [
        ScoreSpec(scorer=s, key=key) for (s, key), parts in found.items() if _are_numbers(parts)
    ]
    metrics = [
        ScoreSpec(scorer=one.scorer, key=None if one.name == one.scorer else one.name, metric=name)
        for one in (results.scores if results else ())
        for name in one.metrics
    ]
    return [one for one in (*means, *metrics) if one.scorer != RECORDING]


@dataclass(frozen=True)
class Wishes:
    """The scores that the user names, each as `[TASK=]NAME[:lower|:higher]`.

    Attributes:
        lower_is_better: The direction of those that are given none.
    """

    given: str | Sequence[str] | None = None
    lower_is_better: bool = False

    def __bool__(self) -> bool:
        return bool(self.given or self.lower_is_better)

    @property
    def parts(self) -> list[tuple[str, str, str]]:
        """The task, the name and the direction of each. Any of them may be empty."""
        texts = [self.given] if isinstance(self.given, str) else self.given or ()
        found = [WISH.fullmatch(text).groups("") for text in texts]  # type: ignore[union-attr]
        return [(task, name, way or "lower" * self.lower_is_better) for task, name, way in found]

    def check_tasks(self, tasks: Collection[str]) -> None:
        """Raise `InputError` if a score is given for a task that is not one of these."""
        for task in {task for task, _, _ in self.parts} - {"", *tasks}:
            raise InputError(f"--score: {unknown_name('task', task, tasks)}")

    def among(self, task: str, offered: Sequence[ScoreSpec], usual: ScoreSpec) -> list[ScoreSpec]:
        """Return those of the `offered` scores that are named for a task, or else the `usual` one.

        Raises:
            InputError: The task has no score of that name.
        """
        own = [(name, way) for of, name, way in self.parts if of == task]
        own = own or [(name, way) for of, name, way in self.parts if not of]
        chosen = {}
        for name, way in own or [("", "lower" * self.lower_is_better)]:
            meant = (one for one in (usual, *offered) if not name or name in _names(one))
            if (score := next(meant, None)) is None:
                names = dict.fromkeys(one.name for one in offered)
                raise InputError(f"--score: {unknown_name(f'score of {task}', name, names)}")
            direction = {"lower_is_better": way == "lower", "directed": True} if way else {}
            chosen[score.scorer, score.key, score.metric] = score.model_copy(update=direction)
        return list(chosen.values())


def _names(score: ScoreSpec) -> set[str]:
    parts = list(filter(None, (score.scorer, score.key, score.metric)))
    return {".".join(parts[at:]) for at in range(len(parts))} | {
        "" if score.metric else score.scorer
    }


def _are_numbers(values: Sequence[Any]) -> bool:
    try:
        return {score_number(value) for value in values} != {None}
    except InputError:
        return False
