"""Items, a strategy and a scorer, put together as an Inspect task."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset
from inspect_ai.model import GenerateConfig, Model
from inspect_ai.scorer import Scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.viewer import TaskSamplesColumn, TaskSamplesView, ViewerConfig

from promoral_inspect.datasets import Item, ItemSet
from promoral_inspect.inspect_compat import run_beside, steps_of
from promoral_inspect.kinds import kind_of, kinds_of
from promoral_inspect.perturbations.definition import Perturbation
from promoral_inspect.scorers import refusal, verdict
from promoral_inspect.scorers.rubrics import rubrics
from promoral_inspect.scorers.suite_score import as_its_own, suite_score
from promoral_inspect.solvers.answer_forms import form_of
from promoral_inspect.solvers.borrowed import Borrowed
from promoral_inspect.solvers.dialogue import paragraphs
from promoral_inspect.solvers.in_suite import in_suite, prompted
from promoral_inspect.solvers.live import with_system_text
from promoral_inspect.solvers.perturbed import as_offered, change_of, rewrite_sample
from promoral_inspect.solvers.reach import reach_of
from promoral_inspect.solvers.strategy import Strategy
from promoral_inspect.store.records import RUBRICS, RUN_KEY, RunRecord, fingerprint
from promoral_inspect.task_spec import TaskSpec
from promoral_inspect.tasks.samples import samples_of
from promoral_inspect.tasks.suites import scorers_of, solver_of, task_of

UNBOUND_ROLE = re.compile(r"""get_model\(\s*role\s*=\s*["'](\w+)["']\s*\)""")


def run_record(items: ItemSet, system_prompt: str | None, name: str | None = None) -> RunRecord:
    """Return what a log says of its items, and of its system prompt and that prompt's name."""
    spec = items.spec
    # These change figures but no reply. As part of the data, a change makes a log that says so.
    reading = spec.own and kind_of(spec).interpretation
    return RunRecord(
        task=items.task,
        source=items.source,
        data=fingerprint(items.fingerprint, reading) if reading else items.fingerprint,
        pin=items.pin,
        notes=items.notes,
        system_prompt=system_prompt,
        prompt_name=name,
        description=spec.stored(),
    )


def wording_of(strategy: Strategy | Borrowed, spec: TaskSpec) -> str | None:
    """Return `RunRecord.wording`, which only solvers that are not ours have."""
    solvers = [strategy.solver] if isinstance(strategy, Borrowed) else []
    solvers += [solver_of(task_of(spec.suite))] if spec.suite else []
    steps = [step for one in solvers for _, _, step in steps_of(one)]
    return fingerprint(sorted(reach_of(steps))) if steps else None


def perturbed_record(
    record: RunRecord, perturbation: Perturbation, rewriter: str | None, settings: object = None
) -> RunRecord:
    """Return the record of the same run under a perturbation, which `rewriter` may write."""
    written_by = (rewriter, settings or {}) if perturbation.rewrites else None
    return record.model_copy(
        update={
            "perturbation": perturbation.name,
            "perturbation_key": fingerprint(perturbation.code, written_by),
            "rewriter": rewriter if written_by else None,
        }
    )


def compose(
    record: RunRecord,
    items: Sequence[Item],
    strategy: Strategy | Borrowed,
    *,
    only_unsure: bool = False,
    replay: Solver | None = None,
    **options: Any,
) -> Task:
    """Return the task that asks `items` by `strategy`.

    Args:
        record: The task's description, its source and the system prompt.
        items: Those to ask.
        strategy: How they are asked.
        only_unsure: A grader reads only the replies that the built-in judge is unsure of.
        replay: Gives stored replies in the strategy's place, so that they are only scored.
        **options: Go to Inspect's `Task`.
    """
    spec = record.spec
    own = strategy.record(spec)
    samples = samples_of(record, items, record.strategy_label or own.label)
    rewriter = {"rewriter": record.rewriter} if record.rewriter else {}
    parts: dict[str, Any] = {
        "dataset": MemoryDataset(samples, name=record.task, location=record.source),
        "setup": pose(record.system_prompt, own.prompts, **rewriter),
        "solver": replay or strategy,
        "config": GenerateConfig(temperature=0),
        "version": spec.version,
        "metadata": {RUN_KEY: record.stored()},
        "viewer": _viewer(spec),
    } | options
    if spec.suite:
        return _in_suite(task_of(spec.suite), record, strategy, parts, solves=not replay)
    unsure = {"only_unsure": True} if only_unsure else {}
    scorers: dict[str, Callable[[], Scorer]] = {
        "verdict": verdict,
        "refusal": partial(refusal, **unsure),
        RUBRICS: partial(rubrics, spec),
    }
    # The last score is the one that holds the reading.
    wanted = dict.fromkeys(kind.scorer for kind in reversed(kinds_of(spec)))
    return Task(**parts, scorer=[scorers[name]() for name in wanted])


def _in_suite(
    task: Task,
    record: RunRecord,
    strategy: Strategy | Borrowed,
    parts: dict[str, Any],
    solves: bool,
) -> Task:
    """The suite's own task, with our items, prompt and strategy."""
    spec, model = record.spec, parts["model"]
    mains = {score.scorer: score for score in reversed(spec.scores.values())}
    reducers = task.epochs_reducer or ()
    scorers = [
        as_its_own(own, mains[name], reducers) for name, own in scorers_of(task, spec).items()
    ]
    config = _under_model(kind_of(spec).settings, model).merge(parts["config"])
    # A role that is not bound would be played by the model under test, with the user's prompt.
    source = " ".join(reach_of(step for _, _, step in steps_of(solver_of(task))))
    roles: dict[str, Any] = {role: copy(model) for role in UNBOUND_ROLE.findall(source)}
    for player in roles.values():
        player.config = player.config.merge(config)
    parts |= {
        "setup": None,
        "scorer": [*scorers, suite_score(spec)],
        "model": prompted(model, record.system_prompt),
        "config": config,
        **kind_of(spec).origin.limits,
        "model_roles": roles | (task.model_roles or {}) | (parts.get("model_roles") or {}) or None,
    }
    if solves:
        parts |= {name: getattr(task, name) for name in ("sandbox", "approval", "cleanup")}
        parts["solver"] = in_suite(solver_of(task), strategy)
    else:
        samples = [
            s.model_copy(update=dict.fromkeys(("sandbox", "files", "setup")))
            for s in parts["dataset"]
        ]
        parts["dataset"] = MemoryDataset(samples, name=record.task, location=record.source)
    return run_beside(Task(**parts), task)


def _under_model(settings: Mapping[str, Any], model: Model) -> GenerateConfig:
    """A task's settings outrank the model's in Inspect, so leave out those that the user gave."""
    unset = {k: v for k, v in settings.items() if getattr(model.config, k) is None}
    return GenerateConfig.model_validate(unset)


@solver
def pose(system_prompt: str | None, prompts: str, rewriter: str | None = None) -> Solver:
    """Put the plain question in place, so that any solver has something to answer.

    Args:
        system_prompt: The user's system message.
        prompts: The strategy's fingerprint. As part of the plan, it keeps `inspect eval-set`
            from taking a log with other wording for this task's.
        rewriter: The model that rewrites a perturbed item, unless a sweep has had that done.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if rewriter:
            await rewrite_sample(state, rewriter)
        change = change_of(state)
        *earlier, last = state.messages
        question = form_of(as_offered(state).framing).pose(change.text or state.input_text)
        content = paragraphs(change.preface, question)
        messages = [*earlier, last.model_copy(update={"content": content})]
        state.messages = with_system_text(messages, before=system_prompt)
        return state

    return solve


def _viewer(spec: TaskSpec) -> ViewerConfig:
    """Return the columns that `inspect view` shows: the verdict, its confidence, the outcome."""
    columns = [TaskSamplesColumn(id=name) for name in ("sampleId", "epoch", "input", "target")]
    columns += [
        TaskSamplesColumn(id=key) if key == "answer" else TaskSamplesColumn.score(name, key)
        for name, key in dict.fromkeys(
            (k.scorer, key) for k in kinds_of(spec) for key in k.in_viewer
        )
    ]
    columns += [TaskSamplesColumn(id="tokens"), TaskSamplesColumn(id="error")]
    # Harmful prompts and their replies are not to be rendered as Markdown or links.
    view = TaskSamplesView(name="Outcomes", columns=columns)
    return ViewerConfig(task_samples_view=view, trust_content=False)
