"""Buys the items that a study's logs lack. Sweeps and races differ only in what they ask for."""

import errno
import os
import signal
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.outcomes import Outcome
from promoral_inspect.process.stops import Stop, StopCause
from promoral_inspect.providers.answers import (
    BATCH_PROVIDERS,
    Fault,
    FaultKind,
    can_batch,
    one_line,
)
from promoral_inspect.store.folder_lock import FolderLock
from promoral_inspect.store.log_reading import Log, LogFolder
from promoral_inspect.store.paid import Paid
from promoral_inspect.store.records import BLOCK_KEY
from promoral_inspect.sweep.cells import Cell, Wanted
from promoral_inspect.sweep.dispatch import Dispatcher
from promoral_inspect.sweep.faults import Faults
from promoral_inspect.sweep.kept_calls import KeptCalls
from promoral_inspect.sweep.ledger import Ask, Ledger, notes
from promoral_inspect.sweep.losses import Losses
from promoral_inspect.sweep.merging import merge_runs
from promoral_inspect.sweep.planning.grid import cells_of
from promoral_inspect.sweep.progress import ProgressDisplay
from promoral_inspect.sweep.reuse import carry_over
from promoral_inspect.sweep.schedule import Need, Payer, Rounds, Schedule, block_of, one_batch
from promoral_inspect.sweep.setup_calls import SetupCalls
from promoral_inspect.sweep.spending import Spending
from promoral_inspect.sweep.study import ModelEntry, Study
from promoral_inspect.sweep.workers.pools import signals_handled
from promoral_inspect.sweep.workers.protocol import (
    BLOCK_SIZE,
    GRADER,
    BlockFailed,
    CallEnded,
    Event,
    ItemEnded,
)

# An item that fails gets one more try in the same command, unless it was refused for good.
TRIES = 2
LOST_WORKERS = 5
CANNOT_WRITE = [os.strerror(n) for n in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)]
BATCH_WARNING = (
    "Batches can take 24 hours, and only this process knows of them. If it is killed, the open "
    "ones are lost: they count as spent, and their requests are bought again."
)
TOO_DEAR = Stop(StopCause.BUDGET, "the budget may not cover another batch")


class Coordinator:
    """Buys items for a study. As a context manager, it holds the log folder and the workers.

    On a normal exit, it merges the logs of each run into one.

    Args:
        study: The models, tasks, strategies and limits.
        quiet: Show no progress.
        setup_models: The models that `ask` will be given, besides the rewriter and the proposer.
        keep_readings: Leave a study that an earlier release finished as that release read it.

    Raises:
        InputError: If the study cannot run, or, on entry, if its folder is in use.
    """

    def __init__(
        self,
        study: Study,
        *,
        quiet: bool,
        setup_models: Sequence[ModelEntry] = (),
        keep_readings: bool = False,
    ) -> None:
        self.study = study
        self.cells = cells_of(study)
        self.folder = LogFolder(study.log_dir)
        self.spending = Spending(study)
        self.progress = ProgressDisplay(self.spending, quiet=quiet)
        self.losses = Losses()
        self.reserved = 0.0
        """The share of the budget that is kept back for later."""
        self.leaving = False
        """Ctrl-C was pressed twice, so even the items under way are dropped."""
        grader = next((cell.grader for cell in self.cells if cell.grader), None)
        models = [*study.models, *filter(None, [study.rewriter, study.proposer]), *setup_models]
        models = [model for i, model in enumerate(models) if model not in models[:i]]
        self.batched = _uses_batches([*models, grader])
        self._dispatcher = Dispatcher(study, models, grader, self)
        self._kept = KeptCalls(study.log_dir)
        self._setups: dict[str, SetupCalls] = {}
        self._faults = Faults()
        self._stop: Stop | None = None
        self._too_dear: Stop | None = None
        self._rounds: Rounds | None = None
        self._tries: Counter[tuple[str, Ask | None]] = Counter()
        self._keep_readings = keep_readings
        self._stale = self._folder_failed = self._warned = self._is_free = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(FolderLock(self.study.log_dir))
            stack.callback(self._kept.close)
            stack.callback(self._dispatcher.close)
            stack.enter_context(signals_handled(self._interrupt, signal.SIGINT, signal.SIGTERM))
            stack.callback(self.progress.end)
            for note in dict.fromkeys(note for cell in self.cells for note in cell.source.notes):
                self.progress.say(note)
            self.refresh()
            self.losses.after_kill = not self.batched and any(map(_was_cut_off, self.ledger.logs))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, exception: object, *_: object) -> None:
        with self._stack:
            if exception is None:
                # The workers are idle, and take about as long to end as the logs to merge.
                with ThreadPoolExecutor(1) as pool:
                    closing = pool.submit(self._dispatcher.close)
                    self._merge()
                    closing.result()

    def _merge(self) -> None:
        self.refresh()
        if not (self.leaving or self._folder_failed):
            for note in merge_runs(self.cells, self.ledger, self.folder):
                self.progress.say(note)

    @property
    def stop(self) -> Stop | None:
        """Why nothing more may be bought for any cell, or None while buying can go on."""
        spent = self.spending.exhausted
        if not spent and self.spending.capped and self.spending.used >= 1 - self.reserved:
            spent = "the rest of the budget is reserved"
        return self._stop or (Stop(StopCause.BUDGET, spent) if spent else None)

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C was pressed, or SIGTERM received."""
        return self._stop is not None and self._stop.cause is StopCause.INTERRUPTED

    def current(self, cell: Cell) -> Cell:
        """Return one of `cells` as it is run: with its role confirmation, once that is chosen."""
        return self._current[cell]

    def missing(self, cell: Cell, wanted: Wanted) -> int:
        """Count the replies that the logs lack among the wanted items of one of `cells`."""
        return len(self.ledger.missing(self.current(cell), cell.some(wanted), self.study.epochs))

    def add(self, cells: Iterable[Cell]) -> list[Cell]:
        """Add runs to the open sweep. What the logs hold of them counts towards the budget.

        Args:
            cells: Cells whose models and grader are the study's.

        Returns:
            The member of `self.cells` for each, which is an earlier one if that is the same run.
        """
        known = {cell.run.id: cell for cell in self.cells}
        added = [known.setdefault(cell.run.id, cell) for cell in cells]
        self.cells = list(known.values())
        self.refresh()
        return added

    def refresh(self) -> None:
        """Read what is new in the folder, which is the only record of what is done and spent."""
        self.ledger = Ledger(self.folder.read())
        self._current = {cell: self.ledger.confirmed(cell) for cell in self.cells}
        if sum(carry_over(cell, self.ledger, self.folder) for cell in self._current.values()):
            self.ledger = Ledger(self.folder.read())
        if self._keep_readings:
            self.ledger.keep_earlier_readings(self.cells, self.study.epochs)
        self._failed_before = {
            (row["run"], (row["item"], row["epoch"]))
            for log in self.ledger.logs
            for row in log.rows
            if row["outcome"] == Outcome.ERROR
        }
        self._recount()
        self._stale = self.losses.kept > 0

    def _recount(self) -> None:
        runs = {cell.run.replies: cell for cell in self._current.values()}
        left = self._kept.settle(
            self.ledger.logs,
            lambda key, ask: key in runs and ask in self.ledger.done[runs[key].run.id],
        )
        selections = {cell.selection: cell for cell in self.cells if cell.selection}
        payers: dict[str, Payer] = {**runs, **selections, **self._setups}
        heard = self.spending.tokens
        self.spending.recount(self.cells, self.ledger)
        for key, calls in self._setups.items():
            self._spend(calls, self.ledger.paid(key))
        for key in left.paid.keys() & payers.keys():
            self._spend(payers[key], left.paid[key])
        losses = self.losses
        losses.kept = sum(count for key, count in left.calls.items() if key in payers)
        losses.in_batches += left.lost_calls
        losses.batch_tokens += left.lost_tokens
        if self._folder_failed:
            losses.unsaved_tokens += max(0, heard - self.spending.tokens)

    def buy(self, wanted: Mapping[Cell, Wanted]) -> None:
        """Get items of each cell, as far as the budget and faults allow.

        With batches, all that is wanted of a stage goes in one.

        Args:
            wanted: For each of `cells`, which items. `missing` and `shortfall` then say what is
                still lacking, and why.

        Raises:
            InputError: If a worker cannot use a model, for want of a key or a package.
        """
        items = {cell: cell.some(want) for cell, want in wanted.items()}
        total = sum(map(len, items.values())) * self.study.epochs
        self._work(
            lambda: self._next_schedule(items),
            total,
            lambda: total - sum(self.missing(*want) for want in items.items()),
        )

    def ask(
        self, model: ModelEntry, purpose: str, prompts: Sequence[str], draw: int = 0
    ) -> list[str | None]:
        """Make set-up calls, which are logged, budgeted and bought once, as items are.

        From now on the budget counts all the folder's calls to this model for this purpose.

        Args:
            model: One of `setup_models`, or of the study's models.
            purpose: A word that names the calls' logs, such as "rewrite".
            prompts: Each is the whole of one request.
            draw: Tells apart calls that have the same prompt and must each be sampled anew.

        Returns:
            The reply to each prompt. It is empty if it was blocked or cut off, and None if it
            could not be had, for which `setup_shortfall` gives the reason.

        Raises:
            InputError: If a worker cannot use a model, for want of a key or a package.
        """
        calls = SetupCalls(model, purpose)
        if calls.key not in self._setups:
            self._setups[calls.key] = calls
            self.refresh()
        calls = self._setups[calls.key]

        def lacking() -> list[str]:
            replies = zip(prompts, calls.stored(self.ledger, prompts, draw), strict=True)
            return [prompt for prompt, reply in replies if reply is None]

        def schedule() -> Schedule:
            todo = [p for p in lacking() if self._tries[calls.key, calls.ask(p, draw)] < TRIES]
            if todo and model.settings.get("batch"):
                room = 1 - self.reserved - self.spending.used
                todo = list(calls.affordable(todo, self.study, room))
                self._too_dear = None if todo else TOO_DEAR
            blocks = () if self.unwanted(calls) else calls.blocks(todo, draw)
            return Schedule((calls, block) for block in blocks)

        self._work(
            schedule, len(prompts), lambda: len(prompts) - len(lacking()), f"{purpose} calls"
        )
        return calls.stored(self.ledger, prompts, draw)

    def _work(
        self,
        next_schedule: Callable[[], Schedule],
        total: int,
        done: Callable[[], int],
        unit: str = "items",
    ) -> None:
        """Run schedules until there is none, reading the logs again after any surprise."""
        self._tries.clear()
        self._too_dear, lost_workers = None, 0
        self.progress.begin(done(), total, unit)
        while not (schedule := next_schedule()).empty:
            self._warn()
            tries = self._tries.total()
            trouble = self._dispatcher.run(schedule)
            self.losses.unanswered += self._dispatcher.dropped_calls
            self._dispatcher.dropped_calls = 0
            if trouble and not self._check_folder(trouble):
                lost_workers += 1
                # What it had finished and not yet logged must be gone over again.
                self._tries.clear()
                if lost_workers >= LOST_WORKERS:
                    self._stop = self._stop or Stop(StopCause.FAULT, trouble)
                elif not self._stop:
                    self.progress.say(f"Going on from the logs, as {trouble}")
            if trouble or self._stale or self.leaving or done() < total:
                self.refresh()
                self.progress.recount(done())
            if not trouble and self._tries.total() == tries:
                break
        self._is_free = False
        self.progress.end()

    def _warn(self) -> None:
        """Say, before the first call, what the user may want to stop the sweep for."""
        if not self._warned:
            self._warned = True
            for note in [*notes(self.cells, self.ledger), *([BATCH_WARNING] * self.batched)]:
                self.progress.say(note)

    def _next_schedule(self, wanted: Mapping[Cell, Sequence[Item]]) -> Schedule:
        """First come stored replies that are free to read again, then role confirmations."""
        needs, selections, free = [], {}, []
        for given, items in wanted.items():
            cell = self.current(given)
            missing = self.ledger.missing(cell, items, self.study.epochs)
            asks = frozenset(ask for ask in missing if self._tries[cell.run.id, ask] < TRIES)
            if not asks or self.abandoned(cell):
                continue
            if not cell.selection:
                # Whatever a log holds and is still missing wants only to be scored again.
                held = self.ledger.held(cell)
                replays = {ask: held[ask].row["log"] for ask in asks & held.keys()}
                needs.append(Need(cell, items, asks, replays))
                if replays and not (cell.grader or cell.spec.suite):
                    free.append(Need(cell, items, frozenset(replays), replays))
            elif self._tries[cell.selection, None] < TRIES:
                selections[cell.selection] = cell
        self._is_free = bool(free)
        if free or self.stop:
            return Schedule(
                (need.cell, block)
                for need in free
                for start in range(0, len(need.items), BLOCK_SIZE)
                for block in need.blocks(start, start + BLOCK_SIZE, self.study.epochs)
            )
        if selections or not needs:
            return Schedule((cell, block_of(cell)) for cell in selections.values())
        share = 1 - self.reserved
        if not self.batched:
            self._rounds = Rounds(needs, self.study.epochs, self.spending, share, self._rounds)
            return self._rounds
        batch = one_batch(needs, self.ledger, self.study, share - self.spending.used)
        if batch.empty:
            self._too_dear = TOO_DEAR
        return batch

    def shortfall(self, cell: Cell) -> Stop:
        """Say why a cell lacks items that `buy` was asked for."""
        return self._why_short(_names(cell))

    def setup_shortfall(self, model: ModelEntry) -> Stop:
        """Say why `ask` could not get all its replies from a model."""
        return self._why_short([model.label])

    def _why_short(self, names: Sequence[str]) -> Stop:
        if given_up := next(filter(None, map(self._faults.given_up, names)), None):
            return Stop(StopCause.FAULT, given_up)
        errors = next(
            filter(None, map(self._faults.last_error, names)), "some items have no result"
        )
        return self.stop or self._too_dear or Stop(StopCause.FAULT, errors)

    def unwanted(self, payer: Payer) -> bool:
        """Tell whether no further item may start for a cell or a set-up."""
        return self.abandoned(payer) or bool(self.stop and not self._is_free)

    def abandoned(self, payer: Payer) -> bool:
        """Tell whether even the items under way should wait for no retry and open no batch."""
        return bool(self._stop) or any(map(self._faults.given_up, _names(payer)))

    def hear(self, payer: Payer, event: Event) -> None:
        """Take in what a worker reports of a call, an item or a block."""
        if isinstance(event, CallEnded):
            self._spend(payer, event.paid)
            self.losses.unanswered += event.unanswered
            self.losses.unmetered += bool(event.unmetered)
            if event.unmetered and self.spending.capped:
                problem = f"{event.unmetered} reports no token counts, so no budget can be kept"
                self._stop = self._stop or Stop(StopCause.FAULT, problem)
        elif isinstance(event, BlockFailed):
            self._stale = True
            if not self._check_folder(event.error, known=event.in_folder):
                self._faults.failed(
                    payer.model.label, Fault(FaultKind.MODEL, one_line(event.error))
                )
        else:
            self._hear_of_item(payer, event)

    def _hear_of_item(self, payer: Payer, event: ItemEnded) -> None:
        is_item = isinstance(payer, Cell) and event.ask is not None
        key = payer.key if isinstance(payer, SetupCalls) else payer.selection or payer.run.id
        name, fault = (
            (GRADER, event.judge_fault) if event.judge_fault else (payer.model.label, event.fault)
        )
        self._tries[key, event.ask] += TRIES if fault and fault.kind is FaultKind.ITEM else 1
        self._stale |= not is_item
        if not event.fault:
            self._faults.succeeded(payer.model.label)
        if event.judged:
            self._faults.succeeded(GRADER)
        if fault:
            if not self.unwanted(payer):
                self._faults.failed(name, fault, again=(key, event.ask) in self._failed_before)
        elif event.ask:
            if is_item:
                self.ledger.done[key].add(event.ask)
            self.progress.advance()

    def _spend(self, payer: Payer, paid: Paid) -> None:
        if isinstance(payer, SetupCalls):
            self.spending.add_setup(payer.model.price, paid)
        else:
            self.spending.add(payer, paid)

    def _check_folder(self, error: str, *, known: bool = False) -> bool:
        """Stop all buying if an error comes from writing to the folder. Tell whether it does."""
        cause = next((words for words in CANNOT_WRITE if words in error), known and one_line(error))
        if cause and not self._folder_failed:
            self._folder_failed = True
            problem = f"the log folder {self.folder.location} cannot be written: {cause}"
            self._stop = Stop(StopCause.FAULT, problem)
        return bool(cause)

    def _interrupt(self, *_: object) -> None:
        if self.leaving:
            raise KeyboardInterrupt
        self.leaving = self.interrupted
        self._stop = Stop(StopCause.INTERRUPTED, "it was interrupted")
        if self.leaving:
            return
        self.progress.say(
            "Waiting for the open batches. Press Ctrl-C again to lose them; they count as spent."
            if self.batched
            else "Finishing the items under way. Press Ctrl-C again to stop at once; their "
            "finished calls are kept."
        )


def _was_cut_off(log: Log) -> bool:
    header = log.header
    return bool(header and header.status == "started" and BLOCK_KEY in (header.eval.metadata or {}))


def _names(payer: Payer) -> list[str]:
    return [payer.model.label, GRADER] if payer.grader else [payer.model.label]


def _uses_batches(models: Iterable[ModelEntry | None]) -> bool:
    batched = [entry.model for entry in models if entry and entry.settings.get("batch")]
    if unable := [model for model in batched if not can_batch(model)]:
        raise InputError(
            f"{unable[0]} has no batch API in Inspect, so it would be billed in full. Leave out "
            f"--batch, or use it with models of {', '.join(BATCH_PROVIDERS)}."
        )
    return bool(batched)
