"""Buys what a log folder lacks. The commands that buy differ only in what they ask it for."""

import errno
import os
import signal
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Self

from inspect_ai.model import Model

from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.outcomes import Outcome
from promoral_inspect.process.stops import Stop
from promoral_inspect.process.user_code import GIVEN
from promoral_inspect.providers.addresses import HOSTED
from promoral_inspect.providers.answers import (
    BATCH_PROVIDERS,
    Fault,
    FaultKind,
    can_batch,
    one_line,
)
from promoral_inspect.store.folder_lock import FolderLock
from promoral_inspect.store.log_reading import Log, LogFolder
from promoral_inspect.store.paid import Cost, Paid
from promoral_inspect.store.records import BLOCK_KEY
from promoral_inspect.sweep.brakes import Brakes, State
from promoral_inspect.sweep.cells import Cell, Wanted
from promoral_inspect.sweep.dispatch import Dispatcher
from promoral_inspect.sweep.kept_calls import KeptCalls
from promoral_inspect.sweep.ledger import Ask, Ledger, notes, reads_for_free
from promoral_inspect.sweep.losses import Losses
from promoral_inspect.sweep.merging import merge_runs
from promoral_inspect.sweep.planning.grid import planned
from promoral_inspect.sweep.planning.recording import record_study, study_record
from promoral_inspect.sweep.progress import ProgressDisplay
from promoral_inspect.sweep.reuse import carry_over
from promoral_inspect.sweep.schedule import (
    Need,
    Payer,
    Rounds,
    Schedule,
    block_of,
    free_readings,
    one_batch,
)
from promoral_inspect.sweep.setup_calls import SetupCalls
from promoral_inspect.sweep.spending import Account, Spending
from promoral_inspect.sweep.study import ModelEntry, Study
from promoral_inspect.sweep.workers.pools import signals_handled
from promoral_inspect.sweep.workers.protocol import (
    GRADER,
    CallEnded,
    Event,
    ItemEnded,
)

# An item that fails gets one more try in the same command, unless it was refused for good.
TRIES = 2
LOST_WORKERS = 5
CANNOT_WRITE = [os.strerror(n) for n in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)]
BATCH_WARNING = (
    "Batches can take 24 hours. You can leave with Ctrl-C, and the same command collects them."
)


class Coordinator:
    """Buys items for a study. As a context manager, it holds the log folder and the workers.

    On a normal exit, it merges the logs of each run into one.

    Args:
        study: The models, tasks, strategies and limits.
        quiet: Show no progress.
        setup_models: The models that `ask` will be given, besides the rewriter and the proposer.
            With these, the study needs no model under test.
        loaded: Those of them that the caller has made itself, by label.
        whole: Every cell is to answer all its items, as in a sweep and not in a race.

    Raises:
        InputError: If the study cannot run, or, on entry, if its folder is in use.
    """

    def __init__(
        self,
        study: Study,
        *,
        quiet: bool,
        setup_models: Sequence[ModelEntry] = (),
        loaded: Mapping[str, Model] | None = None,
        whole: bool = False,
    ) -> None:
        self.study, self._whole = study, whole
        self.folder = LogFolder(study.log_dir)
        asks_items = study.models or not setup_models
        self.cells = planned(study, Ledger(self.folder.read())) if asks_items else []
        self._began = datetime.now(UTC).isoformat()
        self._asked = list(self.cells)
        self._recorded: list[str] = []
        self.spending = Spending(study)
        self.brakes = Brakes(self.spending)
        self.progress = ProgressDisplay(self.spending, quiet=quiet)
        self.losses = Losses()
        grader = next((cell.grader for cell in self.cells if cell.grader), None)
        models = [*study.models, *filter(None, [study.rewriter, study.proposer]), *setup_models]
        models = [model for i, model in enumerate(models) if model not in models[:i]]
        self._dispatcher = Dispatcher(
            study, models, grader, loaded or {}, self.brakes, self.progress, self.losses, self._hear
        )
        providers = {entry.model.partition("/")[0] for entry in filter(None, [*models, grader])}
        foreign = {name for cell in self.cells for name in cell.foreign}
        self._dispatcher.has_objects = not foreign.isdisjoint(GIVEN)
        if not foreign and providers <= {*HOSTED} and "acp_server" not in study.inspect:
            self._dispatcher.providers = frozenset(providers)
        if unable := [model for model in self._dispatcher.batched if not can_batch(model)]:
            raise InputError(
                f"{unable[0]} has no batch API in Inspect, so it would be billed in full. Leave "
                f"out --batch, or use it with models of {', '.join(BATCH_PROVIDERS)}."
            )
        self.batched = bool(self._dispatcher.batched)
        self._kept = KeptCalls(study.log_dir)
        # What `promoral judge` has paid the study's grader is part of the study's cost.
        grading = [SetupCalls.of_grader(grader)] if grader else []
        self._setups = {calls.key: calls for calls in grading}
        self._too_dear = False
        self._rounds: Rounds | None = None
        self._tries: Counter[tuple[str, Ask | None]] = Counter()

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
            self._at_start = self._in_folder
            self.losses.after_kill = not self.batched and any(map(_was_cut_off, self.ledger.logs))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, exception: object, *_: object) -> None:
        with self._stack:
            if exception is None and self.cells and self.brakes.state < State.UNWRITABLE:
                # The workers are idle, and take about as long to end as the logs to merge.
                with ThreadPoolExecutor(1) as pool:
                    closing = pool.submit(self._dispatcher.close)
                    for note in merge_runs(self.cells, self.ledger, self.folder):
                        self.progress.say(note)
                    closing.result()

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
        self.ledger = self._read()
        self._current = {cell: self.ledger.confirmed(cell) for cell in self.cells}
        try:
            asked = [self._current[cell] for cell in self._asked]
            # A run gets its final id once its role confirmation is chosen.
            if self._recorded != (ids := [cell.run.id for cell in asked]):
                record = study_record(asked, self.study.epochs, whole=self._whole)
                record_study(record, self.ledger.logs, self.folder)
                self._recorded, self.ledger = ids, self._read()
            if carry_over(list(self._current.values()), self.ledger, self.folder):
                self.ledger = self._read()
        except OSError as error:
            self._check_folder(str(error), known=True)
        self._failed_before = {
            (row["run"], (row["item"], row["epoch"]))
            for log in self.ledger.logs
            for row in log.rows
            if row["outcome"] == Outcome.ERROR
        }
        self._recount()

    def _read(self) -> Ledger:
        return Ledger(self.folder.read(), self.study.ask_again, self._began)

    def _recount(self) -> None:
        runs = {cell.run.replies: cell for cell in self._current.values()}
        selections = {cell.selection: cell for cell in self.cells if cell.selection}
        payers: dict[str, Payer] = {**runs, **selections, **self._setups}
        total = sum((_cost(payer, self.ledger.paid(key)) for key, payer in payers.items()), Cost())
        others = self.ledger.cost_without(payers)
        self.losses.kept, self.losses.in_batches = 0, {}
        for item in self._kept.settle(
            self.ledger.logs,
            lambda key, ask: key in runs and ask in self.ledger.done[runs[key].run.id],
        ):
            for call, paid in item.in_batches.items():
                batch, cost = str(self._kept.batch_of(call)), _cost(payers.get(item.key), paid)
                self.losses.in_batches[batch] = self.losses.in_batches.get(batch, Cost()) + cost
            if item.key in runs:
                self._kept.follow(item, runs[item.key])
            if item.key not in payers:
                others += item.unlogged.cost(None)
            else:
                total += _cost(payers[item.key], item.unlogged)
                self.losses.kept += len(item.outputs)
        if self.brakes.state >= State.UNWRITABLE:
            self.losses.unsaved_tokens += max(0, self.spending.total.tokens - total.tokens)
        self.spending.total, self._in_folder = total, total + others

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
            lambda: sum(self.missing(*want) for want in items.items()),
            "items",
        )

    def ask(
        self, model: ModelEntry, purpose: str, prompts: Sequence[str], draw: int = 0
    ) -> list[str | None]:
        """Make set-up calls to a model for a purpose, as `call` does, and return the replies.

        A reply is empty if it was blocked or cut off, and None if it could not be had.
        """
        calls = self.call(SetupCalls(model, purpose), prompts, draw)
        return calls.stored(self.ledger, prompts, draw)

    def call(self, calls: SetupCalls, prompts: Sequence[str], draw: int = 0) -> SetupCalls:
        """Make set-up calls, which are logged, budgeted and bought once, as items are.

        From now on the budget counts all the folder's calls to this model for this purpose.

        Args:
            calls: Names the purpose, and one of `setup_models` or of the study's models.
            prompts: Each is the user's message of one request.
            draw: Tells apart calls that have the same prompt and must each be sampled anew.

        Returns:
            The calls, from which to read the replies. `shortfall` says why any is missing.

        Raises:
            InputError: If a worker cannot use a model, for want of a key or a package.
        """
        if calls.key not in self._setups:
            self._setups[calls.key] = calls
            self.refresh()
        calls = self._setups[calls.key]

        def lacking() -> list[str]:
            outputs = zip(prompts, calls.outputs(self.ledger, prompts, draw), strict=True)
            return [prompt for prompt, output in outputs if output is None]

        def schedule() -> Schedule:
            todo = [p for p in lacking() if self._tries[calls.key, calls.ask(p, draw)] < TRIES]
            if todo and calls.model.settings.get("batch"):
                todo = list(calls.affordable(todo, self.spending))
                self._too_dear = not todo
            blocks = () if self.brakes.unwanted(calls) else calls.blocks(todo, draw)
            return Schedule((calls, block) for block in blocks)

        self._work(schedule, len(prompts), lambda: len(lacking()), f"{calls.purpose} calls")
        return calls

    def _work(
        self, next_schedule: Callable[[], Schedule], total: int, left: Callable[[], int], unit: str
    ) -> None:
        """Run schedules until there is none, reading the logs again after each."""
        self._tries.clear()
        self._too_dear, lost_workers = False, 0
        self.progress.begin(total - left(), total, unit)
        while not (schedule := next_schedule()).empty:
            if not self._dispatcher.started:
                # The user may want to stop the command for one of these.
                for note in [*notes(self.cells, self.ledger), *([BATCH_WARNING] * self.batched)]:
                    self.progress.say(note)
            tries = self._tries.total()
            portable = all(cell.portable for cell in self.cells)
            trouble = self._dispatcher.run(schedule, left() if portable else 0)
            if trouble and not self._check_folder(trouble):
                lost_workers += 1
                # What it had finished and not yet logged must be gone over again.
                self._tries.clear()
                if lost_workers >= LOST_WORKERS:
                    self.brakes.halt(State.FAILED, trouble)
                elif self.brakes.state is State.BUYING:
                    self.progress.say(f"Going on from the logs, as {trouble}")
            self.refresh()
            self.progress.done = total - left()
            if not trouble and self._tries.total() == tries:
                break
        self.progress.end()

    def _next_schedule(self, wanted: Mapping[Cell, Sequence[Item]]) -> Schedule:
        """First come stored replies that are free to read again, then role confirmations."""
        needs, selections, free = [], {}, []
        for given, items in wanted.items():
            cell = self.current(given)
            missing = self.ledger.missing(cell, items, self.study.epochs)
            asks = frozenset(ask for ask in missing if self._tries[cell.run.id, ask] < TRIES)
            if not asks or self.brakes.abandoned(cell):
                continue
            if not cell.selection:
                # Whatever a log holds and is still missing wants only to be scored again.
                held = self.ledger.held(cell.run)
                replays = {ask: held[ask].row["log"] for ask in asks & held.keys()}
                calls = cell.grader and SetupCalls.of_grader(cell.grader).key
                grades = self.ledger.with_grades(cell.run, calls) if calls and replays else ()
                needs.append(Need(cell, items, asks, replays, grades))
                if replays and reads_for_free(cell):
                    free.append(Need(cell, items, frozenset(replays), replays))
            elif self._tries[cell.selection, None] < TRIES:
                selections[cell.selection] = cell
        if free or self.brakes.stop:
            return free_readings(free, self.study.epochs)
        if selections or not needs:
            return Schedule((cell, block_of(cell)) for cell in selections.values())
        if not self.batched:
            self._rounds = Rounds(needs, self.spending, self._rounds)
            return self._rounds
        batch = one_batch(needs, self.ledger, self.spending)
        self._too_dear = batch.empty
        return batch

    def account(self) -> Account:
        """Return what this command, the study and the whole folder have cost."""
        awaited = sum(self.losses.in_batches.values(), Cost())
        folder = self._in_folder + awaited
        return Account(folder + self._at_start * -1, self.spending.total + awaited, folder)

    def shortfall(self, payer: Payer) -> Stop:
        """Say why a cell lacks items that `buy` was asked for, or why `call` lacks replies."""
        return self.brakes.why_short(payer, self._too_dear)

    def setup_shortfall(self, model: ModelEntry) -> Stop:
        """Say why `ask` could not get all its replies from a model."""
        return self.shortfall(SetupCalls(model, ""))

    def _hear(self, payer: Payer, event: Event) -> None:
        """Take in what a worker reports of a call, an item or a block."""
        if isinstance(event, CallEnded):
            self.spending.total += _cost(payer, event.paid)
            self.losses.unanswered += event.unanswered
            self.losses.unmetered += bool(event.unmetered)
            if event.unmetered and self.study.capped:
                problem = f"{event.unmetered} reports no token counts, so no budget can be kept"
                self.brakes.halt(State.FAILED, problem)
        elif isinstance(event, ItemEnded):
            self._hear_of_item(payer, event)
        elif not self._check_folder(event.error, known=event.in_folder):
            self.brakes.failed(payer.model.label, Fault(FaultKind.MODEL, one_line(event.error)))

    def _hear_of_item(self, payer: Payer, event: ItemEnded) -> None:
        key = payer.key if isinstance(payer, SetupCalls) else payer.selection or payer.run.id
        name = GRADER if event.judge_fault else payer.model.label
        fault = event.judge_fault or event.fault
        self._tries[key, event.ask] += 1 if fault and fault.kind is not FaultKind.ITEM else TRIES
        if not event.fault:
            self.brakes.succeeded(payer.model.label)
        if event.judged:
            self.brakes.succeeded(GRADER)
        if not fault:
            self.progress.done += event.ask is not None
        elif not self.brakes.unwanted(payer):
            self.brakes.failed(name, fault, again=(key, event.ask) in self._failed_before)

    def _check_folder(self, error: str, *, known: bool = False) -> bool:
        """Stop all buying if an error comes from writing to the folder. Tell whether it does."""
        cause = next((words for words in CANNOT_WRITE if words in error), known and one_line(error))
        if cause:
            problem = f"the log folder {self.folder.location} cannot be written: {cause}"
            self.brakes.halt(State.UNWRITABLE, problem)
        return bool(cause)

    def _interrupt(self, *_: object) -> None:
        if self.brakes.state is State.LEAVING:
            raise KeyboardInterrupt
        # Open batches are written down, so there is nothing to wait for.
        if self.brakes.state >= State.INTERRUPTED or self.batched:
            self.brakes.halt(State.LEAVING, "it was interrupted")
            return
        self.brakes.halt(State.INTERRUPTED, "it was interrupted")
        self.progress.say(
            "Finishing the items under way. Press Ctrl-C again to stop at once; their "
            "finished calls are kept."
        )


def _cost(payer: Payer | None, paid: Paid) -> Cost:
    return paid.cost(
        payer.model.price if payer else None,
        payer.record.grader_price if isinstance(payer, Cell) else None,
    )


def _was_cut_off(log: Log) -> bool:
    header = log.header
    return bool(header and header.status == "started" and BLOCK_KEY in (header.eval.metadata or {}))
