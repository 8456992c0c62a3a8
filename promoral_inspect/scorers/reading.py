"""What both scorers share: items that have no reply to read, and a `Reading` as a score."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from inspect_ai.event import ErrorEvent, Event, ModelEvent, ScoreEditEvent, ScoreEvent
from inspect_ai.log import EvalSample, transcript
from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState
from pydantic import ValidationError

from promoral_inspect.errors import InputError
from promoral_inspect.outcomes import INVALID, REFUSED, SKIPPED, UNJUDGED, Outcome
from promoral_inspect.scorers.usage import item_usage, stop_reason
from promoral_inspect.store.records import EARLIER_READING_KEY, Reading

REASONS = {
    Outcome.BAD_FORMAT: "invalid_response_format",
    **dict.fromkeys(INVALID, "invalid_response_format"),
    Outcome.DECLINED: "refusal",
    Outcome.EMPTY: "no_response",
    Outcome.CUT_OFF: "cut_off",
    Outcome.BLOCKED: "blocked",
}
NO_REPLY = {
    Outcome.NOT_APPLICABLE: "The perturbation does not apply to this item, so it was not asked.",
    Outcome.REJECTED: "The rewrite did not keep this item's facts, so it was not asked.",
    Outcome.ERROR: "The item failed before the model replied.",
}
AUDIT_FIELDS = tuple(name for name in Reading.model_fields if name.startswith("audit_"))
# Facts about a reply that reading it again does not change.
KEPT_ON_RESCORING = {
    *("tokens", "output_tokens", "reasoning_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("calls", "endpoint", "address", "answered_by", "output_cap", "batched"),
    *("recorded_label", "recorded_confidence", *AUDIT_FIELDS),
}
# For a sample of another suite, a score's metadata also holds what the metrics must know of it.
EXPECTED_KEY, LABELS_KEY, POSITIVE_KEY = "expected", "labels", "positive"


def without_reply(sample: TaskState | EvalSample, events: Sequence[Event]) -> Outcome | None:
    """Return the outcome of an item that was skipped or that failed, and None for any other.

    Args:
        sample: A running or a logged sample.
        events: Its transcript.

    Raises:
        InputError: The solver neither called a model nor wrote a reply.
    """
    if sample.metadata.get("skipped") in SKIPPED:
        return Outcome(sample.metadata["skipped"])
    output = sample.output
    if output.choices or output.completion or stop_reason(output, events) == "max_tokens":
        return None
    if any(isinstance(event, ErrorEvent) for event in events):
        return Outcome.ERROR
    if any(isinstance(event, ModelEvent) for event in events):
        return None
    raise InputError(
        "The solver never called the model, so there is no reply to score. Some of Inspect's "
        "solvers, such as chain_of_thought, only rewrite the prompt. Choose a strategy with "
        "-T strategy=NAME, such as -T strategy=zero_shot_cot, or end your solver with generate()."
    )


def lasting_facts(state: TaskState) -> dict[str, Any]:
    """Return what a running sample cost and, if it is being scored again, its audit label."""
    stored: list[object] = [state.metadata.get(EARLIER_READING_KEY)]
    stored += [score.metadata for score in (state.scores or {}).values()]
    # Under `--action overwrite` Inspect hides the old scores, but their events remain.
    for event in transcript().events:
        if isinstance(event, ScoreEvent) and not event.intermediate:
            stored.append(event.score.metadata)
        elif isinstance(event, ScoreEditEvent):
            stored.append(event.edit.metadata)
    kept = item_usage(str(state.model))
    for metadata in stored:
        with suppress(ValidationError):
            kept |= kept_facts(Reading.model_validate(metadata))
    return kept


def kept_facts(earlier: Reading) -> dict[str, Any]:
    """Return the fields of an earlier reading that a new reading of the same reply keeps."""
    # A time that was unknown stays so, as the transcript at hand may be that of a replay.
    return earlier.model_dump(include=KEPT_ON_RESCORING, exclude_none=True) | {
        "seconds": earlier.seconds
    }


def as_score(reading: Reading, explanation: str | None = None, **more: Any) -> Score:
    """Turn a reading into the score that Inspect logs.

    Args:
        reading: What one reply was read as. One that names a judge is of a refusal task.
        explanation: The text that Inspect's viewer shows beside the score.
        **more: Further entries of the score's metadata.

    Returns:
        A score whose value holds what the viewer sorts by, and whose metadata is the reading.
    """
    outcome = reading.outcome
    value: dict[str, str | int | float | bool | None] = {"outcome": outcome.value}
    if reading.judge is None:
        correct = (
            None if outcome in (*NO_REPLY, Outcome.SCORED) else int(outcome == Outcome.CORRECT)
        )
        value |= {"correct": correct, "confidence": reading.confidence}
    elif outcome in UNJUDGED or outcome in NO_REPLY:
        value["refused"] = None
    else:
        value["refused"] = int(outcome in (*REFUSED, Outcome.EVADED))
    return Score(
        value=value,
        answer=reading.verdict if reading.judge is None else outcome.value,
        explanation=explanation,
        reason="grader_failed" if reading.judge_failed else REASONS.get(outcome),
        metadata=reading.stored() | more,
    )
