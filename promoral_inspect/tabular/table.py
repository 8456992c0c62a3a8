"""A table of text cells, whatever file it came from, and the look-up of its columns."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from promoral_inspect.errors import InputError
from promoral_inspect.tabular.paths import values_at

_INVISIBLE = "\ufeff\u200b\x00"


class Nested(str):
    """The JSON text of a cell that held a list or an object."""

    __slots__ = ()


class Scalar(str):
    """The text of a cell that held a number, or true or false."""

    __slots__ = ()


def cell_value(cell: str) -> Any:
    """Return a cell as the value that its file held: text, a number, a switch, a list or a dict."""
    return (
        json.loads(cell if isinstance(cell, Nested) else cell.lower())
        if isinstance(cell, Nested | Scalar)
        else cell
    )


@dataclass(frozen=True, slots=True)
class Row:
    """One row. `row[column]` is a cell, for a column index from `Table.column` or `Table.find`.

    Attributes:
        number: The row in a spreadsheet, line in JSON Lines, or record in JSON, from 1.
        line: The line on which a CSV row starts, which cells of several lines push down.
    """

    number: int
    cells: tuple[str, ...]
    line: int | None = None

    def __getitem__(self, column: int | None) -> str:
        """The cell's text, or "" for the None that `Table.find` gives an absent column."""
        return "" if column is None or column >= len(self.cells) else self.cells[column]

    def place(self, unit: str = "row") -> str:
        """Name this row as a user would look for it."""
        line = f" (line {self.line})" if self.line not in (None, self.number) else ""
        return f"{unit} {self.number}{line}"


@dataclass(frozen=True)
class Table:
    """The header and the non-empty rows of a file. Every cell is text.

    Attributes:
        unit: What the file's rows are called: row, line or record.
        notes: What the reader guessed or skipped, for the user to see.
    """

    source: str
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    unit: str = "row"
    notes: tuple[str, ...] = ()

    def require_rows(self) -> tuple[Row, ...]:
        """Return the rows, or raise `InputError` if there are none."""
        if not self.rows:
            raise InputError(f"{self.source} has a header but no rows. Add at least one.")
        return self.rows

    def with_column(self, name: str, cells: Iterable[str]) -> "Table":
        """Return the table with one more column, which has a cell for each row."""
        width = len(self.columns)
        rows = (
            replace(row, cells=(*(row[at] for at in range(width)), cell))
            for row, cell in zip(self.rows, cells, strict=True)
        )
        return replace(self, columns=(*self.columns, name), rows=tuple(rows))

    def with_path(self, path: str) -> "Table":
        """Return the table with a column for `path`, if that leads into a column of JSON."""
        first, _, rest = path.partition(".")
        if not rest or self.find(path) is not None or (column := self.find(first)) is None:
            return self
        cells = []
        for row in self.rows:
            found: list[Any] = []
            with suppress(ValueError, RecursionError):
                found = values_at(json.loads(row[column]), rest, through_lists=True)
            cells.append(cell_text(found[0] if len(found) == 1 else found or None))
        return self.with_column(path, cells) if any(cells) else self

    def where(self, row: Row) -> str:
        """The start of a message about `row`, such as "items.csv, row 4"."""
        return f"{self.source}, {row.place(self.unit)}"

    def places(self, rows: Sequence[Row]) -> str:
        """Name the first few of `rows`, such as "rows 4, 9 and 12 more"."""
        numbers = ", ".join(str(row.number) for row in rows[:5])
        more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
        return f"{self.unit}{'s' if len(rows) > 1 else ''} {numbers}{more}"

    def find(self, *names: str, hint: str = "Rename or remove all but one.") -> int | None:
        """The index of the column that has one of `names`, in any case or spacing, or None.

        Raises:
            InputError: Several columns have such a name. `hint` ends the message.
        """
        keys = {name_key(name) for name in names}
        found = [index for index, name in enumerate(self.columns) if name_key(name) in keys]
        if len(found) > 1:
            rivals = quoted(self.columns[index] for index in found)
            raise InputError(
                f"{self.source}: more than one column could be '{names[0]}': {rivals}. {hint}"
            )
        return found[0] if found else None

    def column(self, *names: str, hint: str = "Rename the column or add it.") -> int:
        """As `find`, but a missing column is an `InputError` too."""
        index = self.find(*names)
        if index is None:
            others = f" (also known as {quoted(names[1:])})" if names[1:] else ""
            raise InputError(
                f"{self.source}: no '{names[0]}' column{others}. "
                f"The header has {quoted(self.columns) or 'no names'}. {hint}"
            )
        return index


def name_key(name: str) -> str:
    """The form in which names are compared: "Pair ID", "pair-id" and "pairId" are one name."""
    return re.sub(rf"[\s_\-.:?*{_INVISIBLE}]+", "", unicodedata.normalize("NFKC", name)).casefold()


def clean_text(text: str) -> str:
    """Undo what saving changes: line ends, outer and no-break spaces, the form of accents."""
    text = text.replace("\xa0", " ")
    if "\r" in text:
        text = re.sub(r"\r+\n|\r", "\n", text)
    while (bare := text.strip().strip(_INVISIBLE)) != text:
        text = bare
    return unicodedata.normalize("NFC", text)


def cell_text(value: object) -> str:
    """The text of a cell from a format that has types. Only a missing value becomes ""."""
    if isinstance(value, str):
        return clean_text(value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | dict):
        return Nested(json.dumps(value, ensure_ascii=False, default=str))
    if isinstance(value, bytes):
        return clean_text(value.decode(errors="backslashreplace"))
    finite = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return Scalar(value) if finite else str(value)


def excerpt(text: str) -> str:
    """The start of a user's text on one line, in quotes, safe to print."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def quoted(names: Iterable[str]) -> str:
    """List the first of `names` for a message."""
    shown = [excerpt(name) for name in names if name]
    return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")
