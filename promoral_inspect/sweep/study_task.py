"""One task of a study: a built-in one, a file of the user's, or another suite's."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Self

from pydantic import ValidationInfo, field_validator, model_validator

from promoral_inspect.errors import unknown_name
from promoral_inspect.inspect_compat import is_registered_task
from promoral_inspect.sweep.entries import Entry, Mistake, listed, spelt
from promoral_inspect.sweep.settings import (
    Examples,
    OtherSuite,
    OwnFile,
    OwnLabels,
    Positive,
    Standards,
)
from promoral_inspect.sweep.study_paths import DataFile, NameOrCode, data_file, text_or_file
from promoral_inspect.tabular.files import as_source
from promoral_inspect.task_spec import built_in_tasks
from promoral_inspect.tasks.arguments import stem_of
from promoral_inspect.tasks.own import (
    LABELS_TASK,
    REFUSALS_TASK,
    REPLIES_TASK,
    are_refusal_labels,
    meanings_of,
)
from promoral_inspect.tasks.suites import suite_name

OWN_KINDS = (LABELS_TASK, REFUSALS_TASK, REPLIES_TASK)
READING_KEYS, LABEL_KEYS, SUITE_KEYS, EXAMPLE_KEYS = (
    [field.name for field in fields(group)] for group in (OwnFile, OwnLabels, OtherSuite, Examples)
)
FILE_KEYS = ("source", "split", "length", *READING_KEYS)
FOR_ALL_TASKS = (*READING_KEYS, *LABEL_KEYS, *SUITE_KEYS, *EXAMPLE_KEYS, "rubric")
"""The keys that a caller can give once, for every task that takes them."""


def built_in_name(name: str) -> str | None:
    """Return the name of the built-in task that is meant, however it is spelt, or None."""
    task = _ours(name)
    return task if task in built_in_tasks() else None


def _ours(name: str) -> str:
    return spelt(name).removeprefix("promoral_inspect/")


class TaskEntry(Entry, Examples, OwnFile, OwnLabels, Standards, OtherSuite):
    """A task, and which of its items are asked. `docs/own-tasks.md` explains each key."""

    main = "task"

    task: NameOrCode = ""
    name: str | None = None
    source: Any = None
    limit: Positive | None = None
    split: str | None = None
    length: str | None = None
    demonstrations: DataFile | None = None
    models: list[str] | None = None
    """Only these of the study's models are asked."""

    _listed = field_validator("models", mode="before")(listed)

    @field_validator("rubric")
    @classmethod
    def _rubrics(cls, given: Any, info: ValidationInfo) -> list[str] | None:
        """Return each rubric as NAME=TEXT, with a file's path from the study's folder."""
        split = (one.partition("=")[::2] for one in listed(given or []))
        pairs = given.items() if isinstance(given, dict) else split
        return [f"{name}={text_or_file(str(text), info)}" for name, text in pairs] or None

    @classmethod
    def completed(cls, entry: dict[str, Any]) -> dict[str, Any]:
        """Return an entry's keys with its kind of task, which its labels or its name may imply."""
        task, name = str(entry.get("task", "")), str(entry.get("name", ""))
        if "labels" in entry and _ours(task) not in built_in_tasks():
            # With labels, `task` can only be the user's name for it.
            named = {"name": task} if task and not name and _ours(task) not in OWN_KINDS else {}
            if are_refusal_labels(meanings_of(entry["labels"])):
                return entry | named | {"task": REFUSALS_TASK, "labels": None}
            return entry | named | {"task": LABELS_TASK}
        if not task and "source" in entry and not built_in_name(name):
            return entry | {"task": REPLIES_TASK if "rubric" in entry else REFUSALS_TASK}
        return super().completed(entry)

    @field_validator("task")
    @classmethod
    def _known(cls, task: str) -> str:
        if _ours(task) in (*built_in_tasks(), *OWN_KINDS):
            return _ours(task)
        if "/" in task or ".py" in task or is_registered_task(task):
            return task
        raise Mistake(
            f"{unknown_name('task', task, built_in_tasks())} Another suite's task is named "
            "PACKAGE/NAME or FILE.py@NAME, and one of your own needs a source and its labels."
        )

    @field_validator("source")
    @classmethod
    def _a_source(cls, source: Any, info: ValidationInfo) -> Any:
        if isinstance(source, list | Mapping):
            raise Mistake("A task has one source. Give each further file a task of its own.")
        source = as_source(source)
        in_memory = source is None or hasattr(source, "column_names")
        return source if in_memory else data_file(str(source), info)

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        if not self.task:
            raise Mistake("The key 'task' is missing.")
        for key in (*FILE_KEYS, *LABEL_KEYS, *SUITE_KEYS, "rubric"):
            if getattr(self, key) and not self.takes(key):
                raise Mistake(
                    f"'{key}' does not apply to {self.label}. {self.needed_for(key)}", key
                )
        return self

    @property
    def built_in(self) -> bool:
        """Whether it is a built-in task, or a file of such a task's kind."""
        return self.task in built_in_tasks()

    @property
    def of_another_suite(self) -> bool:
        """Whether it has its own data, solver and scorer."""
        return not self.built_in and self.task not in OWN_KINDS

    @property
    def label(self) -> str:
        """What the task is called in every output."""
        if self.name:
            return (
                self.built_in and built_in_name(self.name) == self.task and self.task
            ) or self.name
        if self.task in OWN_KINDS and self.source is not None:
            return stem_of(self.source)
        return suite_name(self.task)

    def takes(self, key: str) -> bool:
        """Return whether a key applies to this kind of task."""
        if key in LABEL_KEYS:
            return self.task == LABELS_TASK or (key == "labels" and self.task == REFUSALS_TASK)
        return key in EXAMPLE_KEYS or (key in SUITE_KEYS) == self.of_another_suite

    def takes_from_caller(self, key: str) -> bool:
        """Return whether a key that is given for all tasks applies. Some are only for files."""
        is_file = self.source not in (None, "starter", "public")
        return self.takes(key) and (is_file or key not in FILE_KEYS)

    @staticmethod
    def needed_for(key: str) -> str:
        """Return a sentence on the kind of task that a key is for."""
        if key in LABEL_KEYS:
            return "It is for a file with labels of your own, as in --source FILE --labels a,b."
        if key in SUITE_KEYS:
            return "It is for another suite's task, as in --task FILE.py@NAME."
        return "It is for a file of yours, as in --source FILE."

    def with_options(self, options: Mapping[str, Any]) -> "TaskEntry":
        """Return the entry with those of a caller's `options` that apply to it laid over it."""
        applying = {key: value for key, value in options.items() if self.takes_from_caller(key)}
        if "args" in applying:
            applying["args"] = (self.args or {}) | applying["args"]
        return TaskEntry.model_validate(vars(self) | applying)
