"""Where workers run: in a thread and in processes of this machine, or on a Dask cluster."""

import os
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from promoral_inspect.errors import InputError
from promoral_inspect.process import ownership
from promoral_inspect.sweep.workers.process import Pipe, pass_on
from promoral_inspect.sweep.workers.protocol import (
    Channel,
    Mailbox,
    Orders,
    WorkerSetup,
    WorkerUpdate,
)
from promoral_inspect.sweep.workers.worker import run_worker

WAIT_FOR_WORKERS = 60


def usable_cores() -> int:
    """Return how many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool:
    """Runs one worker in a thread, which leaves the main one to Ctrl-C, and others in processes."""

    def __init__(self, workers: int) -> None:
        self.updates = Mailbox[WorkerUpdate]()
        self._workers = workers
        self._threads: dict[int, threading.Thread] = {}
        self._processes: list[subprocess.Popen[bytes]] = []

    def size(self) -> int:
        """Return how many workers can run."""
        return self._workers

    def runs_here(self, index: int) -> bool:
        """Return whether the worker in this place shares the coordinator's process."""
        # A caller's own process has a slow garbage collector, and Inspect draws tables in it.
        return index == 0 and (self._workers == 1 or ownership.is_ours())

    def start(self, setup: WorkerSetup) -> Mailbox[Orders]:
        """Start a worker, and return the mailbox for its orders."""
        orders = Mailbox[Any]()
        run: Callable[[], None] = partial(run_worker, Channel(setup, self.updates, orders))
        if setup.own_process:
            # Unlike multiprocessing, this never runs the user's script again. In a session of its
            # own, it is spared Ctrl-C, and so can finish the items under way.
            process = subprocess.Popen(
                [sys.executable, "-m", "promoral_inspect.sweep.workers.process"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
            assert process.stdin
            assert process.stdout
            self._processes.append(process)
            orders, run = (
                Mailbox(Pipe(process.stdin)),
                partial(pass_on, process.stdout, self.updates),
            )
            orders.send(setup)
        self._threads[setup.worker] = thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return orders

    def lost(self) -> set[int]:
        """Return the numbers of the workers that are no longer running."""
        return {number for number, thread in self._threads.items() if not thread.is_alive()}

    def close(self) -> None:
        """End the processes. A thread ends with its worker."""
        for process in self._processes:
            process.kill()
            with suppress(OSError), process:
                pass


class DaskPool:
    """Runs a worker in each process of the user's Dask cluster.

    Args:
        workers: How many of them to use at most.
        scheduler: The address of the user's cluster.

    Raises:
        InputError: If Dask is not installed, or the scheduler does not answer.
    """

    def __init__(self, workers: int | None, scheduler: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("--scheduler needs Dask. Run: pip install dask distributed") from None
        self._dask: Any = distributed
        self._most = workers
        try:
            self._client = self._dask.Client(scheduler, set_as_default=False, timeout=10)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler} ({error}). Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from None
        self.updates: Mailbox[WorkerUpdate] = self._mailbox()
        self._running: dict[int, tuple[str, Any]] = {}

    def runs_here(self, index: int) -> bool:
        """Return False, as no worker shares the coordinator's process."""
        return False

    def _mailbox(self) -> Mailbox[Any]:
        return Mailbox(self._dask.Queue(f"promoral-{uuid.uuid4().hex}", client=self._client))

    def size(self) -> int:
        """Wait for the cluster's processes, and return how many workers can run.

        Raises:
            InputError: If the cluster has none.
        """
        try:
            self._client.wait_for_workers(1, WAIT_FOR_WORKERS)
        except TimeoutError:
            raise InputError(
                "The Dask scheduler has no workers. Start some with `dask worker ADDRESS`."
            ) from None
        self._running.clear()
        self._free = sorted(self._client.nthreads())[: self._most]
        return len(self._free)

    def start(self, setup: WorkerSetup) -> Mailbox[Orders]:
        """Start a worker in a free process, and return the mailbox for its orders."""
        address, orders = self._free.pop(), self._mailbox()
        names = self.updates.queue.name, orders.queue.name
        # Pinned, since Dask would otherwise run a lost worker again, unknown to the coordinator.
        future = self._client.submit(_run_on_dask, setup, *names, workers=[address], pure=False)
        self._running[setup.worker] = address, future
        return orders

    def lost(self) -> set[int]:
        """Return the numbers of the workers that have ended, or whose process has."""
        alive = self._client.nthreads()
        for address, future in self._running.values():
            if address not in alive:
                future.cancel()
        return {number for number, (_, future) in self._running.items() if future.done()}

    def close(self) -> None:
        """Leave the cluster."""
        with suppress(OSError, TimeoutError):
            self._client.close()


def _run_on_dask(setup: WorkerSetup, *names: str) -> None:
    import distributed

    dask: Any = distributed
    process = dask.get_worker()
    task = process.state.tasks[process.get_current_task()]
    updates, orders = (Mailbox[Any](dask.Queue(name, client=dask.get_client())) for name in names)
    # The scheduler cancels the tasks of a client that has died.
    run_worker(Channel(setup, updates, orders, lambda: task.state == "cancelled"))


@contextmanager
def signals_handled(handler: Any, *signals: signal.Signals) -> Iterator[None]:
    """Give `signals` to `handler` for a while. Off the main thread, Python allows no handlers."""
    on_main = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handler) for number in signals if on_main}
    try:
        yield
    finally:
        for number, old in earlier.items():
            signal.signal(number, old)
