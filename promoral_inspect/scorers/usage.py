"""What an item cost and how its reply ended, from the events of its transcript.

The transcript is the one source that covers every stage of any solver, keeps its counts on
cache hits, and is still there when a log is scored again. Each function takes a logged sample's
events, and by default those of the running sample.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias
from urllib.parse import urlsplit

from inspect_ai.event import Event, ModelEvent, SampleLimitEvent, SpanBeginEvent
from inspect_ai.log import transcript
from inspect_ai.model import ContentText, ModelOutput, get_model

from promoral_inspect.providers.addresses import address_in_environment
from promoral_inspect.providers.answers import turned_away
from promoral_inspect.providers.timing import seconds_of
from promoral_inspect.store.paid import counted
from promoral_inspect.store.records import SETUP_SPAN

NOT_THE_ITEM = {SETUP_SPAN, "scorers", "scorer"}

Events: TypeAlias = Sequence[Event] | None


def item_calls(events: Events = None) -> list[ModelEvent]:
    """Return the answered calls of a sample, without the judge's and the set-up's."""
    apart: set[str | None] = set()
    calls = []
    for event in _given(events):
        if isinstance(event, SpanBeginEvent):
            if event.type in NOT_THE_ITEM or event.parent_id in apart:
                apart.add(event.id)
        elif isinstance(event, ModelEvent) and event.span_id not in apart and not event.error:
            calls.append(event)
    return calls


def item_usage(model: str) -> dict[str, Any]:
    """Return the fields of a `Reading` that say what the running sample cost, and what ran.

    Tokens are left out if a call reported none. `model` names the model under test.
    """
    calls = item_calls()
    outputs = [call.output for call in calls]
    usage: dict[str, Any] = {"calls": len(outputs), "endpoint": _endpoint()}
    usage["address"] = address_in_environment(model)
    # A request that the provider turns away at the door has no usage, and costs nothing.
    if outputs and all(output.usage or turned_away(output) for output in outputs):
        totals, written = zip(*map(output_usage, outputs), strict=True)
        used = [output.usage for output in outputs if output.usage]
        usage |= {
            "tokens": sum(totals),
            "output_tokens": sum(written),
            "reasoning_tokens": sum(one.reasoning_tokens or 0 for one in used),
            "cache_read_tokens": sum(one.input_tokens_cache_read or 0 for one in used) or None,
            "cache_write_tokens": sum(one.input_tokens_cache_write or 0 for one in used) or None,
        }
    if calls:
        # The name on a request that was turned away is the one asked for, not an answer's.
        names = {output.model for output in outputs if output.usage or not turned_away(output)}
        usage |= {
            "answered_by": " + ".join(sorted(filter(None, names))) or None,
            "output_cap": calls[-1].config.max_tokens,
            "batched": any(call.config.batch for call in calls) or None,
            "seconds": item_seconds(calls, model),
        }
    return usage


def item_seconds(calls: Sequence[ModelEvent], model: str) -> float | None:
    """Return the time that a model took over a sample's `item_calls`, or None if one has none."""
    times = [seconds_of(call) for call in calls if call.model == model and call.role != "grader"]
    return sum(filter(None, times)) if times and None not in times else None


def output_usage(output: ModelOutput) -> tuple[int, int]:
    """Return all tokens of one call, and those that the model wrote, reasoning included."""
    return counted(output.usage) if output.usage else (0, 0)


def stop_reason(output: ModelOutput, events: Events = None) -> str:
    """Return why a reply ended, with every way of running out of room given as `max_tokens`."""
    if not output.choices:
        # A limit on the sample, such as on its tokens or time, can end it before any reply.
        limited = any(isinstance(event, SampleLimitEvent) for event in _given(events))
        return "max_tokens" if limited else "unknown"
    if output.stop_reason == "model_length":
        return "max_tokens"
    if output.stop_reason == "unknown" and output.usage:
        # The hf provider never gives a reason, so compare the length with the cap.
        caps = [c.config.max_tokens for c in item_calls(events) if c.output.usage == output.usage]
        if caps and caps[-1] and output.usage.output_tokens >= caps[-1]:
            return "max_tokens"
    return output.stop_reason


def marked_as_refusal(output: ModelOutput) -> bool:
    """Return whether the provider itself flagged the reply as a refusal."""
    parts = output.message.content if output.choices else ""
    return any(isinstance(part, ContentText) and part.refusal for part in parts)


def _given(events: Events) -> Sequence[Event]:
    return transcript().events if events is None else events


def _endpoint() -> str | None:
    """The host of the model under test, without any credentials in its URL."""
    try:
        api = get_model().api
    except ValueError:
        return None
    # An SDK that took its URL from the environment, or its own default, has not told Inspect.
    url = api.base_url or getattr(getattr(api, "client", None), "base_url", None)
    return urlsplit(str(url or "")).netloc.rpartition("@")[2] or None
