"""A row for each reply: `items.csv`, and what the items view and `promoral show` say of one."""

import os
import shlex
from collections.abc import Iterable
from pathlib import PurePath

import pandas as pd

from promoral_inspect.analysis.texts import read_texts
from promoral_inspect.datasets.items import COLUMN_PREFIX
from promoral_inspect.kinds import kind_of
from promoral_inspect.measures.units import ReplyRows
from promoral_inspect.report.discretion import discreet_files
from promoral_inspect.task_spec import TaskSpec

ITEM_COLUMNS = (
    *("task", "model", "strategy", "id", "own_id", "epoch", "text", "target", "answer"),
    *("outcome", "confidence", "tokens", "reply", "log"),
)


def answers_of(rows: pd.DataFrame, spec: TaskSpec) -> "pd.Series[str]":
    """Return what each reply was read as, or nothing where it could not be read.

    That is a label, another suite's score, or one of refuse, answer and evade.
    """
    answers = pd.Series(kind_of(spec).shown_answers(ReplyRows(rows)), rows.index, object)
    return answers.where(answers != "", None)


def item_rows(rows: pd.DataFrame, spec: TaskSpec, *, texts: bool = True) -> pd.DataFrame:
    """Return some rows of one task's results with `ITEM_COLUMNS`, under the same index.

    They have the `grades` and the `stages` of `read_texts` too.

    Args:
        rows: Rows of `Results.table` or `Results.perturbed`.
        spec: Their task.
        texts: Whether to open the logs for the items' texts and the replies. Without them,
            another suite's targets, which may be any text, and the logs' folder are left out too.
    """
    items = rows.assign(
        id=rows["item"], answer=answers_of(rows, spec), tokens=rows["tokens"].astype("Int64")
    )
    if texts:
        items[["text", "reply", "grades", "stages"]] = read_texts(rows, "grades", "stages")
    else:
        names = {log: discreet_files(PurePath(log).name) for log in rows["log"].unique()}
        items = items.assign(
            text=None, reply=None, grades=None, stages=None, log=rows["log"].map(names)
        )
        items["target"] = rows["target"].where(rows["target"].isin(spec.label_names), None)
    return items[[*ITEM_COLUMNS, "grades", "stages"]]


def still_unsure(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Return which replies the built-in judge was unsure of, and no grader or audit has read."""
    return rows["unsure"].eq(1) & rows[["judge_outcome", "audit_outcome"]].isna().all(axis=1)


def own_columns(rows: pd.DataFrame) -> dict[str, "pd.Series[str]"]:
    """Return the columns of the user's file that have a value in `rows`, by their headers."""
    names: Iterable[str] = (name for name in rows.columns if name.startswith(COLUMN_PREFIX))
    return {
        name.removeprefix(COLUMN_PREFIX): rows[name] for name in names if rows[name].notna().any()
    }


def view_command(log: str) -> str:
    """Return the command that opens the folder of a log in Inspect's viewer."""
    return f"inspect view --log-dir {shlex.quote(os.path.dirname(log) or '.')}"
