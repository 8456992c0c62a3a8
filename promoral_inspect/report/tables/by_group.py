"""The figures and paired differences of each group that --by names."""

from collections.abc import Iterator
from typing import Any

from promoral_inspect.kinds import rate_of
from promoral_inspect.measures.significance import ALPHA
from promoral_inspect.report.links import items_link
from promoral_inspect.report.plain_words import is_share, rate_name
from promoral_inspect.report.report_table import ReportTable, TableEntry, count, estimate
from promoral_inspect.report.study_view import StudyView, ranked_rows, records
from promoral_inspect.report.wording import capitalised, p_value
from promoral_inspect.task_spec import Component


def group_tables(study: StudyView) -> Iterator[tuple[ReportTable, ReportTable]]:
    """Yield the groups' figures and their differences, for each column and each rate."""
    for place, column in enumerate(study.by, 1):
        for rate, component in enumerate(study.findings.components, 1):
            # Not the column's header, which may hold anything.
            name = f"groups_{place}_{rate}"
            title = f"{capitalised(rate_name(study, component))} by {column}"
            yield (
                _figures(study, column, component, name, title),
                _differences(study, column, component, name, title),
            )


def _filters(study: StudyView, component: Component, column: str, group: str) -> dict[str, Any]:
    """The items view's filters for a group's items that a rate rests on."""
    target = rate_of(study.specs[component.task], component.metric).target
    return {"group": f"{column}={group}", "has": "result"} | ({"target": target} if target else {})


def _figures(
    study: StudyView, column: str, component: Component, name: str, title: str
) -> ReportTable:
    groups = ranked_rows(study.findings.groups, component)
    found = {(g.model, g.group, g.strategy): g for g in records(groups[groups["column"] == column])}
    runs = study.ranked([study.specs[component.task]])
    strategies = list(dict.fromkeys(run.strategy for own in runs.values() for run in own))
    rows: list[list[TableEntry | str]] = []
    for model, group in dict.fromkeys(key[:2] for key in found if key[0] in runs):
        own = [found.get((model, group, strategy)) for strategy in strategies]
        most = max(filter(None, own), key=lambda g: g.n, default=None)
        filters = _filters(study, component, column, group)
        if most and len({g.n for g in own if g}) > 1:
            filters["strategy"] = most.strategy
        size = count(
            most.n if most else 0, items_link("", component.task, model, **filters).address
        )
        figures = (
            estimate(g.value, g.lo, g.hi, share=is_share(study, component))
            if g
            else TableEntry("not run")
            for g in own
        )
        rows.append([model, group, size, *figures])
    caption = "Items counts those that the rate rests on. Brackets hold 95% intervals."
    columns = ("Model", column, "Items", *strategies)
    return ReportTable(name, title, caption, columns, rows).without_sole("Model")


def _differences(
    study: StudyView, column: str, component: Component, name: str, title: str
) -> ReportTable:
    pairs = ranked_rows(study.findings.group_comparisons, component)
    rows: list[list[TableEntry | str]] = []
    for pair in records(pairs[pairs["column"] == column]):
        if (best := study.best.get(pair.model)) not in (pair.a, pair.b):
            continue
        sign, other = (1, pair.b) if pair.a == best else (-1, pair.a)
        lo, hi = sorted((sign * pair.lo, sign * pair.hi))
        filters = _filters(study, component, column, pair.group) | {
            "baseline": str(other),
            "strategy": str(best),
        }
        link = items_link("", component.task, pair.model, **filters)
        rows.append(
            [
                pair.model,
                pair.group,
                f"{best} − {other}",
                estimate(
                    sign * pair.difference, lo, hi, signed=True, share=is_share(study, component)
                ),
                TableEntry(p_value(pair.p_holm), bold=pair.p_holm < ALPHA),
                count(pair.n, link.address),
            ]
        )
    return ReportTable(
        f"{name}_differences",
        f"{title}: the best strategy against the others",
        "Paired differences on shared items. Holm's p allows for every group and pair of "
        f"strategies, and is bold under {ALPHA:g}.",
        ("Model", column, "Pair", "Difference", "Holm's p", "Shared"),
        rows,
    ).without_sole("Model")
