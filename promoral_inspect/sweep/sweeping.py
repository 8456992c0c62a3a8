"""`sweep`: every model, task and strategy of a study, on the same items."""

import math
import os
import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

from promoral_inspect.process.stops import StopCause
from promoral_inspect.store.log_reading import LogFolder
from promoral_inspect.sweep.coordinator import Coordinator
from promoral_inspect.sweep.estimate import Estimate, tried_out
from promoral_inspect.sweep.ledger import Ledger, notes
from promoral_inspect.sweep.overrides import study_from, with_settings
from promoral_inspect.sweep.planning.grid import planned
from promoral_inspect.sweep.planning.perturbing import buy_all, estimate_all

File: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class CellStatus:
    """How far one model has got with one task under one strategy."""

    model: str
    task: str
    strategy: str
    done: int
    wanted: int
    """Items times epochs."""
    problem: str | None = None
    """Why items are missing, if any are."""
    cause: StopCause | None = None


@dataclass(frozen=True)
class SweepResult:
    """What a study holds and has cost when `sweep` returns."""

    log_dir: str
    cells: tuple[CellStatus, ...]
    tokens: int
    """All that the study has cost in this folder, with the judge and role confirmations."""
    dollars: float | None
    interrupted: bool
    notes: tuple[str, ...] = ()
    """What the totals do not show, such as calls that are kept or lost, or a change of model."""
    bought_tokens: int = 0
    """The part of `tokens` that this command paid for."""
    folder_tokens: int = 0
    """All that the folder has cost, with earlier prompts and other studies."""
    account: str = ""
    """The three amounts in words, with dollars where the prices are known."""

    @property
    def answer(self) -> str:
        """The report's answer on the folder, in plain words."""
        from promoral_inspect.report import write_report

        return write_report(self.log_dir).answer if any(cell.done for cell in self.cells) else ""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        problems = dict.fromkeys(
            f"Incomplete, because {c.problem}" for c in self.cells if c.problem
        )
        printer.text("\n".join([*problems, self.account, *self.notes, "", self.answer]))

    @property
    def complete(self) -> bool:
        """Whether every item that was asked for has a result."""
        return all(cell.done == cell.wanted for cell in self.cells)


@with_settings
def sweep(study: File | None = None, *, quiet: bool = False, **settings: Any) -> SweepResult:
    """Run a study, paying only for what its log folder does not hold yet.

    Args:
        study: A YAML file, or the name of a shipped study. Optional if `models` is given.
        quiet: Show no progress.
        **settings: Any key of a study file, which it overrides: `models`, `tasks`, `strategies`,
            `grader`, `limit`, `system_prompt`, `log_dir`, `budget_tokens`, `workers` and so on.
            Also `sources` (each `starter`, `PATH` or `TASK=PATH`), `columns`, `prices` (by model),
            and any of Inspect's own options, such as `cache` or `max_tokens`.

    Returns:
        How many items each model, task and strategy has, and what the study has cost.

    Raises:
        InputError: For bad input, before any model call. A model that fails or a budget that
            runs out raises nothing; see `SweepResult.complete`.
    """
    plan = study_from(study, settings)
    with Coordinator(plan, quiet=quiet, whole=True) as coordinator:
        buy_all(coordinator)
    cells, account = [], coordinator.account()
    spent = account.study
    for cell in coordinator.cells:
        wanted, missing = len(cell.items) * plan.epochs, coordinator.missing(cell, len(cell.items))
        stop = coordinator.shortfall(cell)
        why = (stop.message, stop.cause) if missing else (None, None)
        cells.append(CellStatus(*cell.name, wanted - missing, wanted, *why))
    priced = all(cell.record.price for cell in coordinator.cells) and not math.isnan(spent.dollars)
    tokens, dollars = round(spent.tokens), spent.dollars if priced else None
    told = (*coordinator.losses.sentences(), *notes(coordinator.cells, coordinator.ledger))
    return SweepResult(
        plan.log_dir,
        tuple(cells),
        tokens,
        dollars,
        coordinator.brakes.interrupted,
        told,
        round(account.command.tokens),
        round(account.folder.tokens),
        str(account),
    )


@with_settings
def dry_run(study: File | None = None, *, quiet: bool = True, **settings: Any) -> list[Estimate]:
    """Estimate what `sweep` would still spend. It calls no model, and writes nothing.

    Args:
        study: As for `sweep`.
        quiet: Print no notes on the items' files and on what the folder holds.
        **settings: As for `sweep`.

    Returns:
        The calls, tokens and dollars that are left for each model, task and strategy.

    Raises:
        InputError: For bad input.
    """
    plan = study_from(study, settings)
    ledger = Ledger(LogFolder(plan.log_dir).read(), plan.ask_again)
    cells = list(map(tried_out, planned(plan, ledger)))
    if not quiet:
        told = [*(note for cell in cells for note in cell.source.notes), *notes(cells, ledger)]
        for note in dict.fromkeys(told):
            print(note, file=sys.stderr)
    return estimate_all(plan, cells, ledger)
