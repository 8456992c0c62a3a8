"""The calls of one item: each is bought once, kept as it ends, and reported to the coordinator."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.log import EvalSample
from inspect_ai.model import ModelOutput, ModelUsage

from promoral_inspect.providers.answers import Fault, FaultKind, ProviderError, turned_away
from promoral_inspect.providers.batches import call_id
from promoral_inspect.providers.calls import CallHooks, Generated, ModelRequest
from promoral_inspect.store.identity import TRANSPORT_SETTINGS
from promoral_inspect.store.paid import Paid, counted
from promoral_inspect.store.records import PAID_KEY, fingerprint
from promoral_inspect.sweep.estimate import CHARACTERS_PER_TOKEN
from promoral_inspect.sweep.kept_calls import KeptCalls, KeptItem
from promoral_inspect.sweep.ledger import Ask
from promoral_inspect.sweep.workers.protocol import (
    GRADER,
    AnyBlock,
    BlockFailed,
    CallEnded,
    Channel,
)
from promoral_inspect.sweep.workers.waiting import BatchGate, Wait, Waits

STOPPED = Fault(FaultKind.PASSING, "The sweep was stopped before this item was finished.")
SEVERAL = 3
LOOK_SECONDS = 0.1


@dataclass(frozen=True)
class WorkerParts:
    """What all the items of one worker share."""

    channel: Channel
    kept: KeptCalls
    waits: Waits
    gate: BatchGate
    handed: Counter[str] = field(default_factory=Counter)
    """How many items of each run the worker has been handed."""
    first_scores: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    """For each run, whether each of its first scores was unreadable."""


class ItemCalls(CallHooks):
    """Stands between the models and one attempt at one item.

    Args:
        block: The block that the item belongs to.
        ask: The item and its epoch.
        log: The `eval_id` of the log that the attempt will be written to.
        parts: The worker's.
    """

    def __init__(self, block: AnyBlock, ask: Ask, log: str | None, parts: WorkerParts) -> None:
        self._block, self._parts = block, parts
        self._item = KeptItem(key=block.key, ask=ask, log=log)
        self._asked: Counter[str] = Counter()
        self._saving = asyncio.Lock()
        self._seen = Paid()
        self._usage_is_the_charge = self._can_save = True
        self.faults: dict[str, Fault] = {}
        """The last failure of each model, by its name."""
        self.judged = False
        """The grader has replied."""
        self.in_batches = 0
        """How many of the item's calls are waiting for a batch."""

    @property
    def may_probe(self) -> bool:
        """Whether the worker has several items, for whose results one fault could pass."""
        return self._parts.channel.setup.metered or self._parts.handed.total() >= SEVERAL

    async def resume(self) -> None:
        """Take over what earlier attempts at the item have kept."""
        item = self._item
        if earlier := await self._on_store(self._parts.kept.load, item.key, item.ask):
            self._item = earlier.model_copy(update={"log": item.log})
            self._usage_is_the_charge = False
            await self._save()

    async def call(
        self, request: ModelRequest, buy: Callable[[], Awaitable[Generated]]
    ) -> Generated:
        """Return the kept answer to a request, or else buy one and keep it.

        Raises:
            ProviderError: If the call fails, or if its answer could not be kept.
        """
        digest = _digest(request)
        self._asked[digest] += 1
        # A solver may sample several candidates with one request.
        name = f"{digest}-{self._asked[digest]}"
        if kept := self._item.outputs.get(name):
            output, call = ModelOutput.model_validate_json(kept), None
        else:
            call_id.set(fingerprint(self._item.key, self._item.first_ask or self._item.ask, name))
            output, call = await self._buy(request, buy)
            # A role confirmation keeps its calls in Inspect's cache, which would upset the count.
            if self._block.asks:
                self._item.outputs[name] = output.model_dump_json()
            silent = output.completion and not output.usage and not turned_away(output)
            self._pay(request, output.usage, unmetered=request.name if silent else None)
            await self._save()
        self._seen += _paid(request, output.usage)
        self.judged |= request.name == GRADER
        return output, call

    async def _buy(
        self, request: ModelRequest, buy: Callable[[], Awaitable[Generated]]
    ) -> Generated:
        try:
            # An agent may go on without end, so it is held to the budget at each of its turns.
            over = self._block.agent and not await self._parts.channel.may_start(self._block.number)
            if over or not self._can_save:
                raise ProviderError(STOPPED)
            return await buy()
        except ProviderError as error:
            self.faults[request.name] = error.fault
            if request.config.batch:
                await self._save()
            raise

    @asynccontextmanager
    async def attempt(self, request: ModelRequest, timeout: float) -> AsyncIterator[None]:
        """Show a request as under way. One for a batch first waits for the others.

        Raises:
            ProviderError: If it would open a batch after the sweep was stopped.
        """
        batched, name = bool(request.config.batch), call_id.get()
        self.in_batches += batched
        try:
            if batched and not self._parts.kept.batch_of(name):
                await self._parts.gate.enter()
                if self._abandoned:
                    raise ProviderError(STOPPED)
                self._item.in_batches[name] = self._likely_cost(request)
                await self._save()
            with self._parts.waits.during(Wait(request.name, timeout, batched=batched)):
                yield
        # A cancelled request is no `Exception`: it stays in its batch, and is billed.
        except Exception:
            if not (batched and self._parts.kept.batch_of(name)):
                self._item.in_batches.pop(name, None)
            raise
        else:
            self._item.in_batches.pop(name, None)
        finally:
            self.in_batches -= batched

    async def pause(self, request: ModelRequest, seconds: float, fault: Fault) -> bool:
        """Wait before a retry, and say so on the progress line. Give up if the sweep stops."""
        end = time.monotonic() + seconds
        with self._parts.waits.during(Wait(request.name, seconds, fault.message)):
            while not self._abandoned and (left := end - time.monotonic()) > 0:
                await asyncio.sleep(min(left, LOOK_SECONDS))
        return not self._abandoned

    def wasted(self, request: ModelRequest, output: ModelOutput | None) -> None:
        """Charge an attempt that brought no reply, or report that its cost is unknown."""
        if output and output.usage:
            self._usage_is_the_charge = False
            self._pay(request, output.usage)
        else:
            self._parts.channel.note(CallEnded(self._block.number, unanswered=True))

    def charge(self, metadata: dict[str, Any]) -> None:
        """Put the item's cost in its sample's metadata, if Inspect's own count would be wrong."""
        metadata.pop(PAID_KEY, None)
        if not self._usage_is_the_charge:
            metadata[PAID_KEY] = self._item.unlogged.stored()

    def report_others(self, sample: EvalSample) -> None:
        """Report the tokens of any model that the sample's solver or scorer chose by itself."""
        counts = [counted(usage) for usage in sample.model_usage.values()]
        extra = sum(total for total, _ in counts) - self._seen.tokens
        if extra > 0:
            own = self._seen.written + self._seen.judge_written
            written = min(extra, max(0, sum(written for _, written in counts) - own))
            self._parts.channel.note(CallEnded(self._block.number, Paid(extra - written, written)))

    @property
    def _abandoned(self) -> bool:
        return self._block.number in self._parts.channel.abandoned

    def _pay(
        self, request: ModelRequest, usage: ModelUsage | None, unmetered: str | None = None
    ) -> None:
        paid = _paid(request, usage)
        self._item.unlogged += paid
        self._parts.channel.note(CallEnded(self._block.number, paid, unmetered))

    def _likely_cost(self, request: ModelRequest) -> Paid:
        read = sum(len(message.text) for message in request.input) // CHARACTERS_PER_TOKEN
        # The item's earlier replies are a better guide than the run's estimate, if it has any.
        earlier = self._seen.written / max(1, len(self._item.outputs))
        written = max(1, round(earlier or self._block.call_tokens - read))
        usage = ModelUsage(input_tokens=read, output_tokens=written, total_tokens=read + written)
        return _paid(request, usage)

    async def _save(self) -> None:
        try:
            await self._on_store(self._parts.kept.save, self._item)
        except OSError as error:
            self._can_save = False
            self._parts.channel.note(BlockFailed(self._block.number, str(error), in_folder=True))

    async def _on_store(self, action: Callable[..., Any], *args: Any) -> Any:
        """A local file takes less time than a switch of threads would."""
        if self._parts.kept.local:
            return action(*args)
        async with self._saving:
            return await asyncio.to_thread(action, *args)


def _paid(request: ModelRequest, usage: ModelUsage | None) -> Paid:
    judge, batched = request.name == GRADER, bool(request.config.batch)
    return Paid.of(usage, judge=judge, batched=batched) if usage else Paid()


def _digest(request: ModelRequest) -> str:
    """Name a request by all that can change its answer. The item's key names the model."""
    return fingerprint(
        request.name == GRADER and request.model,
        [(m.role, m.content, getattr(m, "tool_calls", None)) for m in request.input],
        request.config.model_dump(exclude_none=True, exclude=TRANSPORT_SETTINGS),
        request.tools,
        request.tool_choice,
    )
