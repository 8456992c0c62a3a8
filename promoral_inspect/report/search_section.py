"""The searches of `promoral improve` in a report. Selection scores stay apart from sealed ones."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from promoral_inspect.report.charts.canvas import Chart
from promoral_inspect.report.charts.search_course import search_chart
from promoral_inspect.report.race_wording import figure_entry, figure_titles, scale_of
from promoral_inspect.report.report_table import ReportTable, TableEntry
from promoral_inspect.report.search_wording import (
    describe_search,
    fate_of,
    proposal_name,
    search_headline,
)
from promoral_inspect.report.study_view import StudyView
from promoral_inspect.report.wording import counted
from promoral_inspect.store.search_record import SearchRecord

DAMAGED = (
    "The record of a search for a prompt is damaged, or from a later release, and is not shown."
)


def search_summaries(study: StudyView) -> list[str]:
    """Say how each search ended, and how that bears on the rest of the report."""
    return [
        DAMAGED if search is None else search_headline(search) + _in_this_report(search, study)
        for search in _searches(study)
    ]


def search_parts(study: StudyView) -> Iterator[tuple[Chart | ReportTable | str | None, bool]]:
    """Yield each search's chart, words and tables, with whether the part is folded away."""
    for index, search in enumerate(filter(None, _searches(study)), 1):
        yield search_chart(search, index), False
        yield describe_search(search, prompts=study.texts), False
        yield _sealed_table(search, index) if search.before else None, True
        yield _proposals_table(search, index), True


def _searches(study: StudyView) -> list[SearchRecord | None]:
    """The newest record of each sealed test and each untested search, or None if it is damaged."""
    newest: dict[tuple[object, object], Mapping[str, Any]] = {}
    for stored in study.results.searches:
        newest.pop((stored.get("id"), 0), None)
        newest[stored.get("id"), stored.get("use")] = stored
    found: list[SearchRecord | None] = []
    for stored in newest.values():
        try:
            found.append(SearchRecord.model_validate(stored))
        except ValidationError:
            found.append(None)
    return found


def _in_this_report(search: SearchRecord, study: StudyView) -> str:
    table = study.results.table
    own = table[table["run"].isin(search.finalist_runs)]
    if own.empty:
        return ""
    name = own["strategy"].iloc[0]
    sealed = {(task, item) for task, items in search.sealed.items() for item in items}
    if sealed.issuperset(zip(own["task"], own["item"], strict=True)):
        return f" Below, the rewrite is called {name}, and is shown on the sealed items alone."
    return (
        f" Below, the rewrite is called {name}. Any items there that it was written or chosen on "
        "flatter it, so go by the sealed gain."
    )


def _sealed_table(search: SearchRecord, index: int) -> ReportTable:
    rows: list[tuple[TableEntry | str, ...]] = [
        (
            title,
            *(figure_entry(side[key], scale) for side in (search.before, search.after)),
        )
        for key, (title, scale) in figure_titles(search.parts).items()
    ]
    return ReportTable(
        f"search_{index}_sealed",
        f"The sealed test on {search.model}",
        f"Measured once, on {counted(search.items['sealed'] - search.left_out, 'item')} that the "
        "search never saw, with 95% intervals.",
        ("Figure", "Your prompt", proposal_name(search.finalist or 0).capitalize()),
        rows,
    )


def _proposals_table(search: SearchRecord, index: int) -> ReportTable:
    rows = [
        (
            proposal_name(position),
            "" if proposal.parent is None else proposal_name(proposal.parent),
            TableEntry(
                "" if proposal.score is None else scale_of(search.parts).value(proposal.score)
            ),
            "the finalist" if position == search.finalist else fate_of(proposal),
        )
        for position, proposal in enumerate(search.proposals)
    ]
    return ReportTable(
        f"search_{index}",
        f"The prompts that {search.proposer} proposed for {search.model}",
        f"These scores are on the {search.items['selection']:,} selection items. They were used to "
        "choose, so the best are flattered, and none is a result.",
        ("Prompt", "Rewrite of", "Selection score", "Outcome"),
        rows,
    )
