"""Plain Inspect logs, of tasks that know nothing of this package, read as runs with a score."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from zipfile import BadZipFile

from inspect_ai.event import ModelEvent, SpanBeginEvent
from inspect_ai.log import EvalLog
from inspect_ai.model import ModelOutput
from pydantic import TypeAdapter

from promoral_inspect.analysis.texts import VARIANT_MARK, input_text
from promoral_inspect.datasets.items import COLUMN_PREFIX
from promoral_inspect.outcomes import Outcome
from promoral_inspect.providers.secrets import without_secrets
from promoral_inspect.scorers.suite_score import scored_outcome
from promoral_inspect.scorers.usage import item_calls, item_seconds
from promoral_inspect.store.archive import Ask, Json, ask_of, read_samples, read_summaries
from promoral_inspect.store.identity import Run
from promoral_inspect.store.log_reading import Log, bound_grader, first_start, paid_by, run_of
from promoral_inspect.store.records import STRATEGY_KEY, RunRecord, StrategyRecord, fingerprint
from promoral_inspect.store.scores import PLAIN_METRICS, Wishes, scores_in
from promoral_inspect.task_spec import Framing, ScoreSpec, TaskSpec, built_in_tasks

# How Inspect ends an input that is too long for a summary.
SHORTENED = "(content truncated)"
# In bytes. A larger log's transcripts would take too long to open for the times of their calls.
TIMED_SIZE = 20_000_000
EVENTS = TypeAdapter(list[ModelEvent | SpanBeginEvent])


def read_plain_logs(logs: Sequence[Log], wishes: Wishes) -> tuple[list[Log], list[str]]:
    """Give the plain logs among `logs` their runs and rows.

    Two samples are one item if they have the same id, input and target. A run is one model with
    one set of solvers and arguments.

    Args:
        logs: A folder's logs, oldest first.
        wishes: The scores that the user names. By default, the newest log's headline counts.

    Returns:
        The logs in the same order, and notes on how they were read. A log whose samples have no
        score is left as it was.
    """
    by_task: dict[str, list[_PlainLog]] = defaultdict(list)
    for log in logs:
        if log.plain and log.header:
            plain = _PlainLog(log, log.header)
            if any(plain.values) or plain.failed:
                by_task[log.header.eval.task].append(plain)
    read: dict[str, Log] = {}
    notes = []
    for task, group in by_task.items():
        if all(plain.failed for plain in group):
            continue
        if (usual := _headline(group)) is None:
            notes.append(f"No score of {task} is a number, a boolean, or one of C, I, P and N.")
            continue
        spec = TaskSpec.scored(_task_name(task, by_task), [usual], Framing.blank(), None)
        items, variants = _item_ids(group)
        lower = wishes.lower_is_better or any(way == "lower" for *_, way in wishes.parts)
        read |= {plain.log.path: plain.as_log(spec, usual, items, lower) for plain in group}
        if variants:
            notes.append(
                f"The logs of {task} differ in the input or target of {variants:,} of its sample "
                "ids, as after a shuffle. Only samples with the same input and target are paired."
            )
    return [read.get(log.path, log) for log in logs], notes


class _PlainLog:
    def __init__(self, log: Log, header: EvalLog) -> None:
        self.log, self.header = log, header
        self.samples = read_summaries(log.path)
        self.values = [
            {name: score.get("value") for name, score in (sample.get("scores") or {}).items()}
            for sample in self.samples
        ]
        self.failed = bool(self.samples) and all(sample.get("error") for sample in self.samples)
        texts = {ask_of(sample): input_text(sample) for sample in self.samples}
        if long := [ask for ask, text in texts.items() if SHORTENED in text]:
            texts |= {ask_of(sample): input_text(sample) for sample in read_samples(log.path, long)}
        self.contents = [
            (str(sample["id"]), fingerprint(texts[ask_of(sample)], sample["target"]))
            for sample in self.samples
        ]

    def as_log(
        self, spec: TaskSpec, score: ScoreSpec, items: Mapping[tuple[str, str], str], lower: bool
    ) -> Log:
        if not (self.failed or any(score.scorer in values for values in self.values)):
            return replace(self.log, problem=f"has no score called {score.scorer}")
        run = self._run(spec, score)
        # Summaries lack the reply. It is worth opening the samples where silence could score well.
        whole = read_samples(self.log.path, map(ask_of, self.samples) if lower else ())
        outcomes, seconds = {ask_of(sample): _outcome(sample) for sample in whole}, self._seconds()
        rows = tuple(
            self._row(sample, outcomes.get(ask_of(sample), Outcome.SCORED))
            | {"run": run.id, "item": items[content], "seconds": seconds.get(ask_of(sample))}
            for sample, content in zip(self.samples, self.contents, strict=True)
        )
        log = replace(self.log, began=first_start(self.samples) or self.log.began)
        return replace(log, problem=None, record=run.record, runs={run.id: run}, rows=rows)

    def _seconds(self) -> dict[Ask, float | None]:
        """The time of each sample that did not fail, as far as its transcript can be read."""
        asks = [ask_of(sample) for sample in self.samples if not sample.get("error")]
        seconds = {}
        with suppress(OSError, BadZipFile, ValueError):
            for sample in read_samples(self.log.path, asks if self.log.size <= TIMED_SIZE else ()):
                # Only in a span can a call be told from a scorer's. Its input is slow to check.
                events = EVENTS.validate_python(
                    event | {"input": [], "tools": [], "call": None}
                    for event in sample.get("events", ())
                    if event["event"] == "span_begin"
                    or (event["event"] == "model" and "span_id" in event)
                )
                seconds[ask_of(sample)] = item_seconds(item_calls(events), self.header.eval.model)
        return seconds

    def _row(self, sample: Json, outcome: Outcome) -> dict[str, Any]:
        target = sample["target"]
        row = {
            "epoch": sample["epoch"],
            "own_id": str(sample["id"]),
            "target": target if isinstance(target, str) else ", ".join(target),
            "log": self.log.path,
            "outcome": Outcome.ERROR.value,
        }
        for name, value in sample.get("metadata", {}).items():
            if isinstance(value, str | int | float) and not name.startswith("promoral_"):
                row[COLUMN_PREFIX + name] = str(value)
        if sample.get("error") or not sample.get("scores"):
            return row
        row |= {"outcome": outcome.value, "sample": sample, "scorer": next(iter(sample["scores"]))}
        # Inspect counts by model. A scorer's calls to the model under test can be told apart only
        # if they were made in a role.
        model, roles = self.header.eval.model, self.header.eval.model_roles or {}
        if usage := sample.get("model_usage", {}).get(model):
            grader = bound_grader(self.header)
            shared = "grader" not in roles or (grader and grader.model == model)
            own = {
                "model_usage": {model: usage},
                "role_usage": sample.get("role_usage", {}) if shared else {},
            }
            paid = paid_by(self.header, [own])
            row |= {"tokens": paid.read + paid.written, "output_tokens": paid.written}
        return row

    def _run(self, spec: TaskSpec, score: ScoreSpec) -> Run:
        about = self.header.eval
        source = about.dataset.name or about.task
        record = RunRecord(task=spec.name, source=source, data="", description=spec.stored())
        stamps = (sample.get("metadata", {}).get(STRATEGY_KEY) for sample in self.samples)
        stamp = next(filter(None, stamps), None)
        steps = [(step.solver.rpartition("/")[2], step.params) for step in self.header.plan.steps]
        run = run_of(self.header, record, stamp, None)
        solver = (about.solver or "").rpartition("/")[2].rpartition("@")[2].removesuffix(".py")
        name = stamp["label"] if stamp else solver or run.strategy.label
        scorer = next((s for s in about.scorers or () if s.name == score.scorer), None)
        grader = bound_grader(self.header)
        arguments = {
            **({} if stamp else {key: value for _, given in steps for key, value in given.items()}),
            **({} if stamp else about.solver_args or {}),
            **((scorer and scorer.options) or {}),
            **about.task_args,
            **({"grader": grader.model} if grader else {}),
        }
        arguments = without_secrets(arguments, shown=False)
        wording = fingerprint(stamp and stamp["prompts"], steps, arguments, about.task_version)
        strategy = StrategyRecord(name=name, label=name, prompts=wording)
        # A prompt is what is compared, and no setting of the model.
        settings = dict(run.settings)
        prompt = settings.pop("system_message", None)
        return replace(
            run, strategy=strategy, arguments=arguments, settings=settings, system_prompt=prompt
        )


def _outcome(sample: Json) -> Outcome:
    output = ModelOutput.model_validate(sample.get("output") or {})
    return scored_outcome(output, output.stop_reason if output.choices else "unknown")


def _headline(group: Sequence[_PlainLog]) -> ScoreSpec | None:
    """The score that the newest log shows first, or else the first that is a number."""
    results = group[-1].header.results
    offered = scores_in([sample for plain in reversed(group) for sample in plain.values], results)
    headline = results and getattr(results, "headline", None)
    names = (headline.scorer, headline.score) if headline else ()
    means = sorted((s for s in offered if not s.metric), key=lambda s: (s.scorer, s.name) != names)
    own = dict.fromkeys(s.metric for s in offered if s.metric and s.metric not in PLAIN_METRICS)
    return means[0].model_copy(update={"own_metrics": tuple(own)}) if means else None


def _item_ids(group: Sequence[_PlainLog]) -> tuple[dict[tuple[str, str], str], int]:
    """An item id for each sample id and content, and how many ids have several contents."""
    contents = defaultdict(set)
    for name, content in (pair for plain in group for pair in plain.contents):
        contents[name].add(content)
    items = {
        (name, content): f"{name}{VARIANT_MARK}{content[:8]}" if len(found) > 1 else name
        for name, found in contents.items()
        for content in found
    }
    return items, sum(len(found) > 1 for found in contents.values())


def _task_name(task: str, tasks: Collection[str]) -> str:
    """The task's name without its package, unless that is taken, in a form fit for a file."""
    short = task.rpartition("/")[2]
    taken = {"all", *built_in_tasks(), *(o.rpartition("/")[2] for o in tasks if o != task)}
    name = short if short not in taken else task if "/" in task else f"plain/{task}"
    return re.sub(r"[^\w-]+", "_", name)
