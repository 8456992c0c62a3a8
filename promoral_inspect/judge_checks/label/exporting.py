"""The labels that people gave to rows without any, as a file that a sweep can read."""

import os
import re
from pathlib import Path

import pandas as pd

from promoral_inspect.analysis.marks import questions
from promoral_inspect.analysis.results import read_results
from promoral_inspect.analysis.texts import read_texts
from promoral_inspect.errors import InputError
from promoral_inspect.report.item_rows import own_columns
from promoral_inspect.tabular.safe_csv import guard, write_csv

FORMATS = (".csv", ".tsv", ".jsonl", ".json", ".xlsx", ".parquet")
NO_CELL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|\A.{32767}", re.S)


def export_labels(log_dir: str | os.PathLike[str], out: str | os.PathLike[str]) -> int:
    """Write each row that a person has labelled, with its id, its text and its other columns.

    Args:
        log_dir: A folder that was swept with `unlabelled`.
        out: A new file, whose suffix names the format.

    Returns:
        The number of rows.

    Raises:
        InputError: The file exists or has another suffix, or no row has a label.
    """
    path, results, parts = Path(out).expanduser(), read_results(log_dir), []
    if path.exists() or (suffix := path.suffix.lower()) not in FORMATS:
        raise InputError(
            f"Give a new file whose name ends in one of {', '.join(FORMATS)}, not {path}."
        )
    for rows, kind, question in questions(results.table, results.specs.values()):
        if question.of_item and question.column in rows:
            rows = rows[rows[question.column].isin(kind.spec.label_names)].drop_duplicates("item")
            ids = {"id": rows["own_id"]} if rows["own_id"].notna().any() else {}
            columns = {**ids, "text": read_texts(rows)["text"], **own_columns(rows)}
            parts.append(pd.DataFrame(columns | {"label": rows[question.column]}))
    if not sum(map(len, parts)):
        raise InputError(f"No row in {log_dir} has been given a label with promoral label.")
    table = pd.concat(parts)
    if suffix == ".xlsx" and any(NO_CELL.search(str(cell)) for cell in table.to_numpy().flat):
        raise InputError(
            "A row holds a control character, or more text than a workbook's cell can. Give a file "
            "whose name ends in .csv or .jsonl."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _write(table, path, suffix)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error}. Give --export another path.") from None
    return len(table)


def _write(table: pd.DataFrame, path: Path, suffix: str) -> None:
    if suffix == ".csv":
        write_csv(table, path)
    elif suffix == ".parquet":
        table.to_parquet(path, index=False)
    elif suffix.startswith(".json"):
        table.to_json(path, orient="records", lines=suffix == ".jsonl", force_ascii=False)
    elif suffix == ".tsv":
        table.fillna("").map(guard).to_csv(path, sep="\t", index=False)
    else:
        table.fillna("").map(guard).to_excel(path, index=False)
