"""One call to a provider: its timeout, its retries, and its answer read by `answers.py`.

Inspect's own retries ignore `Retry-After`, are multiplied by the SDK's, cannot be cut short, and
end in an error that hides the server's message. So they are replaced, below `Model.generate`,
where the change holds for every solver and scorer.
"""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypeAlias

import anyio
from inspect_ai.model import (
    ChatMessage,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelCall,
    ModelName,
    ModelOutput,
)
from inspect_ai.tool import ToolChoice, ToolInfo
from inspect_ai.util import LimitExceededError
from pydantic_core import PydanticSerializationError

from promoral_inspect.inspect_compat import probe_now, take_over_client
from promoral_inspect.providers.addresses import IN_PROCESS
from promoral_inspect.providers.answers import (
    NO_CONTENT,
    Fault,
    FaultKind,
    ProviderError,
    as_output,
    encodable,
    one_line,
    read_error,
    read_output,
    turned_away,
)
from promoral_inspect.providers.secrets import SHORTEST, SHORTEST_IN_REPLY, Masker, redacted
from promoral_inspect.providers.timing import note_seconds

# Waits of 3, 6, 12, 24 and 48 seconds outlast a limit by the minute.
RETRIES = 5
FIRST_WAIT = 3.0
LONGEST_BACK_OFF = 300.0
TIMEOUT = 300
# For a model that is told to reason, and for any request that has timed out once.
LONG_TIMEOUT = 600
PROBE = "Reply with the word OK."
EVIDENCE_SECONDS = 5
"""How long a request that was turned away waits for another's reply, before a probe is sent."""
WITH_SECRETS = ("extra_headers", "extra_body")

Generated: TypeAlias = tuple[ModelOutput, ModelCall | None]


@dataclass(frozen=True)
class ModelRequest:
    """What a solver or scorer asks of a model, which `name` names in messages."""

    name: str
    model: str
    input: list[ChatMessage]
    tools: list[ToolInfo]
    tool_choice: ToolChoice
    config: GenerateConfig


class CallHooks:
    """What happens around the calls of one item. A sweep sets its own in `call_hooks`."""

    @property
    def may_probe(self) -> bool:
        """Whether a request that is turned away may be followed by a harmless one, as a check."""
        return False

    async def call(
        self, request: ModelRequest, buy: Callable[[], Awaitable[Generated]]
    ) -> Generated:
        """Return the answer to a request. `buy` gets it from the provider, with retries."""
        return await buy()

    @asynccontextmanager
    async def attempt(self, request: ModelRequest, timeout: float) -> AsyncIterator[None]:
        """Enclose one sending of a request, which is given `timeout` seconds."""
        yield

    async def pause(self, request: ModelRequest, seconds: float, fault: Fault) -> bool:
        """Wait before a request is sent again. Return False to give it up instead."""
        await anyio.sleep(seconds)
        return True

    def wasted(self, request: ModelRequest, output: ModelOutput | None) -> None:
        """Hear of an attempt that may be billed though it brought no reply."""


call_hooks: ContextVar[CallHooks | None] = ContextVar("call_hooks", default=None)
_responses: ContextVar[list[Any] | None] = ContextVar("responses", default=None)
solving: ContextVar[bool] = ContextVar("solving", default=False)
"""Whether a call in another suite's task is its solver's, and not a scorer's."""


def supervise(model: Model, name: str | None = None) -> None:
    """Give a model's calls a timeout, bounded retries that honour `Retry-After`, and plain errors.

    Afterwards a blocked or too-long request returns an output with that stop reason, and any other
    failure raises `ProviderError`. `max_retries`, `attempt_timeout` and `timeout` in the model's
    settings keep their meanings. A second call on the same model changes nothing.

    Args:
        model: The model, which is changed in place.
        name: What `CallHooks` see it called. By default, its own name.
    """
    api: Any = model.api
    if not isinstance(api.generate, _Caller):
        caller = _Caller(model, name or str(model))
        api.generate, api.should_retry = caller, caller.leave_to_inspect
        api.is_auth_failure = caller.is_auth_failure
        take_over_client(api, _remember)
    # Inspect would time all the attempts and the waits between them as one.
    # It logs a model's settings, so credentials are put back only as a request is sent.
    hidden = redacted({name: getattr(model.config, name) for name in WITH_SECRETS})
    model.config = model.config.model_copy(update={"attempt_timeout": None, **hidden})


async def _remember(response: Any) -> None:
    seen = _responses.get()
    streamed = "event-stream" in response.headers.get("content-type", "")
    if seen is not None and response.is_success and not streamed:
        await response.aread()
        seen[:] = [response]


class _Caller:
    """Stands in for `ModelAPI.generate`."""

    def __init__(self, model: Model, name: str) -> None:
        api = model.api
        self._name, self._model_name = name, api.model_name
        self._generate, self._retriable = api.generate, api.should_retry
        self._unauthorised = api.is_auth_failure
        self._api = api
        self._answered, self._under_way = 0.0, 0
        """When the latest request that got a reply was begun, and how many are open."""
        self._probing = asyncio.Lock()
        self._locked_out: Fault | None = None
        own = {name: getattr(model.config, name) for name in WITH_SECRETS}
        self._secret = {name: value for name, value in own.items() if value != redacted(own)[name]}
        self._mask = Masker({**own, **model.model_args, "api_key": api.api_key, "at": api.base_url})
        self._own_timeout = model.config.attempt_timeout
        # In this process, a request's time includes its place in the queue.
        self._untimed = ModelName(model).api in IN_PROCESS

    def is_auth_failure(self, error: Exception) -> bool:
        cause = error.source if isinstance(error, ProviderError) else error
        return isinstance(cause, Exception) and self._unauthorised(cause)

    def leave_to_inspect(self, error: Exception) -> Any:
        """Inspect still renews expired credentials, and retries the upload of a batch."""
        if not isinstance(error, ProviderError):
            return self._retriable(error)
        cause: Any = error.source
        return self.is_auth_failure(error) and self._retriable(cause)

    async def __call__(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput | tuple[ModelOutput, ModelCall]:
        request = ModelRequest(self._name, self._model_name, input, tools, tool_choice, config)
        hooks = call_hooks.get() or CallHooks()
        output, call = await hooks.call(request, lambda: self._checked(request, hooks))
        # A reply that an earlier release kept has no time, and Inspect would give it the replay's.
        note_seconds(output, None)
        return (output, call) if call else output

    async def _checked(self, request: ModelRequest, hooks: CallHooks) -> Generated:
        """A request that is turned away unread is a result only if the model still works."""
        started = time.monotonic()
        self._under_way += 1
        try:
            output, call = await self._buy(request, hooks)
        finally:
            self._under_way -= 1
        if not _is_unread(output):
            self._answered = max(self._answered, started)
        elif hooks.may_probe:
            with anyio.move_on_after(EVIDENCE_SECONDS):
                while self._answered < started and self._under_way:
                    await anyio.sleep(EVIDENCE_SECONDS / 100)
            async with self._probing:
                if self._answered < started:
                    await self._probe(request, hooks)
        return output, call

    async def _probe(self, request: ModelRequest, hooks: CallHooks) -> None:
        """Send one harmless request with the same settings, and raise unless it is answered."""
        if self._locked_out is None:
            config = request.config.model_copy(update={"batch": None})
            probe = replace(request, input=[ChatMessageUser(content=PROBE)], config=config)
            started, (output, _) = time.monotonic(), await self._buy(probe, hooks)
            if not _is_unread(output):
                hooks.wasted(probe, output)
                self._answered = started
                return
            words = one_line(output.error or output.completion)
            self._locked_out = Fault(
                FaultKind.MODEL, f"It turns away even a harmless request: {words}"
            )
        raise ProviderError(self._locked_out)

    async def _buy(self, request: ModelRequest, hooks: CallHooks) -> Generated:
        config = request.config
        retries = RETRIES if config.max_retries is None else config.max_retries
        deadline = time.monotonic() + (config.timeout or math.inf)
        patient = bool(config.reasoning_effort or config.reasoning_tokens)
        if config.batch and config.reasoning_summary is None:
            await probe_now(self._api)
        for retry in count():
            timeout = self._timeout(config, patient=patient)
            try:
                async with hooks.attempt(request, timeout):
                    with anyio.move_on_after(timeout):
                        return await self._send(request, hooks)
                    hooks.wasted(request, None)
                    patient = True
                    message = f"No answer within {timeout:g} s (--attempt-timeout)"
                    raise ProviderError(Fault(FaultKind.PASSING, message))
            except ProviderError as error:
                fault = error.fault
                if not (
                    fault.kind is FaultKind.PASSING
                    and not self.is_auth_failure(error)
                    and retry < retries
                    and time.monotonic() < deadline
                    and await hooks.pause(request, _wait(retry, fault.retry_after), fault)
                ):
                    return as_output(error, self._model_name), None
        raise AssertionError

    def _timeout(self, config: GenerateConfig, *, patient: bool) -> float:
        if config.batch:
            return math.inf
        usual = math.inf if self._untimed else LONG_TIMEOUT if patient else TIMEOUT
        return self._own_timeout or min(usual, config.timeout or math.inf)

    async def _send(self, request: ModelRequest, hooks: CallHooks) -> Generated:
        seen: list[Any] = []
        _responses.set(seen)
        started = time.monotonic()
        try:
            result = await self._generate(
                input=request.input,
                tools=request.tools,
                tool_choice=request.tool_choice,
                config=request.config.model_copy(update=self._secret),
            )
            output, call = result if isinstance(result, tuple) else (result, None)
            if isinstance(output, Exception):
                raise output
        except LimitExceededError:
            raise
        # Each SDK has exceptions of its own, and a malformed response raises any of Python's.
        except Exception as error:
            sent = _text(seen, request)
            fault = read_error(error, retriable=bool(self._retriable(error)), sent=sent)
            if fault.kind is FaultKind.NO_REPLY:
                hooks.wasted(request, None)
            raise self._error(fault, error) from None
        if found := read_output(output, "" if output.choices else _text(seen, request)):
            if found.kind is FaultKind.NO_REPLY:
                hooks.wasted(request, output)
            raise self._error(found)
        # The adapter's own measure leaves out its set-up, and for hf its queue.
        seconds = (call and call.time) or output.time or time.monotonic() - started
        note_seconds(output, None if request.config.batch else seconds)
        masked = self._masked(output := _tidied(output))
        if call and (self._secret or masked is not output):
            call.request, call.response = self._mask(call.request), self._mask(call.response)
        return masked, call

    def _error(self, fault: Fault, source: Exception | None = None) -> ProviderError:
        """The SDK's exception is not made the cause, as a log would print it with its secrets."""
        return ProviderError(replace(fault, message=self._mask(fault.message)), source)

    def _masked(self, output: ModelOutput) -> ModelOutput:
        shortest, text = (
            SHORTEST if turned_away(output) else SHORTEST_IN_REPLY,
            output.model_dump_json(),
        )
        if self._mask(text, shortest) == text:
            return output
        return ModelOutput.model_validate(self._mask(output.model_dump(), shortest))


def _is_unread(output: ModelOutput) -> bool:
    return turned_away(output) and not (output.usage and output.usage.total_tokens)


def _text(seen: list[Any], request: ModelRequest) -> str:
    """In a batch, the last response is about the whole batch."""
    return (seen[0].text or "an empty body") if seen and not request.config.batch else ""


def _tidied(output: ModelOutput) -> ModelOutput:
    """Make an output fit to be sent on as a turn, and to be read by any scorer."""
    if output.completion == NO_CONTENT:
        output.completion = output.message.content = ""
    try:
        output.model_dump_json()
    except PydanticSerializationError:
        return ModelOutput.model_validate(encodable(output.model_dump()))
    return output


def _wait(retry: int, asked: float | None) -> float:
    """Double the wait each time, from the server's figure if it gave one, and never go below it."""
    doubled = 2.0 ** min(retry, 16)
    back_off = min(FIRST_WAIT * doubled, LONGEST_BACK_OFF)
    seconds = max(asked, min(asked * doubled, back_off)) if asked else back_off
    return seconds + random.uniform(0, min(seconds / 4, FIRST_WAIT))
