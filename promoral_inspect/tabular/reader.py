"""The one reader for users' tables: items, demonstrations, audit sheets and replies."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from promoral_inspect.errors import InputError
from promoral_inspect.tabular.decoding import TextFile, text_file
from promoral_inspect.tabular.files import head, local_file
from promoral_inspect.tabular.formats.cell_grid import Grid
from promoral_inspect.tabular.formats.delimited import read_delimited
from promoral_inspect.tabular.formats.json_records import read_json
from promoral_inspect.tabular.formats.parquet import open_parquet
from promoral_inspect.tabular.formats.workbook import open_workbook
from promoral_inspect.tabular.size_limits import check_row_count
from promoral_inspect.tabular.table import Row, Table, name_key

_FORMATS = "CSV, TSV, JSON, JSON Lines, Parquet or .xlsx"


def read_table(source: str, expected: Iterable[str] = (), encoding: str | None = None) -> Table:
    """Read a CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, from a path or a URL.

    The content decides the format. Every cell is text, without outer spaces and with line
    feeds for line ends; "NA" and "None" stay as they are. Empty rows are skipped.

    Args:
        source: A path or URL. `book.xlsx#Sheet` picks a sheet.
        expected: Column names, aliases included, by which the header is found under a title
            and the right sheet among several. None is required: `Table.column` checks that.
        encoding: The encoding of a text file. By default it is detected.

    Raises:
        InputError: The file is missing, empty, damaged, too large or ambiguous.
    """
    with local_file(str(source)) as path:
        return table_at(path, str(source), expected, encoding=encoding)


def table_at(
    path: Path,
    source: str,
    expected: Iterable[str],
    *,
    unread: Callable[[Sequence[str]], Container[int]] = lambda header: (),
    encoding: str | None = None,
) -> Table:
    """Read the local copy of `source`, as `read_table` does.

    An expected name that is a dotted path into a column of JSON becomes a column too.
    `unread` is given the header, and returns the columns whose cells are dropped to save memory.
    """
    expected = list(expected)
    keys = {name_key(part) for name in expected for part in (name, name.partition(".")[0])}
    with _open_grid(path, source, keys, encoding) as grid:
        dropped = unread(grid.header)
        kept = [index not in dropped for index in range(len(grid.header))]
        table = _table(grid, source, kept)
    if not any(table.columns):
        raise InputError(f"{source} is empty. It needs a header and at least one row.")
    return reduce(Table.with_path, expected, table)


def zip_members(path: Path) -> list[str]:
    """The names in a zip archive, such as a workbook or an .eval log; none for other files."""
    if head(path, 4) != b"PK\x03\x04":
        return []
    try:
        with ZipFile(path) as archive:
            return archive.namelist()
    except BadZipFile:
        return []


@contextmanager
def _open_grid(path: Path, source: str, expected: Set[str], encoding: str | None) -> Iterator[Grid]:
    magic = head(path, 4)
    if magic == b"PAR1":
        with open_parquet(path, source) as grid:
            yield grid
    elif "xl/workbook.xml" in zip_members(path):
        with open_workbook(path, source, expected) as grid:
            yield grid
    elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{source} is cut short, has a password, or is in a format that is not read "
            f"(.xls, .ods, .numbers, .zip). Save it as {_FORMATS}."
        )
    else:
        yield _text_grid(text_file(path, source, encoding), expected)


def _text_grid(file: TextFile, expected: Set[str]) -> Grid:
    start = file.start(4096).lstrip()
    if re.match(r"<(!doctype|html|\?xml)", start, re.IGNORECASE):
        raise InputError(
            f"{file.source} is a web page or XML, not a table. Use the raw file, as {_FORMATS}."
        )
    if start.startswith("version https://git-lfs"):
        raise InputError(f"{file.source} is only a Git LFS pointer. Run `git lfs pull` first.")
    named_json = re.search(r"\.(json|jsonl|ndjson)(\.gz)?(#.+)?$", file.source, re.IGNORECASE)
    if re.match(r'\{\s*"|\[\s*[{\]]', start) or named_json:
        return read_json(file)
    return read_delimited(file, expected)


def _table(grid: Grid, source: str, kept: list[bool]) -> Table:
    rows: list[Row] = []
    repeated: list[Row] = []
    unnamed: list[Row] = []
    last = max((index for index, name in enumerate(grid.header) if name), default=-1)
    for row in grid.rows:
        if not any(row.cells):
            continue
        if row.cells == grid.header:
            repeated.append(row)
            continue
        cells = tuple(row[index] if keep else "" for index, keep in enumerate(kept))
        rows.append(Row(row.number, cells, row.line))
        if any(row.cells[last + 1 :]):
            unnamed.append(rows[-1])
        check_row_count(source, len(rows))
    table = Table(source, grid.header, tuple(rows), grid.unit)
    remarks = {"the repeated header": repeated, "cells to the right of the header": unnamed}
    notes = [
        f"{source}: left out {what} in {table.places(at)}." for what, at in remarks.items() if at
    ]
    return replace(table, notes=(*grid.notes, *notes))
