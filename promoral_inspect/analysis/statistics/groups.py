"""Figures and paired differences within the groups of a column of the user's file."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from promoral_inspect.analysis.comparison import RunResults
from promoral_inspect.analysis.comparison.candidates import grouped
from promoral_inspect.analysis.statistics.comparisons import compare_cells, comparison_rows
from promoral_inspect.analysis.statistics.measured_runs import Row, measure
from promoral_inspect.datasets.labels import loose_form
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.measures.bootstrap import Bootstrap

PREFIX = "column:"
BUILT_IN = ("target", "family", "half", "edit")
BLANK = "(blank)"
MOST_GROUPS = 200


def group_columns(table: pd.DataFrame, by: str | Iterable[str]) -> dict[str, str]:
    """Find the columns that the user asked to group by.

    Args:
        table: The tidy table.
        by: Headers of the items' file, in any letter case, or `target` for the right answer.

    Returns:
        The table's name for each of those columns, by its header.

    Raises:
        InputError: If there is no such column, or it has too many values to be a grouping.
    """
    asked = [by] if isinstance(by, str) else list(by)
    if not asked:
        return {}
    known = {name: name for name in BUILT_IN if name in table and table[name].notna().any()}
    known |= {name.removeprefix(PREFIX): name for name in table.columns if name.startswith(PREFIX)}
    folded = {"label": "target"} if "target" in known else {}
    folded |= {header.casefold(): header for header in known}
    found = {}
    for name in asked:
        header = name if name in known else folded.get(name.strip().casefold())
        if header is None:
            raise InputError(f"Cannot group by that column. {unknown_name('column', name, known)}")
        if (count := table[known[header]].nunique()) > MOST_GROUPS:
            raise InputError(
                f"The column '{header}' has {count:,} different values, and --by takes at most "
                f"{MOST_GROUPS}. Name a column of categories."
            )
        found[header] = known[header]
    return found


def group_names(values: "pd.Series[str]") -> "pd.Series[str]":
    """Return each row's group. Space around a value is ignored, and empty cells are one group."""
    return values.astype(object).fillna("").astype(str).str.strip().replace("", BLANK)


def with_one_spelling(table: pd.DataFrame) -> pd.DataFrame:
    """Spell each category of the user's columns in its commonest way, as with labels."""
    columns = {}
    for name in (name for name in table.columns if name.startswith(PREFIX)):
        counts = table[name].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        usual: dict[str, str] = {}
        if len(counts) <= 2 * MOST_GROUPS:
            spelt = {
                cell: usual.setdefault(loose_form(cell.strip()), cell)
                for cell in counts.index.astype(str)
            }
            columns[name] = pd.Series(
                [spelt.get(cell, cell) for cell in table[name]], table.index, object
            )
    return table.assign(**columns)


def groups_of(run: RunResults, column: str) -> dict[str, RunResults]:
    """Split a run by a column of the table. If its task's items lack the column, there is none."""
    if run.table.loc[run.table["task"] == run.spec.name, column].isna().all():
        return {}
    names = group_names(run.table[column].iloc[run.positions])
    return {name: run.among(names == name) for name in sorted(names.unique())}


def measure_groups(
    runs: Sequence[RunResults], by: Mapping[str, str], bootstrap: Bootstrap, tolerance: float
) -> tuple[list[Row], list[Row]]:
    """Measure every run, and compare every two strategies, within each group.

    Args:
        runs: The runs of a study. Tasks whose items lack a column are left out of its groups.
        by: Each column's name in the table, by its header.
        bootstrap: Gives the draws.
        tolerance: The difference that is too small to matter.

    Returns:
        The rows of `Findings.groups` and of `Findings.group_comparisons`. Holm's correction runs
        over all groups and pairs of one column, task, model and metric.
    """
    figures: list[Row] = []
    differences: list[Row] = []
    for header, column in by.items():
        places, comparisons = [], []
        pieces = (piece for run in runs for piece in groups_of(run, column).items())
        for group, own in sorted(grouped(pieces, lambda piece: piece[0]).items()):
            place, parts = {"column": header, "group": group}, [part for _, part in own]
            figures += [row | place for row in measure(parts, bootstrap, whole=False).rows]
            found = list(compare_cells([part for part in parts if part.ranked], bootstrap))
            comparisons += found
            places += [place] * len(found)
        corrected = comparison_rows(comparisons, tolerance)
        differences += [row | place for row, place in zip(corrected, places, strict=True)]
    return figures, differences
