"""Writing down what a study asks, before anything is bought for it."""

from collections.abc import Sequence
from itertools import takewhile

from promoral_inspect.store.log_reading import Log, LogFolder
from promoral_inspect.store.log_writing import write_record
from promoral_inspect.store.records import STUDY_KEY
from promoral_inspect.store.study_record import AskedRun, StudyRecord
from promoral_inspect.sweep.cells import Cell


def study_record(cells: Sequence[Cell], epochs: int, *, whole: bool) -> StudyRecord:
    """Return the record of some cells. With `whole`, each is to answer all its items."""
    given = sorted(cells, key=lambda cell: cell.place)
    runs = [AskedRun.of(c.run, c.adopted_as) for cell in given for c in (cell, *cell.perturbed)]
    items = {cell.task: tuple(item.id for item in cell.items) for cell in cells if whole}
    return StudyRecord(runs=tuple(runs), items=items, epochs=epochs)


def record_study(record: StudyRecord, logs: Sequence[Log], folder: LogFolder) -> None:
    """Log a study as the folder's newest, unless it is that already.

    Raises:
        OSError: The folder cannot be written.
    """
    last = next((log.study for log in reversed(logs) if log.study), None)
    since = takewhile(lambda log: not log.study, reversed(logs))
    stored = record.stored()
    if not (
        last and last.stored() == stored and all(log.by_sweep or not log.runs for log in since)
    ):
        newest = max((log.written[0] for log in logs), default="")
        write_record("study", STUDY_KEY, stored, record.runs[0].run.model, folder, after=newest)
