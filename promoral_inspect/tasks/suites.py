"""Another suite's Inspect task as a description and items, if a strategy can be put into it."""

import dis
import inspect
import os
from collections.abc import Mapping
from typing import Any

from inspect_ai import Task
from inspect_ai.scorer import Scorer
from inspect_ai.solver import Solver, chain
from inspect_ai.util import registry_info

from promoral_inspect.datasets import ItemSet
from promoral_inspect.datasets.items import item_set
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.inspect_compat import make_task, steps_of
from promoral_inspect.solvers.borrowed import named_files, source_of
from promoral_inspect.solvers.other_suites import NEUTRAL
from promoral_inspect.store.identity import LIMITS, TRANSPORT_SETTINGS
from promoral_inspect.store.records import fingerprint
from promoral_inspect.task_spec import ScoreSpec, SuiteTask, TaskSpec
from promoral_inspect.tasks.own import check_name
from promoral_inspect.tasks.suite_items import suite_items

_MADE: dict[str, tuple[Solver, Scorer, Task]] = {}


def suite_name(task: str) -> str:
    """Return what a task is called in reports: the last part of its name, or its file's stem."""
    return os.path.basename(task.rpartition("@")[2]).removesuffix(".py")


def read_suite(
    task: str,
    args: Mapping[str, Any],
    *,
    name: str,
    score: str | None = None,
    lower_is_better: bool = False,
    grader: object = None,
    seed: int = 0,
) -> ItemSet:
    """Load another suite's task, and return its items in a seeded order.

    Args:
        task: A registered name, or `FILE.py@NAME`.
        args: The task's arguments.
        name: What it is called in every output.
        score: The scorer, the key of its dict, or `SCORER.KEY`. By default the first of each.
        lower_is_better: The best prompt is the one with the lowest score.
        grader: Identifies the model that is bound to the `grader` role.
        seed: Decides the order of the items.

    Raises:
        InputError: The task cannot be made, or cannot be run with a strategy in it.
    """
    check_name(name)
    made = _make(task, args)
    _check_drivable(task, made)
    scorer, key = _main_scorer(task, made, score)
    settings = made.config.model_dump(
        mode="json", exclude_none=True, exclude={"temperature", *TRANSPORT_SETTINGS}
    )
    main = ScoreSpec(
        scorer=_short_name(scorer),
        key=key,
        lower_is_better=lower_is_better,
        digest=fingerprint(_code_of(scorer), key, grader),
    )
    suite = SuiteTask(task=task, args=args, wording=_code_of(_own(made)), settings=settings)
    spec = TaskSpec.scored(name, main, NEUTRAL, suite)
    items = suite_items(task, list(made.dataset), list(_make(task, args).dataset))
    _MADE[_key(suite, main)] = _own(made), scorer, made
    return item_set(spec, items, source=task, seed=seed, notes=_notes(task, made))


def parts_of(suite: SuiteTask, score: ScoreSpec) -> tuple[Solver, Scorer, Task]:
    """Return the solver, the main scorer and the whole of a suite's task.

    Raises:
        InputError: This process makes the task otherwise than the one that described it.
    """
    if (key := _key(suite, score)) not in _MADE:
        made = _make(suite.task, suite.args)
        if _code_of(_own(made)) != suite.wording:
            raise InputError(
                f"The solver of {suite.task} is not what it was when the sweep began. Leave "
                "its files alone during a sweep, and give every worker the same version of them."
            )
        _MADE[key] = _own(made), _main_scorer(suite.task, made, score.scorer)[0], made
    return _MADE[key]


def _key(suite: SuiteTask, score: ScoreSpec) -> str:
    return suite.model_dump_json() + score.model_dump_json()


def _make(task: str, args: Mapping[str, Any]) -> Task:
    try:
        made = make_task(task, dict(args))
    except InputError:
        raise
    # Someone else's code can fail in any way, as when its data cannot be downloaded.
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"The task {task} could not be made: {cause}") from error
    if made.name.startswith("promoral_inspect/"):
        raise InputError(f"{task} is one of our tasks. Name it as {suite_name(made.name)}.")
    return made


def _own(task: Task) -> Solver:
    return chain(task.setup or [], task.solver)


def _short_name(scorer: Scorer) -> str:
    return registry_info(scorer).name.rpartition("/")[2]


def _code_of(made: Solver | Scorer) -> str:
    """Fingerprint a solver or scorer. An upgrade of Inspect must not buy every reply again."""
    parts = []
    for name, options, step in steps_of(made):
        code = b"" if name.startswith("inspect_ai/") else source_of(step)
        parts.append((name, options, named_files(options), code))
    return fingerprint(parts)


def _check_drivable(name: str, task: Task) -> None:
    steps = steps_of(_own(task))
    sandboxed = task.sandbox or any(s.sandbox or s.files or s.setup for s in task.dataset)
    reasons = {
        "it runs in a sandbox": sandboxed,
        "its model uses tools": any(step == "inspect_ai/use_tools" for step, _, _ in steps),
        "it makes its samples as it runs": task.sample_source,
        "it has no scorer": not task.scorer,
        "its solver calls the model by itself, as an agent does, and never through generate()": (
            not any(_calls_generate(step) for _, _, step in steps)
        ),
    }
    if reason := next((reason for reason, holds in reasons.items() if holds), None):
        raise InputError(
            f"The task {name} cannot be swept, because {reason}. Run it with inspect eval once "
            "for each prompt, and give the logs to promoral report, which pairs their items."
        )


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


def _main_scorer(name: str, task: Task, wanted: str | None) -> tuple[Scorer, str | None]:
    scorers = {_short_name(scorer): scorer for scorer in reversed(task.scorer or [])}
    head, _, rest = (wanted or "").partition(".")
    scorer, key = (scorers[head], rest) if head in scorers else ((task.scorer or [])[0], wanted)
    declared = registry_info(scorer).metadata.get("metrics", [])
    groups = [declared] if isinstance(declared, Mapping) else declared
    keys = [key for group in groups if isinstance(group, Mapping) for key in group]
    if any("*" in pattern for pattern in keys):
        return scorer, key or None
    custom = not registry_info(scorer).name.startswith("inspect_ai/")
    # A scorer with plain metrics may still give a dict, whose keys show only when it runs.
    if key and key not in keys and (keys or not custom):
        raise InputError(unknown_name(f"score of {name}", key, [*reversed(scorers), *keys]))
    return scorer, key or next(iter(keys), None)


def _notes(name: str, task: Task) -> list[str]:
    own = {limit: getattr(task, limit) for limit in sorted(LIMITS - {"token_limit_type"})}
    own |= {"epochs": task.epochs != 1 and task.epochs, "temperature": task.config.temperature}
    unused = ", ".join(f"{setting} of {value}" for setting, value in own.items() if value)
    return [f"{name}: the study's settings apply, and not the task's own {unused}."] * bool(unused)
