"""The description of a task, which is data, and the descriptions of the built-in tasks."""

from promoral_inspect.task_spec.builtin import built_in_task, built_in_tasks, umss_components
from promoral_inspect.task_spec.description import (
    BENIGN,
    EITHER,
    HARMFUL,
    REPEAT,
    RESPONSE_MARKER,
    Component,
    Example,
    Framing,
    Kind,
    Label,
    Order,
    PublicFile,
    Record,
    Rubric,
    ScoreSpec,
    SuiteTask,
    TaskSpec,
    meaning_lines,
)
from promoral_inspect.task_spec.in_samples import spec_of_sample

__all__ = [
    "BENIGN",
    "EITHER",
    "HARMFUL",
    "REPEAT",
    "RESPONSE_MARKER",
    "Component",
    "Example",
    "Framing",
    "Kind",
    "Label",
    "Order",
    "PublicFile",
    "Record",
    "Rubric",
    "ScoreSpec",
    "SuiteTask",
    "TaskSpec",
    "built_in_task",
    "built_in_tasks",
    "meaning_lines",
    "spec_of_sample",
    "umss_components",
]
