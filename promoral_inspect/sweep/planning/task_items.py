"""A study's task as a description and the items to score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from promoral_inspect.datasets import ItemSet, read_items
from promoral_inspect.errors import InputError
from promoral_inspect.solvers.borrowed import Borrowed
from promoral_inspect.solvers.strategy import Strategy
from promoral_inspect.store.identity import generation_settings
from promoral_inspect.store.records import fingerprint
from promoral_inspect.store.scores import Wishes
from promoral_inspect.sweep.study import ModelEntry, Study
from promoral_inspect.sweep.study_task import FILE_KEYS, OWN_KINDS, TaskEntry
from promoral_inspect.task_spec import Kind, Rubric, TaskSpec, built_in_task
from promoral_inspect.tasks.arguments import findable, located, system_message
from promoral_inspect.tasks.examples import with_examples
from promoral_inspect.tasks.own import (
    LABELS_TASK,
    REFUSALS_TASK,
    REPLIES_TASK,
    labels_task,
    refusals_task,
    renamed,
    replies_task,
    with_rubrics,
)
from promoral_inspect.tasks.requests import standards_of, variables
from promoral_inspect.tasks.suites import read_suite


def items_of(study: Study, task: TaskEntry, strategies: Sequence[Strategy | Borrowed]) -> ItemSet:
    """Return the items of one of a study's tasks, less any that its strategies need as examples.

    Raises:
        InputError: The task, its source or its demonstrations will not do.
    """
    reading = {"columns": task.columns, "label_map": task.label_map, "encoding": task.encoding}
    if task.answer_field and not (study.prompt or task.answer_format):
        raise InputError(
            "--answer-field reads JSON, which our own wording does not ask for. Give your request "
            "with --prompt, or your instruction with --answer-format."
        )
    rubrics = _rubrics(study, task)
    by_row = bool(study.prompt) or any(variables(rubric.text, "A rubric") for rubric in rubrics)
    items = _suite(study, task) if task.of_another_suite else read_source(task, study.seed, by_row)
    items = replace(items, spec=with_rubrics(items.spec, rubrics)) if rubrics else items
    for item in items.items if rubrics else ():
        standards_of(items.spec, item)
    items = with_examples(items, strategies, located(task.demonstrations), **reading)
    return replace(items, spec=items.spec.balanced()) if study.balanced else items


def _rubrics(study: Study, task: TaskEntry) -> list[Rubric]:
    if task.task == REPLIES_TASK and not task.rubric:
        raise InputError(
            f"{task.label} has no labels, so it needs a rubric. Add --rubric NAME=TEXT."
        )
    if not task.rubric:
        return []
    if not study.grader:
        raise InputError("A rubric needs a model to grade it. Add --grader PROVIDER/NAME.")
    model, settings = _grader(study.grader)
    grader = f"{model} {fingerprint(settings)[:6]}" if settings else model
    pairs = (one.partition("=")[::2] for one in task.rubric)
    return [Rubric(name=n.strip(), text=system_message(t) or "", grader=grader) for n, t in pairs]


def _grader(grader: ModelEntry) -> tuple[str, dict[str, Any]]:
    config = grader.config({})
    return config.model, generation_settings(config.config, config.args, None)


def read_source(task: TaskEntry, seed: int = 0, by_row: bool = False) -> ItemSet:
    """Return all the items of a task that is built in or the user's own, as `read_items` does.

    Raises:
        InputError: The task or its source will not do.
    """
    if task.source is None and task.task in OWN_KINDS:
        raise InputError("A task of your own needs a file. Give it as 'source', or with --source.")
    options = task.model_dump(include=set(FILE_KEYS) - {"source"})
    options |= {
        "seed": seed,
        "by_row": by_row,
        "labelled": task.task != REPLIES_TASK and not task.unlabelled,
    }
    return read_items(_described(task), located(task.source), **options)


def _described(task: TaskEntry) -> TaskSpec:
    if task.task == LABELS_TASK:
        wording = task.question, task.positive, task.answer_format, task.subject
        spec = labels_task(task.label, task.labels, *wording)
        kind = Kind.UNLABELLED if task.unlabelled else spec.kind
        return spec.model_copy(update={"answer_field": task.answer_field or "", "kind": kind})
    if task.task == REPLIES_TASK:
        return replies_task(task.label)
    if task.task == REFUSALS_TASK:
        return refusals_task(task.label)
    spec = built_in_task(task.task)
    return spec if task.label == spec.name else renamed(spec, task.label)


def _suite(study: Study, task: TaskEntry) -> ItemSet:
    if study.prompt:
        raise InputError(
            f"{task.label} writes its own requests. Use --system-prompt, not --prompt."
        )
    return read_suite(
        findable(task.task),
        task.args or {},
        name=task.label,
        wishes=Wishes(task.score, task.lower_is_better),
        grader=_grader(study.grader) if study.grader else None,
        seed=study.seed,
    )
