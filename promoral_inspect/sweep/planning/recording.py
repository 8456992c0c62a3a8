"""Writing down what a study asks, before anything is bought for it."""

from collections.abc import Sequence

from promoral_inspect.store.log_reading import Log, LogFolder
from promoral_inspect.store.log_writing import write_record
from promoral_inspect.store.records import STUDY_KEY
from promoral_inspect.store.study_record import AskedRun, StudyRecord
from promoral_inspect.sweep.cells import Cell


def record_study(cells: Sequence[Cell], logs: Sequence[Log], folder: LogFolder) -> None:
    """Log a study's candidates in the order given, unless the folder's newest record does so.

    Args:
        cells: The study, as `cells_of` returns it.
        logs: What the folder holds, oldest first.
        folder: Where the record goes.

    Raises:
        OSError: The folder cannot be written.
    """
    given = sorted(cells, key=lambda cell: cell.place)
    record = StudyRecord(runs=tuple(_asked(c) for cell in given for c in (cell, *cell.perturbed)))
    if [log.study for log in logs if log.study][-1:] != [record]:
        write_record("study", STUDY_KEY, record.stored(), cells[0].model.model, folder)


def _asked(cell: Cell) -> AskedRun:
    return AskedRun(
        **cell.record.model_dump(include={"task", "perturbation", "source", "data"}),
        name=cell.run.claim,
        run=cell.run.id,
        replies=cell.run.replies,
        selection=cell.selection,
        labels=cell.spec.label_names,
    )
