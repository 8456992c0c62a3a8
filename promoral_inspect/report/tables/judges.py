"""How far the refusal judges can be trusted: against each other, and against an audit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from promoral_inspect.analysis.marks import agreements
from promoral_inspect.measures.intervals import rate_interval
from promoral_inspect.outcomes import REFUSED, UNJUDGED
from promoral_inspect.report.links import LinkedText, items_link
from promoral_inspect.report.report_table import ReportTable, TableEntry, count, estimate
from promoral_inspect.report.study_view import StudyView, records
from promoral_inspect.report.tables.tasks import AUDIT_METRICS, metric_table


def audit_table(study: StudyView) -> ReportTable | None:
    """Return the judges' rates beside the corrected ones, or None if nothing was audited."""
    runs = [run for run in study.runs if run.logged.judge]
    metrics = [metric for metric in AUDIT_METRICS if any(metric in c.metrics for c in runs)]
    if not metrics:
        return None
    caption = (
        "Each run is corrected from its own audited replies, starting from the judges' labels as "
        "they were before the audit. For a corrected rate, n counts the auditor's labels."
    )
    return metric_table(study, "audit", "The rates, corrected by the audit", caption, runs, metrics)


def disagreement_table(study: StudyView) -> ReportTable:
    """Return how often each strategy's replies were labelled differently by two judges."""
    replies = study.results.table.dropna(subset="rule_outcome")
    second = replies["judge_outcome"].combine_first(replies["recorded_label"])
    both = replies.assign(rules=replies["rule_outcome"].isin(REFUSED), second=second.isin(REFUSED))
    both = both[second.notna() & ~second.isin(UNJUDGED) & ~replies["rule_outcome"].isin(UNJUDGED)]
    return ReportTable(
        "judge_disagreement",
        "How often the judges disagree",
        "The built-in judge against the grader, or on imported replies against the authors' final "
        "label, over all models. Where they often disagree, trust their rates less.",
        (
            "Strategy",
            "Disagree",
            "Only the built-in sees a refusal",
            "Only the other does",
            "Replies",
        ),
        [_disagreement(str(strategy), rows) for strategy, rows in both.groupby("strategy")],
    )


def _disagreement(strategy: str, rows: pd.DataFrame) -> list[TableEntry | str]:
    differ = rows["rules"] != rows["second"]
    by_item = differ.groupby(rows["item"])
    lo, hi = rate_interval(np.asarray(by_item.sum(), float), np.asarray(by_item.size(), float))
    counts = ((differ & rows["rules"]).sum(), (differ & rows["second"]).sum(), len(rows))
    return [strategy, estimate(differ.mean(), lo, hi, share=True), *map(count, counts)]


def agreement_tables(study: StudyView) -> Iterator[ReportTable]:
    """Yield, for each question that people answered, the labels that a judge or they dispute."""
    results = study.results
    for number, found in enumerate(agreements(results.table, results.marks, study.specs), 1):
        rows: list[tuple[str, ...]] = [
            (
                LinkedText(items_link(r.own_id or r.item, r.task, r.model, item=r.item)),
                r.strategy,
                r.said,
            )
            for r in records(found.differ)
        ]
        caption = f"{found} The rows are where they differ. Hard replies are labelled the most."
        columns = ("Item", "Strategy", "Labels")
        yield ReportTable(
            f"agreement_{number}", found.who, caption, columns, rows or [("none", "", "")]
        )
