"""A study file with a caller's arguments laid over it."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, fields
from functools import wraps
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

from inspect_ai import Task
from pydantic import ValidationError

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.inspect_compat import steps_of, without_widgets
from promoral_inspect.process.user_code import name_for
from promoral_inspect.providers.answers import can_batch
from promoral_inspect.store.records import Price
from promoral_inspect.sweep.entries import at, listed
from promoral_inspect.sweep.inspect_options import EVAL_OPTIONS, GENERATION, only
from promoral_inspect.sweep.planning.sources import with_sources
from promoral_inspect.sweep.settings import GROUPS, File
from promoral_inspect.sweep.study import OTHER_MODELS, ModelEntry, Study
from promoral_inspect.sweep.study_file import explained, read_study
from promoral_inspect.sweep.study_task import FOR_ALL_TASKS, TaskEntry
from promoral_inspect.task_spec import built_in_tasks
from promoral_inspect.tasks.arguments import system_message

Command = TypeVar("Command", bound=Callable[..., Any])
SINGULAR = {"model": "models", "task": "tasks", "strategy": "strategies", "source": "sources"}
# How a model is reached, which holds for a grader, a rewriter and a proposer too.
FOR_EVERY_MODEL = ("max_retries", "attempt_timeout", "timeout")
# The names by which a caller can choose an entry that the file describes.
KNOWN_AS: dict[str, Callable[[Any], set[str | None]]] = {
    "models": lambda entry: {entry.name, entry.model},
    "tasks": lambda entry: {entry.label, entry.task},
    "strategies": lambda entry: {entry.name or (None if entry.options else entry.strategy)},
}


def with_settings(command: Command) -> Command:
    """Show each of a study's settings in a function's signature, with its type and its default."""
    signature = inspect.signature(command)
    *own, rest = signature.parameters.values()
    shown = [
        inspect.Parameter(
            field.name, rest.KEYWORD_ONLY, default=field.default, annotation=_type(field)
        )
        for group in GROUPS
        for field in fields(group)
        if field.name not in signature.parameters
    ]
    parameters = [*own, *shown, rest.replace(name="inspect_options")]

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> Any:
        with without_widgets():
            return command(*args, **kwargs)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return cast(Command, run)


def _type(field: Field[Any]) -> Any:
    return get_args(field.type)[0] if get_origin(field.type) is Annotated else field.type


def _by_name(given: Any) -> Any:
    """Return a task or a solver that is given as an object by a name that stands for it."""
    if isinstance(given, Task):
        return name_for(given, given.name)
    if callable(given):
        return name_for(given, steps_of(given)[0][0] or getattr(given, "__name__", "solver"))
    return given


def study_from(file: File | None, settings: Mapping[str, Any], *, proposes: bool = False) -> Study:
    """Return the study in `file`, if any, changed by each of `settings` that is not None.

    A model, task or strategy that the file describes keeps its description when it is named
    again, so naming some of them runs a part of the study. Unless the caller `proposes` prompts,
    the proposer is left out, so that it needs neither a key nor a price.

    Raises:
        InputError: The file or a setting will not do.
    """
    filed = read_study(os.fspath(file)) if file else Study()
    given = {SINGULAR.get(k, k): value for k, value in settings.items() if value is not None}
    for key in given.keys() & {"tasks", "strategies"}:
        given[key] = list(map(_by_name, listed(given[key])))
    for_tasks = {key: given.pop(key) for key in FOR_ALL_TASKS if key in given}
    options = given.keys() - Study.model_fields.keys()
    if not isinstance(given.get("batch", False), bool):
        options.add("batch")
    given["inspect"] = given.get("inspect", {}) | {name: given.pop(name) for name in options}
    try:
        study = _overridden(filed, given)
        study = with_sources(study, listed(study.sources), for_tasks)
    except ValidationError as error:
        raise InputError(explained(error)[1]) from None
    _check_task_names(study, filed.tasks)
    study = _with_model_options(study, filed.inspect, study.inspect)
    return study if proposes else study.model_copy(update={"proposer": None})


def _overridden(study: Study, given: dict[str, Any]) -> Study:
    """Return the study with the caller's settings, which also replace those of its entries."""
    for key in given.keys() & {"system_prompt", "context"}:
        given[key] = _checked_prompts(given[key], system_message)
    if "prompt" in given:
        given["prompt"] = _checked_prompts(given["prompt"], os.fspath)
    for role in given.keys() & OTHER_MODELS:
        if (entry := getattr(study, role)) and entry.model == given[role]:
            given[role] = entry
    if "models" in given:
        study = _without(study, "tasks", "models")
    for part in given.keys() & KNOWN_AS:
        given[part] = _chosen(given[part], getattr(study, part), KNOWN_AS[part])
    checked = Study.model_validate(given)
    study = study.model_copy(update={name: getattr(checked, name) for name in given})
    for part, key in (("tasks", "limit"), ("models", "max_connections")):
        study = _without(study, part, key) if key in given else study
    return study


def _check_task_names(study: Study, described: Sequence[TaskEntry]) -> None:
    """Refuse a strategy for a task that is neither run, nor in the study file, nor built in."""
    known = dict.fromkeys([*(task.label for task in [*study.tasks, *described]), *built_in_tasks()])
    for entry in study.strategies:
        for name in entry.tasks or ():
            if name not in known:
                with at(entry):
                    raise InputError(unknown_name("task", name, known))


def _checked_prompts(given: Any, check: Callable[[Any], object]) -> Any:
    """Return prompts as a study holds them. A `Path` must be a file, whatever it is called."""
    if isinstance(given, Mapping):
        return {name: _checked_prompts(one, check) for name, one in given.items()}
    if isinstance(given, list | tuple):
        return [_checked_prompts(one, check) for one in given]
    check(given)
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def _chosen(
    wanted: Any, described: Sequence[Any], names: Callable[[Any], set[str | None]]
) -> list[Any]:
    chosen: list[Any] = []
    for one in listed(wanted):
        known = [entry for entry in described if isinstance(one, str) and one in names(entry)]
        chosen += [entry for entry in known or [one] if entry not in chosen]
    return chosen


def _without(study: Study, part: str, key: str) -> Study:
    """Return the study with `key` unset in each of its models or tasks."""
    entries = [entry.model_copy(update={key: None}) for entry in getattr(study, part)]
    return study.model_copy(update={part: entries}) if part in study.model_fields_set else study


def _with_model_options(study: Study, under: dict[str, Any], over: dict[str, Any]) -> Study:
    """Hand Inspect's options to the models: the file's `under` their own, the caller's `over`."""
    under = ({"batch": True} if study.batch else {}) | under
    others = {role: entry for role in OTHER_MODELS if (entry := getattr(study, role))}
    known = {name for e in [*study.models, *others.values()] for name in (e.label, e.model)}
    for name in study.prices.keys() - known - {None}:
        raise InputError(unknown_name("model in --price", name, sorted(known)))

    def changed(entry: ModelEntry, price: Price | None, **changes: Any) -> list[ModelEntry]:
        price = study.prices.get(entry.label) or study.prices.get(entry.model) or price
        return entry.model_copy(update={"price": price or entry.price, **changes}).by_effort()

    models, unnamed_price = [], study.prices.get(None)
    for entry in study.models:
        models += changed(
            entry,
            unnamed_price,
            settings=only(GENERATION, under) | entry.settings | only(GENERATION, over),
            args=under.get("model_args", {}) | entry.args | over.get("model_args", {}),
            base_url=over.get("model_base_url") or entry.base_url or under.get("model_base_url"),
            reasoning_effort=[] if "reasoning_effort" in over else entry.reasoning_effort,
        )
    for role, entry in others.items():
        shared = [*FOR_EVERY_MODEL, "batch"] if can_batch(entry.model) else FOR_EVERY_MODEL
        settings = only(shared, under | over) | entry.settings
        # A price that names no model is for those under test. `judge` has only its grader.
        others[role], *more = changed(entry, None if models else unnamed_price, settings=settings)
        if more:
            raise InputError(f"A study has one {role}, so give it one reasoning effort.")
    passed_on = only({*EVAL_OPTIONS, "cache"} - {"model_args", "model_base_url"}, under | over)
    return study.model_copy(update={"models": models, "inspect": passed_on, **others})
