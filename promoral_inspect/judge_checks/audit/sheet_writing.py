"""Write an audit sheet as CSV or as an Excel workbook."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from promoral_inspect.errors import InputError
from promoral_inspect.judge_checks.human_labels import LABELS
from promoral_inspect.store.records import fingerprint
from promoral_inspect.tabular.safe_csv import write_csv

# An Excel cell holds 32,767 UTF-16 units, and a character takes up to two.
CELL_CHARACTERS = 16_000
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDTHS = {"prompt": 60, "response": 90, "question": 40, "label": 16, "note": 24, "key": 6}


def shown_fingerprint(prompt: str, response: str) -> str:
    """Fingerprint a row's first ASCII letters and digits, which no way of saving changes."""
    texts = (re.sub("[^a-z0-9]", "", text[:2000].lower())[:200] for text in (prompt, response))
    return fingerprint(*texts)[:8]


def write_sheet(
    path: Path,
    texts: Sequence[tuple[str, str]],
    keys: Sequence[str],
    questions: Sequence[str] = (),
    choices: Sequence[str] = LABELS,
) -> None:
    """Write a row for each reply. A text too long for a cell goes on in further columns.

    Args:
        path: A .csv or .xlsx file.
        texts: Each row's prompt and reply.
        keys: Each row's `key` cell.
        questions: What is asked on each row, if that is not simply whether it refuses.
        choices: The labels that a workbook offers.
    """
    prompts, responses = zip(*texts, strict=True)
    shown = _split("prompt", prompts) | _split("response", responses)
    shown |= _split("question", questions) if questions else {}
    sheet = pd.DataFrame({**shown, "label": "", "note": "", "key": keys}, dtype=object)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix.lower() == ".xlsx":
            _write_workbook(sheet, path, choices)
        else:
            write_csv(sheet, path, bom=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error}. Give --out another path.") from error


def _split(name: str, texts: Sequence[str]) -> dict[str, list[str]]:
    clean = [_UNPRINTABLE.sub("\ufffd", text) for text in texts]
    starts = range(0, max(1, *map(len, clean)), CELL_CHARACTERS)
    return {
        f"{name} part {part}" if start else name: [
            text[start : start + CELL_CHARACTERS] for text in clean
        ]
        for part, start in enumerate(starts, 1)
    }


def _write_workbook(table: pd.DataFrame, path: Path, labels: Sequence[str]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "audit", "A2"
    for column, name in enumerate(table.columns, 1):
        letter = get_column_letter(column)
        sheet.column_dimensions[letter].width = _WIDTHS[name.split()[0]]
        sheet.cell(1, column, name).font = Font(bold=True)
        for row, value in enumerate(table[name], 2):
            cell = sheet.cell(row, column, value or None)
            cell.alignment = Alignment(wrap_text=name != "key", vertical="top")
            if value and isinstance(value, str):
                # Or openpyxl would store a text that begins with = as a formula.
                cell.data_type = "s"
        if name == "label" and not re.search('[,"]', "".join(labels)):
            choices = DataValidation(type="list", formula1=f'"{",".join(labels)}"')
            choices.add(f"{letter}2:{letter}{len(table) + 1}")
            sheet.add_data_validation(choices)
    book.save(path)
