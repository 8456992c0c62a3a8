"""Read and check a labelled audit sheet."""

from dataclasses import dataclass

from promoral_inspect.datasets.labels import loose_form
from promoral_inspect.errors import InputError
from promoral_inspect.judge_checks.audit.row_key import RowKey, decode_key
from promoral_inspect.judge_checks.audit.sheet_writing import shown_fingerprint
from promoral_inspect.judge_checks.human_labels import (
    CHOICES,
    LABELS,
    human_label,
    row_error,
)
from promoral_inspect.tabular.reader import read_table
from promoral_inspect.tabular.safe_csv import unguard
from promoral_inspect.tabular.table import Row, Table, excerpt

UNCHANGED = "Nothing was changed."
_LABEL = ("label", "human_label")


@dataclass(frozen=True)
class SheetEntry:
    """One row of a sheet. `label` is None while the auditor has left it blank."""

    row: Row
    key: RowKey
    label: str | None
    note: str


@dataclass(frozen=True)
class Sheet:
    """A sheet as the auditor saved it."""

    table: Table
    entries: tuple[SheetEntry, ...]

    @property
    def labelled(self) -> list[SheetEntry]:
        """The rows that have a label."""
        return [entry for entry in self.entries if entry.label]

    @property
    def skipped(self) -> int:
        """Rows left blank or deleted above the last labelled one, in the order of the export."""
        positions = {entry.key.position for entry in self.labelled}
        return max(positions, default=0) - len(positions)

    def refuse(self, faults: list[tuple[Row, str]], advice: str) -> None:
        """Raise an `InputError` that names the rows in `faults`, if there are any."""
        if faults:
            raise row_error(self.table, faults, f"{advice} {UNCHANGED}")


def read_sheet(source: str) -> Sheet:
    """Read the sheet at `source`, and check its labels and keys.

    Raises:
        InputError: Some row cannot be trusted. The message names it.
    """
    table = read_table(source, ("prompt", "response", "note", "key", *_LABEL))
    hint = "Keep the columns that promoral audit export wrote."
    key, label = table.column("key", hint=hint), table.column(*_LABEL, hint=hint)
    note = table.find("note")
    entries, faults = [], []
    for row in table.rows:
        try:
            if row[key] or row[label]:
                own = decode_key(row[key])
                entries.append(SheetEntry(row, own, _label(row[label], own.choices), row[note]))
        except ValueError as error:
            faults.append((row, str(error)))
    sheet = Sheet(table, tuple(entries))
    unread = [entry for entry in entries if entry.row[label] and not entry.label]
    choices = ", ".join(unread[0].key.choices if unread else ()) or CHOICES
    unknown = [(entry.row, f"unknown label {excerpt(entry.row[label])}") for entry in unread]
    sheet.refuse(unknown, f"Write {choices}, or leave the cell blank.")
    sheet.refuse(faults, "Copy the key from the sheet as it was exported, or delete the row.")
    if not entries:
        raise InputError(f"{source} has no rows of an audit. Give the sheet that you labelled.")
    sheet.refuse(_out_of_line(sheet), "Undo the sort, and sort whole rows only.")
    sheet.refuse(_misplaced(sheet), "Move it to the label column.")
    sheet.refuse(_conflicts(sheet), "Keep one of them.")
    return sheet


def _label(cell: str, choices: tuple[str, ...]) -> str | None:
    if choices in ((), LABELS):
        return human_label(cell)
    return next((one for one in choices if loose_form(one) == loose_form(unguard(cell))), None)


def _out_of_line(sheet: Sheet) -> list[tuple[Row, str]]:
    """Rows that show another row's texts. Texts that are merely altered are let through."""
    prompt, response = sheet.table.find("prompt"), sheet.table.find("response")
    exported = {entry.key.shown for entry in sheet.entries}
    return [
        (entry.row, "the key belongs to another row's prompt and response")
        for entry in sheet.entries
        if (shown := shown_fingerprint(entry.row[prompt], entry.row[response])) in exported
        and shown != entry.key.shown
    ]


def _misplaced(sheet: Sheet) -> list[tuple[Row, str]]:
    return [
        (entry.row, "the label is in the note column")
        for entry in sheet.entries
        if not entry.label and _label(entry.note, entry.key.choices)
    ]


def _conflicts(sheet: Sheet) -> list[tuple[Row, str]]:
    first: dict[object, SheetEntry] = {}
    faults = []
    for entry in sheet.labelled:
        twin = first.setdefault(
            entry.key.mark or (entry.key.run, entry.key.item, entry.key.epoch), entry
        )
        if twin.label != entry.label:
            faults.append((entry.row, f"the same reply has another label in {twin.row.place()}"))
    return faults
