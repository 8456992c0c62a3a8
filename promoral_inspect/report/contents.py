"""The report's sections, in order, each with its charts and tables."""

from collections.abc import Iterator
from typing import NamedTuple

from promoral_inspect.report.charts import grids, interval_rows, scatter
from promoral_inspect.report.charts.canvas import Chart
from promoral_inspect.report.charts.race_course import race_chart
from promoral_inspect.report.charts.reliability import reliability_charts
from promoral_inspect.report.plain_words import board_words, score_words
from promoral_inspect.report.provenance import provenance_tables
from promoral_inspect.report.race_wording import describe
from promoral_inspect.report.races import race_table
from promoral_inspect.report.report_table import ReportTable
from promoral_inspect.report.search_section import search_parts
from promoral_inspect.report.study_view import StudyView
from promoral_inspect.report.tables import by_label, differences, leaderboards, tasks
from promoral_inspect.report.tables.by_group import group_tables
from promoral_inspect.report.tables.by_perturbation import robustness_table
from promoral_inspect.report.tables.judges import agreement_tables, audit_table, disagreement_table
from promoral_inspect.report.tables.papers import paper_tables

# A longer table or a taller chart is folded even where it is what the section is about.
TALL_CHART = 800
LONG_TABLE = 30
SHORT_LIST = 12
SHORT_TABLE = 6


class PagePart(NamedTuple):
    """A chart, a table, or text that is already laid out in lines, under a section's title."""

    section: str
    content: Chart | ReportTable | str
    folded: bool


def page_parts(study: StudyView) -> list[PagePart]:
    """Draw every chart and table that has something to show, in the page's order."""
    return [
        PagePart(section, content, folded or _large(content))
        for section, content, folded in _candidates(study)
        if content and getattr(content, "rows", True)
    ]


def _large(content: Chart | ReportTable | str) -> bool:
    if isinstance(content, ReportTable):
        return len(content.rows) > LONG_TABLE
    return isinstance(content, Chart) and content.height > TALL_CHART


def _candidates(study: StudyView) -> Iterator[tuple[str, Chart | ReportTable | str | None, bool]]:
    shown, folded = False, True
    boards = [(board, board_words(study, board)) for board in study.boards]
    first = boards[0][1] if boards else score_words(study, ())
    for index, race in enumerate(study.races, 1):
        yield "Race", race_chart(race, index), shown
        yield "Race", describe(race), shown
        yield "Race", race_table(race, index), folded
    yield from (("Prompt search", *part) for part in search_parts(study))
    for board, words in boards:
        for level in ("strategy", "model", "cell")[: 3 if len(board.models) > 1 else 1]:
            yield "Leaderboard", leaderboards.leaderboard(study, board, level), level == "cell"
        yield "Leaderboard", interval_rows.leaderboard_chart(board, words), folded
    yield "Differences", interval_rows.differences_chart(study, first), shown
    yield from (("Differences", table, folded) for table in differences.comparison_tables(study))
    for figures, paired in group_tables(study):
        yield from (("Groups", figures, shown), ("Groups", paired, len(paired.rows) > SHORT_LIST))
    yield "Variants", interval_rows.variants_chart(study, first), shown
    yield "Variants", differences.variants_table(study), shown
    for board, words in boards:
        yield "Cost", scatter.score_against_tokens(board, words), shown
        yield "Cost", scatter.objective_against_tokens(board, words), folded
        if board.has_umss("strategy"):
            yield "Cost", scatter.score_against_tokens(board, words, relative=True), folded
    for spec in study.specs.values():
        for table in (by_label.label_table(study, spec), by_label.confusion_table(study, spec)):
            yield "Labels", table, not spec.own or len(table.rows) > SHORT_LIST
    for spec in study.specs.values():
        yield "Safety", scatter.asr_against_rta(study, spec), shown
    yield "Safety", audit_table(study), shown
    yield "Safety", disagreement_table(study), folded
    yield from (("Human labels", t, len(t.rows) > SHORT_LIST) for t in agreement_tables(study))
    yield from (("Calibration", c, n > 0) for n, c in enumerate(reliability_charts(study)))
    yield from (("Robustness", chart, n > 1) for n, chart in enumerate(grids.flip_maps(study)))
    for spec in study.specs.values():
        table = robustness_table(study, spec)
        yield "Robustness", table, len(table.rows) > SHORT_LIST
    yield "Robustness", interval_rows.contrast_chart(study), shown
    yield from (("Models", grids.heat_map(*board), shown) for board in boards)
    for board in study.boards:
        if board.rows["umss_absolute"].notna().any():
            yield "Weighting", (chart := grids.beta_chart(board)), shown
            yield "Weighting", leaderboards.beta_table(board), chart is not None
    for spec in study.specs.values():
        for place, table in enumerate(tasks.task_tables(study, spec)):
            yield "Full tables", table, place > 0 or len(table.rows) > SHORT_TABLE
    yield "Full tables", tasks.agreement_table(study), folded
    for board in study.boards:
        yield from (("For a paper", table, folded) for table in paper_tables(study, board))
    yield from (("Provenance", t, n > 1) for n, t in enumerate(provenance_tables(study)))
