"""Lets a block's items start, one for each free connection."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample, EvalSpec
from inspect_ai.scorer import SampleScore
from inspect_ai.solver import TaskState
from inspect_ai.util import EarlyStop
from pydantic import JsonValue

from promoral_inspect.providers.answers import Fault, FaultKind, one_line
from promoral_inspect.providers.calls import call_hooks
from promoral_inspect.scorers.suite_score import UNREADABLE
from promoral_inspect.sweep.ledger import Ask, awaits_judge
from promoral_inspect.sweep.workers.item_calls import STOPPED, ItemCalls, WorkerParts
from promoral_inspect.sweep.workers.protocol import GRADER, AnyBlock, CellBlock, ItemEnded

FIRST_SCORES = 3


@dataclass
class Admission:
    """Decides when each item of a block starts, through Inspect's `EarlyStopping` protocol.

    An item holds a slot from its first call to its last. So no more items than the model has
    connections are ever under way, and no more than those can overrun a budget.
    """

    block: AnyBlock
    slots: asyncio.Semaphore
    """The free connections of the block's model, shared with the worker's other blocks."""
    parts: WorkerParts
    on_start: Callable[[], None]
    log: str | None = None
    """The `eval_id` of the block's log, once Inspect has started its task."""
    entered: bool = False
    """An item or a call was let through, so the block's log is worth keeping."""
    inside: dict[Ask, ItemCalls] = field(default_factory=dict)
    """The items under way."""
    _succeeded: list[Ask] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.left = len(self.block.asks) or 1
        """How many of the block's items have not ended."""

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        """Wait for a free slot. Return None to run the item, or the reason to skip it."""
        ask = str(id), epoch
        if self.block.asks:
            if ask not in self.block.asks:
                return EarlyStop(id=id, epoch=epoch, reason="in another log")
            # Inspect asks again for an item that it retries.
            if ask not in self.inside:
                await self.slots.acquire()
                if not await self.parts.channel.may_start(self.block.number):
                    self.slots.release()
                    self.left -= 1
                    return EarlyStop(id=id, epoch=epoch, reason="the sweep stopped")
            self.entered = True
        self.inside[ask] = calls = ItemCalls(self.block, ask, self.log, self.parts)
        await calls.resume()
        # Inspect runs the sample in this task's context.
        call_hooks.set(calls)
        return None

    async def charge(self, state: TaskState) -> None:
        """Write into a sample what it is charged. Inspect calls this just before it logs one."""
        self.inside[str(state.sample_id), state.epoch].charge(state.metadata)

    def leave(self, sample: EvalSample) -> None:
        """Report a sample that has ended, and free its slot."""
        ask = str(sample.id), sample.epoch
        calls = self.inside[ask]
        calls.report_others(sample)
        score = next(reversed((sample.scores or {}).values()), None)
        fault = judge_fault = None
        if sample.error:
            own = Fault(FaultKind.NO_REPLY, one_line(sample.error.message))
            fault = calls.faults.get(self.block.model.label, own)
            # Another suite's scorer fails the whole item if its grader fails.
            judge_fault = calls.faults.get(GRADER)
        elif not score and isinstance(self.block, CellBlock) and self.block.asks:
            fault = Fault(FaultKind.NO_REPLY, "The reply was not scored.")
        elif waiting := [
            s for s in (sample.scores or {}).values() if awaits_judge(s.metadata or {})
        ]:
            own = Fault(FaultKind.NO_REPLY, waiting[0].explanation or "")
            judge_fault = calls.faults.get(GRADER, own)
        elif score:
            fault = self._unreadable(score.explanation or "")
        if not fault:
            self._succeeded.append(ask)
        named = ask if self.block.asks else None
        self.parts.channel.note(
            ItemEnded(self.block.number, named, fault, judge_fault, calls.judged)
        )
        self._release(ask)

    def _unreadable(self, explanation: str) -> Fault | None:
        """A suite may mark the odd reply as invalid. If all its first are so, none can be read."""
        first = self.parts.first_scores[self.block.key]
        first += [explanation.startswith(UNREADABLE)] * (len(first) < FIRST_SCORES)
        hopeless = first == [True] * FIRST_SCORES
        return Fault(FaultKind.MODEL, one_line(explanation)) if hopeless else None

    def close(self, *, logged: bool) -> None:
        """Free the slots that are still taken, and forget the calls that the log now holds.

        Args:
            logged: The block's log was written whole.
        """
        for ask in list(self.inside):
            self._release(ask)
        if logged:
            self.parts.kept.forget(self.block.key, self._succeeded)

    def _release(self, ask: Ask) -> None:
        del self.inside[ask]
        self.left -= 1
        if self.block.asks:
            self.slots.release()

    @asynccontextmanager
    async def permit(self) -> AsyncIterator[None]:
        """Hold one call of a role confirmation to a slot and to the budget.

        Raises:
            RuntimeError: If the sweep has stopped.
        """
        async with self.slots:
            if not await self.parts.channel.may_start(self.block.number):
                raise RuntimeError(STOPPED.message)
            self.entered = True
            yield

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        """Note that Inspect has started the task, and return this protocol's name for the log."""
        self.log = task.eval_id
        self.on_start()
        return "promoral sweep"

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        """Do nothing: Inspect calls this only for samples with scores, and `leave` for all."""

    async def complete_task(self) -> dict[str, JsonValue]:
        """Add nothing to the log."""
        return {}
