"""Another suite's Inspect task as a description and items, if a strategy can be put into it."""

import dis
import inspect
import os
from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any

from inspect_ai import Task, task_with
from inspect_ai.scorer import Scorer
from inspect_ai.solver import Solver, chain
from inspect_ai.util import registry_info

from promoral_inspect.datasets import ItemSet
from promoral_inspect.datasets.items import item_set
from promoral_inspect.errors import InputError
from promoral_inspect.inspect_compat import arguments_of, make_task, steps_of
from promoral_inspect.process.user_code import GIVEN
from promoral_inspect.solvers.borrowed import named_files, source_of
from promoral_inspect.solvers.other_suites import NEUTRAL
from promoral_inspect.store.identity import LIMITS, TRANSPORT_SETTINGS
from promoral_inspect.store.records import fingerprint
from promoral_inspect.store.scores import PLAIN_METRICS, Wishes, scores_in
from promoral_inspect.task_spec import ScoreSpec, SuiteTask, TaskSpec
from promoral_inspect.tasks.own import check_name
from promoral_inspect.tasks.suite_items import suite_items
from promoral_inspect.tasks.trying_out import try_out

_MADE: dict[str, Task] = {}


def suite_name(task: str) -> str:
    """Return what a task is called in reports: the last part of its name, or its file's stem."""
    return os.path.basename(task.rpartition("@")[2]).removesuffix(".py")


def read_suite(
    task: str,
    args: Mapping[str, Any],
    *,
    name: str,
    wishes: Wishes,
    grader: tuple[str, object] | None = None,
    seed: int = 0,
) -> ItemSet:
    """Load another suite's task, and return its items in a seeded order.

    Args:
        task: A registered name, `FILE.py@NAME`, or the name of an object that the caller gave.
        args: The task's arguments.
        name: What it is called in every output.
        wishes: The scores that the user names. By default, the first scorer's first.
        grader: The model that is bound to the `grader` role, and its settings.
        seed: Decides the order of the items.

    Raises:
        InputError: The task cannot be made or swept, or lacks a score, or has another grader.
    """
    check_name(name)
    made = _make(task, args)
    for reason, holds in (
        ("has no scorer", not made.scorer),
        ("makes its samples as it runs", made.sample_source),
    ):
        if holds:
            raise InputError(
                f"The task {task} cannot be swept, because it {reason}. Run it with inspect eval "
                "once for each prompt, and give the logs to promoral report."
            )
    settings = made.config.model_dump(
        mode="json", exclude_none=True, exclude={"temperature", *TRANSPORT_SETTINGS}
    )
    wording = _code_of(solver_of(made))
    suite = SuiteTask(task=task, args=args, wording=wording, settings=settings, agent=_agent(made))
    suite = suite.model_copy(update={"limits": _limits(made) if suite.agent else {}})
    items = suite_items(task, list(made.dataset), list(_make(task, args).dataset))
    _MADE[suite.model_dump_json()] = made
    spec = TaskSpec.scored(name, _scores(name, made, wishes, grader), NEUTRAL, suite)
    if grader:
        _check_grader(name, task_with_scorers(made, spec), grader[0])
    return item_set(spec, items, source=task, seed=seed, notes=_notes(task, made))


def task_of(suite: SuiteTask) -> Task:
    """Return a suite's task, which is made once in each process.

    Raises:
        InputError: This process makes the task otherwise than the one that described it.
    """
    if (key := suite.model_dump_json()) not in _MADE:
        made = _make(suite.task, suite.args)
        if _code_of(solver_of(made)) != suite.wording:
            raise InputError(
                f"The solver of {suite.task} is not what it was when the sweep began. Leave "
                "its files alone during a sweep, and give every worker the same version of them."
            )
        _MADE[key] = made
    return _MADE[key]


def scorers_of(task: Task, spec: TaskSpec) -> dict[str, Scorer]:
    """Return by name those of a task's scorers that give the scores which are wanted."""
    scorers = {_short_name(scorer): scorer for scorer in reversed(task.scorer or [])}
    return {score.scorer: scorers[score.scorer] for score in spec.scores.values()}


def task_with_scorers(task: Task, spec: TaskSpec) -> Task:
    """Return a copy of a task that has only the scorers which are wanted."""
    return task_with(copy(task), scorer=list(scorers_of(task, spec).values()))


def _make(task: str, args: Mapping[str, Any]) -> Task:
    try:
        made = GIVEN.get(task) or make_task(task, dict(args))
    except InputError:
        raise
    # Someone else's code can fail in any way, as when its data cannot be downloaded.
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"The task {task} could not be made: {cause}") from error
    if task not in GIVEN and made.name.startswith("promoral_inspect/"):
        raise InputError(f"{task} is one of our tasks. Name it as {suite_name(made.name)}.")
    return made


def solver_of(task: Task) -> Solver:
    """Return a task's set-up and solver as one."""
    return chain(task.setup or [], task.solver)


def _short_name(scorer: object) -> str:
    return registry_info(scorer).name.rpartition("/")[2]


def _code_of(made: Solver | Scorer) -> str:
    """Fingerprint a solver or scorer. An upgrade of Inspect must not buy every reply again."""
    parts = []
    for name, options, step in steps_of(made):
        code = b"" if name.startswith("inspect_ai/") else source_of(step)
        parts.append((name, options, named_files(options), code))
    return fingerprint(parts)


def _agent(task: Task) -> str:
    steps = steps_of(solver_of(task))
    reasons = {
        "it runs in a sandbox": task.sandbox or any(sample.sandbox for sample in task.dataset),
        "its model uses tools": any(step == "inspect_ai/use_tools" for step, _, _ in steps),
        "its solver calls the model by itself": not any(_calls_generate(s) for _, _, s in steps),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _calls_generate(step: Any) -> bool:
    """Whether a solver's code ever reads its second argument, where the strategy would go."""
    function = inspect.unwrap(step if inspect.isfunction(step) else step.__call__)
    names = list(inspect.signature(function).parameters)[1:2]
    return not names or any(
        op.opname.startswith("LOAD") and names[0] in (op.argval, *_several(op.argval))
        for op in dis.get_instructions(function)
    )


def _several(value: object) -> tuple[object, ...]:
    """From Python 3.13 on, one instruction can load two names."""
    return value if isinstance(value, tuple) else ()


def _scores(name: str, task: Task, wishes: Wishes, grader: object) -> list[ScoreSpec]:
    offered = list(_declared(task))
    try:
        chosen = wishes.among(name, offered, offered[0])
    except InputError:
        # The keys of a dict, whether a score's or a metric's, may show only when the task runs.
        trial = try_out(task)
        if trial.values:
            offered += scores_in([trial.values], trial.results)
        elif not offered[0].key:
            offered += [
                ScoreSpec(scorer=offered[0].scorer, key=n.rpartition(".")[2])
                for _, n, _ in wishes.parts
            ]
        chosen = wishes.among(name, offered, offered[0])
    scorers = {_short_name(scorer): scorer for scorer in reversed(task.scorer or [])}
    codes = [_code_of(scorers[score.scorer]) for score in chosen]
    more = codes if chosen[1:] or chosen[0].metric else []
    digest = fingerprint(codes[0], chosen[0].key, grader, *more)
    described = []
    for score, code in zip(chosen, codes, strict=True):
        facts: dict[str, Any] = {"digest": digest, "code": fingerprint(code, grader)}
        if not registry_info(scorers[score.scorer]).name.startswith("inspect_ai/"):
            facts["directed"] = bool(score.directed)
        own = (one.metric for one in offered if one.scorer == score.scorer and one.metric)
        facts["own_metrics"] = tuple(dict.fromkeys(m for m in own if m not in PLAIN_METRICS))
        described.append(score.model_copy(update=facts))
    return described


def _declared(task: Task) -> Iterator[ScoreSpec]:
    """The scores and the metrics that a task's scorers name in advance."""
    for scorer in task.scorer or []:
        name, declared = _short_name(scorer), registry_info(scorer).metadata.get("metrics", [])
        groups = [declared] if isinstance(declared, Mapping) else declared
        by_key = {
            k: own for g in groups if isinstance(g, Mapping) for k, own in g.items() if "*" not in k
        }
        yield from (ScoreSpec(scorer=name, key=key) for key in by_key or [None])
        for key, metrics in {None: [g for g in groups if callable(g)], **by_key}.items():
            yield from (ScoreSpec(scorer=name, key=key, metric=_short_name(m)) for m in metrics)


def _check_grader(name: str, task: Task, grader: str) -> None:
    others = {call.model for call in try_out(task).calls if call.judging} - {"grader", grader}
    for other in sorted(others):
        named = [key for key, value in arguments_of(task).items() if other in str(value)]
        advice = f"Add -T {named[0]}={grader}, or leave" if named else "Leave"
        raise InputError(
            f"The scorer of {name} calls {other}, and would never call the grader {grader}. "
            f"{advice} out --grader."
        )


def _limits(task: Task) -> dict[str, Any]:
    return {
        name: value
        for name in sorted(LIMITS - {"token_limit_type"})
        if (value := getattr(task, name))
    }


def _notes(name: str, task: Task) -> list[str]:
    own = {"epochs": task.epochs != 1 and task.epochs, "temperature": task.config.temperature}
    own |= {} if _agent(task) else _limits(task)
    unused = ", ".join(f"{setting} of {value}" for setting, value in own.items() if value)
    return [f"{name}: the study's settings apply, and not the task's own {unused}."] * bool(unused)
