"""What passes between the coordinator and its workers. All of it can be pickled.

A worker is one long Inspect eval, in a thread or in a Dask process. It sends a `WorkerUpdate`
several times a second, and gets `Orders` in return.
"""

import asyncio
import pickle
import queue
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Generic, TypeAlias, TypeVar

from inspect_ai.model import Model

from promoral_inspect.datasets import Item
from promoral_inspect.providers.answers import Fault, FaultKind
from promoral_inspect.store.paid import Paid
from promoral_inspect.store.records import RunRecord
from promoral_inspect.sweep.ledger import Ask
from promoral_inspect.sweep.study import ModelEntry

GRADER = "the grader"
# Even, so that no block ends between the halves of a pair.
BLOCK_SIZE = 128
POLL_SECONDS = 0.2
# A worker whose coordinator falls silent soon starts nothing new, and in the end gives up.
STALE_SECONDS = 1
SILENCE_SECONDS = 600

Message = TypeVar("Message")
_numbers = count()


@dataclass(frozen=True)
class Mailbox(Generic[Message]):
    """Messages on a queue, which is Python's or Dask's. Dask's takes bytes, but not objects."""

    queue: Any = field(default_factory=queue.Queue)

    def send(self, message: Message) -> None:
        """Put a message on the queue."""
        self.queue.put(pickle.dumps(message))

    def poll(self, seconds: float) -> Message | None:
        """Take the next message, or return None if none comes within `seconds`."""
        with suppress(queue.Empty, TimeoutError):
            data = self.queue.get(timeout=seconds)
            return pickle.loads(data)  # type: ignore[no-any-return] # inspect-evals-lint: ignore[host_code_execution] -- from `send`
        return None


@dataclass(frozen=True, kw_only=True)
class Block:
    """Calls that a worker makes as one Inspect task, with a log of its own."""

    key: str
    """Names the run or the set-up, as for `Ledger.paid`."""
    model: ModelEntry
    asks: frozenset[Ask]
    """The samples. There are none if the block chooses a role confirmation."""
    judged: bool = False
    agent: bool = False
    """An item may take any number of calls."""
    call_tokens: float = 0
    """What one call is likely to cost, for the account of a batch that never comes back."""
    number: int = field(default_factory=lambda: next(_numbers))


@dataclass(frozen=True, kw_only=True)
class CellBlock(Block):
    """Consecutive items of one cell, or the choice of its role confirmation."""

    strategy: str
    options: dict[str, Any]
    label: str
    prompts: str
    record: RunRecord
    items: tuple[Item, ...]
    replays: Mapping[Ask, str]
    """For replies that only need judging, the logs that hold them."""
    grades: tuple[str, ...] = ()
    """The logs that may hold what the grader has already said of those replies."""
    only_unsure: bool
    """The grader is asked only about replies that the built-in judge is unsure of."""


@dataclass(frozen=True, kw_only=True)
class SetupBlock(Block):
    """Some of the calls that a `SetupCalls` describes."""

    purpose: str
    instructions: str | None
    prompts: Mapping[Ask, str]


AnyBlock: TypeAlias = CellBlock | SetupBlock


@dataclass(frozen=True)
class WorkerSetup:
    """All that a worker needs to know from the start."""

    worker: int
    models: tuple[ModelEntry, ...]
    """Every model that a block may name."""
    grader: ModelEntry | None
    shares: Mapping[str, int]
    """This worker's part of each connection limit, by `ModelEntry.connection`."""
    log_dir: str
    options: Mapping[str, Any]
    """Inspect's own options for the eval."""
    metered: bool
    """There is a budget, so the worker asks before it starts each item."""
    own_process: bool
    providers: frozenset[str] | None
    """As for `without_waste`."""
    loaded: Mapping[str, Model]
    """Models that the caller has made, by label. Only a worker in a thread can be given any."""


@dataclass(frozen=True)
class CallEnded:
    """A request to a provider has ended, and was or may have been billed."""

    block: int
    paid: Paid = field(default_factory=Paid)
    unmetered: str | None = None
    """The name of a model that replied and reported no token counts."""
    unanswered: bool = False
    """It timed out, or its response held no reply."""


@dataclass(frozen=True)
class ItemEnded:
    """An item has ended or, with no `ask`, the choice of a role confirmation."""

    block: int
    ask: Ask | None
    fault: Fault | None = None
    """Why it has no reply."""
    judge_fault: Fault | None = None
    """Why its reply has no label from the grader."""
    judged: bool = False
    """The grader replied."""


@dataclass(frozen=True)
class BlockFailed:
    """A whole block cannot go on, as when its log or its calls cannot be saved."""

    block: int
    error: str
    in_folder: bool = False
    """It is known to be the log folder that failed."""


Event: TypeAlias = CallEnded | ItemEnded | BlockFailed


@dataclass
class WorkerUpdate:
    """What a worker has done since its last update."""

    worker: int
    events: list[Event] = field(default_factory=list)
    finished: list[int] = field(default_factory=list)
    """The numbers of the blocks that have ended."""
    under_way: int = 0
    """The requests that a provider is working on, those in batches aside."""
    waiting: str | None = None
    """What the worker is waiting for, if that takes long, in words for the progress line."""
    ended: str | None = None
    """Set on the worker's last update, to say why it is the last."""
    bad_input: bool = False
    """`ended` is something that the user can mend, such as a missing key."""


@dataclass(frozen=True)
class Orders:
    """The coordinator's reply to an update."""

    blocks: tuple[AnyBlock, ...] = ()
    dropped: frozenset[int] = frozenset()
    """Start no further item of these blocks."""
    abandoned: frozenset[int] = frozenset()
    """Of those, the blocks whose items must not wait for a retry or a new batch either."""
    close: bool = False
    """Abandon whatever is under way, and end."""


@dataclass
class Channel:
    """A worker's end of the exchange: it collects results, sends them, and waits for orders."""

    setup: WorkerSetup
    updates: Mailbox[WorkerUpdate]
    orders: Mailbox[Orders]
    cancelled: Callable[[], bool] = lambda: False
    """Tells whether the coordinator is known to be gone."""

    def __post_init__(self) -> None:
        self._update = WorkerUpdate(self.setup.worker)
        self._dropped: set[int] = set()
        self.abandoned: set[int] = set()
        self._last_orders = 0.0
        self._fatal_unsent = self._fatal_sent = False
        self._news, self._replied = asyncio.Event(), asyncio.Event()

    def note(self, event: Event) -> None:
        """Add an event to the next update, which a failure sends at once."""
        self._update.events.append(event)
        faults = (event.fault, event.judge_fault) if isinstance(event, ItemEnded) else ()
        kinds = {fault.kind for fault in faults if fault}
        self._fatal_unsent |= isinstance(event, BlockFailed) or FaultKind.MODEL in kinds
        if kinds or self._fatal_unsent:
            self._news.set()

    def finish(self, block: int, error: str | None) -> None:
        """Report that a block has ended, with the error that ended it early, if any."""
        if error:
            self.note(BlockFailed(block, error))
        self._update.finished.append(block)
        self._news.set()

    async def may_start(self, block: int) -> bool:
        """Tell whether another item of the block may start.

        Under a budget, after a fatal error, or if the coordinator may be gone, it first waits for
        the coordinator's reply to all events so far.
        """
        stale = time.monotonic() - self._last_orders > STALE_SECONDS
        fatal = self._fatal_unsent or self._fatal_sent
        if block not in self._dropped and (self.setup.metered or stale or fatal):
            self._news.set()
            await self._replied.wait()
        return block not in self._dropped

    def exchange(self, update: WorkerUpdate | None = None) -> Orders:
        """Send an update, by default an empty one, and block until the orders come.

        Returns:
            The coordinator's orders, or the order to close if it is gone.
        """
        self.updates.send(update or WorkerUpdate(self.setup.worker))
        for _ in range(SILENCE_SECONDS):
            if orders := self.orders.poll(1):
                self._last_orders = time.monotonic()
                self._dropped |= orders.dropped
                self.abandoned |= orders.abandoned
                return orders
            if self.cancelled():
                break
        return Orders(close=True)

    async def next_orders(self, status: Callable[[], tuple[int, str | None]]) -> Orders:
        """Send what has been noted, as soon as it is urgent or else shortly; return the orders.

        Args:
            status: Gives the update's `under_way` and `waiting`.
        """
        with suppress(TimeoutError):
            await asyncio.wait_for(self._news.wait(), POLL_SECONDS)
        self._news.clear()
        update, self._update = self._update, WorkerUpdate(self.setup.worker)
        update.under_way, update.waiting = status()
        replied, self._replied = self._replied, asyncio.Event()
        self._fatal_sent, self._fatal_unsent = self._fatal_unsent, False
        orders = await asyncio.to_thread(self.exchange, update)
        self._fatal_sent = False
        if not orders.close:
            replied.set()
        return orders
