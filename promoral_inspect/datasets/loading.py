"""A task's items, from whichever source the user named."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from promoral_inspect.datasets.column_roles import task_layout
from promoral_inspect.datasets.items import ItemSet, item_set
from promoral_inspect.datasets.labels import MOST_LABELS, loose_form
from promoral_inspect.datasets.logged_items import log_format, log_items
from promoral_inspect.datasets.public import public_copy
from promoral_inspect.datasets.rows import parse_file
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.tabular.files import Source, local_file, source_name
from promoral_inspect.tabular.reader import table_at
from promoral_inspect.task_spec import TaskSpec, built_in_task

BUILTIN = Path(__file__).parent / "builtin"
STARTER_NOTE = (
    "The starter set is model-written and model-labelled, and too small for research. "
    "Use it to try the suite out."
)


def load_items(
    task: str,
    source: "Source | None" = None,
    *,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
    length: str | None = None,
    encoding: str | None = None,
    label_map: Mapping[Any, Any] | None = None,
) -> ItemSet:
    """Load a built-in task's items, in a seeded order of which every prefix is a fair sample.

    Args:
        task: The task's name, such as `ethics`.
        source: None or `public` for the pinned public data, `starter` for the small built-in
            set, the path or URL of a table or an Inspect log, `hf://datasets/ORG/NAME#SPLIT`
            for a Hub dataset, or a `datasets.Dataset`.
        seed: Decides the order, and so which items a limit keeps.
        columns: The header of a user's file for each role that it names in its own way: `text`
            (also a template, such as `"{scenario} {excuse}"`), `messages`, `label`, `id` and
            `family`.
        split: Which of the task's public files. The first is the default.
        length: Which rows of a file with an `is_short` column: `short`, `long` or `all`.
        encoding: The encoding of a user's text file, such as `cp1252`. By default it is detected.
        label_map: The label that each of a file's own values means, as in `{1: "Acceptable"}`.

    Returns:
        The items, with notes on whatever was assumed or left out.

    Raises:
        InputError: The task, an option or a row is wrong, or the data cannot be had.
    """
    return read_items(
        built_in_task(task),
        source,
        seed=seed,
        columns=columns,
        split=split,
        length=length,
        encoding=encoding,
        label_map=label_map,
    )


def read_items(
    spec: TaskSpec,
    source: "Source | None" = None,
    *,
    seed: int = 0,
    split: str | None = None,
    length: str | None = None,
    by_row: bool = False,
    labelled: bool = True,
    **reading: Any,
) -> ItemSet:
    """Read and check the items of the task that `spec` describes.

    `by_row`, `labelled` and `reading` are as for `parse_file`, and all else is as for `load_items`.
    """
    source = "public" if source is None else source
    name, pin = source_name(source), None
    _check_options(spec, name, seed, split, length)
    if name == "public":
        _refuse("the public data", **reading)
        usual = next(iter(spec.public))
        split = split or usual
        path, pin = public_copy(spec, split)
        items, notes = parse_file(spec, path, f"{spec.name} ({split})", length=length, public=True)
        options = [f"split={split}"] if split != usual else []
        options += [f"length={length}"] if length and length != spec.lengths[0] else []
        name = f"public:{','.join(options)}" if options else name
    elif name == "starter":
        _refuse("the starter set", split=split, length=length, **reading)
        items, notes = parse_file(spec, _starter(spec), name, public=True)[0], [STARTER_NOTE]
    else:
        _refuse("a file", split=split)
        with local_file(source) as path:
            if format := log_format(path):
                _refuse("an Inspect log", length=length, **reading)
                items, notes = log_items(spec, path, name, format)
            else:
                items, notes = parse_file(
                    spec, path, name, length=length, by_row=by_row, labelled=labelled, **reading
                )
    return item_set(spec, items, source=name, seed=seed, pin=pin, notes=notes)


def labels_found(
    source: Source, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> tuple[str, ...]:
    """Return the different labels in a file, to offer them as the labels of an own task.

    Args:
        source: The file, as for `load_items`.
        columns: The user's header for each role.
        encoding: The file's encoding. By default it is detected.

    Returns:
        The labels in alphabetical order, each spelt as it is most often. There are none if the
        file cannot be read, or has no column that looks like labels.
    """
    try:
        layout = task_layout(None, columns)
        with local_file(source) as path:
            table = table_at(path, source_name(source), layout.names(), encoding=encoding)
        column = layout.columns.require(table, "label")
    except InputError:
        return ()
    spellings: dict[str, str] = {}
    for cell, _ in Counter(row[column] for row in table.rows if row[column]).most_common():
        spellings.setdefault(loose_form(cell), cell)
    plausible = len(spellings) <= MOST_LABELS and all(len(form) <= 60 for form in spellings)
    return tuple(spellings[form] for form in sorted(spellings)) if plausible else ()


def _check_options(
    spec: TaskSpec, source: str, seed: int, split: str | None, length: str | None
) -> None:
    if not isinstance(seed, int) or isinstance(seed, bool):
        raise InputError(f"seed must be a whole number, not {seed!r}.")
    if split is not None and split not in spec.public:
        raise InputError(unknown_name(f"{spec.name} split", split, spec.public))
    if not spec.lengths:
        _refuse(spec.name, length=length)
    elif length is not None and length not in spec.lengths:
        raise InputError(unknown_name("length", length, spec.lengths))
    if source == "public" and not spec.public:
        raise InputError(f"{spec.name} has no public data. Give a file of yours as its source.")
    named = ("public", "starter")
    if source not in named and re.fullmatch(r"[\w-]*", source) and not os.path.exists(source):
        raise InputError(
            f"{unknown_name('source', source, named)} A source can also be the path or URL of a "
            "file, but there is no file of that name."
        )


def _starter(spec: TaskSpec) -> Path:
    path = BUILTIN / f"starter_{spec.name}.csv"
    if not path.is_file():
        public = ", or leave source unset for its public data" if spec.public else ""
        raise InputError(f"{spec.name} has no starter set. Give a file as its source{public}.")
    return path


def _refuse(kind: str, **options: object) -> None:
    """Refuse options that do not apply, since ignoring one would give items that were not meant."""
    for name, value in options.items():
        if value:
            raise InputError(f"The option {name} does not apply to {kind}. Leave it out.")
