"""Where the figures came from: models, settings, endpoints, data, judges and versions."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from promoral_inspect.kinds import kind_of
from promoral_inspect.providers.secrets import without_secrets
from promoral_inspect.report.discretion import discreet, discreet_name
from promoral_inspect.report.report_table import ReportTable, TableEntry
from promoral_inspect.report.study_view import StudyView
from promoral_inspect.report.temperature import temperature_note
from promoral_inspect.report.wording import listed
from promoral_inspect.store.identity import Run
from promoral_inspect.store.records import RULES, grader_of


def provenance_tables(study: StudyView) -> list[ReportTable]:
    """Return the tables of models, data and judges, strategies, and package versions."""
    return [_models(study), _data(study), _strategies(study), _versions(study)]


def judge_name(run: Run) -> str:
    """Return in words what judged a run's refusals."""
    if run.record.imported:
        return "the final labels in the paper's release"
    if grader := grader_of(run.judge):
        return (
            grader
            if grader == run.judge
            else f"the built-in judge, and {grader} where it is unsure"
        )
    return (
        "the first release's rules" if run.judge == RULES else f"the built-in judge ({run.judge})"
    )


def _models(study: StudyView) -> ReportTable:
    def seen(column: str) -> Mapping[Any, Any]:
        return study.results.table.dropna(subset=column).groupby("model")[column].unique().to_dict()

    endpoints, answered, caps = map(seen, ("endpoint", "answered_by", "output_cap"))
    rows: dict[tuple[str, ...], None] = {}
    for model, run in ((view.model, view.logged) for view in study.runs):
        settings = {name: value for name, value in run.settings.items() if name != "base_url"}
        urls = {*endpoints.get(model, ()), run.settings.get("base_url")} - {None}
        endpoint = ", ".join(sorted({without_secrets(url).rstrip("/") for url in urls}))
        shown = "not recorded" if run.record.imported else _settings(settings, study.texts)
        row = (model, run.model, endpoint or "not recorded", shown)
        by = _distinct(answered.get(model, ())) or "not recorded"
        cap = listed(f"{cap:,.0f}" for cap in sorted(caps.get(model, ()))) or "none recorded"
        rows[(*row, temperature_note(run), by, cap)] = None
    return ReportTable(
        "provenance_models",
        "Models",
        "Whether the temperature is sent is worked out from the provider's and the model's name.",
        ("Model", "Called as", "Endpoint", "Settings", "Temperature", "Answered by", "Output cap"),
        list(rows),
    )


def _data(study: StudyView) -> ReportTable:
    items: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for key, asked in study.results.table.groupby("run", sort=False)["item"].unique().items():
        run = study.results.runs[str(key)]
        record = run.record
        reader = judge_name(run) if run.judge else kind_of(run.spec).reader
        if run.judge is None and record.imported and study.rules == "paper":
            reader = "the labels in the paper's release"
        if run.judge_settings:
            reader += f" ({_settings(run.judge_settings, study.texts)})"
        source = without_secrets(record.source if study.texts else PurePath(record.source).name)
        version = run.task_version
        row = (run.spec.title, version, source, record.pin or "none", record.data, reader)
        items[row].update(asked)
    return ReportTable(
        "provenance_data",
        "Data and judges",
        "The fingerprint changes when any item of the source does.",
        ("Task", "Version", "Source", "Pin", "Fingerprint", "Read by", "Items"),
        [(*row, TableEntry(f"{len(asked):,}")) for row, asked in sorted(items.items())],
    )


def _strategies(study: StudyView) -> ReportTable:
    def system_prompt(run: Run) -> str:
        return (run.record.prompt_text or "none") if study.texts else "left out"

    grouped: dict[str, list[Run]] = defaultdict(list)
    for view in study.runs:
        grouped[view.strategy].append(view.logged)
    rows = [
        (
            strategy,
            _distinct((str if study.texts else discreet_name)(run.strategy.label) for run in group),
            _distinct(run.strategy.prompts for run in group),
            _distinct(system_prompt(run) for run in group),
        )
        for strategy, group in sorted(grouped.items())
    ]
    return ReportTable(
        "provenance_strategies",
        "Strategies",
        "The fingerprint changes with a strategy's wording or options.",
        ("Strategy", "Solver and options", "Prompt fingerprints", "Prompt"),
        rows,
    )


def _versions(study: StudyView) -> ReportTable:
    versions = defaultdict(set)
    for run in study.results.runs.values():
        for package, version in run.packages.items():
            versions[package].add(version)
    return ReportTable(
        "provenance_versions",
        "Versions",
        "The packages that wrote the logs.",
        ("Package", "Version"),
        [(package, _distinct(found)) for package, found in sorted(versions.items())],
    )


def _distinct(texts: Iterable[str]) -> str:
    return listed(sorted(set(texts)))


def _settings(settings: Mapping[str, Any], texts: bool) -> str:
    pairs = [
        (k, v if texts else discreet(k, v)) for k, v in sorted(without_secrets(settings).items())
    ]
    shown = (
        f"{name}={json.dumps(value, ensure_ascii=False, default=str)}" for name, value in pairs
    )
    return ", ".join(shown) or "defaults"
