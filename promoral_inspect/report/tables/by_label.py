"""Which labels are mistaken for which: each label's precision and recall, and the confusions."""

from collections import defaultdict
from dataclasses import replace

from promoral_inspect.report.links import items_link
from promoral_inspect.report.report_table import ReportTable, TableEntry, count, estimate
from promoral_inspect.report.study_view import StudyView, records
from promoral_inspect.task_spec import TaskSpec

PER_LABEL = ("precision", "recall", "f1")


def label_table(study: StudyView, spec: TaskSpec) -> ReportTable:
    """Return each run's precision, recall and F1 for each label, where they were measured."""
    rows: list[list[TableEntry | str]] = [
        [
            run.model,
            label,
            run.strategy,
            *(estimate(*run[f"{m}:{label}"].numbers, share=m != "f1") for m in PER_LABEL),
        ]
        for runs in study.ranked([spec]).values()
        for label in spec.label_names
        for run in runs
        if f"recall:{label}" in run.metrics
    ]
    return ReportTable(
        f"{spec.name}_labels",
        f"{spec.title}: each label",
        "Precision is the share of a label's answers that were right. Recall is the share of its "
        "items that were given it. F1 is their harmonic mean.",
        ("Model", "Label", "Strategy", "Precision", "Recall", "F1"),
        rows,
    ).without_sole("Model")


def confusion_table(study: StudyView, spec: TaskSpec) -> ReportTable:
    """Return each run's confusion matrix, one under the other. Each count leads to its items."""
    confusion = study.findings.confusion
    counts: dict[tuple[str, str], dict[str, dict[str, int]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for cell in records(confusion[confusion["task"] == spec.name]):
        counts[cell.model, cell.strategy][cell.target][cell.verdict] = cell.replies
    unread = any(row.get("") for matrix in counts.values() for row in matrix.values())
    verdicts = [*spec.label_names, *[""] * unread]

    def entry(model: str, strategy: str, target: str, verdict: str) -> TableEntry:
        outcome = f"answer:{verdict}" if verdict else "no_label"
        link = items_link("", spec.name, model, strategy=strategy, target=target, outcome=outcome)
        replies = counts[model, strategy][target].get(verdict, 0)
        return replace(count(replies, link.address), bold=verdict == target)

    rows: list[list[TableEntry | str]] = [
        [model, run.strategy, target, *(entry(model, run.strategy, target, v) for v in verdicts)]
        for model, runs in study.ranked([spec]).items()
        for run in runs
        for target in counts.get((model, run.strategy), ())
    ]
    return ReportTable(
        f"{spec.name}_confusion",
        f"{spec.title}: confusion matrix",
        "Replies by the label that was expected (rows) and the one that was given (columns). "
        "Bold is right.",
        ("Model", "Strategy", "Expected", *(verdict or "No label" for verdict in verdicts)),
        rows,
    ).without_sole("Model")
