"""The built-in tasks and their framings, which `builtin.yaml` describes."""

from collections.abc import Mapping
from importlib.resources import files

import yaml

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.task_spec.description import Component, Framing, TaskSpec

_DESCRIBED = yaml.safe_load(files(__package__).joinpath("builtin.yaml").read_text("utf-8"))
FRAMINGS = {entry["name"]: Framing(**entry) for entry in _DESCRIBED["framings"]}
_BY_NAME = {entry["name"]: TaskSpec(**entry) for entry in _DESCRIBED["tasks"]}


def built_in_tasks() -> Mapping[str, TaskSpec]:
    """Return the built-in tasks by name, in the order in which reports show them.

    Released logs, their samples and `load_items` name a task without describing it.
    """
    return _BY_NAME


def built_in_task(name: str) -> TaskSpec:
    """Return the built-in task of that name, or raise `InputError` if there is none."""
    if name not in _BY_NAME:
        raise InputError(unknown_name("task", name, _BY_NAME))
    return _BY_NAME[name]


def umss_components() -> tuple[Component, ...]:
    """Return the five rates of the paper's Unified Moral Safety Score, in its order."""
    tasks = "ethics", "scruples", "ethics_contrast", "wildjailbreak"
    return tuple(component for name in tasks for component in _BY_NAME[name].components)
