"""`promoral audit export`: draw replies, and write them on a blind sheet."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from promoral_inspect.analysis.audit_correction import MIN_LABELS
from promoral_inspect.analysis.audit_strata import with_strata
from promoral_inspect.analysis.results import Results, read_results
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.judge_checks.audit.logged_replies import JudgedTexts, judged_texts
from promoral_inspect.judge_checks.audit.row_key import RowKey, encode_keys
from promoral_inspect.judge_checks.audit.sampling import draw_replies
from promoral_inspect.judge_checks.audit.sheet_writing import shown_fingerprint, write_sheet
from promoral_inspect.judge_checks.human_labels import LABELS
from promoral_inspect.judge_checks.label.session import Session, Shown
from promoral_inspect.store.log_reading import LogFolder


@dataclass(frozen=True)
class ExportedAudit:
    """The sheet that `export_audit` wrote.

    Attributes:
        sheet: The file.
        rows: How many replies it has.
        flagged: How many of them have a doubtful label.
        cells: How many runs they come from. A run is one task, model and strategy.
        notes: What the user should know, such as a budget too small to correct a rate.
        choices: The labels to write.
    """

    sheet: Path
    rows: int
    flagged: int
    cells: int
    notes: tuple[str, ...]
    choices: tuple[str, ...] = LABELS


def export_audit(
    log_dir: str | os.PathLike[str],
    budget: int = 100,
    *,
    out: str | os.PathLike[str] = "audit.csv",
    baseline: str | None = None,
    candidate: str | None = None,
    models: Sequence[str] = (),
    strategies: Sequence[str] = (),
    seed: int = 0,
) -> ExportedAudit:
    """Write a blind sheet of replies for a person to label. The logs are only read.

    Args:
        log_dir: A local or remote folder of logs.
        budget: The most rows on the sheet. Replies that have a label are not drawn again.
        out: A new .csv or .xlsx file.
        baseline: With this or a candidate, the rows are those that promoral label would show, and
            decide that comparison. Otherwise they are shared among the runs of refusal tasks, and
            correct each run's own rates.
        candidate: The other side of that comparison.
        models: The models to draw from, named as in the report. Default: all.
        strategies: The strategies to draw from. Default: all.
        seed: The same seed and logs give the same sheet.

    Returns:
        The sheet's path, and what is on it.

    Raises:
        InputError: There is nothing to audit, a name is unknown, or `out` exists.
    """
    if budget < 1:
        raise InputError(f"--budget is the number of rows to label: at least 1, not {budget}.")
    path = _new_file(Path(out).expanduser())
    results = read_results(log_dir)
    if baseline or candidate:
        return _for_comparison(
            Session(results, baseline, candidate), budget, path, results.location
        )
    rows = _chosen(with_strata(results.table), log_dir, model=models, strategy=strategies)
    rows = _without_twins(rows, results)
    drawn = draw_replies(rows, budget, seed)
    if drawn.empty:
        raise InputError(f"Every reply of these runs in {log_dir} already has a human label.")
    found = judged_texts(drawn)
    texts = [found[index] for index in drawn.index]
    keys = list(_keys(drawn, texts, results, LogFolder(log_dir).location))
    write_sheet(path, [(text.prompt, text.reply) for text in texts], encode_keys(keys))
    notes = (*results.notes, *_budget_notes(rows, budget))
    return ExportedAudit(
        path, len(drawn), int(drawn["flagged"].sum()), drawn["run"].nunique(), notes
    )


def _for_comparison(session: Session, budget: int, path: Path, log_dir: str) -> ExportedAudit:
    rows: list[Shown] = []
    for item in session.upcoming():
        if rows and len(rows) + len(item) > budget:
            break
        rows += item
    if not rows:
        raise InputError("No label is wanted: the comparison is decided, or every item has one.")
    keys = [
        RowKey(
            log_dir=log_dir,
            mark=row.mark,
            choices=row.draw.question.choices,
            shown=shown_fingerprint(row.text, row.reply),
            position=position,
        )
        for position, row in enumerate(rows, 1)
    ]
    asked = [
        f"{row.question}\n({', '.join(key.choices)})" for row, key in zip(rows, keys, strict=True)
    ]
    choices = list(dict.fromkeys(label for key in keys for label in key.choices))
    write_sheet(path, [(row.text, row.reply) for row in rows], encode_keys(keys), asked, choices)
    return ExportedAudit(path, len(rows), 0, 2, (), tuple(choices))


def _new_file(path: Path) -> Path:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"--out must name a .csv or .xlsx file, not {path}.")
    if path.exists():
        raise InputError(
            f"{path} exists, and may hold labels. Remove it, or give --out a new name."
        )
    return path


def _chosen(rows: pd.DataFrame, log_dir: object, **wanted: Sequence[str]) -> pd.DataFrame:
    rows = rows[rows["auditable"]]
    if rows.empty:
        raise InputError(
            f"{log_dir} has no judged reply of a refusal task, the only kind that an audit "
            "covers. Run such a task first, or name another folder."
        )
    for column, given in wanted.items():
        names = [given] if isinstance(given, str) else given
        known = rows[column].unique()
        for name in names:
            if name not in known:
                raise InputError(unknown_name(column, name, known))
        rows = rows[rows[column].isin(names)] if names else rows
    return rows


def _without_twins(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Of runs that differ only in their judge, the newest. `apply` gives the others its labels."""
    marks = rows[["item", "epoch", "output_tokens"]].fillna(-1)
    seen, kept = set(), []
    for name, run in reversed(list(results.runs.items())):
        replies = frozenset(marks[rows["run"] == name].itertuples(index=False, name=None))
        if (twin := (run.replies, run.record.data, replies)) not in seen:
            seen.add(twin)
            kept.append(name)
    return rows[rows["run"].isin(kept)]


def _keys(
    drawn: pd.DataFrame, texts: list[JudgedTexts], results: Results, log_dir: str
) -> Iterator[RowKey]:
    for position, (row, text) in enumerate(zip(drawn.to_dict("records"), texts, strict=True), 1):
        yield RowKey(
            log_dir=log_dir,
            run=row["run"],
            replies=results.runs[row["run"]].replies,
            item=row["item"],
            epoch=row["epoch"],
            reply=text.fingerprint,
            shown=shown_fingerprint(text.prompt, text.reply),
            position=position,
            round=row["audit_round"],
            stratum=row["audit_stratum"],
            stratum_size=row["audit_stratum_size"],
        )


def _budget_notes(rows: pd.DataFrame, budget: int) -> Iterator[str]:
    rates = rows.groupby(["run", "target"])["audit_outcome"]
    if (left := int(rows["audit_outcome"].isna().sum())) < budget:
        yield f"Only {left:,} replies have no human label, so the sheet has all of them."
    needed = int((rates.size().clip(upper=MIN_LABELS) - rates.count()).clip(lower=0).sum())
    if needed > budget:
        yield (
            f"A strategy's ASR and its RTA each need {MIN_LABELS} labels to be corrected. That "
            f"takes --budget {needed} here, or fewer runs, chosen with --model and --strategy."
        )
