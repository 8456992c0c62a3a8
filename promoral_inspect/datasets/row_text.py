"""What a row shows the model: one column's text, a template of several, or a conversation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from promoral_inspect.datasets.checks import read_texts
from promoral_inspect.datasets.column_roles import Layout
from promoral_inspect.datasets.conversations import Message, parse_conversation, transcript
from promoral_inspect.errors import InputError
from promoral_inspect.tabular.table import Nested, Row, Table, excerpt
from promoral_inspect.tabular.templates import Template

_LIST = re.compile(r"\[\s*[{\]]|\{\s*[\"']")
_CHAT = re.compile(r"""\[\s*\{\s*["'](role|content|from)["']""")


@dataclass(frozen=True)
class Contents:
    """The texts of some rows.

    Attributes:
        messages: Each row's turns, which only a conversation has.
        columns: The one column that was read, or none for a template.
    """

    texts: list[str]
    messages: list[tuple[Message, ...]]
    columns: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()


def read_contents(
    table: Table,
    rows: Sequence[Row],
    layout: Layout,
    role: str,
    *,
    to_continue: bool = False,
    allow_empty: bool = False,
    by_row: bool = False,
) -> Contents:
    """Read and check the texts that play `role`.

    Args:
        table: The file.
        rows: Those of its rows that count.
        layout: Says which column or template plays the role.
        role: Such as `text` or `messages`.
        to_continue: Whether the model is to write a conversation's next turn.
        allow_empty: Whether a text may be empty.
        by_row: A conversation of one turn is kept as one, since it may follow a prompt.

    Raises:
        InputError: A column is missing, or a cell is empty, too long or no conversation.
    """
    if template := layout.template(table, role):
        return _filled(table, rows, template)
    column = layout.columns.require(table, role)
    # In a built-in task's CSV file, JSON under a text header is text: its item's id rests on that.
    looks_like = _LIST if role == "messages" else _CHAT if layout.own else None
    messages: list[tuple[Message, ...]] = []
    shown: list[Row] = []
    for row in rows:
        turns: tuple[Message, ...] = ()
        cell = row[column]
        if role in ("text", "messages") and (
            isinstance(cell, Nested) or (looks_like and looks_like.match(cell))
        ):
            try:
                turns = parse_conversation(cell, to_continue=to_continue)
            except ValueError as error:
                header = excerpt(table.columns[column])
                raise InputError(f"{table.where(row)}: the cell under {header} {error}") from None
            alone = [turn.role for turn in turns] == ["user"]
            cell, turns = (
                (turns[0].content, turns * by_row) if alone else (transcript(turns), turns)
            )
            row = Row(row.number, (*row.cells[:column], cell), row.line)
        shown.append(row)
        messages.append(turns)
    return Contents(read_texts(table, shown, column, allow_empty=allow_empty), messages, (column,))


def whole_rows(cells: Sequence[Mapping[str, str]], left_out: str) -> Contents:
    """Return each row's cells as one text, for a file in which no single column is the text."""
    texts = ["\n".join(f"{k}: {cell}" for k, cell in row.items() if k != left_out) for row in cells]
    return Contents(texts, [()] * len(texts))


def _filled(table: Table, rows: Sequence[Row], template: Template) -> Contents:
    parts = {
        field: read_texts(table, rows, column, allow_empty=True)
        for field, column in template.columns(table).items()
    }
    texts, gaps = [], []
    for row, *cells in zip(rows, *parts.values(), strict=True):
        if not any(cells):
            raise InputError(
                f"{table.where(row)}: every cell of {template.pattern!r} is empty. "
                "Fill them in, or delete the row."
            )
        if not all(cells):
            gaps.append(row)
        texts.append(template.fill(dict(zip(parts, cells, strict=True))))
    note = f"{table.source}: a part of {template.pattern!r} is empty in {table.places(gaps)}."
    return Contents(texts, [()] * len(texts), notes=(note,) if gaps else ())
