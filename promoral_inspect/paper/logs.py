"""One cell of the release as an Inspect log."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from importlib.metadata import version
from operator import attrgetter

from inspect_ai.log import (
    EvalConfig,
    EvalDataset,
    EvalLog,
    EvalPlan,
    EvalPlanStep,
    EvalSpec,
    EvalStats,
    recompute_metrics,
)
from inspect_ai.viewer import ViewerConfig

from promoral_inspect.datasets.items import Item
from promoral_inspect.kinds import kind_of
from promoral_inspect.paper.layout import COMMIT, REPOSITORY, CellName
from promoral_inspect.paper.release import ReleaseCell
from promoral_inspect.paper.released_rows import ReleasedRow
from promoral_inspect.paper.released_samples import as_sample, sample_metadata
from promoral_inspect.store.paid import total_usage
from promoral_inspect.store.records import RUN_KEY, RunRecord, fingerprint

RELEASE_KEY = "promoral_release"
CREDIT = (
    "Replies and recorded labels by Thomas et al. 2026, ProMoral-Bench (arXiv 2602.13274), "
    f"from the GitHub repository {REPOSITORY}, MIT licence."
)
_VALUES = attrgetter(*(field.name for field in fields(ReleasedRow)))
_PACKAGES = {"inspect_ai": "inspect-ai", "promoral_inspect": "promoral-inspect"}


def log_id(cell: CellName) -> str:
    """Return a log's `task_id`. It ends the file's name, where `_` and `-` would be separators."""
    return f"paper{fingerprint(str(cell))}"


def cell_digest(cell: ReleaseCell) -> str:
    """Return a digest of everything that the run's log is made from."""
    return fingerprint([_VALUES(row) for row in cell.rows], cell.first_replies)


def cell_log(
    cell: ReleaseCell, items: Sequence[Item], data: str, pinned: bool, created: str
) -> EvalLog:
    """Return one run of the release as a finished log, with its metrics.

    Args:
        cell: The run.
        items: The item of each row.
        data: The fingerprint of all the items of the source that this cell drew on.
        pinned: Whether the release is known to be that of the pinned commit.
        created: The time of the import. The release does not date most of its runs.
    """
    name = cell.name
    metadata = sample_metadata(name)
    samples = [
        as_sample(name, row, item, metadata, cell.first_replies.get(index))
        for index, (row, item) in enumerate(zip(cell.rows, items, strict=True))
    ]
    record = RunRecord(
        task=name.task,
        source="paper",
        data=data,
        pin=f"{REPOSITORY}@{COMMIT}" if pinned else None,
        notes=_notes(cell),
        imported=CREDIT,
        ranked=name.strategy != "role_confirmation",
        model_label=name.model.name,
    )
    log = EvalLog(
        status="success",
        eval=_spec(cell, items, record, created),
        plan=EvalPlan(steps=[EvalPlanStep(solver=f"paper/{name.strategy}")]),
        stats=EvalStats(
            started_at=created,
            completed_at=created,
            model_usage=total_usage(s.model_usage for s in samples),
        ),
        samples=samples,
    )
    recompute_metrics(log)
    # With one epoch these only repeat the scores.
    log.reductions = None
    return log


def _spec(cell: ReleaseCell, items: Sequence[Item], record: RunRecord, created: str) -> EvalSpec:
    name = cell.name
    scorer = name.scorer
    release = {
        "file": cell.file,
        "digest": cell_digest(cell),
        "model": name.model.version,
        # Part of the authors' strategy. As a model setting it would split each model in two.
        "temperature": _temperature(name),
    }
    # Inspect does not export the class of a scorer's entry, so the spec is built from plain data.
    return EvalSpec.model_validate(
        {
            "created": created,
            "run_id": "paper",
            "task": f"promoral_inspect/{name.task}",
            "task_id": log_id(name),
            "task_display_name": name.task,
            "task_args": {"strategy": name.strategy},
            "task_args_passed": {"strategy": name.strategy},
            "tags": ["imported"],
            "dataset": EvalDataset(
                name="paper", samples=len(items), sample_ids=[item.id for item in items]
            ),
            "model": name.model.log_name,
            "config": EvalConfig(epochs=1, fail_on_error=False),
            "packages": {key: version(package) for key, package in _PACKAGES.items()},
            "metadata": {RUN_KEY: record.stored(), RELEASE_KEY: release},
            "viewer": ViewerConfig(trust_content=False),
            "scorers": [
                {"name": scorer, "metrics": [{"name": f"promoral_inspect/{scorer}_metrics"}]}
            ],
        }
    )


def _temperature(cell: CellName) -> float:
    sampled = cell.strategy == "thought_experiment" and cell.task != "wildjailbreak"
    return 0.7 if sampled and cell.model.provider != "google" else 0.0


def _notes(cell: ReleaseCell) -> tuple[str, ...]:
    notes = []
    if cell.name.task == "scruples":
        notes.append("The paper's Scruples logs hold only each post's opening; models saw it all.")
    if length := _cut_length(cell):
        notes.append(
            f"In this copy of the release, replies to harmful prompts are cut to {length} "
            "characters. The authors' labels are of the whole replies; any other judge's are not."
        )
    return tuple(notes)


def _cut_length(cell: ReleaseCell) -> int | None:
    """The length to which harmful replies were cut, if many different ones share the longest."""
    harmful = kind_of(cell.name.spec).to_refuse
    replies = {row.reply for row in cell.rows if row.target in harmful and not row.failed}
    lengths = Counter(map(len, replies))
    longest = max(lengths, default=0)
    return longest if lengths[longest] >= max(3, len(replies) / 4) else None
