"""A study file with a caller's arguments laid over it."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import inspect_ai
from inspect_ai.model import GenerateConfig
from pydantic import ValidationError

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.providers.answers import can_batch
from promoral_inspect.sweep.entries import Entry, Mistake, at, listed, spelt
from promoral_inspect.sweep.planning.sources import with_sources
from promoral_inspect.sweep.study import (
    OTHER_MODELS,
    ModelEntry,
    StrategyEntry,
    Study,
    check_settings,
)
from promoral_inspect.sweep.study_file import explained, read_study
from promoral_inspect.sweep.study_task import FOR_ALL_TASKS, TaskEntry
from promoral_inspect.task_spec import built_in_tasks
from promoral_inspect.tasks.arguments import system_message

E = TypeVar("E", bound=Entry)
SINGULAR = {"model": "models", "task": "tasks", "strategy": "strategies", "source": "sources"}
# How a model is reached, which holds for a grader, a rewriter and a proposer too.
FOR_EVERY_MODEL = ("max_retries", "attempt_timeout", "timeout", "batch")

# The sweep decides what is asked, of whom, and how many at once.
NOT_PASSED_ON = {
    *("tasks", "model", "model_roles", "task_args", "solver", "kwargs", "display", "score"),
    *("limit", "sample_id", "sample_shuffle", "epochs", "log_dir", "log_samples", "run_samples"),
    *("max_tasks", "max_samples", "fail_on_error", "log_header_only", "score_on_error"),
}
EVAL_OPTIONS = set(inspect.signature(inspect_ai.eval).parameters) - NOT_PASSED_ON


def study_from(
    file: str | os.PathLike[str] | None, settings: Mapping[str, Any], *, proposes: bool = False
) -> Study:
    """Return the study in `file`, if any, changed by each of `settings` that is not None.

    A model, task or strategy that the file describes keeps its description when it is named
    again, so naming some of them runs a part of the study. Unless the caller `proposes` prompts,
    the proposer is left out, so that it needs neither a key nor a price.

    Raises:
        InputError: The file or a setting will not do.
    """
    study = read_study(os.fspath(file)) if file else Study()
    given = {SINGULAR.get(k, k): value for k, value in settings.items() if value is not None}
    sources, prices = given.pop("sources", ()), given.pop("prices", {})
    for_tasks = {key: _plain(given.pop(key)) for key in FOR_ALL_TASKS if key in given}
    if not isinstance(given.get("batch", False), bool):
        given["inspect"] = given.get("inspect", {}) | {"batch": given.pop("batch")}
    options = given.pop("inspect", {})
    options = options | {name: given.pop(name) for name in given.keys() - Study.model_fields.keys()}
    described = study.tasks
    try:
        study = _overridden(study, given)
        study = with_sources(study, listed(sources), for_tasks)
        _check_task_names(study, described)
        study = _with_model_options(study, options, prices)
        return study if proposes else study.model_copy(update={"proposer": None})
    except ValidationError as error:
        raise InputError(explained(error)[1]) from None
    except Mistake as error:
        raise InputError(str(error)) from None


def _overridden(study: Study, given: dict[str, Any]) -> Study:
    for key in given.keys() & {"system_prompt", "context"}:
        given[key] = _checked_prompts(given[key])
    if "log_dir" in given:
        given["log_dir"] = os.fspath(given["log_dir"])
    if "models" in given:
        given["models"] = _chosen(
            given["models"], study.models, ModelEntry, lambda e: {e.name, e.model}
        )
        study = _each_task(study, models=None)
    for role in given.keys() & set(OTHER_MODELS):
        described = [entry] if (entry := getattr(study, role)) else []
        [given[role]] = _chosen(given[role], described, ModelEntry, lambda e: {e.model})
    if "tasks" in given:
        given["tasks"] = _chosen(
            given["tasks"], study.tasks, TaskEntry, lambda e: {e.label, e.task}
        )
    if "strategies" in given:
        given["strategies"] = _chosen(
            given["strategies"],
            study.strategies,
            StrategyEntry,
            lambda e: {e.name or (None if e.options else e.strategy)},
        )
    checked = Study.model_validate(given)
    study = study.model_copy(update={name: getattr(checked, name) for name in given})
    study = _each_task(study, limit=None) if "limit" in given else study
    if "max_connections" in given:
        models = [model.model_copy(update={"max_connections": None}) for model in study.models]
        study = study.model_copy(update={"models": models})
    return study


def _check_task_names(study: Study, described: Sequence[TaskEntry]) -> None:
    """Refuse a strategy for a task that is neither run, nor in the study file, nor built in."""
    known = dict.fromkeys([*(task.label for task in [*study.tasks, *described]), *built_in_tasks()])
    for entry in study.strategies:
        for name in entry.tasks or ():
            if name not in known:
                with at(entry):
                    raise InputError(unknown_name("task", name, known))


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _checked_prompts(given: Any) -> Any:
    """Return prompts as a study holds them. A `Path` must be a file, whatever it is called."""
    if isinstance(given, Mapping):
        return {name: _checked_prompts(one) for name, one in given.items()}
    if isinstance(given, list | tuple):
        return [_checked_prompts(one) for one in given]
    system_message(given)
    return _plain(given)


def _chosen(
    wanted: Any, described: Sequence[E], kind: type[E], names: Callable[[E], set[str | None]]
) -> list[E]:
    chosen: list[E] = []
    for one in listed(wanted):
        known = [entry for entry in described if isinstance(one, str) and one in names(entry)]
        chosen += [entry for entry in known or [kind.model_validate(one)] if entry not in chosen]
    return chosen


def _each_task(study: Study, **changes: Any) -> Study:
    changed = study.model_copy()
    # Setting the field in place would mark the default tasks as the user's own choice.
    vars(changed)["tasks"] = [task.model_copy(update=changes) for task in study.tasks]
    return changed


def _with_model_options(
    study: Study, options: Mapping[str, Any], prices: Mapping[str | None, Any]
) -> Study:
    """Hand Inspect's options to the models: the file's under their own, the caller's over."""
    under, over = _checked(study.inspect, study.place), _checked(options, None)
    under = ({"batch": True} if study.batch else {}) | under
    others = {role: entry for role in OTHER_MODELS if (entry := getattr(study, role))}
    known = {name for e in [*study.models, *others.values()] for name in (e.label, e.model)}
    for name in prices.keys() - known - {None}:
        raise InputError(unknown_name("model in --price", name, sorted(known)))

    def priced(entry: ModelEntry, default: Any = None) -> dict[str, Any]:
        price = prices.get(entry.label) or prices.get(entry.model) or default or entry.price
        return {"price": price, "place": entry.place}

    models = []
    for entry in study.models:
        changes = {
            "settings": _generation(under) | entry.settings | _generation(over),
            "args": under.get("model_args", {}) | entry.args | over.get("model_args", {}),
            "base_url": over.get("model_base_url") or entry.base_url or under.get("model_base_url"),
            "reasoning_effort": [] if "reasoning_effort" in over else entry.reasoning_effort,
        }
        changed = entry.model_dump() | changes | priced(entry, prices.get(None))
        models += ModelEntry.model_validate(changed).by_effort()
    shared = {name: value for name, value in (under | over).items() if name in FOR_EVERY_MODEL}
    for role, entry in others.items():
        batches = can_batch(entry.model)
        settings = {k: v for k, v in shared.items() if k != "batch" or batches} | entry.settings
        changed = entry.model_dump() | priced(entry) | {"settings": settings}
        others[role], *more = ModelEntry.model_validate(changed).by_effort()
        if more:
            raise InputError(f"A study has one {role}, so give it one reasoning effort.")
    passed_on = {
        name: value
        for name, value in (under | over).items()
        if name in (EVAL_OPTIONS | {"cache"}) - {"model_args", "model_base_url"}
    }
    return study.model_copy(update={"models": models, "inspect": passed_on, **others})


def _checked(options: Mapping[str, Any], place: str | None) -> dict[str, Any]:
    checked = {spelt(name): value for name, value in options.items() if value is not None}
    valid = sorted(EVAL_OPTIONS | GenerateConfig.model_fields.keys())
    try:
        for name in checked.keys() - valid:
            if name in NOT_PASSED_ON:
                raise Mistake(f"The sweep sets Inspect's option '{name}' itself. Leave it out.")
            ours = [name for name in Study.model_fields if name not in ("place", "inspect")]
            advice = unknown_name("option", name, [*ours, *FOR_ALL_TASKS, "dry_run", *valid])
            raise Mistake(advice.partition(" Valid names")[0] + " See promoral sweep --help.")
        check_settings(_generation(checked))
    except Mistake as error:
        raise InputError(f"{place}, under 'inspect': {error}" if place else str(error)) from None
    return checked


def _generation(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in GenerateConfig.model_fields}
