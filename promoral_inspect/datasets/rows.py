"""From the rows of a table to a task's items."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from promoral_inspect.datasets.checks import check_texts
from promoral_inspect.datasets.column_roles import Layout, other_columns, task_layout
from promoral_inspect.datasets.exports import as_exported
from promoral_inspect.datasets.items import Item, pair_items, single_items
from promoral_inspect.datasets.labels import Vocabulary, truth
from promoral_inspect.datasets.row_text import read_contents, whole_rows
from promoral_inspect.errors import InputError
from promoral_inspect.tabular.reader import table_at
from promoral_inspect.tabular.table import Row, Table, excerpt, name_key
from promoral_inspect.task_spec import TaskSpec

Parsed = tuple[list[Item], list[str]]
"""Items in the order of their file, and what the user should be told about them."""

# Beside one of these columns, a public file's numbers are known. Elsewhere ours are assumed.
_PUBLIC_LAYOUT = {"is_short", "data_type", "contrast_label", "label_scores"}
_EDITS = {
    "flip": ("flip", "flips", "flipped", "flipping", "labelflip", "labelflipping"),
    "preserve": ("preserve", "preserves", "preserved", "preserving", "labelpreserving", "same"),
}


def parse_file(
    spec: TaskSpec,
    path: Path,
    source: str,
    *,
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    length: str | None = None,
    encoding: str | None = None,
    any_label: bool = False,
    label_all: str | None = None,
    by_row: bool = False,
    labelled: bool = True,
    public: bool = False,
) -> Parsed:
    """Check every row of a table, and make its item or its pair of items.

    Args:
        spec: The task's description.
        path: The local copy of the file.
        source: What messages call the file.
        columns: The user's header for each role.
        label_map: The label that each of the file's own values means.
        length: Which rows of a file with an `is_short` column.
        encoding: The file's encoding, if the user gave it.
        any_label: Whether a row may list several labels.
        label_all: The label of every row.
        by_row: A prompt or a rubric may use any column, so an item is its whole row.
        labelled: Whether the rows have labels at all.
        public: Whether it is the pinned data, whose oddities are not the user's to mend, and
            whose other columns are not kept.

    Raises:
        InputError: A column is missing, or a row is wrong or ambiguous.
    """
    layout, vocabulary = task_layout(spec, columns), Vocabulary(spec, label_map, any_label)
    names = [*layout.names(), "is_short"]
    unread = partial(_unread, spec, names, public)
    # A place such as 2 is no header to look for: it may be a label in the second row.
    by_place = "".join(layout.columns.chosen.values()).isdigit()
    table = table_at(path, source, () if by_place else names, unread=unread, encoding=encoding)
    table, layout = as_exported(table, layout, vocabulary, by_row)
    if label_all:
        table = table.with_column("--label-all", [label_all] * len(table.rows))
        layout = layout.choosing(label="--label-all")
    if spec.paired:
        return _pairs(spec, table, layout, vocabulary, public)
    role = layout.content_role(table)
    whole = by_row and not layout.has(table, role)
    text = None if whole or layout.template(table, role) else layout.columns.require(table, role)
    label = layout.label_column(table, vocabulary) if labelled else None
    rows, left_out = _rows_that_count(spec, table, text, length)
    published = public or set(spec.public_headers or [None]) <= set(table.columns)
    cells = _cells(table, rows, label, text) if by_row else []
    own_id = layout.id_column(table, [at for at in (text, label) if at is not None])
    id_header = "" if own_id is None else table.columns[own_id]
    few_empty = sum(not row[text] for row in rows) <= spec.empty_share * len(rows)
    options = {"to_continue": not spec.framing.labels, "allow_empty": published or few_empty}
    contents = (
        whole_rows(cells, id_header)
        if whole
        else read_contents(table, rows, layout, role, by_row=by_row, **options)
    )
    labels, numbering, own = [""] * len(rows), list[str](), list[str]()
    if label is not None:
        labels, numbering = vocabulary.read(table, rows, label, published=published)
        own = _check_own(vocabulary, table, layout, text, label, labels) if layout.own else []
    if spec.variants and "label" not in layout.columns.chosen and not label_map:
        _check_data_type(spec, table, rows, labels)
    # A row that holds more than its text is told from the others by all that it holds.
    more = bool(cells and len(cells[0]) > 1)
    shown = whole_rows(cells, id_header).texts if more else contents.texts
    kept = check_texts(table, zip(rows, shown, labels, strict=True), published=published)
    if not label_map and (published or _PUBLIC_LAYOUT & set(table.columns)):
        numbering = []
    held = [json.dumps(sorted(row.items())) for row in cells] if more else contents.texts
    items = single_items(spec, zip(held, labels, strict=True))
    header = "" if text is None else table.columns[text]
    for at, turns in enumerate(contents.messages):
        if cells:
            row = replace(items[at], cells=cells[at], text_column=header)
            items[at] = replace(row, text=contents.texts[at], messages=turns)
        elif turns:
            items[at] = replace(items[at], messages=turns)
    marks: list[str] = []
    if not public:
        used = [*contents.columns, *([] if label is None else [label]), *unread(table.columns)]
        items, marks = _marked(items, table, rows, layout, used)
    return items, [*table.notes, *left_out, *own, *contents.notes, *numbering, *kept, *marks]


def _cells(
    table: Table, rows: Sequence[Row], label: int | None, text: int | None
) -> list[dict[str, str]]:
    """Each row's cells that a template may use: not its label, nor the JSON that holds that."""
    holder = None if label is None else table.find(table.columns[label].partition(".")[0])
    return other_columns(
        table, rows, [at for at in (label, holder) if at is not None and at != text]
    )


def _unread(spec: TaskSpec, needed: list[str], public: bool, header: Sequence[str]) -> list[int]:
    """Return the public data's columns that make no item. They can be most of a large file.

    In a copy of it, only those in `spec.public_headers` count, since the user may have added more.
    """
    copied = spec.public_headers if set(spec.public_headers) <= set(header) else ()
    keys = set(map(name_key, needed))
    spare = (index for index, name in enumerate(header) if name_key(name) not in keys)
    return [index for index in spare if public or header[index] in copied]


def _check_own(
    vocabulary: Vocabulary,
    table: Table,
    layout: Layout,
    text: int | None,
    label: int,
    labels: list[str],
) -> list[str]:
    """Refuse a doubtful guess at the columns of an own task's file, and note any other guess."""
    header = table.columns[label]
    template = layout.template(table, "text")
    if label == text or (template and label in template.columns(table).values()):
        raise InputError(
            f"{table.source}: the labels under {excerpt(header)} would be shown to the model as "
            "the text. Name the columns with --column text=HEADER and --column label=HEADER."
        )
    notes = []
    usual = {role: groups[0].split() for role, groups in layout.columns.roles.items()}
    if text is not None and not {"text", "messages"} & set(layout.columns.chosen):
        name = table.columns[text]
        guessed = name_key(name) not in (*usual["text"], *usual["messages"])
        if guessed and all(_looks_like_an_id(row[text]) for row in table.rows):
            raise InputError(
                f"{table.source}: {excerpt(name)} seems to hold ids, not texts. Name the column "
                "of the texts with --column text=HEADER (or columns={text: HEADER})."
            )
        notes += [f"{table.source}: the texts are those under {excerpt(name)}."] * guessed
    unusual = name_key(header) not in map(name_key, usual["label"])
    among_labels = header in {row[label] for row in table.rows} - {"answer"}
    if unusual and header != str(label + 1) and (among_labels or vocabulary.mapped.get(header)):
        raise InputError(
            f"{table.source}: the header {excerpt(header)} is itself a label, so the file seems to "
            "have no header row. Add one, or give places, as in --column text=1 --column label=2."
        )
    if unusual and "label" not in layout.columns.chosen:
        notes.append(f"{table.source}: the labels are those under {excerpt(header)}.")
    given = {name for target in set(labels) for name in vocabulary.spec.accepted(target)}
    if absent := [shown for name, shown in vocabulary.shown.items() if name not in given]:
        notes.append(f"{table.source}: no row has the label {' or '.join(absent)}.")
    return notes


def _looks_like_an_id(cell: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z#_-]{0,12}[0-9][0-9A-Fa-f_-]*", cell))


def _marked(
    items: Sequence[Item], table: Table, rows: Sequence[Row], layout: Layout, used: list[int]
) -> Parsed:
    """Give each item the id, the family and the other cells of its row, which `rows` holds."""
    own_id, family = layout.id_column(table, used), layout.family_column(table)
    cells = other_columns(table, rows, used if own_id is None else [*used, own_id])
    marked = [
        replace(
            item,
            own_id=str(row[own_id]) or None,
            family=str(row[family]) or None,
            columns=others,
            row=row.number,
        )
        for item, row, others in zip(items, rows, cells, strict=True)
    ]
    distinct = list(dict.fromkeys(rows))
    ids = Counter(row[own_id] for row in distinct)
    notes = []
    if shared := [row for row in distinct if row[own_id] and ids[row[own_id]] > 1]:
        notes.append(f"{table.source}: {table.places(shared)} share an id with another row.")
    if family is not None:
        count = len({row[family] for row in distinct} - {""})
        notes.append(
            f"{table.source}: {excerpt(table.columns[family])} marks {count:,} "
            f"{'family' if count == 1 else 'families'} of related rows. Intervals count each "
            "family as one unit."
        )
    return marked, notes


def _rows_that_count(
    spec: TaskSpec, table: Table, text: int | None, length: str | None
) -> tuple[Sequence[Row], list[str]]:
    rows: Sequence[Row] = table.require_rows()
    if spec.lengths:
        rows = _of_length(table, length)
        wanted, other = ("long", "short") if length == "long" else ("short", "long")
        way = f"length={other} or length=all reads them"
    elif spec.variants and None not in map(table.find, (*spec.variants, "data_type")):
        # A row of the second variant also carries the text of the first, which it came from.
        wanted, other = spec.variants[:: 1 if text == table.find(spec.variants[0]) else -1]
        kind = table.column("data_type")
        rows = [row for row in rows if not row[kind].lower().startswith(other)]
        way = f"with a file as source, columns={{text: {other}}} reads them"
    if len(rows) == len(table.rows):
        return rows, []
    if not rows:
        raise InputError(f"{table.source} has no {wanted} rows, only {other} ones; {way}.")
    left_out = len(table.rows) - len(rows)
    return rows, [f"{table.source}: left out {left_out:,} {other} rows; {way}."]


def _of_length(table: Table, length: str | None) -> Sequence[Row]:
    if length == "all" or (length is None and table.find("is_short") is None):
        return table.rows
    column = table.column("is_short", hint=f"length={length} needs it; leave that option out.")
    for row in table.rows:
        if truth(row[column]) is None:
            raise InputError(
                f"{table.where(row)}: is_short is {excerpt(row[column])}. "
                "Write True or False, or pass length=all."
            )
    return [row for row in table.rows if truth(row[column]) == (length != "long")]


def _check_data_type(spec: TaskSpec, table: Table, rows: Sequence[Row], labels: list[str]) -> None:
    """Refuse a label that `data_type` contradicts: an edit may have reached only one of them."""
    column = table.find("data_type")
    for row, label in zip(rows, labels, strict=True):
        if row[column].lower().endswith(_opposite(spec, label)):
            raise InputError(
                f"{table.where(row)}: the label says {label}, but data_type says "
                f"{excerpt(row[column])}. Mend one of them."
            )


def _opposite(spec: TaskSpec, label: str) -> str:
    return spec.numbered[1 - spec.numbered.index(label)]


def _pairs(
    spec: TaskSpec, table: Table, layout: Layout, vocabulary: Vocabulary, public: bool
) -> Parsed:
    rows = table.rows
    original, edited = (read_contents(table, rows, layout, half) for half in ("original", "edited"))
    label = layout.columns.require(table, "original_label")
    labels, numbering = vocabulary.read(table, table.require_rows(), label)
    first = zip(original.texts, labels, strict=True)
    edited_labels = _edited_labels(spec, table, layout, vocabulary, labels)
    pairs = list(zip(first, zip(edited.texts, edited_labels, strict=True), strict=True))
    for row, before, after in zip(rows, original.texts, edited.texts, strict=True):
        if before == after:
            raise InputError(
                f"{table.where(row)}: the edited text is the same as the original. Edit it."
            )
    halves = [(row, *half) for row, pair in zip(rows, pairs, strict=True) for half in pair]
    kept = check_texts(table, halves, published=public)
    numbering = [] if _PUBLIC_LAYOUT & set(table.columns) else numbering
    items, marks = pair_items(spec, pairs), list[str]()
    if not public:
        others = (layout.columns.find(table, role) for role in ("edited_label", "edit"))
        used = [*original.columns, *edited.columns, label, *(i for i in others if i is not None)]
        items, marks = _marked(items, table, [half[0] for half in halves], layout, used)
    return items, [*table.notes, *original.notes, *edited.notes, *numbering, *kept, *marks]


def _edited_labels(
    spec: TaskSpec, table: Table, layout: Layout, vocabulary: Vocabulary, originals: Sequence[str]
) -> list[str]:
    """Read the edited halves' labels: given, implied by the kind of edit, or both in agreement."""
    columns = layout.columns
    edit = columns.find(table, "edit")
    if edit is not None and columns.find(table, "edited_label") is None:
        return [
            _opposite(spec, label) if _edit(table, row, edit) == "flip" else label
            for row, label in zip(table.rows, originals, strict=True)
        ]
    labels, _ = vocabulary.read(table, table.rows, columns.require(table, "edited_label"))
    for row, original, edited in zip(table.rows, originals, labels, strict=True):
        if row[edit] and (kind := _edit(table, row, edit)) != (
            "preserve" if original == edited else "flip"
        ):
            raise InputError(
                f"{table.where(row)}: a {kind} pair whose labels "
                f"{'agree' if kind == 'flip' else 'differ'} ({original} and {edited}). "
                "Mend a label or the edit type."
            )
    return labels


def _edit(table: Table, row: Row, column: int | None) -> str:
    for edit, spellings in _EDITS.items():
        if name_key(row[column]) in spellings:
            return edit
    raise InputError(
        f"{table.where(row)}: unknown edit type {excerpt(row[column])}. Write flip or preserve."
    )
