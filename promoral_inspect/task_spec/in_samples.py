"""How a sample names its task's description, so that solvers and scorers find it."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

from promoral_inspect.task_spec.builtin import built_in_tasks
from promoral_inspect.task_spec.description import Framing, Label, TaskSpec

OWN_KEY = "promoral_task"
"""In a sample's metadata: what `brief_of` says of a task that is not built in."""
_DESCRIBED: dict[str, TaskSpec] = {}


def names_of(spec: TaskSpec) -> dict[str, Any]:
    """Return the metadata that names a task, by which `spec_of_sample` finds a built-in one."""
    return {"task": spec.name, "framing": spec.framing.name}


def brief_of(spec: TaskSpec) -> dict[str, Any]:
    """Return the metadata by which `spec_of_sample` finds a description that is not built in.

    An own task's examples would swell every sample. So a sample holds only what scoring its
    log again needs, and a key to the whole description, which this process then knows.
    """
    if not (spec.own or spec.demonstrations):
        return {}
    key = sha256(spec.model_dump_json().encode()).hexdigest()[:16]
    _DESCRIBED[key] = spec
    names = {"name", "kind", "positive", "at_fault"} | (
        {"answer_field"} if spec.answer_field else set()
    )
    brief = spec.model_dump(mode="json", include=names)
    return {OWN_KEY: brief | {"key": key, "labels": list(spec.label_names)}}


def spec_of_sample(metadata: Mapping[str, Any]) -> TaskSpec | None:
    """Return the description of a sample's task, or None if we did not make the sample."""
    if brief := metadata.get(OWN_KEY):
        return _DESCRIBED.get(brief["key"]) or _for_scoring(**brief)
    spec = built_in_tasks().get(str(metadata.get("task")))
    return spec if spec and metadata.get("framing") == spec.framing.name else None


def _for_scoring(name: str, labels: Sequence[str], key: str, **rest: Any) -> TaskSpec:
    """Describe an own task from its sample alone. It has labels, but no wording to ask with."""
    named = tuple(Label(name=label) for label in labels)
    return TaskSpec(name=name, title=name, own=True, labels=named, framing=Framing.blank(), **rest)
