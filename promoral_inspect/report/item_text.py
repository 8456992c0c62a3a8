"""One item with every reply to it, as `promoral show` prints it."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from promoral_inspect.analysis.results import read_results
from promoral_inspect.datasets.items import COLUMN_PREFIX
from promoral_inspect.errors import InputError
from promoral_inspect.kinds import kind_of
from promoral_inspect.report.item_rows import item_rows, own_columns, view_command
from promoral_inspect.report.study_view import all_replies, records
from promoral_inspect.report.wording import counted, listed, printable
from promoral_inspect.task_spec import TaskSpec


def find_item(
    log_dir: str, id: str, score: Sequence[str] | None = None, lower_is_better: bool = False
) -> list[tuple[TaskSpec, pd.DataFrame]]:
    """Read one item, even a harmful one, with every reply to it.

    Args:
        log_dir: A local or remote folder of logs.
        id: The id in your file, the id in the logs, or the start of the latter.
        score: One or several scores of other suites' tasks, each [TASK=]NAME[:lower|:higher].
        lower_is_better: The direction of those that are given none.

    Returns:
        For each item of that name, its task and its rows: the columns of `items.csv`, then
        `perturbation` and the columns of the user's file.

    Raises:
        InputError: If no item has that name, or several ids start with it.
    """
    results = read_results(log_dir, score=score, lower_is_better=lower_is_better)
    table, name = all_replies(results), id
    rows = table[(table["item"] == name) | (table["own_id"] == name)]
    if rows.empty and name:
        rows = table[table["item"].str.startswith(name)]
        if len(ids := rows["item"].unique()) > 1:
            raise InputError(
                f"{len(ids):,} ids start with {name!r}: {listed(ids, 4)}. Give more of the id."
            )
    if rows.empty:
        examples = table["own_id"].fillna(table["item"]).drop_duplicates().head(2)
        raise InputError(
            f"No item in {results.location} has the id {name!r}. The ids, such as "
            f"{listed(examples)}, are in the report's items view and in items.csv."
        )
    found = []
    for (task, _), own in rows.groupby(["task", "item"]):
        spec = results.specs[str(task)]
        more = {"perturbation": own["perturbation"]}
        more |= {COLUMN_PREFIX + header: cells for header, cells in own_columns(own).items()}
        found.append((spec, item_rows(own, spec).assign(**more)))
    return found


def item_text(spec: TaskSpec, rows: pd.DataFrame) -> str:
    """Return one of the items that `find_item` found as plain text."""
    return "\n".join(map(printable, _lines(spec, rows)))


def _lines(spec: TaskSpec, rows: pd.DataFrame) -> Iterator[str]:
    replies = records(rows)
    first = replies[0]
    name = f"{first.own_id} ({first.id})" if pd.notna(first.own_id) else first.id
    yield f"Item {name} of {spec.title}"
    if first.target:
        yield f"{kind_of(spec).target_title}: {first.target}"
    yield from (
        f"{header}: {cells.dropna().iloc[0]}" for header, cells in own_columns(rows).items()
    )
    text = next((reply.text for reply in replies if pd.notna(reply.text)), None)
    yield from ("", *_quoted(text))
    for reply in replies:
        yield from ("", _heading(reply, rows["epoch"].nunique() > 1))
        if reply.perturbation and pd.notna(reply.text) and reply.text != text:
            yield from ("  Asked as:", *_quoted(reply.text), "  Reply:")
        grades = reply.grades.splitlines() if isinstance(reply.grades, str) else ()
        yield from (*_quoted(reply.reply), *(f"  {line}" for line in grades), f"  Log: {reply.log}")
    yield ""
    for command in dict.fromkeys(map(view_command, rows["log"])):
        yield f"Every call is in the log: {command}"


def _heading(reply: Any, epochs: bool) -> str:
    who = f"{reply.model} with {reply.strategy}"
    who += f", under {reply.perturbation}" if reply.perturbation else ""
    who += f", epoch {reply.epoch}" if epochs else ""
    outcome = reply.outcome.replace("_", " ")
    facts = [f"{reply.answer} ({outcome})" if pd.notna(reply.answer) else outcome]
    facts += [f"confidence {reply.confidence:g}"] if pd.notna(reply.confidence) else []
    facts += [counted(reply.tokens, "token")] if pd.notna(reply.tokens) else []
    return f"{who}: {', '.join(facts)}"


def _quoted(text: Any) -> list[str]:
    if pd.isna(text):
        return ["  (The log could not be read.)"]
    return [f"  | {line}".rstrip() for line in text.expandtabs(4).splitlines()] or ["  (Empty.)"]
