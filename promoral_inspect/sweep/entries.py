"""What all parts of a study share: lenient keys, and mistakes that point at their line."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, model_validator

from promoral_inspect.errors import InputError, unknown_name


class Mistake(ValueError):
    """A mistake at one key of an entry, so that a study file can point at its line."""

    def __init__(self, message: str, *key: str) -> None:
        super().__init__(message)
        self.key = key


def spelt(name: object) -> str:
    """Return a key or a name as the code spells it, whatever its case, dashes and spaces."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def listed(value: Any) -> list[Any]:
    """Return a list as it is, and anything else as a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]


class Entry(BaseModel):
    """A part of a study. A bare word stands for an entry that has only its `main` key."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)
    main: ClassVar[str]
    not_in_files: ClassVar[tuple[str, ...]] = ("place",)

    place: str | None = Field(default=None, exclude=True)
    """Where in a study file it was written."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, str):
            return cls.completed({cls.main: given})
        if not isinstance(given, Mapping):
            return given
        valid = sorted(cls.model_fields.keys() - cls.not_in_files)
        entry = {}
        for key, value in given.items():
            name = spelt(key)
            if name not in (valid if info.context else cls.model_fields):
                raise Mistake(unknown_name("key", key, valid), str(key))
            if value is not None:
                entry[name] = os.fspath(value) if isinstance(value, os.PathLike) else value
        return cls.completed(entry)

    @classmethod
    def completed(cls, entry: dict[str, Any]) -> dict[str, Any]:
        """Return an entry's keys with `main` filled in, for which `name` alone may stand."""
        if cls.main not in entry and "name" in entry and "template" not in entry:
            entry[cls.main] = entry.pop("name")
        return entry


@contextmanager
def at(entry: Entry) -> Iterator[None]:
    """Put the place where an entry was written before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{entry.place}: {error}" if entry.place else str(error)) from None
