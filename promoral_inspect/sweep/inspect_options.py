"""Inspect's own options, which a study passes on. Inspect declares them, and their types."""

import inspect
import re
from collections.abc import Container, Iterable, Mapping
from os import PathLike
from types import NoneType
from typing import Any, get_args

import inspect_ai
from inspect_ai.model import GenerateConfig
from pydantic import ValidationError, ValidationInfo

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.sweep.entries import Mistake, spelt
from promoral_inspect.sweep.flags import yaml_value
from promoral_inspect.sweep.study_paths import data_file
from promoral_inspect.tabular.decoding import read_text

# The sweep decides what is asked, of whom, and how many at once.
NOT_PASSED_ON = {
    *("tasks", "model", "model_roles", "task_args", "solver", "kwargs", "display", "score"),
    *("limit", "sample_id", "sample_shuffle", "epochs", "log_dir", "log_samples", "run_samples"),
    *("max_tasks", "max_samples", "fail_on_error", "log_header_only", "score_on_error"),
}
EVAL_OPTIONS = {
    name: parameter.annotation
    for name, parameter in inspect.signature(inspect_ai.eval).parameters.items()
    if name not in NOT_PASSED_ON
}
GENERATION = {name: field.annotation for name, field in GenerateConfig.model_fields.items()}
TYPES = EVAL_OPTIONS | GENERATION


def typed_option(typed: str) -> tuple[str, Any]:
    """Read NAME=VALUE, or a switch's NAME or no-NAME, by the type that Inspect gives the option.

    Text stays as it was typed, commas part a list of texts, and anything else is YAML.

    Raises:
        InputError: An option that is no switch has no value.
    """
    flag, equals, text = typed.partition("=")
    name = spelt(flag if equals else flag.removeprefix("no-"))
    kinds = set(get_args(TYPES.get(name))) - {NoneType}
    if not equals:
        if kinds and bool not in kinds:
            raise InputError(f"--{flag} needs a value. Write it as --{flag}=VALUE.")
        return name, not flag.startswith("no-")
    if kinds == {list[str]}:
        return name, [part for part in re.split(", *", text) if part]
    value = text if kinds == {str} else yaml_value(text)
    if name == "cache" and isinstance(value, str):
        return name, {"expiry": value}
    # YAML takes "#1" for a comment. As text it is refused, and not dropped in silence.
    return name, text if value is None and text != "null" else value


def check_settings(settings: Mapping[str, Any]) -> None:
    """Raise `Mistake` at the first generation setting that Inspect would not take."""
    for name, value in settings.items():
        if name not in GENERATION:
            raise Mistake(unknown_name("generation setting", name, GENERATION), name)
        try:
            GenerateConfig(**{name: value})
        except ValidationError as error:
            reason = error.errors()[0]["msg"]
            raise Mistake(f"{name} cannot be {value!r}. {reason}.", name) from None


def checked_options(options: Mapping[str, Any], ours: Iterable[str]) -> dict[str, Any]:
    """Return the options that are set, as Inspect spells them.

    Raises:
        Mistake: One is unknown, or will not do. The name meant may be one of `ours`.
    """
    checked = {spelt(name): value for name, value in options.items() if value is not None}
    for name in checked.keys() - TYPES:
        if name in NOT_PASSED_ON:
            raise Mistake(f"The sweep sets Inspect's option '{name}' itself. Leave it out.", name)
        advice = unknown_name("option", name, [*ours, *TYPES]).partition(" Valid names")[0]
        raise Mistake(f"{advice} See promoral sweep --help.", name)
    check_settings(only(GENERATION, checked))
    return checked


def only(names: Container[str], options: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of `options` that have one of these names."""
    return {name: value for name, value in options.items() if name in names}


def with_schema(options: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    """Return options whose `response_schema` is as Inspect takes it.

    It may be given as a file, as a bare JSON Schema, or as OpenAI's `response_format`.
    """
    given = options.get("response_schema")
    if isinstance(given, str | PathLike):
        given = yaml_value(read_text(data_file(str(given), info)))
    if not isinstance(given, dict):
        return options
    named = given["json_schema"] if given.get("type") == "json_schema" else given
    named = {"json_schema" if key == "schema" else key: own for key, own in named.items()}
    schema = named if "json_schema" in named else {"name": "reply", "json_schema": given}
    return options | {"response_schema": schema}
