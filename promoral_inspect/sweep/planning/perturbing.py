"""Buying a study's perturbed replies, after the unperturbed ones and their rewrites."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from promoral_inspect.datasets import Item
from promoral_inspect.perturbations.definition import Change, ChangedItem
from promoral_inspect.sweep.cells import Cell, Wanted
from promoral_inspect.sweep.coordinator import Coordinator
from promoral_inspect.sweep.estimate import Estimate, estimate
from promoral_inspect.sweep.ledger import Ledger
from promoral_inspect.sweep.planning.rewrites import (
    PURPOSE,
    estimate_rewrites,
    made_rewrites,
    pending_rewrites,
    with_rewrites,
)
from promoral_inspect.sweep.setup_calls import SetupCalls
from promoral_inspect.sweep.study import Study

FIRST_STEP = 8


def buy_all(coordinator: Coordinator) -> None:
    """Buy every item of every cell, unperturbed and under each perturbation.

    Under a budget it goes in growing steps, so that the perturbations get their share.
    """
    cells = list(coordinator.cells)
    end = max(len(cell.items) for cell in cells)
    perturbed = any(cell.perturbations for cell in cells)
    size = FIRST_STEP if perturbed and coordinator.study.capped and not coordinator.batched else end
    count_perturbed(coordinator)
    while True:
        size = end if coordinator.brakes.stop else size
        wanted = {cell: min(size, len(cell.items)) for cell in cells}
        coordinator.buy(wanted)
        buy_perturbed(coordinator, wanted)
        if size >= end:
            return
        size += max(FIRST_STEP, size // 4 * 2)


def count_perturbed(coordinator: Coordinator) -> None:
    """Add the perturbed cells to a sweep, so that its budget counts what they have cost so far."""
    children = [child for cell in coordinator.cells for child in cell.perturbed]
    if not set(children) <= set(coordinator.cells):
        coordinator.add(children)
        if coordinator.study.rewriter:
            coordinator.ask(coordinator.study.rewriter, PURPOSE, [])


def buy_perturbed(coordinator: Coordinator, wanted: Mapping[Cell, Wanted]) -> None:
    """Buy the perturbed replies to some items of unperturbed cells.

    An item waits for a later call while its rewrite, or the reply that it follows up, is missing.

    Args:
        coordinator: The open sweep.
        wanted: For each cell, some of its items, or the number of its first ones.
    """
    if not any(cell.perturbations for cell in wanted):
        return
    count_perturbed(coordinator)
    study, ledger = coordinator.study, coordinator.ledger
    todo: dict[Cell, list[ChangedItem]] = {}
    for cell, some in wanted.items():
        items = cell.some(some)
        held = ledger.held(coordinator.current(cell).run) if cell.perturbations else {}
        epochs = range(1, study.epochs + 1)
        for child in cell.perturbed:
            todo[child] = []
            for item in _lacking(coordinator.current(child), items, ledger, study.epochs):
                if getattr(item.change, "follow_up", None):
                    if not all((item.id, epoch) in held for epoch in epochs):
                        continue
                    logs = {epoch: held[item.id, epoch].row["log"] for epoch in epochs}
                    item = replace(item, first_replies=logs)
                todo[child].append(item)
    if (rewriter := study.rewriter) and (pending := pending_rewrites(todo)):
        made = made_rewrites(pending, lambda prompts: coordinator.ask(rewriter, PURPOSE, prompts))
        if lacking := len(pending) - len(made):
            why = coordinator.shortfall(SetupCalls(rewriter, PURPOSE)).message
            coordinator.progress.say(f"{lacking:,} rewrites are still to be made: {why}")
        todo = {cell: with_rewrites(cell, items, made) for cell, items in todo.items()}
    coordinator.buy(todo)


def _lacking(cell: Cell, items: Sequence[Item], ledger: Ledger, epochs: int) -> list[ChangedItem]:
    ids = {item for item, _ in ledger.missing(cell, items, epochs)}
    return [cell.changed(item) for item in items if item.id in ids]


def estimate_all(study: Study, cells: Sequence[Cell], ledger: Ledger) -> list[Estimate]:
    """Return what is left to buy of each cell, of each under each perturbation, and of rewrites."""
    todo = {
        child: _lacking(ledger.confirmed(child), child.items, ledger, study.epochs)
        for cell in cells
        for child in cell.perturbed
    }
    asked = [
        replace(child, items=tuple(item for item in items if isinstance(item.change, Change)))
        for child, items in todo.items()
    ]
    estimates = estimate([*cells, *asked], ledger, study.epochs)
    if study.rewriter and (pending := pending_rewrites(todo)):
        estimates.append(estimate_rewrites(pending, study.rewriter, ledger))
    return estimates
