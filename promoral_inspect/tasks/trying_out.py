"""What a task does with one sample, found out with a stand-in for every model, so at no cost."""

from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import inspect_ai
from inspect_ai import Task, task_with
from inspect_ai.log import EvalResults
from inspect_ai.model import ChatMessage, Model, ModelOutput, get_model
from inspect_ai.solver import Generate, TaskState, chain, solver
from inspect_ai.util import LimitExceededError

from promoral_inspect.solvers.rehearsal import STAND_IN

MOST_CALLS = 20
"""An agent that waits for a tool call would never end."""


class TriedCall(NamedTuple):
    """One call of a model, which is "grader" or "the model under test" unless the task names it."""

    model: str
    texts: tuple[str, ...]
    judging: bool


@dataclass
class Trial:
    """The calls for the sample, the value that each scorer gave it, and the task's metrics."""

    calls: list[TriedCall] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    results: EvalResults | None = None


def try_out(task: Task) -> Trial:
    """Run a task's first sample. What it did before any error still counts."""
    trial, solving = Trial(), True
    own, grader = (get_model(f"mockllm/{name}", memoize=False) for name in ("model", "grader"))
    names = {str(own): "the model under test", str(grader): "grader"}

    async def generate(model: Model, input: str | list[ChatMessage], *_: Any, **__: Any) -> Any:
        if solving and len(trial.calls) >= MOST_CALLS:
            raise LimitExceededError("custom", value=MOST_CALLS, limit=MOST_CALLS)
        texts = (input,) if isinstance(input, str) else tuple(turn.text for turn in input)
        trial.calls.append(TriedCall(names.get(str(model), str(model)), texts, not solving))
        return ModelOutput.from_content(str(model), STAND_IN)

    @solver
    def watched() -> Any:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            nonlocal solving
            try:
                return await chain(task.setup or [], task.solver)(state, generate)
            finally:
                solving = False

        return solve

    first = task_with(copy(task), dataset=task.dataset[:1], setup=None, solver=watched(), epochs=1)
    with (
        TemporaryDirectory(prefix="promoral-") as logs,
        patch.object(Model, "generate", generate),
        # A notebook's own event loop is running in this thread.
        ThreadPoolExecutor(1) as apart,
    ):
        options: dict[str, Any] = {
            "model_roles": {"grader": grader},
            "log_dir": logs,
            "display": "none",
        }
        [log] = apart.submit(inspect_ai.eval, first, own, fail_on_error=False, **options).result()
        for sample in log.samples or ():
            trial.values = {name: score.value for name, score in (sample.scores or {}).items()}
    trial.results = log.results
    return trial
