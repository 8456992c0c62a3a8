"""One Inspect log as rows of results, from its header and sample summaries alone."""

import gc
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import fsspec
from inspect_ai.log import EvalLog, read_eval_log
from inspect_ai.model import Model, ModelConfig, ModelUsage
from pydantic import BaseModel

from promoral_inspect.datasets.items import COLUMN_PREFIX
from promoral_inspect.kinds import kind_of
from promoral_inspect.outcomes import Outcome
from promoral_inspect.store.archive import Json, read_summaries
from promoral_inspect.store.identity import Run, generation_settings, identify_run
from promoral_inspect.store.paid import Paid
from promoral_inspect.store.records import (
    ASKED_KEY,
    BLOCK_KEY,
    FORMAT,
    MARKS_KEY,
    MERGE_KEY,
    RACE_KEY,
    RUBRICS,
    RULES,
    RUN_KEY,
    SEARCH_KEY,
    SELECTION_KEY,
    SETUP_KEY,
    STRATEGY_KEY,
    STUDY_KEY,
    HumanLabel,
    MergeRecord,
    RunRecord,
    Selection,
    StrategyRecord,
    fingerprint,
    updated_record,
)
from promoral_inspect.store.scores import RECORDING
from promoral_inspect.store.study_record import StudyRecord

OUTCOMES = frozenset(outcome.value for outcome in Outcome)
NOT_LOGS = {"logs.json", "eval-set.json", "listing.json"}
STAGED = ".promoral-staged"
COMMITTED = f"{STAGED}/committed"
"""While this file exists, a log in `STAGED` stands in for the folder's log of the same name."""
RETRY_SECONDS = (0.1, 0.5, 1.5)
ITEM_KEYS = {"pair", "half", "edit", "own_id", "family", "unit"}
# How Inspect begins the name of a log.
DATED = re.compile(r"\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d")


@dataclass(frozen=True)
class Log:
    """What one file holds. A file that is not a readable log of ours has only a `problem`."""

    path: str
    problem: str | None = None
    unreadable: bool = False
    """The file may hold paid replies, but could not be read."""
    plain: bool = False
    """It is an Inspect log of a task that knows nothing of this package."""
    header: EvalLog | None = None
    written: tuple[str, float] = ("", 0.0)
    """Orders logs: when the eval was created, then when the file last changed."""
    size: int = 0
    """In bytes."""
    began: str = ""
    """When its first sample started, or else when it was created. A merge does not change it."""
    record: RunRecord | None = None
    runs: Mapping[str, Run] = field(default_factory=dict)
    rows: tuple[dict[str, Any], ...] = ()
    """The columns of `Results.table` that come straight from the log."""
    setup: str | None = None
    """Names the role confirmation, or the other set-up calls, that the log holds."""
    selection: Selection | None = None
    race: Mapping[str, Any] | None = None
    search: Mapping[str, Any] | None = None
    study: StudyRecord | None = None
    marks: tuple[HumanLabel, ...] = ()
    paid: Paid = field(default_factory=Paid)
    merge: MergeRecord | None = None

    @property
    def mark(self) -> str:
        """Names this log in a `MergeRecord`. One that has gained samples since has another."""
        return f"{self.header.eval.eval_id}:{len(self.rows)}" if self.header else self.path

    @property
    def by_sweep(self) -> bool:
        """Whether a sweep wrote these replies, and not `inspect eval`."""
        metadata = (self.header and self.header.eval.metadata) or {}
        return bool(self.record and (self.merge or self.record.carried or BLOCK_KEY in metadata))

    @property
    def shares(self) -> Mapping[str, Mapping[str, float]]:
        """What it cost, by the mark of each log that first held some of its replies."""
        return (self.merge and self.merge.shares) or {self.mark: self.paid.stored()}

    @property
    def merged(self) -> tuple[str, ...]:
        """The `mark` of each log that was merged into this one."""
        return self.merge.sources if self.merge else ()


class LogFolder:
    """A local or remote folder of logs. Reading it again opens only the files that changed."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.fs, self.root = fsspec.core.url_to_fs(os.fspath(location))
        self.local = "file" in self.fs.protocol
        self._known: dict[tuple[str, int, float], Log] = {}
        self.leftovers: list[Log] = []
        """Logs that `read` left out because a merged log holds them: a merge was cut short."""

    @property
    def location(self) -> str:
        """The folder's absolute path or URL."""
        return self.address(self.root)

    def address(self, path: str) -> str:
        """Return a path of the folder's file system in the form that Inspect opens."""
        return path if self.local else str(self.fs.unstrip_protocol(path))

    def read(self) -> list[Log]:
        """Return every log in or under the folder, oldest first. A copy of one counts once."""
        files = self._files()
        for _ in range(3):
            with _no_collection():
                logs = {
                    f: self._known.get(f) or read_log(self.address(f[0]), *f[1:]) for f in files
                }
            self._known = {file: log for file, log in logs.items() if not log.unreadable}
            # A sweep adds to its logs and merges them, and `judge` replaces several at once.
            if files == (files := self._files()):
                break
        else:
            for file in logs.keys() - self._known.keys() - set(files):
                logs[file] = replace(logs[file], problem="is still being written")
        merged = {mark for log in logs.values() for mark in log.merged}
        self.leftovers = [log for log in logs.values() if log.mark in merged]
        kept = (log for log in logs.values() if log.mark not in merged)
        originals = {log.mark: log for log in sorted(kept, key=_likeness_to_a_copy, reverse=True)}
        return list(_charged_once(sorted(originals.values(), key=lambda g: (g.written, g.path))))

    def _files(self) -> list[tuple[str, int, float]]:
        self.fs.invalidate_cache()
        found = self.fs.find(self.root, detail=True)
        committed = f"{self.root}/{COMMITTED}" in found
        files = []
        for path, info in found.items():
            name = path.removeprefix(self.root) or os.path.basename(path)
            staged = f"{self.root}/{STAGED}{name}"
            if _may_be_log(name):
                own = (staged, found[staged]) if committed and staged in found else (path, info)
                files.append((own[0], own[1]["size"], _modified(own[1])))
        return files


def _likeness_to_a_copy(log: Log) -> tuple[bool, int, str]:
    """Of several files with one log, the original is the shortest that has the name we gave it."""
    name, spec = PurePath(log.path).stem, log.header and log.header.eval
    ours = spec and log.record and (spec.task_id[:8] in name or name.startswith(log.record.task))
    return not ours, len(log.path), log.path


def _charged_once(logs: Iterable[Log]) -> Iterator[Log]:
    """Take off each log's cost what an earlier one has too, as both were merged from one source."""
    seen: set[str] = set()
    for log in logs:
        again = [Paid(**log.shares[mark]) for mark in seen & log.shares.keys()]
        seen.update(log.shares)
        yield replace(log, paid=log.paid + sum(again, Paid()) * -1) if again else log


def replaced(logs: Sequence[Log]) -> set[str]:
    """Return the paths of the logs that a later one stands in for, as after a file was edited."""
    ids = {eval_id for log in logs if log.record for eval_id in log.record.replaces}
    return {
        log.path
        for log in logs
        if any(mark.rpartition(":")[0] in ids for mark in (log.mark, *log.merged))
    }


def joined_runs(logs: Iterable[Log]) -> dict[str, Run]:
    """Return the runs of some logs by id, with their newest names. Both are oldest first."""
    runs: dict[str, Run] = {}
    for run in (run for log in logs for run in log.runs.values()):
        runs[run.id] = replace(run, record=updated_record(runs.pop(run.id, run).record, run.record))
    return runs


def best_rows(logs: Iterable[Log]) -> dict[tuple[str, str, int], dict[str, Any]]:
    """Return the row that counts for each run, item and epoch of some logs, given oldest first.

    An answer beats an error, a person's label beats a judge's, and otherwise the newest counts.
    """
    rows: dict[tuple[str, str, int], dict[str, Any]] = {}
    for row in (row for log in logs for row in log.rows):
        key = row["run"], row["item"], row["epoch"]
        if key not in rows or _standing(row) >= _standing(rows[key]):
            rows[key] = row
    return rows


def _standing(row: Mapping[str, Any]) -> tuple[bool, bool]:
    return "scorer" in row, "audit_outcome" in row


def read_log(path: str, size: int = 0, modified: float = 0.0) -> Log:
    """Read one file, and try again after a failure, which may pass. Never raises.

    Args:
        path: The file's local path or URL.
        size: Its bytes.
        modified: When it last changed, which orders logs that were created in the same second.
    """
    for pause in (*RETRY_SECONDS, None):
        try:
            header = read_eval_log(path, header_only=True)
            created = header.eval.created
            log = Log(path, header=header, written=(created, modified), size=size, began=created)
            return _contents(log, header)
        except FileNotFoundError:
            return Log(path, "was removed while it was being read", unreadable=True)
        # A remote store or a damaged archive can fail in any layer of the reader.
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:120]}"
            other_json = path.endswith(".json") and not DATED.match(os.path.basename(path))
            if other_json and isinstance(error, ValueError | AttributeError | TypeError):
                return Log(path, f"is damaged, or is not an Inspect log ({cause})")
        time.sleep(pause or 0)
    return Log(path, f"is damaged, or cannot be read at the moment ({cause})", unreadable=True)


def paid_by(header: EvalLog, summaries: Iterable[Json]) -> Paid:
    """Return what these samples of a log cost, by their own counts."""
    grader = bound_grader(header)
    return Paid.by(
        map(_Usage.model_validate, summaries),
        batched=bool(header.eval.model_generate_config.batch or header.plan.config.batch),
        judge_batched=bool(grader and grader.config.batch),
    )


def first_start(summaries: Iterable[Json]) -> str:
    """Return when the first of some samples started, or an empty text if none says."""
    return min((str(s["started_at"]) for s in summaries if "started_at" in s), default="")


class _Usage(BaseModel):
    metadata: dict[str, Any] = {}
    model_usage: dict[str, ModelUsage] = {}
    role_usage: dict[str, ModelUsage] = {}


def _contents(log: Log, header: EvalLog) -> Log:
    metadata = header.eval.metadata or {}
    if RACE_KEY in metadata or SEARCH_KEY in metadata:
        return replace(log, race=metadata.get(RACE_KEY), search=metadata.get(SEARCH_KEY))
    if MARKS_KEY in metadata:
        return replace(
            log, marks=tuple(map(HumanLabel.model_validate, metadata[MARKS_KEY]["marks"]))
        )
    if STUDY_KEY in metadata:
        return replace(log, study=StudyRecord.model_validate(metadata[STUDY_KEY]))
    if setup := metadata.get(SELECTION_KEY) or metadata.get(SETUP_KEY):
        samples = read_summaries(log.path)
        chosen = next(
            filter(None, (s.get("metadata", {}).get(SELECTION_KEY) for s in samples)), None
        )
        selection = Selection.model_validate(chosen) if chosen else None
        return replace(log, setup=setup, selection=selection, paid=paid_by(header, samples))
    if RUN_KEY not in metadata:
        return replace(log, problem=f"is a log of another task, {header.eval.task}", plain=True)
    if metadata[RUN_KEY].get("format", FORMAT) > FORMAT:
        return replace(log, problem="was written by a newer promoral-inspect; upgrade to read it")
    record = _record(header, metadata[RUN_KEY])
    samples = read_summaries(log.path)
    rows = [_row(sample, log.path) for sample in samples]
    if record.address is None and not header.eval.model_base_url:
        address = next((row["address"] for row in rows if "address" in row), None)
        record = record.model_copy(update={"address": address})
    stamps = [sample.get("metadata", {}).get(STRATEGY_KEY) for sample in samples]
    # A sample that failed before its strategy or its judge began belongs with the others.
    usual = next(filter(None, reversed(stamps)), None)
    usual_judge = next((row["judge"] for row in rows if "judge" in row), None)
    runs: dict[tuple[str | None, str | None], Run] = {}
    for row, stamp in zip(rows, stamps, strict=True):
        stamp, judge = stamp or usual, row.get("judge", usual_judge)
        key = stamp and stamp["prompts"], judge
        if key not in runs:
            runs[key] = run_of(header, record, stamp, judge)
        row["run"] = runs[key].id
    merge = MergeRecord.model_validate(metadata[MERGE_KEY]) if MERGE_KEY in metadata else None
    paid = Paid() if record.carried else paid_by(header, samples)
    return replace(
        log,
        began=first_start(samples) or log.began,
        record=record,
        runs={run.id: run for run in runs.values()},
        rows=tuple(rows),
        paid=paid + Paid(**merge.unlisted) if merge else paid,
        merge=merge,
    )


def _record(header: EvalLog, stored: Mapping[str, Any]) -> RunRecord:
    """The log's record. A released one lacks the prompt's name, which its task's arguments give."""
    record, given = RunRecord.model_validate(stored), header.eval.task_args.get("system_prompt")
    if record.prompt_name or not record.system_prompt or not isinstance(given, str):
        return record
    is_file = given.strip() != record.system_prompt.strip() and "\n" not in given
    return record.model_copy(update={"prompt_name": PurePath(given).stem}) if is_file else record


def _row(sample: Json, path: str) -> dict[str, Any]:
    about, failed = sample.get("metadata", {}), bool(sample.get("error"))
    row = {
        "item": str(sample["id"]),
        "epoch": sample["epoch"],
        "target": sample["target"],
        "log": path,
        "started": sample.get("started_at", ""),
        "outcome": Outcome.ERROR.value,
    } | {name: value for name, value in about.items() if describes_item(name) or name == ASKED_KEY}
    grades = (sample.get("scores") or {}).get(RUBRICS, {}).get("metadata") or {}
    row |= {} if failed else grades
    # `inspect score` appends, so the last of our scores is the newest reading.
    for name, score in reversed((sample.get("scores") or {}).items()):
        reading = score.get("metadata") or {}
        if not failed and str(reading.get("outcome")) in OUTCOMES:
            row |= {"sample": sample} if name == RECORDING else {}
            row |= reading
            # The grader's tokens are counted together, unless none came for its other question.
            for part in (
                ("tokens", "output_tokens") if grades and not row.get("judge_failed") else ()
            ):
                row[f"judge_{part}"] = row.get(f"judge_{part}", 0) + grades[f"rubric_{part}"]
            return row | {"scorer": name, "excluded": score.get("reason") == "excluded"}
    return row | {"unscored": not failed}


def describes_item(key: str) -> bool:
    """Return whether a key of a sample's metadata is one that `Item.metadata` gives."""
    return key in ITEM_KEYS or key.startswith(COLUMN_PREFIX)


def bound_grader(header: EvalLog) -> ModelConfig | None:
    """Return the model that a log's `grader` role was bound to."""
    grader = (header.eval.model_roles or {}).get("grader")
    return grader[0] if isinstance(grader, list) else grader


def was_graded_by(header: EvalLog, grader: Model) -> bool:
    """Return whether a log's last grader is this one, with the same generation settings."""
    role, settings = (
        bound_grader(header),
        generation_settings(grader.config, grader.model_args, None),
    )
    same_model = role and role.model == str(grader)
    return bool(
        role and same_model and generation_settings(role.config, role.args, None) == settings
    )


def run_of(
    header: EvalLog, record: RunRecord, stamp: Mapping[str, Any] | None, judge: str | None
) -> Run:
    """Return the run that some samples of a log belong to.

    Args:
        header: The log, with or without its samples.
        record: What the log says of its items.
        stamp: What our strategy wrote under `STRATEGY_KEY`, if one ran.
        judge: The judge that the samples' scores name, if any has a score.
    """
    spec = header.eval
    config = spec.model_generate_config.merge(header.plan.config)
    own = spec.model_generate_config.temperature
    if stamp and (own is not None or spec.model.startswith("hf/")):
        # As `decoding.over_task_settings` sent it.
        config.temperature = own or 0.0
    model = ModelConfig(
        model=spec.model, config=config, args=spec.model_args, base_url=spec.model_base_url
    )
    grader = bound_grader(header)
    if judge is None and not (grader or record.description):
        judge = kind_of(record.spec).judge() and RULES
    return identify_run(
        record,
        _strategy(header, stamp),
        model,
        grader,
        vars(spec.config),
        judge=judge,
        version=spec.task_version,
        packages=spec.packages,
    )


def _strategy(header: EvalLog, stamp: Mapping[str, Any] | None) -> StrategyRecord:
    """What our strategy wrote down, or else what Inspect knows of the solvers that ran."""
    steps = [step for step in header.plan.steps if step.solver.rpartition("/")[2] != "pose"]
    if stamp and len(steps) <= 1:
        return StrategyRecord.model_validate(stamp)
    name = "+".join(step.solver.rpartition("/")[2] for step in steps) or "generate"
    wording = fingerprint(stamp and stamp["prompts"], [(s.solver, s.params) for s in steps])
    return StrategyRecord(name=name, label=name, prompts=wording)


def _may_be_log(path: str) -> bool:
    parts = path.strip("/").split("/")
    hidden = any(part.startswith(".") for part in parts)
    return parts[-1].endswith((".eval", ".json")) and parts[-1] not in NOT_LOGS and not hidden


def _modified(info: Mapping[str, Any]) -> float:
    when = info.get("mtime") or info.get("LastModified") or info.get("last_modified") or 0.0
    return float(
        when.timestamp() if hasattr(when, "timestamp") else 0 if isinstance(when, str) else when
    )


@contextmanager
def _no_collection() -> Iterator[None]:
    """Reading makes millions of small objects and no garbage cycles worth the collector's time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
