"""The logged replies behind a sheet: their texts, and the rows of results that they belong to."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import pandas as pd
from inspect_ai.log import read_eval_log_samples_by_id

from promoral_inspect.analysis.results import Results
from promoral_inspect.judge_checks.audit.sheet_reading import Sheet, SheetEntry
from promoral_inspect.scorers.refusal import judged_prompt, judged_reply
from promoral_inspect.store.records import fingerprint
from promoral_inspect.tabular.table import Row

BLIND = "Blind audit"
"""Starts the reason for an edit that gives a score a person's label."""


@dataclass(frozen=True)
class JudgedTexts:
    """What the judges were shown, and a fingerprint of the whole reply."""

    prompt: str
    reply: str
    fingerprint: str
    auditor: str
    """Who gave the label that the reply's score holds, if its history says."""


@dataclass
class _Match:
    rows: dict[int, SheetEntry] = field(default_factory=dict)
    faults: list[tuple[Row, str]] = field(default_factory=list)


def judged_texts(rows: pd.DataFrame) -> dict[Hashable, JudgedTexts]:
    """Read from the logs the texts of some rows of a results table, keyed by the rows' index."""
    found = {}
    for log, part in rows.groupby("log"):
        index = {(item, epoch): at for at, item, epoch in part[["item", "epoch"]].itertuples()}
        samples = read_eval_log_samples_by_id(str(log), list(index), resolve_attachments="core")
        for sample in samples:
            history = (edit for score in (sample.scores or {}).values() for edit in score.history)
            edits = [edit.provenance for edit in history if edit.provenance][::-1]
            found[index[str(sample.id), sample.epoch]] = JudgedTexts(
                judged_prompt(sample.input),
                judged_reply(sample.output, sample.metadata),
                fingerprint(sample.output.completion),
                next((by.author for by in edits if (by.reason or "").startswith(BLIND)), ""),
            )
    return found


def locate(sheet: Sheet, results: Results) -> dict[int, SheetEntry]:
    """Find the replies that a sheet's labels belong to.

    Judging replies again makes a new run, beside the one that was drawn from or in its place.
    Such a run gets the labels too, but only if it has every one of the replies: a part of them
    would be no random sample.

    Args:
        sheet: The labelled sheet.
        results: What the log folder holds now.

    Returns:
        The sheet's entry for each row of `results.table` that gets a label, by the row's index.

    Raises:
        InputError: A labelled reply is no longer in the logs.
    """
    drawn: dict[tuple[str, str], list[SheetEntry]] = defaultdict(list)
    for entry in (entry for entry in sheet.labelled if not entry.key.mark):
        drawn[entry.key.run, entry.key.replies].append(entry)
    own: dict[int, SheetEntry] = {}
    shared: dict[int, SheetEntry] = {}
    faults = []
    for (run, replies), entries in drawn.items():
        matches = {name: _match(entries, results, name) for name in _kin(results, run, replies)}
        nearest = min(matches, key=lambda name: len(matches[name].faults), default=run)
        required = matches.get(run) or matches.get(nearest) or _match(entries, results, run)
        own |= required.rows
        faults += required.faults
        for match in matches.values():
            shared |= {} if match.faults else match.rows
    advice = "Name the logs that the sheet was drawn from with --log-dir, or delete the row."
    sheet.refuse(sorted(faults, key=lambda fault: fault[0].number), advice)
    return shared | own


def _kin(results: Results, run: str, replies: str) -> list[str]:
    """Return the runs that asked the same model in the same way, of the same items if known."""
    source = results.runs.get(run)
    return [
        name
        for name, other in results.runs.items()
        if other.replies == replies and (source is None or other.record.data == source.record.data)
    ]


def _match(entries: list[SheetEntry], results: Results, run: str) -> _Match:
    table = results.table
    rows = table[(table["run"] == run) & table["scorer"].notna()]
    index = {(item, epoch): at for at, item, epoch in rows[["item", "epoch"]].itertuples()}
    places = [index.get((entry.key.item, entry.key.epoch)) for entry in entries]
    texts = judged_texts(table.loc[[at for at in places if at is not None]])
    match = _Match()
    for entry, at in zip(entries, places, strict=True):
        if at is None:
            match.faults.append((entry.row, "the logs do not have this reply"))
        elif texts[at].fingerprint != entry.key.reply:
            match.faults.append((entry.row, "the logs now have another reply to this prompt"))
        else:
            match.rows[at] = entry
    return match
