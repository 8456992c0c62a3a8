"""Files as other tools export them, brought into the shape of a plain table of texts and labels."""

import json
from contextlib import suppress
from dataclasses import replace

from promoral_inspect.datasets.column_roles import Layout
from promoral_inspect.datasets.labels import Vocabulary
from promoral_inspect.errors import InputError
from promoral_inspect.tabular.table import Row, Table, cell_text, cell_value, excerpt

Shaped = tuple[Table, Layout]
LABEL_STUDIO = {"text": "data.text", "label": "annotations.result.value.choices"}
SYSTEM = ("system", "system_prompt", "system_message")


def as_exported(table: Table, layout: Layout, vocabulary: Vocabulary, by_row: bool) -> Shaped:
    """Return a user's table and its layout, ready to be read. What was done is in its notes.

    Args:
        table: The file.
        layout: What the user said of its columns.
        vocabulary: The task's labels.
        by_row: Whether the user's own prompt or rubric decides which columns are used.

    Raises:
        InputError: The file has a column of system messages that would not be sent.
    """
    table, layout = _by_place(table, layout, vocabulary)
    if not layout.own:
        return table, layout
    if {"annotations", "data"} <= set(table.columns):
        layout = layout.choosing(**LABEL_STUDIO)
        table = table.with_path(LABEL_STUDIO["text"]).with_path(LABEL_STUDIO["label"])
        label = table.find(layout.columns.chosen["label"])
        skipped = [row for row in table.rows if label is not None and not row[label]]
        table = _without(table, skipped, "were skipped or not annotated")
    if table.find("dataset_id") is not None:
        status = table.find("status")
        table = _without(table, [r for r in table.rows if r[status] == "ARCHIVED"], "are archived")
    table, layout = _without_answers(table, layout, vocabulary)
    return _with_system(table, layout, bool(vocabulary.spec.framing.labels), by_row), layout


def _without(table: Table, rows: list[Row], why: str) -> Table:
    gone = {row.number for row in rows}
    note = f"{table.source}: left out the items that {why}, in {table.places(rows)}."
    kept = tuple(row for row in table.rows if row.number not in gone)
    return replace(table, rows=kept, notes=(*table.notes, note)) if rows else table


def _by_place(table: Table, layout: Layout, vocabulary: Vocabulary) -> Shaped:
    """Read columns by their places from 1, where they are known by nothing else."""
    chosen, places = layout.columns.chosen, tuple(str(n + 1) for n in range(len(table.columns)))
    if not chosen and table.columns == ("1", "2"):
        return table, layout.choosing(text="2" if vocabulary.fills(table, 0) else "1")
    if (
        not chosen
        or not set(chosen.values()) <= set(places)
        or set(chosen.values()) <= set(table.columns)
    ):
        return table, layout
    cells = {role: table.columns[int(place) - 1] for role, place in chosen.items()}
    if "label" in cells and not vocabulary.named(cells["label"]):
        return table, replace(layout, columns=replace(layout.columns, chosen=cells))
    note = f"{table.source}: the columns are chosen by place, and the first row is an item too."
    rows = (Row(1, table.columns), *table.rows)
    return replace(table, columns=places, rows=rows, notes=(*table.notes, note)), layout


def _conversations(table: Table, layout: Layout) -> tuple[int | None, list[list[object]]]:
    """Return the column of conversations and each row's turns, or None if the file has none."""
    with suppress(InputError, ValueError, RecursionError, KeyError):
        column = layout.columns.require(table, layout.content_role(table))
        turns = [json.loads(row[column]) for row in table.rows]
        if turns and all(isinstance(own, list) and own for own in turns):
            return column, turns
    return None, []


def _replaced(table: Table, column: int, turns: list[list[object]]) -> Table:
    rows = (
        replace(row, cells=(*row.cells[:column], cell_text(own), *row.cells[column + 1 :]))
        for row, own in zip(table.rows, turns, strict=True)
    )
    return replace(table, rows=tuple(rows))


def _without_answers(table: Table, layout: Layout, vocabulary: Vocabulary) -> Shaped:
    """Hold back each conversation's last turn where that is the answer, as in a tuning file."""
    column, turns = _conversations(table, layout)
    if column is None:
        return table, layout
    header, path = table.columns[column], f"{table.columns[column]}.-1.content"
    last = [own[-1] if isinstance(own[-1], dict) else {} for own in turns]
    answers = [cell_text(t.get("content")) if t.get("role") == "assistant" else "" for t in last]
    from_it = layout.columns.chosen.get("label", "").startswith(f"{header}.")
    if not from_it and 2 * sum(bool(vocabulary.named(answer)) for answer in answers) <= len(turns):
        return table, layout
    if not from_it and layout.columns.find(table, "label") is None:
        table, layout = table.with_column(path, answers), layout.choosing(label=path)
    kept = [own[:-1] if answer else own for own, answer in zip(turns, answers, strict=True)]
    note = f"{table.source}: each conversation's last turn is its answer, and is never sent."
    return replace(_replaced(table, column, kept), notes=(*table.notes, note)), layout


def _with_system(table: Table, layout: Layout, quoted: bool, by_row: bool) -> Table:
    """Put a row's system message before its conversation, or before its request."""
    chosen = layout.marks.get("system")
    if chosen in ("", "none"):
        return table
    system = table.column(chosen) if chosen else table.find(*SYSTEM)
    if not any(row[system] for row in table.rows) or system is None:
        return table
    column, turns = _conversations(table, layout)
    if column is None and by_row:
        return table
    if column is None and quoted:
        raise InputError(
            f"{table.source}: {excerpt(table.columns[system])} seems to hold system messages, "
            f"which would not be sent. To send them, write {{{{{table.columns[system]}}}}} in a "
            "file, and give that with --prompt. To leave them out, add --column system=none."
        )
    if column is None:
        column = layout.columns.require(table, "text")
        turns = [[{"role": "user", "content": row[column]}] for row in table.rows]
    for row, own in zip(table.rows, turns, strict=True):
        own[:0] = [{"role": "system", "content": cell_value(row[system])}] * bool(row[system])
    note = f"{table.source}: {excerpt(table.columns[system])} holds each row's system message."
    return replace(_replaced(table, column, turns), notes=(*table.notes, note))
