"""Another suite's scores as columns of the table, from the values that its own scorers logged.

A task's own metric is one figure for a whole run. Each item gets its jackknife pseudo-value, which
is what the item adds to that figure. Their mean is the figure itself, so they are paired and
resampled as any other score is.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from inspect_ai.log import EvalLog, EvalSample, recompute_metrics

from promoral_inspect.errors import InputError
from promoral_inspect.measures.arrays import Floats
from promoral_inspect.outcomes import Outcome
from promoral_inspect.process.user_code import run_file
from promoral_inspect.store.identity import Run
from promoral_inspect.store.log_merging import as_scored
from promoral_inspect.store.log_reading import Log
from promoral_inspect.store.scores import Wishes, score_number, scores_in
from promoral_inspect.task_spec import ScoreSpec, TaskSpec

GROUPS = 100
"""A longer run is left out a hundredth at a time, and not an item at a time."""


def with_scores(
    runs: Mapping[str, Run], rows: Sequence[dict[str, Any]], logs: Sequence[Log], wishes: Wishes
) -> tuple[dict[str, Run], list[dict[str, Any]]]:
    """Describe each suite's runs with the scores that are wanted, and give their rows those scores.

    Raises:
        InputError: A task has no such score, or its own metric cannot be computed here.
    """
    specs = {run.spec.name: run.spec for run in runs.values() if run.spec.scores}
    if wishes and not specs:
        raise InputError(
            "--score and --lower-is-better are for another suite's task, and none ran."
        )
    wishes.check_tasks(specs)
    headers = {log.path: log.header for log in logs if log.header}
    by_run, found = defaultdict(list), dict(runs)
    rows = [dict(row) if runs[row["run"]].spec.name in specs else row for row in rows]
    for row in (row for row in rows if "sample" in row and "scorer" in row):
        by_run[row["run"]].append(row)
    for name, spec in specs.items():
        own = [key for key, run in runs.items() if run.spec.name == name]
        scored = [row for key in own for row in by_run[key]]
        if wishes and spec.score and scored:
            offered = scores_in(list(map(_values, scored)), headers[scored[-1]["log"]].results)
            offered = [*spec.scores.values(), *(_like(spec.score, one) for one in offered)]
            scores = wishes.among(name, offered, spec.score)
            spec = TaskSpec.scored(name, scores, spec.framing, spec.suite)
        for key in own:
            record = runs[key].record.model_copy(update={"description": spec.stored()})
            found[key] = replace(runs[key], record=record)
            _fill(by_run[key], runs[key].spec, spec, headers)
    return found, rows


def _like(main: ScoreSpec, other: ScoreSpec) -> ScoreSpec:
    """Another score of a swept task was read with the first, and is never of a known direction."""
    return other.model_copy(
        update={"digest": main.digest, "directed": False if main.code else None}
    )


def _values(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: score.get("value") for name, score in row["sample"]["scores"].items()}


def _fill(
    rows: list[dict[str, Any]], logged: TaskSpec, spec: TaskSpec, headers: Mapping[str, EvalLog]
) -> None:
    for metric, score in spec.scores.items():
        own = [row for row in rows if score.scorer in row["sample"]["scores"]]
        numbers: Sequence[float | None] = []
        if own and score.metric:
            numbers = _pseudo_values(own, score, spec, headers[own[-1]["log"]]).tolist()
        elif own:
            numbers = [_number(_values(row)[score.scorer], score.key) for row in own]
        # A released log holds only the number that its sweep had asked for.
        if metric == "score" and logged.score and score.name != logged.score.name:
            for row in rows:
                row.pop(metric, None)
        for row, number in zip(own, numbers, strict=True):
            row[metric] = number
    for row in rows:
        if row["outcome"] == Outcome.SCORED and any(row.get(m) is None for m in spec.scores):
            row["outcome"] = Outcome.UNSCORED.value


def _number(value: object, key: str | None) -> float | None:
    with suppress(InputError):
        return score_number(value, key)
    return None


def _pseudo_values(
    rows: Sequence[Mapping[str, Any]], score: ScoreSpec, spec: TaskSpec, header: EvalLog
) -> Floats:
    samples = [as_scored(row["sample"], only=score.scorer) for row in rows]
    items = [row["item"] for row in rows]
    # Every run puts an item in the same group, so that the groups pair up as items do.
    few = len(set(items)) <= GROUPS
    groups = np.unique(
        items if few else [crc32(i.encode()) % GROUPS for i in items], return_inverse=True
    )[1]
    log, sizes = header.model_copy(deep=True), np.bincount(groups)
    log.eval.scorers = [one for one in log.eval.scorers or () if one.name == score.scorer]
    try:
        whole = _metric(log, samples, score)
    except LookupError:
        _load_task(header, spec, score)
        whole = _metric(log, samples, score)
    kept = (
        [s for s, g in zip(samples, groups, strict=True) if g != at] for at in range(len(sizes))
    )
    without = np.array([_metric(log, rest, score) if rest else whole for rest in kept])
    added = (len(rows) - sizes) * np.nan_to_num(whole - without)
    # Shared by the root of its group's size, what a group adds keeps its variance.
    each = (added / np.sqrt(sizes))[groups]
    return np.asarray(whole + each - each.mean())


def _metric(log: EvalLog, samples: list[EvalSample], score: ScoreSpec) -> float:
    log.samples = samples
    recompute_metrics(log)
    groups = (
        one for one in (log.results.scores if log.results else ()) if score.key in (None, one.name)
    )
    return next(
        (one.metrics[score.metric].value for one in groups if score.metric in one.metrics), np.nan
    )


def _load_task(header: EvalLog, spec: TaskSpec, score: ScoreSpec) -> None:
    """A log can name any file, so only one within the current folder is run."""
    file = Path(spec.suite.task.partition("@")[0] if spec.suite else header.eval.task_file or "")
    if not (file.suffix == ".py" and file.is_file() and file.resolve().is_relative_to(Path.cwd())):
        raise InputError(
            f"The metric {score.metric} of {spec.name} is the task's own code, which is not at "
            "hand. Install its package, or run this command in the folder that holds its file."
        )
    run_file(file, "task")
