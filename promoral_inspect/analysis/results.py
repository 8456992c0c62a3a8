"""Logs to one tidy table."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from logging import getLogger
from os import PathLike
from typing import Any, TypeAlias, get_args

import pandas as pd

from promoral_inspect.analysis.current import as_last_asked
from promoral_inspect.analysis.marks import with_marks
from promoral_inspect.analysis.naming import name_perturbations, name_runs
from promoral_inspect.analysis.ordering import candidate_order
from promoral_inspect.analysis.plain_logs import read_plain_logs
from promoral_inspect.analysis.suite_scores import with_scores
from promoral_inspect.analysis.texts import read_texts
from promoral_inspect.datasets.items import COLUMN_PREFIX
from promoral_inspect.errors import InputError
from promoral_inspect.kinds import kind_of, rates_of
from promoral_inspect.kinds.rubrics import RUBRIC_PREFIX
from promoral_inspect.outcomes import SKIPPED, Outcome
from promoral_inspect.store.answering_models import answering_notes
from promoral_inspect.store.identity import Name, Run
from promoral_inspect.store.log_reading import Log, LogFolder, best_rows, joined_runs, replaced
from promoral_inspect.store.records import HumanLabel, Price, Reading
from promoral_inspect.store.scores import Wishes
from promoral_inspect.task_spec import TaskSpec, built_in_tasks

logger = getLogger(__name__)

RUN_COLUMNS = ("run", "task", "model", "strategy")
ITEM_COLUMNS = ("item", "epoch", "target", "pair", "half", "edit")
RELATION_COLUMNS = ("own_id", "family", "text_key", "unit")
COLUMNS = (
    *(*RUN_COLUMNS, *ITEM_COLUMNS, "correct", *Reading.model_fields),
    *("cost", "log", "scorer", *RELATION_COLUMNS),
)
NUMBERS = {"correct", "cost"} | {
    name
    for name, about in Reading.model_fields.items()
    if {int, float, bool} & set(get_args(about.annotation))
}

Scores: TypeAlias = str | Sequence[str] | None
Row: TypeAlias = dict[str, Any]
Key: TypeAlias = tuple[str, str, int]


@dataclass(frozen=True)
class Results:
    """All that a log folder holds."""

    table: pd.DataFrame
    """A row for each run, item and epoch.

    Columns: `run` (a key of `runs`), `task`, `model` and `strategy` (display names, which
    together name one run), `item`, `epoch`, `target`, `pair`, `half`, `edit`, `correct`
    (1, 0, or NaN on errors and on tasks without labels), `cost` (dollars, NaN without prices),
    `log` and `scorer` (where the score lives), every field of `records.Reading`, `own_id` (the
    id in the user's file), `family` (shared by related rows), `text_key` (shared by repeats of
    an item), and `column:HEADER` for each other column of the user's file. Text columns have
    the object dtype with None for what is absent; numbers and flags are floats with NaN.
    """
    runs: Mapping[str, Run]
    """The runs of `table` and of `perturbed`, in the order in which they were last asked."""
    notes: tuple[str, ...] = ()
    """Unfinished, foreign and damaged logs, and whatever else was not counted."""
    races: tuple[Mapping[str, Any], ...] = ()
    """The newest `pick` record of each model."""
    searches: tuple[Mapping[str, Any], ...] = ()
    """Every `improve` record, oldest first."""
    perturbed: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=[*COLUMNS, "perturbation"])
    )
    """Like `table`, for the runs on changed items. A row has the names and the item id of its
    original, and the change's name under `perturbation`."""
    incomplete: bool = False
    """A log could not be read, or an unfinished one leaves items without a result."""
    model_notes: tuple[str, ...] = ()
    """Those of `notes` that say that another model answered, or that the output cap changed."""
    location: str = ""
    """The folder's absolute path or URL, with which the column `log` begins."""
    order: tuple[Name, ...] = ()
    """The model and the strategy of every candidate in `table`, as `candidate_order` sorts them.
    The first is the default baseline, and the first of each model is that model's."""
    awaited: tuple[tuple[Name, Run], ...] = ()
    """The runs that were asked for and have no reply yet, each with its names."""
    marks: tuple[HumanLabel, ...] = ()
    """Every label that people gave, oldest first."""

    @property
    def specs(self) -> dict[str, TaskSpec]:
        """The newest description of each task: the built-in ones in their order, then by name."""
        found = {run.spec.name: run.spec for run in self.runs.values()}
        return {name: found[name] for name in (*built_in_tasks(), *sorted(found)) if name in found}


def load_results(
    log_dir: str | PathLike[str], *, texts: bool = False, score: Scores = None
) -> pd.DataFrame:
    """Read a folder of Inspect logs into one table, with a row for each run, item and epoch.

    Logs that are unfinished, foreign or damaged are named in warnings, and in the table's
    `attrs["notes"]`.

    Args:
        log_dir: A local or remote folder.
        texts: Add the columns `text` and `reply`: each item and the model's last reply, whole.
        score: For other suites' tasks, what fills the column `score`, as for `read_results`.

    Returns:
        The table that `Results.table` describes.

    Raises:
        InputError: The folder is missing, or holds no results.
    """
    results = read_results(log_dir, score=score)
    for note in results.notes:
        logger.warning(note)
    table = results.table.join(read_texts(results.table)) if texts else results.table
    table.attrs["notes"] = results.notes
    return table


def read_results(
    log_dir: str | PathLike[str], *, score: Scores = None, lower_is_better: bool = False
) -> Results:
    """Return all that a log folder holds.

    A folder without results of ours is read as plain Inspect logs of other tasks.

    Args:
        log_dir: A local or remote folder.
        score: One or several scores of other suites' tasks, each `[TASK=]NAME[:lower|:higher]`.
        lower_is_better: The direction of those that are given none.

    Raises:
        InputError: The folder is missing or holds no results, or it has no such score.
    """
    folder = LogFolder(log_dir)
    try:
        exists = folder.fs.exists(folder.root)
    except OSError as error:
        raise InputError(f"The log folder {log_dir} cannot be read: {error}.") from None
    if not exists:
        raise InputError(
            f"The log folder {log_dir} does not exist. Name the folder that you gave as "
            "--log-dir to promoral sweep or inspect eval."
        )
    logs = folder.read()
    notes: list[str] = []
    wishes = Wishes(score, lower_is_better)
    if not any(log.rows for log in logs):
        logs, notes = read_plain_logs(logs, wishes)
    results = join_logs(logs, wishes if any(log.rows for log in logs) else None)
    results = replace(results, notes=(*notes, *results.notes), location=folder.location)
    if results.table.empty:
        raise InputError(
            f"The folder {log_dir} holds no results. Fill it with "
            f"promoral sweep --model MODEL --log-dir {log_dir}, or name another folder."
            + "".join(f"\n  {note}" for note in results.notes[:5])
        )
    return results


def join_logs(
    logs: list[Log], wishes: Wishes | None = None, *, candidates: bool = False
) -> Results:
    """Join logs, so that each item and epoch of a run counts once.

    Args:
        logs: A folder's logs, oldest first.
        wishes: Which scores of other suites' tasks, if not those that they were swept with.
        candidates: Keep the replies that `improve` used to choose among its prompts. Otherwise
            only a finalist's replies to the sealed items are kept.
    """
    old = replaced(logs)
    current = [log for log in logs if log.path not in old]
    runs = joined_runs(current)
    rows = best_rows(current)
    searches = tuple(log.search for log in logs if log.search)
    repeats = sum("scorer" in row for log in current for row in log.rows)
    repeats -= sum("scorer" in row for row in rows.values())

    notes = [f"{log.path} {log.problem}, and is not counted." for log in logs if log.problem]
    unfinished = _unfinished(current, rows)
    notes += unfinished
    counted = [row for row in rows.values() if not row.get("excluded")]
    read_again = _read_again(runs, rows)
    aside = _set_aside(runs)
    kept = [row for row in counted if row["item"] not in aside[row["run"]]]
    for count, noun, text in (
        (len(old), "log", "replaced by later ones, which hold the replies to current items"),
        (repeats, "result", "in more than one log, and counted once, as the newest log has it"),
        (len(rows) - len(counted), "result", "excluded by hand in the logs"),
        (len(counted) - len(kept), "result", "left out, for items that now serve as examples"),
        (len(read_again), "run", "read again by a later release, and only that reading counts"),
    ):
        notes += [f"{_are(count, noun)} {text}."] if count else []
    counted = [row for row in kept if row["run"] not in read_again]
    if not candidates:
        counted = _without_candidates(counted, runs, searches)
    shown = {row["run"] for row in counted}
    runs = as_last_asked(logs, {key: run for key, run in runs.items() if key in shown})
    runs = {key: _with_gaps(run, logs, unfinished) for key, run in runs.items()}
    newest = {run.record.task: run.scale for run in runs.values()}
    rescaled = {key for key, run in runs.items() if run.scale != newest[run.record.task]}
    notes += [
        f"{_are(count, 'earlier run')} left out, as {task} has had other labels or another "
        "scorer since. To go back, run the earlier sweep again, which buys nothing."
        for task, count in Counter(runs[key].record.task for key in sorted(rescaled)).items()
    ]
    counted = [row for row in counted if row["run"] not in rescaled]
    claimed = {key: run for key, run in runs.items() if key not in rescaled}
    claimed, counted = with_scores(claimed, counted, logs, wishes or Wishes())
    runs = {key: run for key, run in claimed.items() if key in shown}
    names = name_runs(list(claimed.values()))
    short = {key: run for key, run in claimed.items() if run.asked and run.unfinished}
    notes += [
        f"On {run.record.task}, {' with '.join(names[key])} {run.unfinished}."
        for key, run in short.items()
    ]
    notes += _pooled(runs, current, counted)
    table, perturbed = _tables(counted, runs, names)
    model_notes = tuple(answering_notes(runs, counted))
    marks = tuple(mark for log in logs for mark in log.marks)
    specs = {run.spec.name: run.spec for run in runs.values()}
    return Results(
        with_marks(table, marks, specs.values()) if marks else table,
        runs,
        (*model_notes, *notes),
        _races(logs),
        searches,
        perturbed,
        bool(short) or any(log.unreadable for log in logs) or any(unfinished.values()),
        model_notes,
        order=candidate_order(logs, claimed),
        awaited=tuple((names[key], run) for key, run in claimed.items() if key not in runs),
        marks=marks,
    )


def _with_gaps(run: Run, logs: list[Log], unfinished: Mapping[str, Collection[str]]) -> Run:
    """Mark a run that a damaged log may belong to, or whose log ends early and has no record."""
    if any(log.unreadable for log in logs):
        return replace(run, unfinished="may be in a log that cannot be read: restore or delete it")
    if not run.asked and any(run.id in runs for runs in unfinished.values()):
        return replace(run, unfinished="has an unfinished log: run it to its end")
    return run


def _are(count: int, noun: str) -> str:
    return f"1 {noun} is" if count == 1 else f"{count:,} {noun}s are"


def _set_aside(runs: Mapping[str, Run]) -> dict[str, set[str]]:
    """For each run, the items that any run on its data uses as examples."""
    by_data: dict[tuple[str, str], set[str]] = defaultdict(set)
    for run in runs.values():
        by_data[run.record.task, run.record.data].update(run.spec.set_aside)
    return {key: by_data[run.record.task, run.record.data] for key, run in runs.items()}


def _read_again(runs: Mapping[str, Run], rows: Mapping[Key, Row]) -> set[str]:
    """The runs whose reading was free, and all of whose replies a newer one has read again."""
    free = {
        key: (run.replies, run.record.data, repr(run.judge_settings))
        for key, run in runs.items()
        if not (run.graded or run.record.imported)
    }
    newest = {same: key for key, same in free.items()}
    later = {key: newest[same] for key, same in free.items() if key != newest[same]}
    return later.keys() - {
        run
        for (run, item, epoch), row in rows.items()
        if run in later
        and "scorer" in row
        and "scorer" not in rows.get((later[run], item, epoch), ())
    }


def _without_candidates(
    rows: list[Row], runs: Mapping[str, Run], searches: Sequence[Mapping[str, Any]]
) -> list[Row]:
    sealed = {
        (run, item)
        for search in searches
        for run in search.get("finalist_runs", ())
        if run in runs
        for item in search["sealed"].get(runs[run].record.task, ())
    }
    return [
        r for r in rows if not runs[r["run"]].record.candidate or (r["run"], r["item"]) in sealed
    ]


def _pooled(runs: Mapping[str, Run], logs: list[Log], rows: list[Row]) -> Iterator[str]:
    """Say where a run's figures join items of several seeds, or labels of several versions."""
    versions, items = defaultdict(set), defaultdict(set)
    for run in (run for log in logs for run in log.runs.values() if run.id in runs and run.graded):
        versions[run.record.task, run.judge].add(run.task_version)
    for (task, grader), found in versions.items():
        if len(found) > 1:
            yield (
                f"{grader} graded {task} under versions {' and '.join(sorted(found))} of the task. "
                "To grade all replies alike, run promoral judge with --grader on the folder."
            )
    for row in rows:
        record = runs[row["run"]].record
        if len(record.seeds) > 1:
            items[record.task, record.seeds].add(row["item"])
    for (task, seeds), asked in items.items():
        yield (
            f"The items of {task} were drawn with the seeds {' and '.join(map(str, seeds))}. The "
            f"figures use all {len(asked):,} that were asked, which can be more than --limit."
        )


def _races(logs: list[Log]) -> tuple[Mapping[str, Any], ...]:
    races = {}
    for at, log in enumerate(logs):
        if log.race:
            # A released record does not list its runs: they are those that began before it.
            began = [old for old in logs[at:] if old.merge and old.merge.since <= log.written[0]]
            runs = [run for earlier in (*logs[:at], *began) for run in earlier.runs]
            races[log.race["model"]] = {"runs": runs, **log.race}
    return tuple(races.values())


def _unfinished(logs: list[Log], rows: Mapping[Key, Row]) -> dict[str, Collection[str]]:
    """A note on each log that is not whole, and the runs that lack results for that reason."""
    lacks: dict[str, Collection[str]] = {}
    for log in logs:
        if unscored := sum(bool(row.get("unscored")) for row in log.rows):
            note = (
                f"{log.path} has {unscored} replies without a score of ours, which count as "
                "errors. Score them with inspect score."
            )
            lacks[note] = log.runs
        if log.record and log.header and log.header.status != "success":
            epochs = range(1, (log.header.eval.config.epochs or 1) + 1)
            asks = list(product(map(str, log.header.eval.dataset.sample_ids or []), epochs))
            missing = sum(
                all("scorer" not in rows.get((run, *ask), ()) for run in log.runs) for ask in asks
            )
            rest = f"{missing} have no result" if log.runs else "it holds no result"
            rest = rest if missing else "all have a result, here or in later logs"
            note = (
                f"{log.path} is unfinished ({log.header.status}). Of the {len(asks)} items that "
                f"it was to ask, {rest}."
            )
            lacks[note] = (log.runs or [log.path]) if missing else ()
    return lacks


def _tables(
    rows: list[Row], runs: Mapping[str, Run], names: Mapping[str, Name]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows on unchanged items, and those on perturbed ones."""
    own_columns = sorted(name for name in set().union(*rows) if name.startswith(COLUMN_PREFIX))
    scores = sorted({metric for run in runs.values() for metric in run.spec.scores})
    scores += sorted({t.column for r in runs.values() for t in rates_of(r.spec).values()} - {""})
    table = pd.DataFrame(
        {name: _column(name, rows) for name in (*COLUMNS, *scores, *own_columns, "perturbation")}
    )

    def by_run(value: Callable[[Run], Any], dtype: type = object) -> "pd.Series[Any]":
        return table["run"].map({key: value(run) for key, run in runs.items()}).astype(dtype)

    table["task"] = by_run(lambda run: run.record.task)
    table["model"] = by_run(lambda run: names[run.id][0])
    table["strategy"] = by_run(lambda run: names[run.id][1])
    labelled = by_run(lambda run: Outcome.CORRECT in kind_of(run.spec).outcomes, bool)
    graded = labelled & ~table["outcome"].isin([Outcome.ERROR, *SKIPPED])
    table["correct"] = (table["outcome"] == Outcome.CORRECT).astype(float).where(graded)
    _relate(table, runs)
    for key, at in table.groupby("run").indices.items():
        if price := runs[str(key)].record.price:
            table.loc[table.index[at], "cost"] = _cost(table.iloc[at], price)
    changes = name_perturbations(list(runs.values()))
    table["perturbation"] = by_run(lambda run: changes.get(run.id, ""))
    table = table.sort_values(["task", "model", "strategy", "perturbation", "item", "epoch"])
    changed = table["perturbation"] != ""
    return (
        table[~changed].drop(columns="perturbation").reset_index(drop=True),
        table[changed].reset_index(drop=True),
    )


def _column(name: str, rows: list[Row]) -> "pd.Series[Any]":
    dtype = (
        float
        if name in NUMBERS or name.startswith(("score_", RUBRIC_PREFIX))
        else int
        if name == "epoch"
        else object
    )
    return pd.Series([row.get(name) for row in rows], dtype=dtype)


def _relate(table: pd.DataFrame, runs: Mapping[str, Run]) -> None:
    """Fill `text_key` and `family`, which say which rows are not independent."""
    key_of = {key: kind_of(run.spec).text_key for key, run in runs.items()}
    keys = [key_of[run](item) for run, item in zip(table["run"], table["item"], strict=True)]
    table["text_key"] = pd.Series(keys, dtype=object)
    unit = table["unit"]
    # A unit also joins families that share a text, and one text that has two labels.
    texts = table.groupby([table["task"], unit])["text_key"].transform("nunique")
    related = unit.notna() & (table["family"].notna() | ((texts > 1) & table["pair"].isna()))
    table.loc[related, "family"] = unit[related]


def _cost(rows: pd.DataFrame, price: Price) -> Any:
    extras = (
        rows[name].fillna(0) for name in ("cache_read_tokens", "cache_write_tokens", "batched")
    )
    return price.of(rows["tokens"] - rows["output_tokens"], rows["output_tokens"], *extras)
