"""The order in which work goes out: a round at a time, the same items in every cell."""

import math
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from promoral_inspect.datasets import Item
from promoral_inspect.kinds import kind_of
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.estimate import Estimate, estimate, total_cost
from promoral_inspect.sweep.ledger import Ask, Ledger
from promoral_inspect.sweep.setup_calls import SetupCalls
from promoral_inspect.sweep.spending import Spending
from promoral_inspect.sweep.workers.protocol import BLOCK_SIZE, AnyBlock, CellBlock

# Both even, so that no block ends between the halves of a pair.
FIRST_ROUND = 32
SMALLEST_ROUND = 2
LATE_CELLS = 2

Payer: TypeAlias = Cell | SetupCalls
"""What a block is bought for."""
Work: TypeAlias = tuple[Payer, AnyBlock]


def block_of(
    cell: Cell,
    items: Sequence[Item] = (),
    asks: frozenset[Ask] = frozenset(),
    replays: Mapping[Ask, str] | None = None,
) -> CellBlock:
    """Describe a piece of work for a worker.

    Args:
        cell: The model, task and strategy.
        items: Consecutive items of the cell.
        asks: Which of them to ask, with their epochs. With none, the block chooses the role
            confirmation that the cell waits for.
        replays: For replies that only need judging, the logs that hold them.
    """
    ids = {item for item, _ in asks}
    return CellBlock(
        key=cell.selection or cell.run.replies,
        model=cell.model,
        judged=cell.grader is not None and bool(asks),
        agent=bool(kind_of(cell.spec).origin.agent),
        strategy=cell.strategy,
        options=cell.options,
        label=cell.label,
        prompts=cell.run.strategy.prompts,
        record=cell.record,
        items=tuple(item for item in items if item.id in ids),
        asks=asks,
        replays=replays or {},
        only_unsure=cell.only_unsure,
    )


@dataclass(frozen=True)
class Need:
    """What is still to be bought of one cell."""

    cell: Cell
    items: Sequence[Item]
    """All the items that are wanted, in order, whether or not they have been bought."""
    asks: frozenset[Ask]
    replays: Mapping[Ask, str]
    """For those of `asks` whose replies only need judging, the logs that hold them."""
    grades: tuple[str, ...] = ()
    """As for `CellBlock`."""

    def blocks(self, start: int, end: int, epochs: int) -> Iterator[CellBlock]:
        """Yield the work for `items[start:end]`, with replays in a block of their own."""
        items = self.items[start:end]
        asks = self.asks.intersection((i.id, n + 1) for i in items for n in range(epochs))
        if replays := {ask: self.replays[ask] for ask in asks if ask in self.replays}:
            yield replace(
                block_of(self.cell, items, frozenset(replays), replays), grades=self.grades
            )
        if fresh := asks.difference(replays):
            yield block_of(self.cell, items, fresh)

    def first_gap(self) -> int:
        """Return the position of the first item to buy, or of the first half of its pair."""
        ids = {item for item, _ in self.asks}
        return next(i for i, item in enumerate(self.items) if item.id in ids) // 2 * 2


class Schedule:
    """Blocks that are handed out in the order given, each when its connection has room.

    Args:
        work: Each block, with what it is bought for.
        free: The blocks call no model, so they run even when the budget is spent.
    """

    def __init__(self, work: Iterable[Work] = (), *, free: bool = False) -> None:
        self.free = free
        self._queues: dict[str, deque[Work]] = defaultdict(deque)
        self._extend(work)

    def _extend(self, work: Iterable[Work]) -> None:
        for payer, block in work:
            self._queues[block.model.connection].append((payer, block))

    @property
    def empty(self) -> bool:
        """Whether every block has been handed out."""
        return not any(self._queues.values())

    def take(
        self, connection: str, can_run: Callable[[Payer], bool], *, all_idle: bool
    ) -> Work | None:
        """Hand out the next block, with its payer, or None if there is none for now.

        Args:
            connection: The connection that has room.
            can_run: Tells whether the asking worker can run a payer's blocks.
            all_idle: No worker holds a block.
        """
        queue = self._queues[connection]
        work = next((work for work in queue if can_run(work[0])), None)
        if work:
            queue.remove(work)
        return work

    def abandon(self, gone: Callable[[Payer], bool]) -> None:
        """Hand out nothing more for the payers for which `gone` is true."""
        for connection, queue in self._queues.items():
            self._queues[connection] = deque(work for work in queue if not gone(work[0]))


class Rounds(Schedule):
    """A schedule that takes the same stretch of items from every cell in turn.

    Rounds double as the study grows. Under a budget they shrink again to what is left of it,
    so that it runs out with every cell at nearly the same item.

    Args:
        needs: What each cell lacks.
        spending: The study, and what is left of its budget.
        earlier: The last such schedule, which knows what an item costs.
    """

    def __init__(
        self, needs: Sequence[Need], spending: Spending, earlier: "Rounds | None" = None
    ) -> None:
        super().__init__()
        self._epochs, self._spending = spending.study.epochs, spending
        # The slowest first, so that the last block of all is a quick one.
        self._needs = sorted(needs, key=lambda need: -len(need.cell.rehearse()))
        self._position = min(need.first_gap() for need in needs)
        self._round: tuple[int, float] | None = None
        self._cost_of_an_item: float = earlier._cost_of_an_item if earlier else 0.0
        self._measured_items: int = earlier._measured_items if earlier else 0

    @property
    def _end(self) -> int:
        return max((len(need.items) for need in self._needs), default=0)

    @property
    def empty(self) -> bool:
        """Whether every block of every round has been handed out."""
        return self._position >= self._end and super().empty

    def take(
        self, connection: str, can_run: Callable[[Payer], bool], *, all_idle: bool
    ) -> Work | None:
        """Hand out the next block. Under a budget, a new round waits until all workers are idle."""
        while not self._queues[connection] and self._position < self._end:
            if self._spending.study.capped and not (all_idle and super().empty):
                return None
            if all(need.cell.model.connection != connection for need in self._needs):
                return None
            self._open_round()
        return super().take(connection, can_run, all_idle=all_idle)

    def abandon(self, gone: Callable[[Payer], bool]) -> None:
        """Hand out nothing more for the cells for which `gone` is true, in any round."""
        self._needs = [need for need in self._needs if not gone(need.cell)]
        super().abandon(gone)

    def _open_round(self) -> None:
        start, end = self._position, self._position + self._next_size()
        work = []
        for place, need in enumerate(self._needs):
            # Small blocks come last, so that all workers finish together.
            is_late = end >= self._end and place >= len(self._needs) - LATE_CELLS
            step = FIRST_ROUND if is_late else end - start
            for first in range(start, end, step):
                blocks = need.blocks(first, min(first + step, end), self._epochs)
                work += [(need.cell, block) for block in blocks]
        self._extend(work)
        self._position = end
        self._measured_items += end - start
        self._round = sum(len(block.asks) for _, block in work), self._spending.room

    def _next_size(self) -> int:
        start, room = self._position, self._spending.room
        if not self._spending.study.capped:
            size = min(max(start, FIRST_ROUND), BLOCK_SIZE)
            return self._end - start if self._end - start < 1.5 * size else size
        if self._round and self._round[0]:
            self._cost_of_an_item = (self._round[1] - room) / self._round[0]
        cells = sum(len(need.items) > start for need in self._needs)
        step = self._cost_of_an_item * cells * self._epochs
        affordable = 0.7 * room / step if step else math.inf
        trusted = 3 * self._measured_items
        return int(max(SMALLEST_ROUND, min(affordable, trusted, BLOCK_SIZE))) // 2 * 2


def free_readings(needs: Sequence[Need], epochs: int) -> Schedule:
    """Schedule stored replies that only need a reading for which no model is called."""
    work = (
        (need.cell, block)
        for need in needs
        for start in range(0, len(need.items), BLOCK_SIZE)
        for block in need.blocks(start, start + BLOCK_SIZE, epochs)
    )
    return Schedule(work, free=True)


def one_batch(needs: Sequence[Need], ledger: Ledger, spending: Spending) -> Schedule:
    """Schedule all that is needed at once, as far as the budget covers its upper estimate.

    A batch cannot be stopped part-way, so its size is all that keeps it within a budget.

    Args:
        needs: What each cell lacks.
        ledger: What the logs hold, from which the estimate is measured.
        spending: The study, and what is left of its budget.

    Returns:
        The same first items of every cell. It is empty if not even two of them fit.
    """
    study = spending.study

    def estimates(size: int) -> list[Estimate]:
        wanted = [{item for item, _ in need.asks} for need in needs]
        cells = [
            replace(need.cell, items=tuple(item for item in need.items[:size] if item.id in ids))
            for need, ids in zip(needs, wanted, strict=True)
        ]
        return estimate(cells, ledger, study.epochs)

    def too_dear(size: int) -> bool:
        return spending.share(total_cost(estimates(size), "high")) > spending.room

    size = max(len(need.items) for need in needs)
    if study.capped and too_dear(size):
        size = max(0, 2 * (bisect_left(range(0, size, 2), True, key=too_dear) - 1))
    per_call = [each.tokens.likely / max(each.calls.likely, 1) for each in estimates(size)]
    return Schedule(
        (need.cell, replace(block, call_tokens=tokens))
        for start in range(0, size, BLOCK_SIZE)
        for need, tokens in zip(needs, per_call, strict=True)
        for block in need.blocks(start, min(start + BLOCK_SIZE, size), study.epochs)
    )
