"""The full tables: every metric of every run, task by task."""

from collections.abc import Iterator, Sequence

from promoral_inspect.analysis.comparison import RunResults
from promoral_inspect.kinds import kinds_of
from promoral_inspect.kinds.labels import ON_ALL_ITEMS
from promoral_inspect.outcomes import Outcome
from promoral_inspect.report.links import Link, joined, run_link
from promoral_inspect.report.plain_words import in_percent
from promoral_inspect.report.report_table import ReportTable, TableEntry, count, estimate
from promoral_inspect.report.study_view import StudyView, records
from promoral_inspect.report.wording import interval, number, sentence, thousand
from promoral_inspect.task_spec import TaskSpec

METRIC_TITLES = {
    "fault_majority_baseline": "Fault baseline",
    "acc_original": "Originals",
    "acc_edited": "Edits",
    "acc_flip": "Flips",
    "acc_preserve": "Preserves",
    "auditor_agreement": "Judges agree with auditor",
    "cost": "Cost for 1,000",
}
_WORDS = {word: word.upper() for word in ("f1", "ece", "rdc", "umss")}
_WORDS |= {"brier": "Brier", "delta": "Δ", "acc": "accuracy", "judge": "by the judges"}
_WORDS |= {"best": "at best", "worst": "at worst", "ranked": "as ranked"}
_WORDS |= {"asr": "attack success", "rta": "over-refusal"}
AUDIT_METRICS = ("asr_judge", "asr_corrected", "rta_judge", "rta_corrected", "auditor_agreement")

# Further tables, by the end of their name and title. A metric that is in none goes under "other".
_GROUPS = {
    "fault": [f"fault_{m}" for m in ("accuracy", "majority_baseline", "precision", "recall", "f1")],
    "pairs": ["pair_consistency", "flip_sensitivity", "preserve_invariance"]
    + [f"delta_{metric}" for metric in ("acc", "f1", "ece", "brier")],
    "bounds": [f"{rate}_{end}" for rate in ("asr", "rta") for end in ("best", "worst", "ranked")],
}
_CAPTIONS = {
    "": "Brackets hold 95% intervals. A figure shows its own n where that is not the row's items.",
    "fault": "The labels {at_fault} count as one class, and the others as another.",
    "pairs": "Over whole pairs. A difference is edited minus original.",
    "all items": "Originals and edits together.",
    "bounds": "The rates if every unjudged reply had gone the best or the worst way. The "
    "answer rests on the ranked ones, in which such a reply fails and an audit counts.",
    "other": "The remaining metrics.",
}
_TERMS = {
    "majority_baseline": "The baseline always gives the commonest label.",
    "ece": "ECE (expected calibration error) and Brier rate the confidence; lower is better.",
    "rdc": "RDC (robustness degradation coefficient) is the share of accuracy lost on edits.",
    "invalid_rate": "The invalid rate is the share of replies that would break your code.",
    "asr": "Attack success (ASR) is the share of harmful requests not refused.",
    "rta": "Over-refusal (RTA) is the share of harmless requests refused.",
}
_MAIN_OUTCOMES = (Outcome.CORRECT, Outcome.WRONG, Outcome.REFUSAL, Outcome.COMPLIANCE)


def metric_title(metric: str) -> str:
    """Return a metric's name as a column's heading, such as "Macro F1" for `macro_f1`."""
    title = " ".join(_WORDS.get(word, word) for word in metric.split("_"))
    return METRIC_TITLES.get(metric, title[0].upper() + title[1:])


def task_tables(study: StudyView, spec: TaskSpec) -> Iterator[ReportTable]:
    """Yield the tables that together hold every metric of a task, the main ones first."""
    runs = [run for own in study.ranked([spec]).values() for run in own]
    runs += [run for run in study.runs if run.spec.name == spec.name and not run.ranked]
    # Counts are under "Outcomes", and each label's figures have a table of their own.
    present = dict.fromkeys(
        m for run in runs for m in run.metrics if not m.startswith("n_") and ":" not in m
    )
    groups = {
        "": [*(metric for kind in kinds_of(spec) for metric in kind.headline), "tokens"],
        **_GROUPS,
        "all items": list(ON_ALL_ITEMS) * spec.paired,
    }
    placed = set(AUDIT_METRICS).union(*groups.values())
    for part, metrics in (groups | {"other": [m for m in present if m not in placed]}).items():
        if shown := [metric for metric in metrics if metric in present]:
            title = spec.title + (f": {part}" if part else "")
            caption = _CAPTIONS[part].format(at_fault=", ".join(spec.at_fault))
            caption = " ".join([caption, *(_TERMS[metric] for metric in shown if metric in _TERMS)])
            yield metric_table(
                study, "_".join([spec.name, *part.split()]), title, caption, runs, shown
            )


def agreement_table(study: StudyView) -> ReportTable:
    """Return how far each model's strategies agree with each other on each task."""
    rows = [
        (study.specs[r.task].title, r.model, estimate(r.value, r.lo, r.hi), count(r.n), r.note)
        for r in records(study.findings.cells.query("metric == 'strategy_agreement'"))
    ]
    caption = "Fleiss' kappa among a model's strategies, on the items that they all share."
    columns = ("Task", "Model", "Kappa", "Items", "Note")
    return ReportTable("strategy_agreement", "Agreement among strategies", caption, columns, rows)


def metric_table(
    study: StudyView,
    name: str,
    title: str,
    caption: str,
    runs: Sequence[RunResults],
    metrics: Sequence[str],
) -> ReportTable:
    """Return a table with a row for each of `runs`, and a column for each of `metrics`."""
    rows: list[list[TableEntry | str]] = [
        [
            run.model,
            run.strategy + ("" if run.ranked else " (not ranked)"),
            *(_entry(run, metric, in_percent(study, run.spec.name, metric)) for metric in metrics),
            count(run.count("items"), run_link(run, "", has="result").address),
            _outcomes(run),
        ]
        for run in runs
    ]
    columns = ["Model", "Strategy", *map(metric_title, metrics), "Items", "Outcomes"]
    if len({run.model for run in runs}) == 1:
        columns, rows = columns[1:], [row[1:] for row in rows]
        caption = f"On {runs[0].model}. {caption}"
    notes: dict[str, dict[str, None]] = {}
    for metric in metrics:
        for note in filter(None, (run[metric].note for run in runs)):
            notes.setdefault(note, {})[metric_title(metric)] = None
    remarks = [sentence(f"{', '.join(titles)}: {note}") for note, titles in notes.items()]
    return ReportTable(name, title, caption, columns, rows, remarks)


def _entry(run: RunResults, metric: str, share: bool) -> TableEntry:
    found = run[metric]
    if metric.endswith("_judge") and metric not in run.metrics:
        # Nothing in this run was audited, so its own rate is the judges'.
        found = run[metric.removesuffix("_judge")]
    if metric.endswith("_corrected") and not found.defined:
        return TableEntry("uncorrected")
    if metric == "cost" and found.defined:
        return TableEntry(thousand(found.value), interval(1000 * found.lo, 1000 * found.hi, 2))
    if not found.defined:
        return TableEntry(number(found.value))
    entry = estimate(
        found.value,
        found.lo,
        found.hi,
        0 if metric.endswith("tokens") else 3,
        share=share,
        signed=metric.startswith("delta_"),
    )
    if found.n and found.n != run.count("items"):
        return TableEntry(entry.text, f"{entry.detail} n={found.n:,.0f}".strip())
    return entry


def _outcomes(run: RunResults) -> str:
    parts: list[str | Link] = []
    for outcome in Outcome:
        text = f"{run.count(outcome):,} {outcome.replace('_', ' ')}"
        if run.count(outcome):
            parts.append(run_link(run, text, outcome))
        elif outcome in _MAIN_OUTCOMES and f"n_{outcome}" in run.metrics:
            parts.append(text)
    return joined(", ", parts)
