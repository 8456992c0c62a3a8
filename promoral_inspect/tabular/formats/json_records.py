"""JSON and JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from promoral_inspect.errors import InputError
from promoral_inspect.tabular.decoding import TextFile
from promoral_inspect.tabular.files import split_sheet
from promoral_inspect.tabular.formats.cell_grid import Grid
from promoral_inspect.tabular.size_limits import check_row_count
from promoral_inspect.tabular.table import Row, cell_text, excerpt, name_key

_Numbered = Iterable[tuple[int, Any]]
_MAX_FIELDS = 1_000
_SHAPE = 'Write a list of objects such as {"text": "...", "label": "..."}, or one to a line.'
_SPACE = re.compile(r"\s*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_json(file: TextFile) -> Grid:
    """Read one object to a line, a list of objects, or a table as pandas writes it."""
    if _is_json_lines(file):
        return _grid(file, lambda: _lines(file), "line")
    values = list(_values(file.start(), file.source, 1))
    records = _records(values[0], file.source) if len(values) == 1 else values
    if records and all(isinstance(record, list) for record in records):
        records = [{str(at): cell for at, cell in enumerate(record, 1)} for record in records]
    return _grid(file, lambda: enumerate(records, 1), "record")


def _is_json_lines(file: TextFile) -> bool:
    """Whether the first line is a whole object, and more follows it or the name says so."""
    first, _, rest = file.start(2_000_000).lstrip().partition("\n")
    more = bool(rest.strip()) or file.source.lower().endswith(".jsonl")
    return first.startswith("{") and first.rstrip().endswith("}") and more


def _lines(file: TextFile) -> _Numbered:
    for number, line in enumerate(file.lines(), 1):
        for value in _values(line.rstrip(), file.source, number):
            yield number, value


def _values(text: str, source: str, first_line: int) -> Iterator[Any]:
    position = _after_space(text, 0)
    while position < len(text):
        try:
            value, end = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{source}, line {first_line + error.lineno - 1}: not valid JSON "
                f"({error.msg.removesuffix(' at')} at column {error.colno}). {_SHAPE}"
            ) from error
        except (ValueError, RecursionError) as error:
            line = first_line + text.count("\n", 0, position)
            raise InputError(f"{source}, from line {line}: {error}. {_SHAPE}") from error
        yield value
        position = _after_space(text, end)


def _after_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"an object has the field {excerpt(name)} twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def _records(document: Any, source: str) -> list[Any]:
    """The records of a JSON document, in any of the layouts that tables are saved in."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        return [document]
    lists = [name for name, value in document.items() if _is_list_of(value, dict)]
    splits = [name for name, value in document.items() if _is_list_of(value, list)]
    splits = lists + splits if len(lists + splits) == len(document) else lists
    file, chosen = split_sheet(source)
    if chosen and isinstance(document.get(chosen), list):
        return list(document[chosen])
    if chosen or len(splits) > 1:
        raise InputError(
            f"{file} holds several lists of records: "
            f"{', '.join(map(excerpt, splits or document))}. "
            f"Choose one, as in {file}#{[*document, *splits][-1]}."
        )
    if lists and not all(_is_column(value, document[lists[0]]) for value in document.values()):
        return list(document[lists[0]])
    try:
        return _from_columns(document)
    except (ValueError, TypeError) as error:
        raise InputError(f"{source}: the columns differ in length. {_SHAPE}") from error


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], kind)


def _is_column(value: Any, other: list[Any]) -> bool:
    return isinstance(value, list) and len(value) == len(other)


def _from_columns(document: dict[str, Any]) -> list[Any]:
    values = list(document.values())
    if "columns" in document and _is_list_of(document.get("data"), list):
        return [dict(zip(map(str, document["columns"]), r, strict=True)) for r in document["data"]]
    if len(values) == 1 and _is_list_of(values[0], dict):
        return list(values[0])
    if all(isinstance(value, list) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if all(isinstance(value, dict) for value in values):
        index = dict.fromkeys(key for value in values for key in value)
        if not all(key.isdigit() for key in index):
            return values  # Records under their ids.
        return [{name: column.get(key) for name, column in document.items()} for key in index]
    return [document]


def _grid(file: TextFile, records: Callable[[], _Numbered], unit: str) -> Grid:
    """Go through the records twice, so that a large file is never held whole."""
    keys: dict[str, str] = {}
    for count, (number, record) in enumerate(records(), 1):
        if not isinstance(record, dict):
            raise InputError(f"{file.source}, {unit} {number}: not an object. {_SHAPE}")
        keys.update({name: name_key(name) for name in record if name not in keys})
        check_row_count(file.source, count)
        if len(keys) > _MAX_FIELDS:
            raise InputError(f"{file.source} has more than {_MAX_FIELDS:,} fields. {_SHAPE}")
    header: dict[str, str] = {}
    for name, key in keys.items():
        header.setdefault(key, name.strip())

    def rows() -> Iterator[Row]:
        for number, record in records():
            cells = _cells(record, keys, f"{file.source}, {unit} {number}")
            yield Row(number, tuple(cells.get(key, "") for key in header))

    return Grid(tuple(header.values()), rows(), unit, file.notes)


def _cells(record: dict[str, Any], keys: dict[str, str], where: str) -> dict[str, str]:
    cells: dict[str, str] = {}
    for name, value in record.items():
        text = cell_text(value)
        if cells.setdefault(keys[name], text) != text:
            raise InputError(f"{where}: two fields are named like {excerpt(name)}. Rename one.")
        if not text.isascii() and _SURROGATE.search(text):
            raise InputError(
                f"{where}: {excerpt(name)} holds half of a character (a lone \\ud800 to \\udfff), "
                "which no provider accepts. Remove it."
            )
    return cells
