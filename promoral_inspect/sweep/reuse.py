"""After a file is edited or moved, keep every paid reply whose request is still the same."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from inspect_ai.log import EvalSample, read_eval_log, read_eval_log_samples_by_id, recompute_metrics

from promoral_inspect.datasets import Item
from promoral_inspect.datasets.items import under_other_labels
from promoral_inspect.errors import InputError
from promoral_inspect.scorers.relabelling import relabel, restate
from promoral_inspect.store.identity import Run
from promoral_inspect.store.log_merging import redescribed
from promoral_inspect.store.log_reading import LogFolder
from promoral_inspect.store.log_writing import write_as_new
from promoral_inspect.store.records import ASKED_KEY, RUN_KEY
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.ledger import Ask, Held, Ledger, fits, worth
from promoral_inspect.task_spec import TaskSpec
from promoral_inspect.tasks.requests import asked_key, standards_of

SAME_FILE = 0.5
"""A file at another path is a version of an earlier one if it has this share of its items."""


def carry_over(cells: Sequence[Cell], ledger: Ledger, folder: LogFolder) -> bool:
    """Bring every run of the study's tasks onto today's data, whether or not the study names it.

    Each gets one new log, which replaces those on earlier versions of the same file, so that a
    mended label counts at once and a removed row no longer. The old logs are left as they are.

    Returns:
        Whether a log was written.
    """
    written = False
    for run, cell, own in list(_targets(cells, ledger)):
        held = {ask: one for ask, one in held_for(run, cell, ledger).items() if fits(one, run)}
        asks = {ask: one for ask, one in held.items() if ask not in ledger.done[run.id]}
        kept = {one.row["item"] for one in held.values()}
        outdated = _outdated(run, ledger, kept) if asks else ()
        if asks and (own or outdated):
            _write(run, {item.id: item for item in cell.source.items}, asks, outdated, folder)
            written = True
    return written


def held_for(run: Run, cell: Cell, ledger: Ledger) -> dict[Ask, Held]:
    """Return the stored replies to a run's requests, by the ids that `cell`'s items have today."""
    items, held = {item.id: item for item in cell.source.items}, ledger.held(run)
    found = {ask: one for ask, one in held.items() if ask[0] in items}
    gone = [one for ask, one in held.items() if ask[0] not in items]
    if not gone or cell.spec.suite:
        return found
    labels = {one.row["target"] for one in gone}
    same_text, moved = under_other_labels(cell.spec, items.values(), labels), set()
    # Where an id comes from the whole row, an edit to a column that is not sent changes it too.
    same_request = defaultdict(list)
    for item in items.values() if any(ASKED_KEY in one.row for one in gone) else ():
        with suppress(InputError):
            same_request[asked_key(run.record, item)].append(item)
    for one in sorted(gone, key=lambda one: worth(one, run), reverse=True):
        asked = one.row.get(ASKED_KEY)
        for item in same_request[asked] if asked else same_text(one.row["item"]):
            ask = item.id, one.row["epoch"]
            wanted = ask not in found or worth(one, run) > worth(found[ask], run)
            if wanted and ask not in moved and _asks_alike(run, cell, item, one):
                found[ask] = one
                moved.add(ask)
                break
    return found


def _asks_alike(run: Run, cell: Cell, item: Item, earlier: Held) -> bool:
    """A perturbation can depend on an item's label, and on its id."""
    if not run.record.perturbation:
        return True
    before = replace(item, id=earlier.row["item"], label=earlier.row["target"])
    return (
        cell.run.replies == run.replies and cell.changed(before).change == cell.changed(item).change
    )


def _targets(cells: Sequence[Cell], ledger: Ledger) -> Iterator[tuple[Run, Cell, bool]]:
    """Each run on today's data, a cell of its task, and whether the study asks its requests."""
    by_task, by_replies = {c.task: c for c in cells}, {c.run.replies: c for c in cells}
    runs: dict[str, tuple[Run, Cell]] = {}
    for run in ledger.runs.values():
        cell = by_replies.get(run.replies) or by_task.get(run.record.task)
        if cell and run.record.data != cell.record.data and not run.record.imported:
            data = cell.record.model_dump(include={"source", "data", "pin", "notes"})
            moved = replace(run, record=run.record.model_copy(update=data))
            runs |= {moved.id: (moved, cell)} if run.scale == cell.run.scale else {}
    # Those of the study come last, so that a kill never leaves a rival with the old labels.
    runs = {key: pair for key, pair in runs.items() if all(key != c.run.id for c in cells)}
    for run, cell in [*runs.values(), *((cell.run, cell) for cell in cells)]:
        yield run, cell, run.replies in by_replies


def _outdated(run: Run, ledger: Ledger, kept: set[str]) -> tuple[str, ...]:
    """The `eval_id` of each log that holds this run on an earlier version of the same file."""
    found: list[str] = []
    for old in ledger.runs.values():
        if (old.replies, old.reading) == (run.replies, run.reading) and old.id != run.id:
            items = {item for item, _ in ledger.done[old.id]}
            if old.record.source == run.record.source or len(items & kept) >= SAME_FILE * len(
                items
            ):
                logs = (log for log in ledger.current if log.runs.keys() == {old.id})
                found += [log.header.eval.eval_id for log in logs if log.header]
    return tuple(found)


def _write(
    run: Run, items: dict[str, Item], asks: dict[Ask, Held], old: tuple[str, ...], folder: LogFolder
) -> None:
    by_log: dict[str, dict[Ask, Item]] = defaultdict(dict)
    for (item, epoch), held in asks.items():
        by_log[held.row["log"]][held.row["item"], epoch] = items[item]
    log = read_eval_log(max(by_log), header_only=True)
    log.samples = [
        _as_item(sample, own[str(sample.id), sample.epoch], run.spec)
        for path, own in by_log.items()
        for sample in read_eval_log_samples_by_id(path, list(own))
    ]
    record = run.record.model_copy(update={"carried": True, "replaces": old})
    log.eval.metadata = {RUN_KEY: record.stored()}
    log.eval.dataset.sample_ids = list(dict.fromkeys(sample.id for sample in log.samples))
    log.eval.dataset.samples = len(log.eval.dataset.sample_ids)
    log.eval.dataset.location = record.source
    log.eval.config.epochs = max(sample.epoch for sample in log.samples)
    log.status, log.error = "success", None
    log.stats.model_usage, log.stats.role_usage = {}, {}
    recompute_metrics(log)
    write_as_new(log, f"{record.task}-carried", folder)


def _as_item(sample: EvalSample, item: Item, spec: TaskSpec) -> EvalSample:
    sample.metadata = redescribed(sample.metadata, item.metadata())
    if sample.id != item.id:
        sample.id = item.id
        relabel(sample, item.label)
        with suppress(InputError):
            restate(sample, standards_of(spec, item))
    return sample
