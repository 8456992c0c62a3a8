"""A worker: one long Inspect eval that runs the blocks that it is handed."""

import asyncio
import logging
import re
import time
import traceback
from collections import Counter
from contextlib import nullcontext, suppress
from copy import copy
from typing import Any

import fsspec
import inspect_ai
from dotenv import find_dotenv, load_dotenv
from inspect_ai import Task, TaskSource, enqueue_task
from inspect_ai.log import EvalLog, EvalSample
from inspect_ai.model import (
    GenerateConfig,
    Model,
    ModelInfo,
    get_model,
    get_model_info,
    set_model_info,
)
from inspect_ai.solver import TaskState

from promoral_inspect.errors import InputError
from promoral_inspect.inspect_compat import without_waste
from promoral_inspect.process import ownership
from promoral_inspect.providers.batches import lasting_batches
from promoral_inspect.providers.calls import RETRIES, supervise
from promoral_inspect.store.records import BLOCK_KEY
from promoral_inspect.sweep.kept_calls import KeptCalls
from promoral_inspect.sweep.study import ModelEntry
from promoral_inspect.sweep.workers.admission import Admission
from promoral_inspect.sweep.workers.block_tasks import item_task, selection_task, setup_task
from promoral_inspect.sweep.workers.item_calls import WorkerParts
from promoral_inspect.sweep.workers.protocol import (
    BLOCK_SIZE,
    GRADER,
    POLL_SECONDS,
    AnyBlock,
    Channel,
    Orders,
    SetupBlock,
    WorkerSetup,
    WorkerUpdate,
)
from promoral_inspect.sweep.workers.waiting import BatchGate, Waits

# Each call is kept as it ends, so a log need not be rewritten for each item, and Inspect's own
# crash buffer is needless.
DEFAULTS = {
    "display": "none",
    "log_buffer": BLOCK_SIZE,
    "log_realtime": False,
    "score_display": False,
    "ctl_server": False,
}
# `BatchGate` decides when a batch is full. `tick` is the seconds between looks at an open one.
BATCH = {"size": 10**6, "send_delay": 1, "tick": 5}
# Counted in updates, about a minute of them, as a busy machine would use up a time limit.
STALLED_UPDATES = 300


def run_worker(channel: Channel) -> None:
    """Run the blocks that come over `channel` until told to close, then report how it ended."""
    with without_waste(channel.setup.providers):
        last = _work(channel)
    channel.updates.send(last)


def _work(channel: Channel) -> WorkerUpdate:
    setup = channel.setup
    last = WorkerUpdate(setup.worker, ended="a worker stopped")
    try:
        worker = _Worker(channel)
        if setup.own_process:
            ownership.claim()
        options: dict[str, Any] = DEFAULTS | dict(setup.options)
        if ownership.is_ours():
            # The display "none" still lays out a table of every block when the eval ends. "log"
            # does not, but it takes over the process's logging.
            options = {"log_level": "critical"} | options | {"display": "log"}
        if worker.wait_for_work():
            batched = any(e and e.settings.get("batch") for e in (*setup.models, setup.grader))
            batches = lasting_batches(worker.parts.kept) if batched else nullcontext()
            with suppress(asyncio.CancelledError), batches:
                inspect_ai.eval(
                    worker,
                    model=None,
                    log_dir=setup.log_dir,
                    fail_on_error=False,
                    max_tasks=10_000,
                    max_samples=max(1, *setup.shares.values()),
                    **options,
                )
        last.ended = (worker.listener and worker.listener.result()) or last.ended
    except InputError as error:
        last.ended, last.bad_input = str(error), True
    except Exception:
        last.ended = traceback.format_exc(limit=-3)
    return last


def _connect(entry: ModelEntry, setup: WorkerSetup, name: str) -> Model:
    share = setup.shares[entry.connection]
    settings = {"max_retries": RETRIES} | entry.settings | {"max_connections": max(share, 1)}
    if batch := settings.get("batch"):
        settings["batch"] = BATCH | (batch if isinstance(batch, dict) else {})
    config = GenerateConfig.model_validate(settings)
    model = copy(setup.loaded.get(name) or load_model(entry, config))
    model.config = config
    supervise(model, name)
    return model


def load_model(entry: ModelEntry, config: GenerateConfig) -> Model:
    """Make a model, with keys taken from a `.env` file too, as `inspect eval` takes them.

    Raises:
        InputError: The name is unknown, or its provider lacks a key or a package.
    """
    load_dotenv(find_dotenv(usecwd=True))
    try:
        model = get_model(
            entry.model, config=config, base_url=entry.base_url, memoize=False, **entry.args
        )
    # Each provider has its own exception for a missing key, package or model file.
    except Exception as error:
        cause = " ".join(re.sub(r"\[/?(bold|blue)\]|ERROR:", "", str(error)).split())
        raise InputError(f"The model {entry.model} cannot be used. {cause}") from None
    if entry.model.startswith("hf/"):
        # To look up a name that it does not know, Inspect would load the weights a second time.
        set_model_info(entry.model, get_model_info(model) or ModelInfo())
    return model


class _Worker(TaskSource):
    """Feeds the coordinator's blocks to the running eval, as tasks."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        setup = channel.setup
        self._models = [_connect(entry, setup, entry.label) for entry in setup.models]
        self._grader = _connect(setup.grader, setup, GRADER) if setup.grader else None
        self._slots = {key: asyncio.Semaphore(share) for key, share in setup.shares.items()}
        self.parts = WorkerParts(channel, KeptCalls(setup.log_dir), Waits(), BatchGate())
        self._held: dict[int, Admission] = {}
        self._arrived: asyncio.Queue[list[Task] | None] = asyncio.Queue()
        self.listener: asyncio.Task[str | None] | None = None

    def wait_for_work(self) -> bool:
        """Wait for the first block; return False if told to close.

        Without a task, Inspect would search the current folder for some.
        """
        while not (orders := self._channel.exchange()).close:
            self._first = self._tasks(orders)
            if self._first:
                return True
            time.sleep(POLL_SECONDS)
        return False

    def initial_tasks(self) -> list[Task]:
        self._evaluation = asyncio.current_task()
        if ownership.is_ours() and "log_level" not in self._channel.setup.options:
            # The level that quiets the terminal would also keep a solver's warnings out of its
            # transcript. Inspect has set it by now, and its handler still prints none of them.
            logging.getLogger().setLevel(logging.WARNING)
        return self._first

    async def next_tasks(self) -> list[Task] | None:
        self._start_listening()
        return await self._arrived.get()

    async def sample_complete(self, sample: EvalSample, task: Task) -> None:
        self._held[(task.metadata or {})[BLOCK_KEY]].leave(sample)

    async def task_complete(self, log: EvalLog) -> None:
        admission = self._held.pop((log.eval.metadata or {})[BLOCK_KEY])
        admission.close(logged=log.status == "success")
        if not admission.entered and log.location:
            with suppress(OSError):
                fs, path = fsspec.core.url_to_fs(log.location)
                fs.rm_file(path)
        self._channel.finish(admission.block.number, log.error.message if log.error else None)

    def _start_listening(self) -> None:
        """Start polling for new blocks. Call it inside the eval: enqueue_task works only there."""
        self.listener = self.listener or asyncio.create_task(self._listen())

    async def _listen(self) -> str | None:
        """Add blocks to the eval until told to close. Return what went wrong, if it stalls."""
        stalled = 0
        try:
            while not (orders := await self._channel.next_orders(self.parts.waits.status)).close:
                # Inspect calls next_tasks() only after task_complete() for every task, and starts
                # nothing until it returns. So with no block held, tasks must go through it, even
                # if it has not been called yet; with one held, it is sure to look at its queue.
                deliver = enqueue_task if self._held else self._arrived.put_nowait
                if tasks := self._tasks(orders):
                    deliver(tasks)
                self.parts.gate.look(self._items_to_come)
                running = not self._held or any(a.log for a in self._held.values())
                if (stalled := 0 if running else stalled + 1) > STALLED_UPDATES:
                    return "a worker held items and ran none of them"
            return None
        finally:
            self._arrived.put_nowait(None)
            if self._held and self._evaluation:
                self._evaluation.cancel()

    def _items_to_come(self) -> int:
        """Count the items that are, or soon will be, under way without waiting for a batch."""
        setup = self._channel.setup
        batched_grader = setup.grader and setup.grader.settings.get("batch")
        left: Counter[str] = Counter()
        waiting = 0
        for admission in self._held.values():
            block = admission.block
            if block.model.settings.get("batch") or (block.judged and batched_grader):
                left[block.model.connection] += admission.left
                waiting += sum(calls.in_batches > 0 for calls in admission.inside.values())
        return sum(min(items, setup.shares[key]) for key, items in left.items()) - waiting

    def _tasks(self, orders: Orders) -> list[Task]:
        tasks = []
        for block in orders.blocks:
            slots = self._slots[block.model.connection]
            admission = Admission(block, slots, self.parts, self._start_listening)
            try:
                tasks.append(self._task(block, admission))
            except InputError as error:
                self._channel.finish(block.number, str(error))
            else:
                self._held[block.number] = admission
                self.parts.handed[block.key] += len(block.asks)
        return tasks

    def _task(self, block: AnyBlock, admission: Admission) -> Task:
        model = self._models[self._channel.setup.models.index(block.model)]
        if isinstance(block, SetupBlock):
            task = setup_task(block, model, admission)
        elif not block.asks:
            task = selection_task(block, model, admission)
        else:
            task = item_task(block, model, self._grader, admission)
        own = task.cleanup

        async def cleanup(state: TaskState) -> None:
            await admission.charge(state)
            if own:
                await own(state)

        task.cleanup = cleanup
        task.metadata = (task.metadata or {}) | {BLOCK_KEY: block.number}
        return task
