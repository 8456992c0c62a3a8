"""Tables for a paper: strategies by models on one metric, narrow enough for one column."""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping

import pandas as pd

from promoral_inspect.analysis.statistics import ALL_TASKS
from promoral_inspect.measures.significance import ALPHA
from promoral_inspect.report.plain_words import board_words, is_share, rate_name
from promoral_inspect.report.report_table import ReportTable, TableEntry, latex_text
from promoral_inspect.report.study_view import BoardView, StudyView, ranked_rows, records
from promoral_inspect.report.wording import capitalised, number, printable

DAGGER = "†"
HEADING_LETTERS = 9
Values = Mapping[tuple[str, str], float]
"""A metric's value by model and strategy."""


class OneColumnTable(ReportTable):
    """A table whose LaTeX fits a column: headings are stacked, and it shrinks if it must."""

    def _tabular(self, alignment: str, head: list[str], body: list[list[str]]) -> list[str]:
        head = [head[0], *(_stacked(name) for name in self.columns[1:])]
        # The dagger hangs in the margin, so that the digits line up.
        mark = latex_text(DAGGER)
        body = [[row[0], *(c.replace(mark, rf"\rlap{{{mark}}}") for c in row[1:])] for row in body]
        *lines, last = super()._tabular(f"@{{}}{alignment}", head, body)
        return [
            r"% It needs \usepackage{booktabs,graphicx}.",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            r"\small\setlength{\tabcolsep}{4pt}%",
            *lines,
            f"{last}}}",
        ]


def paper_tables(study: StudyView, board: BoardView) -> Iterator[ReportTable]:
    """Yield a table for the objective, and one for each of its rates where it has several."""
    components = study.findings.components
    values = {(row.model, row.strategy): row.objective for row in board.level("cell")}
    shares = all(is_share(study, component) for component in components)
    about = "objective", board_words(study, board).title, "Higher"
    pairs = study.findings.comparisons
    overall = pairs[(pairs["task"] == ALL_TASKS) & (pairs["metric"] == "objective")]
    yield _table(board, about, overall, values, study.best, shares)
    for component in components if len(components) > 1 else ():
        runs = study.ranked([study.specs[component.task]])
        values = {
            (model, run.strategy): run.rate(component.metric).value
            for model in board.models
            for run in runs.get(model, ())
        }
        worst_first = sorted(
            (key for key in reversed(values) if math.isfinite(values[key])),
            key=lambda key: float(component.score(values[key])),
        )
        name = re.sub(r"\W+", "_", component.name)
        about = (
            name,
            rate_name(study, component),
            "Lower" if component.lower_is_better else "Higher",
        )
        if worst_first:
            own, shares = ranked_rows(pairs, component), is_share(study, component)
            yield _table(board, about, own, values, dict(worst_first), shares)


def _table(
    board: BoardView,
    about: tuple[str, str, str],
    pairs: pd.DataFrame,
    values: Values,
    leaders: Mapping[str, str],
    shares: bool,
) -> ReportTable:
    name, title, better = about
    close = {
        (p.model, frozenset((p.a, p.b))) for p in records(pairs) if p.n and not p.p_holm < ALPHA
    }

    def entry(model: str, strategy: str) -> TableEntry:
        value, leader = values.get((model, strategy), math.nan), leaders.get(model)
        if not math.isfinite(value):
            return TableEntry("–")
        text = number(100 * value, 1) if shares else number(value)
        if strategy == leader or value == values.get((model, leader or "")):
            return TableEntry(text, bold=True)
        return TableEntry(text + DAGGER * ((model, frozenset((strategy, leader))) in close))

    short = [model.rpartition("/")[2] for model in board.models]
    return OneColumnTable(
        f"paper_{name}{board.suffix}",
        f"{capitalised(title)}{', in percent' * shares}{board.qualifier}",
        f"{better} is better. Bold is each model's leader. {DAGGER} marks a strategy that is not "
        f"told apart from it by a paired test with Holm's correction, at {ALPHA:g}.",
        ["Strategy", *(short if len(set(short)) == len(short) else board.models)],
        [[s, *(entry(model, s) for model in board.models)] for s in board.strategies],
    )


def _stacked(name: str) -> str:
    # textwrap breaks only at spaces and between words, so each hyphen gets a mark to break at.
    spaced = re.sub(r"([-_/])", "\\1\t", printable(name))
    lines = textwrap.wrap(spaced, HEADING_LETTERS, expand_tabs=False, replace_whitespace=False)
    stacked = r"\\".join(rf"\strut {latex_text(line.replace(chr(9), ''))}" for line in lines)
    return rf"\shortstack[r]{{{stacked}}}"
