"""Hands a schedule's blocks to the workers, and passes on what came of them."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from inspect_ai.model import Model

from promoral_inspect.errors import InputError
from promoral_inspect.store.log_reading import LogFolder
from promoral_inspect.sweep.brakes import Brakes, State
from promoral_inspect.sweep.losses import Losses
from promoral_inspect.sweep.progress import ProgressDisplay
from promoral_inspect.sweep.schedule import Payer, Schedule
from promoral_inspect.sweep.study import ModelEntry, Study
from promoral_inspect.sweep.workers.pools import DaskPool, LocalPool, usable_cores
from promoral_inspect.sweep.workers.protocol import (
    Event,
    ItemEnded,
    Mailbox,
    Orders,
    WorkerSetup,
    WorkerUpdate,
)

CONNECTIONS = 32
# Items of one model that wait for batches at once. Each holds its transcript in memory.
BATCH_ITEMS = 10_000
ROLL_CALL_SECONDS = 1.0
# A further process takes seconds to start, and is busy only with this many requests under way.
ITEMS_A_WORKER, CONNECTIONS_A_WORKER, MOST_WORKERS = 300, 16, 8
CLOSING_SECONDS = 30.0


@dataclass
class _Job:
    """A block that a worker holds, with the number of its items that are not finished."""

    payer: Payer
    left: int


@dataclass
class _WorkerHandle:
    setup: WorkerSetup
    orders: Mailbox[Orders]
    jobs: dict[int, _Job] = field(default_factory=dict)
    under_way: int = 0
    waiting: str | None = None

    def can_run(self, payer: Payer) -> bool:
        return payer.grader is None or self.setup.shares[payer.grader.connection] > 0

    def backlog(self, connection: str) -> int:
        return sum(j.left for j in self.jobs.values() if j.payer.model.connection == connection)


@dataclass
class Dispatcher:
    """Starts a study's workers when they are first needed, and keeps them supplied with blocks.

    Attributes:
        study: Gives the connection limits, and where the workers run.
        models: Every model that a block may name.
        grader: The model that judges replies, if any cell has one.
        loaded: Those of `models` that the caller has made itself, by label.
        brakes: Says what is still wanted.
        progress: Is shown what the workers are waiting for.
        losses: Counts the requests that were under way in workers when those ended.
        hear: Is told of each call and item that has ended, and of each block that has failed.
        has_objects: A task or a solver was given as an object, which no other process has.
        providers: As for `without_waste`.
        started: How many workers have been started.
    """

    study: Study
    models: Sequence[ModelEntry]
    grader: ModelEntry | None
    loaded: Mapping[str, Model]
    brakes: Brakes
    progress: ProgressDisplay
    losses: Losses
    hear: Callable[[Payer, Event], None]
    started: int = 0
    has_objects: bool = False
    providers: frozenset[str] | None = None
    _pool: LocalPool | DaskPool | None = None
    _workers: dict[int, _WorkerHandle] = field(default_factory=dict)
    _trouble: str | None = None

    @property
    def batched(self) -> list[str]:
        """The models that are asked through a batch API."""
        return [e.model for e in [*self.models, self.grader] if e and e.settings.get("batch")]

    @property
    def _busy(self) -> bool:
        return any(worker.jobs for worker in self._workers.values())

    def run(self, schedule: Schedule, items: int) -> str | None:
        """Work until the schedule is through, a worker is lost, or the user leaves.

        Args:
            schedule: The blocks.
            items: How many of their items another process could ask. Many are worth more workers.

        Returns:
            What happened to a worker that was lost, in which case the logs must be read again.

        Raises:
            InputError: If a worker cannot use a model, or there are no workers.
        """
        if self._trouble:
            self._close_workers()
        self._trouble = None
        pool = self._start_workers(items)
        unwanted = self.brakes.abandoned if schedule.free else self.brakes.unwanted
        roll_call, lost = time.monotonic(), set[int]()
        while self._busy or not (schedule.empty or self._trouble):
            if self.brakes.state is State.LEAVING:
                self._close_workers()
                break
            if (update := pool.updates.poll(0.5)) and update.worker in self._workers:
                self._hear(update)
                schedule.abandon(unwanted)
                if update.worker in self._workers:
                    self._instruct(self._workers[update.worker], schedule, unwanted)
            waits = (worker.waiting for worker in self._workers.values() if worker.jobs)
            self.progress.show(next(filter(None, waits), None))
            if time.monotonic() - roll_call > ROLL_CALL_SECONDS:
                # Dropped one roll call late, as its last update may still be in the mailbox.
                for number in lost & self._workers.keys():
                    self.losses.unanswered += self._workers.pop(number).under_way
                    self._trouble = "a worker was lost"
                roll_call, lost = time.monotonic(), pool.lost()
        return self._trouble

    def close(self) -> None:
        """End the workers, dropping whatever they have under way."""
        try:
            self._close_workers()
        finally:
            if self._pool:
                self._pool.close()
            self._pool = None

    def _start_workers(self, items: int) -> LocalPool | DaskPool:
        study = self.study
        # Each worker would send batches of its own, and waiting for them takes no CPU.
        alone = bool(self.batched or self.loaded or self.has_objects)
        if self._pool is None and study.scheduler and not alone:
            self._pool = DaskPool(study.workers, study.scheduler)
        connections = max(self._limits().values()) // CONNECTIONS_A_WORKER
        usual = min(items // ITEMS_A_WORKER, connections, usable_cores(), MOST_WORKERS)
        self._pool = self._pool or LocalPool(1 if alone else study.workers or max(usual, 1))
        size = 0 if self._workers else self._pool.size()
        for index in range(size):
            self.started += 1
            setup = WorkerSetup(
                worker=self.started,
                models=tuple(self.models),
                grader=self.grader,
                shares={key: (n + size - 1 - index) // size for key, n in self._limits().items()},
                log_dir=LogFolder(study.log_dir).location,
                options=study.inspect,
                metered=study.capped,
                own_process=not self._pool.runs_here(index),
                providers=self.providers,
                loaded=self.loaded,
            )
            self._workers[setup.worker] = _WorkerHandle(setup, self._pool.start(setup))
        return self._pool

    def _limits(self) -> dict[str, int]:
        """Return each connection's limit, which is the lowest that any model on it states."""
        stated: dict[str, list[int]] = {}
        entries = list(filter(None, [*self.models, self.grader]))
        for entry in entries:
            own = entry.max_connections or entry.settings.get("max_connections")
            stated.setdefault(entry.connection, []).extend([own] if own else [])
        default = self.study.max_connections or CONNECTIONS
        direct = {entry.connection for entry in entries if not entry.settings.get("batch")}
        return {
            key: min(limits, default=default) if key in direct else BATCH_ITEMS
            for key, limits in stated.items()
        }

    def _hear(self, update: WorkerUpdate) -> None:
        worker = self._workers[update.worker]
        for event in update.events:
            job = worker.jobs[event.block]
            job.left -= isinstance(event, ItemEnded)
            self.hear(job.payer, event)
        for number in update.finished:
            del worker.jobs[number]
        if update.ended:
            self.losses.unanswered += self._workers.pop(update.worker).under_way
            self._trouble = update.ended
            if update.bad_input:
                raise InputError(update.ended)
        worker.under_way, worker.waiting = update.under_way, update.waiting

    def _instruct(
        self, worker: _WorkerHandle, schedule: Schedule, unwanted: Callable[[Payer], bool]
    ) -> None:
        blocks = []
        for connection, share in worker.setup.shares.items():
            # Enough is queued behind the items under way to last until the next update.
            while not self._trouble and worker.backlog(connection) < 2 * share:
                if not (work := schedule.take(connection, worker.can_run, all_idle=not self._busy)):
                    break
                payer, block = work
                worker.jobs[block.number] = _Job(payer, len(block.asks) or 1)
                blocks.append(block)
        jobs = worker.jobs.items()
        dropped = frozenset(n for n, job in jobs if unwanted(job.payer))
        abandoned = frozenset(n for n, job in jobs if self.brakes.abandoned(job.payer))
        worker.orders.send(Orders(tuple(blocks), dropped, abandoned))

    def _close_workers(self) -> None:
        for worker in self._workers.values():
            self.losses.unanswered += worker.under_way
            worker.orders.send(Orders(close=True))
        deadline, left = time.monotonic() + CLOSING_SECONDS, set(self._workers)
        self._workers.clear()
        while self._pool and left and time.monotonic() < deadline:
            if (update := self._pool.updates.poll(0.5)) is None:
                left -= self._pool.lost()
            elif update.ended:
                left.discard(update.worker)
