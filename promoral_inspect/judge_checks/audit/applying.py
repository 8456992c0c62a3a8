"""`promoral audit apply`: write a sheet's labels into the logs."""

import os
from dataclasses import dataclass
from typing import Any

import pandas as pd
from inspect_ai.log import EvalLog, EvalSample, ProvenanceData

from promoral_inspect.analysis.audit_correction import corrected_rates
from promoral_inspect.analysis.marks import opinions, to_show
from promoral_inspect.analysis.results import Results, read_results
from promoral_inspect.errors import InputError
from promoral_inspect.judge_checks.audit.logged_replies import BLIND, judged_texts, locate
from promoral_inspect.judge_checks.audit.sampling import inclusion_probabilities
from promoral_inspect.judge_checks.audit.sheet_reading import (
    UNCHANGED,
    Sheet,
    SheetEntry,
    read_sheet,
)
from promoral_inspect.judge_checks.label.session import Saver, login
from promoral_inspect.judge_checks.score_editing import refresh_metrics, replace_score
from promoral_inspect.kinds.protocol import SKIP
from promoral_inspect.kinds.refusals import REFUSES
from promoral_inspect.scorers.reading import AUDIT_FIELDS, as_score
from promoral_inspect.scorers.refusal import AUDITED
from promoral_inspect.store.folder_lock import FolderLock
from promoral_inspect.store.log_reading import LogFolder
from promoral_inspect.store.log_writing import rewriting
from promoral_inspect.store.records import HumanLabel, Reading
from promoral_inspect.tabular.table import Row


@dataclass(frozen=True)
class AppliedAudit:
    """What a sheet did to the logs.

    Attributes:
        added: Labels on replies that this person had not labelled.
        changed: Labels that replaced the same person's earlier one.
        unchanged: Labels that the logs already had.
        blank: Rows with no label.
        rates: `corrected_rates` of the folder, as it now is.
    """

    log_dir: str
    added: int
    changed: int
    unchanged: int
    blank: int
    rates: pd.DataFrame
    notes: tuple[str, ...]


def apply_audit(
    sheet: str | os.PathLike[str],
    *,
    log_dir: str | os.PathLike[str] | None = None,
    auditor: str | None = None,
) -> AppliedAudit:
    """Write the labels of a whole or half-finished sheet into the logs. Safe to repeat.

    Args:
        sheet: A sheet from `export_audit`, as any spreadsheet saves it. Blank labels are skipped.
        log_dir: Where the logs are, if they have moved since the export.
        auditor: Who labelled. By default, your login name. Another person's labels are kept.

    Returns:
        How many labels were new, and the folder's corrected rates.

    Raises:
        InputError: A row is bad, or the folder is missing or in use. No log was changed.
    """
    read = read_sheet(os.fspath(sheet))
    folder = _folder(read, log_dir)
    with FolderLock(folder):
        results = read_results(folder)
        entries, before, person = locate(read, results), results.table, auditor or login()
        first, said, marks = _by_person(entries, results, person)
        marks += _marks_of_comparison(read, results, person)
        given = opinions(results.marks)
        for row, mark in marks:
            if mark.person == person and mark.label != SKIP:
                said[row] = given.get((mark.question, mark.about), {}).get(person), mark.label
        after = _with_labels(before, first, person)
        notes = _write(LogFolder(folder), read, first, before, after, person)
        known = {(*key, *own) for key, by in given.items() for own in by.items()}
        known |= {
            (m.question, m.about, m.person, m.label) for m in results.marks if m.label == SKIP
        }
        if new := [m for _, m in marks if (m.question, m.about, m.person, m.label) not in known]:
            Saver(LogFolder(folder)).save(new)
    added = sum(was is None for was, _ in said.values())
    changed = sum(was not in (None, now) for was, now in said.values())
    if read.skipped:
        notes.append(
            f"Rows passed over above the last label: {read.skipped:,}. The correction takes the "
            "labelled rows for a random sample, so label those too if they were the hard ones."
        )
    return AppliedAudit(
        folder,
        added,
        changed,
        len(read.labelled) - added - changed,
        len(read.entries) - len(read.labelled),
        corrected_rates(after),
        (*read.table.notes, *notes),
    )


def _folder(sheet: Sheet, log_dir: str | os.PathLike[str] | None) -> str:
    if log_dir is None:
        log_dir = sheet.entries[0].key.log_dir
        others = [entry for entry in sheet.entries if entry.key.log_dir != log_dir]
        faults = [(entry.row, f"it was drawn from {entry.key.log_dir}") for entry in others]
        sheet.refuse(faults, f"The first row is from {log_dir}. Keep each folder's sheet apart.")
    folder = LogFolder(log_dir)
    if not folder.fs.isdir(folder.root):
        raise InputError(
            f"There is no log folder {folder.location}. Say where the logs are now with "
            f"--log-dir. {UNCHANGED}"
        )
    return folder.location


def _by_person(
    entries: dict[int, SheetEntry], results: Results, person: str
) -> tuple[dict[int, SheetEntry], dict[Row, tuple[Any, Any]], list[tuple[Row, HumanLabel]]]:
    """Part the labels that go into scores from those that stand beside another person's.

    Returns:
        The former; for each of their rows, the label before and now; and both people's labels of
        the latter, the first person's first.
    """
    rows = results.table.loc[list(entries)]
    audited = rows[rows["audit_outcome"].notna()]
    history, about = judged_texts(audited), to_show(audited, REFUSES)["about"]
    first, said, marks = {}, {}, []
    for at, row in zip(entries, rows.to_dict("records"), strict=True):
        entry, earlier = entries[at], row["audit_person"] or (at in history and history[at].auditor)
        if not earlier or earlier == person:
            first[at], said[entry.row] = entry, (row["audit_outcome"], entry.label)
            continue
        reply = {"question": REFUSES.key, "about": about[at], "item": row["item"]}
        for who, label in ((earlier, row["audit_outcome"]), (person, entry.label)):
            marks.append((entry.row, HumanLabel(**reply, person=who, label=str(label))))
    return first, said, marks


def _marks_of_comparison(
    sheet: Sheet, results: Results, person: str
) -> list[tuple[Row, HumanLabel]]:
    """Return a comparison's labels, and then a skip for each blank row above the last of them."""
    last = max((entry.key.position for entry in sheet.labelled), default=0)
    blank = [entry for entry in sheet.entries if not entry.label and entry.key.position < last]
    marks = [
        (
            entry.row,
            mark.model_copy(
                update={"label": str(entry.label or SKIP), "person": person, "note": entry.note}
            ),
        )
        for entry in (*sheet.labelled, *blank)
        if (mark := entry.key.mark)
    ]
    items, units = set(results.table["item"]), set(results.table["unit"])
    lost = [row for row, mark in marks if mark.item not in items and mark.unit not in units]
    advice = "Name the logs that the sheet was drawn from with --log-dir, or delete the row."
    sheet.refuse([(row, "the logs do not have this item") for row in lost], advice)
    return marks


def _with_labels(table: pd.DataFrame, entries: dict[int, SheetEntry], person: str) -> pd.DataFrame:
    table = table.copy()
    for index, entry in entries.items():
        # A reply that was audited before stays in the sample that first drew it.
        if pd.isna(table.at[index, "audit_stratum"]):
            table.at[index, "audit_person"] = person
            table.at[index, "audit_round"] = entry.key.round
            table.at[index, "audit_stratum"] = entry.key.stratum
            table.at[index, "audit_stratum_size"] = entry.key.stratum_size
        table.at[index, "audit_outcome"] = table.at[index, "outcome"] = str(entry.label)
    touched = table["run"].isin(table.loc[list(entries), "run"])
    audited = table[touched & table["audit_stratum"].notna()]
    table.loc[audited.index, "audit_probability"] = inclusion_probabilities(audited)
    return table


def _write(
    folder: LogFolder,
    sheet: Sheet,
    entries: dict[int, SheetEntry],
    before: pd.DataFrame,
    after: pd.DataFrame,
    author: str,
) -> list[str]:
    old, new = before[list(AUDIT_FIELDS)], after[list(AUDIT_FIELDS)]
    differs = ((old != new) & new.notna()).any(axis=1)
    notes: list[str] = []
    with rewriting(folder) as rewrite:
        for address, rows in after[differs].groupby("log"):
            log = rewrite.read(str(address))
            samples = {(str(sample.id), sample.epoch): sample for sample in log.samples or []}
            for index, row in zip(rows.index, rows.to_dict("records"), strict=True):
                relabelled = row["audit_outcome"] != before.at[index, "audit_outcome"]
                provenance = _provenance(sheet, entries[index] if relabelled else None, author)
                _edit(log, samples[row["item"], row["epoch"]], row, provenance)
            notes += refresh_metrics(log, str(address))
            rewrite.write(str(address), log)
    return notes


def _provenance(sheet: Sheet, entry: SheetEntry | None, author: str) -> ProvenanceData:
    where = {"sheet": os.path.basename(sheet.table.source)}
    if entry is None:
        reason = "More replies were audited, which changed this one's inclusion probability."
        return ProvenanceData(author=author, reason=reason, metadata=where)
    reason = f"{BLIND}: {entry.note}" if entry.note else f"{BLIND}."
    return ProvenanceData(author=author, reason=reason, metadata=where | {"row": entry.row.number})


def _edit(log: EvalLog, sample: EvalSample, row: dict[Any, Any], by: ProvenanceData) -> None:
    score = (sample.scores or {})[row["scorer"]]
    metadata = (score.metadata or {}) | {name: row[name] for name in ("outcome", *AUDIT_FIELDS)}
    explanation = AUDITED + (score.explanation or "").removeprefix(AUDITED)
    new = as_score(Reading.model_validate(metadata), explanation)
    new.metadata = metadata | (new.metadata or {})
    replace_score(log, sample, row["scorer"], new, by)
