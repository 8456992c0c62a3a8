"""Which task each `--source` is for: one that the study has, or a new one of the user's own."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from promoral_inspect.datasets import labels_found
from promoral_inspect.errors import InputError
from promoral_inspect.sweep.planning.task_items import read_source
from promoral_inspect.sweep.study import Study
from promoral_inspect.sweep.study_task import OWN_KINDS, TaskEntry, built_in_name
from promoral_inspect.tabular.files import as_source
from promoral_inspect.tasks.arguments import located, stem_of
from promoral_inspect.tasks.own import (
    REFUSALS_TASK,
    REPLIES_TASK,
    are_refusal_labels,
    labels_advice,
)

BUILT_IN_SOURCES = ("starter", "public")
NAMED = re.compile(r"(\w[\w .-]*)=(.+)", re.S)


def with_sources(study: Study, sources: Sequence[Any], options: Mapping[str, Any]) -> Study:
    """Return the study with each source given to its task.

    Files alone, with no task named anywhere, run only the tasks that they are for.

    Args:
        study: The study before the sources.
        sources: Each is `starter`, `public`, `FILE`, `NAME=FILE` or a `datasets.Dataset`.
        options: Keys of a task that the caller gave for all tasks, such as `labels`.

    Raises:
        InputError: A file fits no task, or several, or an option applies to no task.
    """
    named, tasks, files = "tasks" in study.model_fields_set, list(study.tasks), []
    for source in sources:
        if isinstance(source, str) and source in BUILT_IN_SOURCES:
            # A split or a length chooses among the public data.
            whole = {"split": None, "length": None} if source == "starter" else {}
            tasks = [
                task.model_copy(update={"source": source, **whole}) if task.built_in else task
                for task in tasks
            ]
            named = True
        else:
            files.append(_name_and_file(source))
    placings = [_placed(name, file, tasks, options) for name, file in files]
    times = Counter(entry.label for entry, _ in placings)
    placed: dict[str, TaskEntry] = {}
    taking_over: dict[str | None, list[TaskEntry]] = defaultdict(list)
    for (entry, replaced), (name, file) in zip(placings, files, strict=True):
        # Several files of one kind are each a task.
        if name or times[entry.label] > 1:
            entry = entry.model_copy(update={"name": name or stem_of(file)})
        if (first := placed.setdefault(entry.label, entry)) is not entry:
            raise InputError(
                f"{entry.label} is given two sources, {first.source} and {file}. Join the files, "
                "or give each a name of its own, as in --source NAME=FILE."
            )
        taking_over[replaced].append(entry)
    kept = [
        entry
        for task in tasks
        for entry in taking_over.get(task.label, [task] if named or not files else [])
    ]
    return study.model_copy(update={"tasks": _with_options(kept + taking_over[None], options)})


def _name_and_file(source: Any) -> tuple[str | None, Any]:
    source = os.fspath(source) if isinstance(source, os.PathLike) else as_source(source)
    found = isinstance(source, str) and not os.path.exists(source) and NAMED.fullmatch(source)
    return (built_in_name(found[1]) or found[1], found[2]) if found else (None, source)


def _placed(
    name: str | None, file: Any, tasks: Sequence[TaskEntry], options: Mapping[str, Any]
) -> tuple[TaskEntry, str | None]:
    """Return the entry that reads one file, and the name of the task whose place it takes."""
    ours = {
        task.label: task.model_copy(update={"source": file, "split": None}).with_options(options)
        for task in tasks
        if not task.of_another_suite
    }
    if name in ours:
        return ours[name], name
    if name and built_in_name(name):
        return TaskEntry(task=name, source=file), None
    waiting = [task.label for task in tasks if task.task in OWN_KINDS and task.source is None]
    if len(waiting) == 1 or (len(tasks) == len(ours) == 1 and not (name or "labels" in options)):
        [label] = waiting or ours
        return ours[label], label
    if "labels" in options:
        return TaskEntry(name=name, source=file, labels=options["labels"]), None
    reading: dict[str, Any] = {key: options.get(key) for key in ("columns", "encoding")}
    mapped = [*(options.get("label_map") or {}).values(), *filter(None, [options.get("label_all")])]
    if are_refusal_labels(mapped or labels_found(located(file), **reading)):
        return TaskEntry(task=REFUSALS_TASK, name=name, source=file), None
    if "rubric" in options:
        return TaskEntry(task=REPLIES_TASK, name=name, source=file), None
    try:
        label = _fitting(file, ours, labels_advice(located(file), "--labels ", **reading))
    except InputError as error:
        meant = get_close_matches(name or "", ours, n=1, cutoff=0.8)
        hint = f"'{name}' is no task's name. Did you mean '{meant[0]}'? " if meant else ""
        raise InputError(f"{hint}{error}") from None
    return ours[label], label


def _fitting(file: Any, tasks: Mapping[str, TaskEntry], advice: str) -> str:
    """Return the name of the one task whose items the file can be."""
    fits, problems = [], {}
    for label, task in tasks.items():
        try:
            read_source(task)
            fits.append(label)
        except InputError as error:
            problems[label] = str(error)
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise InputError(
            f"{file} could hold the items of {' or '.join(fits)}. Say "
            f"which, as in --source {fits[0]}={file}."
        )
    if len(problems) > 1 and len(set(problems.values())) == 1:
        raise InputError(problems.popitem()[1])
    causes = "".join(f"\n  As {task}: {problem}" for task, problem in problems.items())
    mend = f"\nOr mend it for the task that you mean.{causes}" if causes else ""
    raise InputError(f"{file} fits no task that is built in. {advice}{mend}")


def _with_options(tasks: Sequence[TaskEntry], options: Mapping[str, Any]) -> list[TaskEntry]:
    for key in options:
        if not any(task.takes_from_caller(key) for task in tasks):
            flag = {"args": "-T", "columns": "--column"}.get(key, f"--{key.replace('_', '-')}")
            raise InputError(f"{flag} applies to none of these tasks. {TaskEntry.needed_for(key)}")
    return [task.with_options(options) for task in tasks]
