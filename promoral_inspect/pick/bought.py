"""What a race or a search asks of the coordinator after buying: the rows, and what is lacking."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from promoral_inspect.analysis.results import join_logs
from promoral_inspect.datasets import Item
from promoral_inspect.process.stops import Stop
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.coordinator import Coordinator

Wanted = Mapping[Cell, Sequence[Item]]
FAILING_SHARE = 0.05
"""A few items that always fail must not hold up all the others."""


def rows_of(coordinator: Coordinator, cells: Wanted) -> pd.DataFrame:
    """Return the results for these items of these cells, under the study's names and prices.

    Perturbed rows are among them. The column `perturbation` is None on the others.
    """
    runs = {run.id: run for run in (coordinator.current(cell).run for cell in cells)}
    names = {coordinator.current(cell).run.id: cell.label for cell in cells}
    logs = [
        replace(log, runs={key: runs.get(key, run) for key, run in log.runs.items()})
        for log in coordinator.ledger.current
        if not runs.keys().isdisjoint(log.runs)
    ]
    results = join_logs(logs, candidates=True)
    table = results.table.assign(perturbation=None)
    if len(results.perturbed):
        table = pd.concat([table, results.perturbed], ignore_index=True)
    asked = {
        (coordinator.current(c).run.id, item.id) for c, items in cells.items() for item in items
    }
    wanted = np.array([key in asked for key in zip(table["run"], table["item"], strict=True)], bool)
    table = table[wanted & (table["epoch"] <= coordinator.study.epochs)]
    named: pd.DataFrame = table.assign(strategy=table["run"].map(names))
    return named


def shortfall(coordinator: Coordinator, wanted: Wanted) -> Stop | None:
    """Say why the wanted items were not all bought, unless only a few failed by themselves."""
    for cell, items in wanted.items():
        missing, asked = coordinator.missing(cell, items), len(items) * coordinator.study.epochs
        few = missing <= max(FAILING_SHARE * asked, 1) and missing < asked
        if missing and (coordinator.brakes.unwanted(cell) or not few):
            return coordinator.shortfall(cell)
    return None
