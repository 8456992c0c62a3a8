"""Where workers run: in a thread of this process, or in Dask processes."""

import logging
import os
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from promoral_inspect.errors import InputError
from promoral_inspect.sweep.workers import fork_server
from promoral_inspect.sweep.workers.protocol import (
    Channel,
    Mailbox,
    Orders,
    WorkerSetup,
    WorkerUpdate,
)
from promoral_inspect.sweep.workers.worker import run_worker

WAIT_FOR_WORKERS = 60
# Dask's monitors serve its dashboard and its own scheduling, and a sweep uses neither.
LOCAL_CLUSTER = {
    **{f"distributed.nanny.pre-spawn-environ.{k}": v for k, v in fork_server.ALLOCATOR.items()},
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "1 minute",
    "distributed.client.scheduler-info-interval": "1 minute",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.work-stealing": False,
}
# Ahead of the imports that a worker waits for.
AT_WORKER_START = "from promoral_inspect.process import ownership\nownership.claim()\n"


class ThreadPool:
    """Runs one worker beside the coordinator, which leaves the main thread free to take Ctrl-C."""

    def __init__(self) -> None:
        self.updates = Mailbox[WorkerUpdate]()
        self._threads: dict[int, threading.Thread] = {}

    def size(self) -> int:
        """Return how many workers can run."""
        return 1

    def start(self, setup: WorkerSetup) -> Mailbox[Orders]:
        """Start a worker, and return the mailbox for its orders."""
        channel = Channel(setup, self.updates, Mailbox())
        thread = threading.Thread(target=run_worker, args=[channel], daemon=True)
        self._threads[setup.worker] = thread
        thread.start()
        return channel.orders

    def lost(self) -> set[int]:
        """Return the numbers of the workers that are no longer running."""
        return {number for number, thread in self._threads.items() if not thread.is_alive()}

    def close(self) -> None:
        """Do nothing: a thread ends with its worker."""


class DaskPool:
    """Runs a worker in each process of a new local Dask cluster, or of the user's own.

    Args:
        workers: How many processes to start or, on the user's cluster, to use at most.
        scheduler: The address of the user's cluster.

    Raises:
        InputError: If Dask is not installed, or the scheduler does not answer.
    """

    def __init__(self, workers: int | None, scheduler: str | None) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                "--workers and --scheduler need Dask. In the project's folder, run: "
                'pip install ".[dask]"'
            ) from None
        self._dask: Any = distributed
        self._most = workers
        self._cluster = None if scheduler else self._local_cluster(workers)
        try:
            self._client = self._dask.Client(
                scheduler or self._cluster, set_as_default=False, timeout=10
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler} ({error}). Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from None
        self.updates: Mailbox[WorkerUpdate] = self._mailbox()
        self._running: dict[int, tuple[str, Any]] = {}

    def _local_cluster(self, workers: int | None) -> Any:
        import dask.config

        method = "forkserver" if fork_server.started else "spawn"
        config = LOCAL_CLUSTER | {"distributed.worker.multiprocessing-method": method}
        # Processes inherit an ignored Ctrl-C, which lets them finish the items under way.
        with signals_handled(signal.SIG_IGN, signal.SIGINT), dask.config.set(config):
            return self._dask.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                memory_limit=0,
                scheduler_sync_interval=60,
                preload=[AT_WORKER_START],
                env={"INSPECT_TRACE_LEVEL": os.environ.get("INSPECT_TRACE_LEVEL", "warning")},
                silence_logs=logging.CRITICAL,
            )

    def _mailbox(self) -> Mailbox[Any]:
        return Mailbox(self._dask.Queue(f"promoral-{uuid.uuid4().hex}", client=self._client))

    def size(self) -> int:
        """Wait for the cluster's processes, and return how many workers can run.

        Raises:
            InputError: If the cluster has none.
        """
        try:
            self._client.wait_for_workers(self._most if self._cluster else 1, WAIT_FOR_WORKERS)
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
        """Leave the cluster, and end it if it was started here."""
        with suppress(OSError, TimeoutError):
            self._client.close()
            if self._cluster:
                self._cluster.close()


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
