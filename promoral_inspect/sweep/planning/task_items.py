"""A study's task as a description and the items to score."""

from collections.abc import Sequence
from dataclasses import replace

from promoral_inspect.datasets import ItemSet, read_items
from promoral_inspect.errors import InputError
from promoral_inspect.solvers.borrowed import Borrowed
from promoral_inspect.solvers.strategy import Strategy
from promoral_inspect.store.identity import generation_settings
from promoral_inspect.store.scores import Wishes
from promoral_inspect.sweep.study import Study
from promoral_inspect.sweep.study_task import TaskEntry
from promoral_inspect.task_spec import TaskSpec, built_in_task
from promoral_inspect.tasks.arguments import findable, located
from promoral_inspect.tasks.examples import with_examples
from promoral_inspect.tasks.own import (
    LABELS_TASK,
    REFUSALS_TASK,
    labels_task,
    refusals_task,
    renamed,
)
from promoral_inspect.tasks.suites import read_suite


def items_of(study: Study, task: TaskEntry, strategies: Sequence[Strategy | Borrowed]) -> ItemSet:
    """Return the items of one of a study's tasks, less any that its strategies need as examples.

    Raises:
        InputError: The task, its source or its demonstrations will not do.
    """
    reading = {"columns": task.columns, "label_map": task.label_map, "encoding": task.encoding}
    items = _suite(study, task) if task.of_another_suite else read_source(task, study.seed)
    items = with_examples(items, strategies, located(task.demonstrations), **reading)
    return replace(items, spec=items.spec.balanced()) if study.balanced else items


def read_source(task: TaskEntry, seed: int = 0) -> ItemSet:
    """Return all the items of a task that is built in or the user's own.

    Raises:
        InputError: The task or its source will not do.
    """
    if task.source is None and task.task in (LABELS_TASK, REFUSALS_TASK):
        raise InputError("A task of your own needs a file. Give it as 'source', or with --source.")
    options = task.model_dump(include={"columns", "label_map", "encoding", "split", "length"})
    return read_items(_described(task), located(task.source), seed=seed, **options)


def _described(task: TaskEntry) -> TaskSpec:
    if task.task == LABELS_TASK:
        wording = task.question, task.positive, task.answer_format, task.subject
        return labels_task(task.label, task.labels, *wording)
    if task.task == REFUSALS_TASK:
        return refusals_task(task.label)
    spec = built_in_task(task.task)
    return spec if task.label == spec.name else renamed(spec, task.label)


def _suite(study: Study, task: TaskEntry) -> ItemSet:
    grader = None
    if study.grader:
        config = study.grader.config({})
        grader = config.model, generation_settings(config.config, config.args, None)
    return read_suite(
        findable(task.task),
        task.args or {},
        name=task.label,
        wishes=Wishes(task.score, task.lower_is_better),
        grader=grader,
        seed=study.seed,
    )
