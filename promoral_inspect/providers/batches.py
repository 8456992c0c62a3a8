"""Batches that outlive the process which opened them.

Inspect builds each provider's requests and reads its results, but knows a batch only in memory.
While a sweep runs, its batcher is changed so that a batch's id is written down as it is opened, and
a request that is in such a batch waits for it in place of being sent again. This leans on Inspect's
internals, as `inspect_compat.py` does.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Protocol
from unittest.mock import patch

import anyio

from promoral_inspect.inspect_compat import internal
from promoral_inspect.providers.answers import Fault, FaultKind, ProviderError, one_line

BATCH = "model._providers.util.batch"
DOWNLOADS = 4
SMALLER = "Send smaller batches, as with --batch '{max_size: 500, max_batches: 1}'"

call_id: ContextVar[str] = ContextVar("call_id")
"""Names the request that is being made, the same in every process."""


class OpenBatches(Protocol):
    """Where the batches that have not been collected are written down."""

    def batch_of(self, call: str) -> str | None:
        """Return the id of the open batch that holds a request, if one does."""

    def opened(self, batch: str, calls: Collection[str]) -> None:
        """Write down a batch that the provider has accepted."""

    def failed(self, batch: str, calls: Collection[str]) -> None:
        """Strike out the requests that a batch did not answer, so that they can be sent again."""


class _Refused(Exception):
    """A batch was not created, and its requests have been failed already."""


@contextmanager
def lasting_batches(store: OpenBatches) -> Iterator[None]:
    """Change Inspect's batcher for as long as a sweep's worker runs."""
    batcher = internal(BATCH, "Batcher")
    create, send_next = batcher._wrapped_create_batch, batcher._process_intake_queue

    async def recorded(self: Any, requests: list[Any]) -> str:
        # Once the provider has the batch, not even Ctrl-C may come before its id is written.
        with anyio.CancelScope(shield=True):
            try:
                batch = str(await create(self, requests))
            except Exception as error:
                raise _Refused from error
            store.opened(batch, [request.custom_id for request in requests])
        return batch

    async def lasting(self: Any) -> Any:
        # Inspect would end the whole eval, and with it the other models' batches.
        with suppress(_Refused):
            return await send_next(self)
        return True

    async def resolve(self: Any, batch: Any, results: Mapping[str, Any]) -> None:
        del self._inflight_batches[batch.id]
        lost = RuntimeError(f"The batch {batch.id} has no result for this request")
        results = dict.fromkeys(batch.requests, lost) | dict(results)
        store.failed(
            batch.id, [call for call, one in results.items() if isinstance(one, Exception)]
        )
        _answer(batch, results.__getitem__)

    async def download(self: Any, batch: Any, finished: Any) -> None:
        for attempt in range(DOWNLOADS):
            try:
                results = await self._handle_batch_result(batch, finished)
            except Exception as error:
                cause = one_line(str(error))
                await anyio.sleep(self._tick * 2**attempt)
            else:
                await resolve(self, batch, results)
                return
        del self._inflight_batches[batch.id]
        message = f"The finished batch {batch.id} cannot be downloaded: {cause}"
        _answer(batch, lambda _: ProviderError(Fault(FaultKind.MODEL, message)))

    changes: dict[str, Any] = {
        "generate_for_request": _waiting_in(store),
        "_wrapped_create_batch": recorded,
        "_process_intake_queue": lasting,
        "_resolve_inflight_batch": resolve,
        "_wrapped_handle_batch_result": download,
        "_print_aggregate_status": lambda self: None,
    }
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(batcher, **changes))
        stack.enter_context(patch(f"inspect_ai.{BATCH}.log_batch", lambda message: None))
        yield


def _waiting_in(store: OpenBatches) -> Callable[..., Any]:
    async def generate_for_request(self: Any, request: dict[str, Any]) -> Any:
        send, receive = anyio.create_memory_object_stream[Any](1)
        # Inspect would name the request by a random header.
        for name in [h for h in request.get("extra_headers") or () if h.lower() == "x-irid"]:
            del request["extra_headers"][name]
        own = internal(BATCH, "BatchRequest")(request, send, call_id.get())
        self._results_from_rejection = _rejection
        if batch := store.batch_of(own.custom_id):
            known = self._inflight_batches.setdefault(batch, internal(BATCH, "Batch")(batch, {}))
            known.requests[own.custom_id] = own
        else:
            self._intake_queue.append(own)
        if not self._is_batch_worker_running:
            self._is_batch_worker_running = True
            internal(BATCH, "run_in_background")(self._batch_worker)
        with send, receive:
            result = await receive.receive()
        if isinstance(result, Exception):
            raise result
        return result

    return generate_for_request


def _answer(batch: Any, result_of: Callable[[str], object]) -> None:
    for call, request in batch.requests.items():
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            request.result_stream.send_nowait(result_of(call))


def _rejection(batch: Any, errors: Any) -> dict[str, Exception]:
    """OpenAI's reasons for failing a whole batch, which Inspect drops."""
    reasons = dict.fromkeys(f"{e.message} ({e.code})" for e in getattr(errors, "data", None) or ())
    words = one_line("; ".join(reasons)) or "It gave no reason"
    advice = f". {SMALLER}" if "token_limit" in words else ""
    fault = Fault(FaultKind.MODEL, f"The provider failed the batch {batch.id}: {words}{advice}")
    return {call: ProviderError(fault) for call in batch.requests}
