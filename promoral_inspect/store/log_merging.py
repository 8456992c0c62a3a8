"""Several logs of one run as one, with the metrics of all their samples and what they all cost.

Inspect's `merge_eval_log_shards` does not fit: it takes logs with no item in common, from a folder
layout of its own, and a kill leaves its lock behind.
"""

import json
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from inspect_ai.log import EvalLog, EvalSample, EvalSampleSummary, EvalStats, recompute_metrics
from inspect_ai.model import ModelUsage
from inspect_ai.scorer import Score

from promoral_inspect.store.archive import (
    Ask,
    Json,
    ask_of,
    copy_sample,
    finish_archive,
    member_name,
    new_archive,
    opened,
    read_summaries,
)
from promoral_inspect.store.log_reading import Log, describes_item, paid_by, read_log
from promoral_inspect.store.log_writing import swap_in
from promoral_inspect.store.paid import Paid, total_usage
from promoral_inspect.store.records import BLOCK_KEY, MERGE_KEY, RUN_KEY, MergeRecord, RunRecord


@dataclass(frozen=True)
class Merge:
    """What one merged log is to hold.

    Attributes:
        sources: `.eval` logs of one run, oldest first.
        kept: For each item and epoch, the path of the source to take it from.
        record: The merged log's record.
        title: What `inspect view` calls it.
        tags: What tells it from other logs of its task and model in the viewer's list.
        redescribed: New `Item.metadata` for the items that the user's file now says more about.
        eval_id: The merged log's id, which makes its file's name unlike any other's.
    """

    sources: Sequence[Log]
    kept: Mapping[Ask, str]
    record: RunRecord
    title: str
    tags: tuple[str, ...]
    redescribed: Mapping[str, Mapping[str, str]]
    eval_id: str = field(default_factory=lambda: uuid.uuid4().hex[:22])

    def write(self, address: str) -> None:
        """Write the merged log, whole or not at all. From then on, its sources are not counted.

        Raises:
            OSError: A log cannot be read or written.
            BadZipFile: A source is damaged.
            LookupError: The logs name a metric that is not registered.
            ValueError: The merged log would not be read as its sources are.
        """
        with TemporaryDirectory(prefix="promoral-") as scratch:
            draft = Path(scratch, "log.eval")
            self._draft(draft)
            check = read_log(str(draft))
            if (check.runs.keys(), len(check.rows)) != (
                self.sources[0].runs.keys(),
                len(self.kept),
            ):
                raise ValueError(check.problem or "together they would not be the same run")
            swap_in(draft, address)

    def _draft(self, path: Path) -> None:
        summaries = []
        with new_archive(str(path)) as target:
            for log in self.sources:
                own = [s for s in read_summaries(log.path) if self.kept.get(ask_of(s)) == log.path]
                with opened(log.path) as source:
                    for summary in own:
                        ask = ask_of(summary)
                        if ask[0] not in self.redescribed:
                            copy_sample(source, target, ask)
                            summaries.append(summary)
                            continue
                        sample = self._redescribe(json.loads(source.read(member_name(ask))))
                        target.writestr(member_name(ask), json.dumps(sample))
                        brief = EvalSampleSummary.model_validate(self._redescribe(summary))
                        summaries.append(json.loads(brief.model_dump_json(exclude_none=True)))
            finish_archive(target, self._header(summaries), [json.dumps(s) for s in summaries])

    def _redescribe(self, sample: Json) -> Json:
        about = self.redescribed[str(sample["id"])]
        return sample | {"metadata": redescribed(sample.get("metadata", {}), about)}

    def _header(self, summaries: Sequence[Json]) -> EvalLog:
        headers = [log.header for log in self.sources if log.header]
        # A log that only judged stored replies again does not show the strategy's plan.
        asked = [h for h in headers if not any("stored_reply" in s.solver for s in h.plan.steps)]
        base = (asked or headers)[-1]
        spec = base.eval.model_copy(deep=True)
        spec.eval_id = spec.task_id = self.eval_id
        spec.created, spec.task_display_name = headers[-1].eval.created, self.title
        spec.tags = list(dict.fromkeys([*self.tags, *_users_tags(self.sources)]))
        spec.dataset.sample_ids = list(dict.fromkeys(summary["id"] for summary in summaries))
        spec.dataset.samples = len(spec.dataset.sample_ids)
        spec.config.epochs = max(summary["epoch"] for summary in summaries)
        shares = {mark: dict(paid) for log in self.sources for mark, paid in log.shares.items()}
        merge = MergeRecord(
            files=tuple(log.path.rpartition("/")[2] for log in self.sources),
            shares=shares,
            sources=tuple(mark for log in self.sources for mark in (*log.merged, log.mark)),
            since=min(log.merge.since if log.merge else log.written[0] for log in self.sources),
            tags=self.tags,
            unlisted=(
                sum((Paid(**paid) for paid in shares.values()), Paid())
                + paid_by(base, summaries) * -1
            ).stored(),
        )
        spec.metadata = {k: v for k, v in (spec.metadata or {}).items() if k != BLOCK_KEY}
        spec.metadata |= {RUN_KEY: self.record.stored(), MERGE_KEY: merge.stored()}
        log = EvalLog(
            version=base.version,
            status="success",
            eval=spec,
            plan=base.plan,
            stats=EvalStats(
                started_at=merge.since,
                completed_at=max(h.stats.completed_at or h.eval.created for h in headers),
                model_usage=_usage(summaries, "model_usage"),
                role_usage=_usage(summaries, "role_usage"),
            ),
            invalidated=any(header.invalidated for header in headers),
            log_updates=[update for h in headers for update in h.log_updates or ()] or None,
        )
        log.samples = list(map(as_scored, summaries))
        recompute_metrics(log)
        return log


def redescribed(metadata: Mapping[str, Any], about: Mapping[str, str]) -> dict[str, Any]:
    """Return a sample's metadata, with `about` in place of what it said of its item."""
    return {key: value for key, value in metadata.items() if not describes_item(key)} | dict(about)


def _users_tags(logs: Sequence[Log]) -> Iterator[str]:
    for log in logs:
        labels = [run.strategy_name for run in log.runs.values()]
        ours = log.merge.tags if log.merge else labels
        yield from (tag for tag in (log.header and log.header.eval.tags) or () if tag not in ours)


def _usage(summaries: Sequence[Json], kind: str) -> dict[str, ModelUsage]:
    usages = (summary.get(kind, {}).items() for summary in summaries)
    return total_usage({name: ModelUsage(**counts) for name, counts in each} for each in usages)


def as_scored(summary: Json, only: str | None = None) -> EvalSample:
    """Return as much of a sample as metrics look at, with all its scores or `only` one."""
    given = (summary.get("scores") or {}).items()
    scores = {name: Score(**score) for name, score in given if only in (None, name)}
    known = {name: summary.get(name) for name in ("id", "epoch", "target", "metadata", "error")}
    return _BLANK.model_copy(update=known | {"scores": scores})


_BLANK = EvalSample(id=0, epoch=1, input="", target="")
