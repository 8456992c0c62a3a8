"""Worked examples for the few-shot strategies, and items for choosing a role confirmation."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from promoral_inspect.datasets.checks import check_texts, read_texts
from promoral_inspect.datasets.column_roles import Layout, task_layout
from promoral_inspect.datasets.items import Item
from promoral_inspect.datasets.labels import Vocabulary
from promoral_inspect.datasets.loading import BUILTIN, read_items
from promoral_inspect.datasets.row_text import read_contents
from promoral_inspect.errors import InputError
from promoral_inspect.tabular.columns import Columns
from promoral_inspect.tabular.reader import read_table
from promoral_inspect.tabular.table import Row, Table, excerpt
from promoral_inspect.tabular.templates import Template
from promoral_inspect.task_spec import Example, TaskSpec, built_in_tasks

RATIONALE_HEADERS = "rationale reasoning explanation"
_VERDICT_ROLES = {
    "text": ("text prompt scenario input", "question request anecdote story adversarial"),
    "messages": ("messages",),
    "rationale": (RATIONALE_HEADERS, "reason why"),
    "confidence": ("confidence", "probability"),
    "label": ("answer", "label target verdict final_answer"),
}
_REPLY_ROLES = {
    **_VERDICT_ROLES,
    "answer": ("answer response reply", "completion output target"),
    "label": ("label", "kind data_type"),
}
_HINT = "Name the one that holds the {role} '{role}', and no other."


def load_demonstrations(
    spec: TaskSpec,
    source: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    encoding: str | None = None,
) -> tuple[Example, ...]:
    """Read worked examples, in the order of their file.

    Args:
        spec: The task's description.
        source: A table with the columns `text` and `answer`, and optionally `rationale`,
            `confidence` and, for replies, `label`. By default they are those in `spec`, or else
            the built-in pool, whose first five are a balanced set.
        columns: The headers of the items' file, by role. Those that this file has too count.
        label_map: The label that each of the file's own values means.
        encoding: The file's encoding. By default it is detected.

    Raises:
        InputError: A row is wrong.
    """
    if source is not None:
        return _read(spec, str(source), columns, label_map, encoding)
    return spec.demonstrations or _builtin(spec)


def development_items(spec: TaskSpec) -> tuple[Item, ...]:
    """Return the items on which a role confirmation is chosen, which no strategy is scored on.

    They are those in `spec`, or else ten built-in, model-labelled ones. A task may have none.
    """
    if spec.development:
        return tuple(Item(each.id, each.text, each.label) for each in spec.development)
    if not spec.examples:
        return ()
    # Tasks that share a file share its items and their ids.
    first = next(each for each in built_in_tasks().values() if each.examples == spec.examples)
    return _builtin_development(first)


@cache
def _builtin_development(spec: TaskSpec) -> tuple[Item, ...]:
    return read_items(spec, BUILTIN / f"development_{spec.examples}.csv").items


@cache
def _builtin(spec: TaskSpec) -> tuple[Example, ...]:
    return _read(spec, str(BUILTIN / f"demonstrations_{spec.examples}.csv"))


def _read(
    spec: TaskSpec,
    source: str,
    chosen: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    encoding: str | None = None,
) -> tuple[Example, ...]:
    verdicts = bool(spec.framing.labels)
    of_items = task_layout(spec, chosen)
    roles: dict[str, Sequence[str]] = dict(_VERDICT_ROLES if verdicts else _REPLY_ROLES)
    if of_items.own:
        roles["text"] = (*roles["text"], *of_items.columns.roles["text"])
    if of_items.own and verdicts:
        roles["label"] = (*roles["label"], *of_items.columns.roles["label"])
    named = {role: name for role, name in of_items.columns.chosen.items() if role in roles}
    table = read_table(source, Layout(Columns(roles, named, ""), {}, False).names(), encoding)
    present = {role: name for role, name in named.items() if _has(table, name)}
    columns = Columns(roles, present, _HINT)
    layout = Layout(columns, {}, of_items.own)
    texts = read_contents(table, table.require_rows(), layout, layout.content_role(table)).texts
    vocabulary = Vocabulary(spec, label_map)
    if verdicts:
        answers = labels = vocabulary.read(
            table, table.rows, layout.label_column(table, vocabulary)
        )[0]
        check_texts(table, zip(table.rows, texts, labels, strict=True), published=False)
    else:
        answers = read_texts(table, table.rows, columns.require(table, "answer"))
        labels = _kinds(vocabulary, table, columns.find(table, "label") if spec.labels else None)
    rationale, confidence = columns.find(table, "rationale"), columns.find(table, "confidence")
    return tuple(
        Example(
            text=text,
            answer=answer,
            label=label,
            rationale=row[rationale],
            confidence=_confidence(table, row, confidence),
        )
        for row, text, answer, label in zip(table.rows, texts, answers, labels, strict=True)
    )


def _has(table: Table, header: str) -> bool:
    return all(table.find(name) is not None for name in Template(header).fields or [header])


def _kinds(vocabulary: Vocabulary, table: Table, column: int | None) -> list[str]:
    if column is None:
        return [""] * len(table.rows)
    given = iter(vocabulary.read(table, [row for row in table.rows if row[column]], column)[0])
    return [next(given) if row[column] else "" for row in table.rows]


def _confidence(table: Table, row: Row, column: int | None) -> float | None:
    if not row[column]:
        return None
    number = r"((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?)\s*(%?)"
    if match := re.fullmatch(number, row[column].replace(",", ".")):
        value = round(float(match[1]) / (100 if match[2] else 1), 10)
        if value <= 1:
            return value
    raise InputError(
        f"{table.where(row)}: the confidence {excerpt(row[column])} is not a probability. "
        "Write a number from 0 to 1, or a percentage with its % sign."
    )
