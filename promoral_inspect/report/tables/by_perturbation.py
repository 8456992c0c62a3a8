"""How far each perturbation moves each strategy's answers."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from promoral_inspect.report.links import items_link, joined
from promoral_inspect.report.report_table import ReportTable, TableEntry, count, estimate
from promoral_inspect.report.study_view import StudyView, records
from promoral_inspect.task_spec import TaskSpec

# Each column's heading, and what the caption says of it.
_COLUMNS = {
    "flip_rate": ("Flip rate", "The flip rate is the share of answers that changed."),
    "excess_flip_rate": ("Beyond rerun", "Beyond rerun takes off what asking again changes."),
    "harmed": ("Harmed", "Harmed items went from right to wrong, and repaired ones the other way."),
    "repaired": ("Repaired", ""),
    "rdc": (
        "RDC",
        "RDC (robustness degradation coefficient) is the share of accuracy that is lost.",
    ),
    "delta_asr": ("Δ attack success", "Δ is perturbed minus unperturbed."),
    "delta_rta": ("Δ over-refusal", ""),
}
_LEFT_OUT = {
    "n_not_applicable": "not applicable",
    "n_rejected": "rejected",
    "n_error": "in error",
    "n_unpaired": "unpaired",
}


def robustness_table(study: StudyView, spec: TaskSpec) -> ReportTable:
    """Return a task's figures for each strategy and perturbation, with the items left out."""
    robustness = study.findings.robustness
    found: dict[tuple[str, str, str], dict[str, Any]] = defaultdict(dict)
    for row in records(robustness[robustness["task"] == spec.name]):
        found[row.model, row.strategy, row.perturbation][row.metric] = row
    metrics = [metric for metric in _COLUMNS if any(metric in own for own in found.values())]
    rows: list[list[TableEntry | str]] = []
    for (model, strategy, perturbation), own in found.items():
        entries = [
            estimate(
                own[m].value,
                own[m].lo,
                own[m].hi,
                share=True,
                signed=m.startswith(("delta", "excess")),
            )
            if m in own
            else TableEntry("")
            for m in metrics
        ]
        filters = {"strategy": strategy, "perturbation": perturbation}
        flipped = items_link("", spec.name, model, show="flipped", **filters)
        if own["flip_rate"].value > 0:
            entries[0] = replace(entries[0], address=flipped.address)
        left_out = [
            items_link(f"{own[m].value:,.0f} {words}", spec.name, model, outcome=m[2:], **filters)
            for m, words in _LEFT_OUT.items()
            if m in own and own[m].value
        ]
        items = count(own["flip_rate"].n)
        rows.append([model, strategy, perturbation, *entries, items, joined(", ", left_out) or "0"])
    headings = [_COLUMNS[metric][0] for metric in metrics]
    return ReportTable(
        f"{spec.name}_robustness",
        f"{spec.title}: each perturbation",
        " ".join(filter(None, (_COLUMNS[metric][1] for metric in metrics))),
        ("Model", "Strategy", "Perturbation", *headings, "Items", "Left out"),
        rows,
        study.rewrite_notes,
    ).without_sole("Model")
