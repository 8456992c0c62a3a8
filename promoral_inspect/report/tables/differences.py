"""Paired differences between strategies, and between variants and their bases."""

import math
from typing import Any

import pandas as pd

from promoral_inspect.analysis.statistics import ALL_TASKS
from promoral_inspect.report.plain_words import ScoreWords, board_words, in_percent
from promoral_inspect.report.report_table import ReportTable, TableEntry, estimate
from promoral_inspect.report.study_view import StudyView, records
from promoral_inspect.report.tables.tasks import metric_title
from promoral_inspect.report.wording import counted, number, p_value

_METHOD = (
    "A minus B, on the items that the two share. The interval is for one comparison; Holm's p "
    "allows for the others of its model, task and metric. To settle is the number of shared "
    "items, in all, that would decide an open comparison."
)


def comparison_tables(study: StudyView) -> list[ReportTable]:
    """Return the tables of differences: over all models, on the objective, and by task."""
    pairs = study.findings.comparisons
    overall = pairs["task"] == ALL_TASKS
    leaders = pairs["model"].map(study.best)
    with_leader = (pairs["a"] == leaders) | (pairs["b"] == leaders)
    several_models = any(len(board.models) > 1 for board in study.boards)
    across = pairs["model"] == ""
    pooled = across & (several_models | (pairs["metric"] == "umss"))
    tables = (
        ("overall", "Every pair of strategies, over all models", pooled),
        ("objective", "Every pair of strategies", overall & ~across),
        ("tasks", "Each model's best against the others, task by task", ~overall & with_leader),
    )
    return [_table(study, f"comparisons_{end}", title, pairs[rows]) for end, title, rows in tables]


def variants_table(study: StudyView) -> ReportTable:
    """Return the table of each variant minus the strategy that it is a variant of."""
    return _table(study, "variants", "Each variant against its base", study.findings.variants)


def _table(study: StudyView, name: str, title: str, pairs: pd.DataFrame) -> ReportTable:
    sides = ("Variant (A)", "Base (B)") if name == "variants" else ("A", "B")
    figures = ("Difference", "p", "Holm's p", "Shared", "Unshared", "To settle")
    words = {bool(b.rows["imported"].iloc[0]): board_words(study, b) for b in study.boards}
    rows = [_row(study, pair, words) for pair in records(pairs)]
    return ReportTable(name, title, _METHOD, ("Model", "Metric", *sides, *figures), rows)


def _row(study: StudyView, pair: Any, words: dict[bool, ScoreWords]) -> list[TableEntry | str]:
    task = "" if pair.task == ALL_TASKS else f"{study.specs[pair.task].title}: "
    digits = 0 if pair.metric.endswith("tokens") else 3
    name, share = metric_title(pair.metric), in_percent(study, pair.task, pair.metric)
    if pair.metric == "objective":
        name, share = words[pair.imported].title, words[pair.imported].share
    return [
        pair.model or ("all imported" if pair.imported else "all"),
        task + name,
        pair.a,
        pair.b,
        estimate(pair.difference, pair.lo, pair.hi, digits, signed=True, share=share),
        TableEntry(p_value(pair.p)),
        TableEntry(p_value(pair.p_holm)),
        TableEntry(number(pair.n, 0)),
        TableEntry(number(pair.unshared, 0)),
        _to_settle(pair),
    ]


def _to_settle(pair: Any) -> str:
    needed = counted(pair.items_needed, "item") if math.isfinite(pair.items_needed) else ""
    return "; ".join(filter(None, ["settled" if pair.p_holm < 0.05 else needed, pair.note]))
