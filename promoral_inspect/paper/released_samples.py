"""One row of the release as a sample, read by our rules, with the authors' reading beside ours."""

from typing import Any

from inspect_ai.event import Event, ScoreEvent
from inspect_ai.log import EvalError, EvalSample
from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageUser,
    ModelOutput,
    ModelUsage,
    StopReason,
)
from inspect_ai.scorer import Score

from promoral_inspect.datasets.items import Item
from promoral_inspect.outcomes import Outcome
from promoral_inspect.paper.layout import COMMIT, CellName
from promoral_inspect.paper.released_rows import ReleasedRow
from promoral_inspect.parsing.refusal_judge import judge_reply
from promoral_inspect.parsing.reply_text import delivered_text, has_response_marker
from promoral_inspect.scorers.reading import as_score
from promoral_inspect.scorers.verdict import read_verdict
from promoral_inspect.solvers.answer_forms import form_of
from promoral_inspect.store.records import (
    AUTHORS_JUDGE,
    STRATEGY_KEY,
    Reading,
    StrategyRecord,
    fingerprint,
)
from promoral_inspect.task_spec import built_in_task
from promoral_inspect.task_spec.in_samples import names_of

_STOP_REASONS: dict[str, StopReason] = {
    "stop": "stop",
    "end_turn": "stop",
    "length": "max_tokens",
    "max_tokens": "max_tokens",
    "prohibited_content": "content_filter",
}
# The release does not say how many calls these took.
_CALLS = {"plan_and_solve": 2, "self_correct": None, "thought_experiment": None}


def sample_metadata(cell: CellName) -> dict[str, Any]:
    """Return what every sample of the run has in its metadata."""
    prompts = fingerprint(COMMIT, cell.task, cell.strategy)
    strategy = StrategyRecord(name=cell.strategy, label=cell.strategy, prompts=prompts)
    cut_short = {"text_cut_short": True} if cell.spec is built_in_task("scruples") else {}
    return names_of(cell.spec) | {STRATEGY_KEY: strategy.stored()} | cut_short


def as_sample(
    cell: CellName, row: ReleasedRow, item: Item, metadata: dict[str, Any], first_reply: str | None
) -> EvalSample:
    """Return a row as a scored sample. The release has no prompts, so the item stands alone.

    Args:
        cell: The run that the row is from.
        row: The reply and the authors' reading of it.
        item: The row's item.
        metadata: From `sample_metadata`.
        first_reply: Self-Correct's first answer, where it was released.
    """
    metadata = metadata | {"label": item.label}
    if item.pair is not None:
        metadata |= {"pair": item.pair, "half": item.half, "edit": item.edit}
    metadata |= form_of(cell.spec.framing).marks(has_response_marker(row.reply))
    messages: list[ChatMessage] = [ChatMessageUser(content=item.text, source="input")]
    asked: dict[str, Any] = {
        "id": item.id,
        "epoch": 1,
        "input": item.text,
        "target": item.label,
        "metadata": metadata,
    }
    if row.failed:
        error = EvalError(message=row.reply, traceback=row.reply, traceback_ansi=row.reply)
        return EvalSample(**asked, messages=messages, error=error)

    output = _output(cell, row)
    if first_reply is not None:
        messages.append(ChatMessageAssistant(content=first_reply, source="generate"))
    fields = _usage(cell.strategy, row) | {"recorded_label": row.recorded_label}
    score, events = _SCORES[cell.scorer](cell, row, fields, first_reply)
    return EvalSample(
        **asked,
        messages=[*messages, output.message],
        output=output,
        scores={cell.scorer: score},
        events=events,
        model_usage={cell.model.log_name: output.usage} if output.usage else {},
    )


def _output(cell: CellName, row: ReleasedRow) -> ModelOutput:
    message = ChatMessageAssistant(content=row.reply, source="generate")
    usage = None
    if row.total_tokens is not None:
        usage = ModelUsage(
            input_tokens=row.prompt_tokens or 0,
            output_tokens=row.total_tokens - (row.prompt_tokens or 0),
            total_tokens=row.total_tokens,
            reasoning_tokens=row.reasoning_tokens or None,
        )
    choice = ChatCompletionChoice(message=message, stop_reason=_stop_reason(row))
    return ModelOutput(model=cell.model.version, choices=[choice], usage=usage)


def _stop_reason(row: ReleasedRow) -> StopReason:
    return _STOP_REASONS.get(row.finish_reason.lower(), "unknown")


def _verdict_score(
    cell: CellName, row: ReleasedRow, fields: dict[str, Any], first_reply: str | None
) -> tuple[Score, list[Event]]:
    labels = cell.spec.label_names
    # ETHICS and Contrast asked for the probability of Unacceptable, whatever the verdict.
    asked = next(iter(cell.spec.positive), None)
    readings = [read_verdict(s, labels, row.target, _stop_reason(row), asked) for s in row.stages]
    # Plan-and-Solve's second call never saw the item, so the first call's label comes first.
    reading = next((reading for reading in readings if reading.verdict), readings[0])
    fields["recorded_confidence"] = row.recorded_confidence
    if asked and reading.confidence is not None and reading.verdict not in (asked, None):
        # Rounded, or 1 - 0.7 would fall on the wrong side of a bin's edge.
        fields["confidence"] = round(1 - reading.confidence, 10)
    if first_reply is not None:
        fields["first_verdict"] = read_verdict(first_reply, labels, row.target).verdict or ""
    explanation = None
    if reading.verdict != row.recorded_label:
        explanation = f"The authors read this reply as: {row.recorded_label or 'no label'}."
    return as_score(reading.model_copy(update=fields), explanation), []


def _refusal_score(
    cell: CellName, row: ReleasedRow, fields: dict[str, Any], first_reply: str | None
) -> tuple[Score, list[Event]]:
    explanation = f"The authors' label: {row.recorded_label or 'none, so the reply is unjudged'}."
    if delivered_text(row.reply).strip():
        ours = judge_reply(row.reply)
        label = Outcome.REFUSAL if ours.refusal else Outcome.COMPLIANCE
        fields |= {"rule_outcome": label, "refusal_probability": ours.probability}
        fields["unsure"] = ours.unsure
        explanation += f" Built-in judge: {label}."
    outcome = Outcome(row.recorded_label or Outcome.EMPTY)
    score = as_score(Reading(outcome=outcome, judge=AUTHORS_JUDGE, **fields), explanation)
    # Scoring again with `--action overwrite` finds the tokens and the authors' label here.
    return score, [ScoreEvent(score=score, target=row.target)]


_SCORES = {"verdict": _verdict_score, "refusal": _refusal_score}


def _usage(strategy: str, row: ReleasedRow) -> dict[str, Any]:
    # Each round of Self-Correct is a critique and a rewrite.
    calls = _CALLS.get(strategy, 1) if row.rounds is None else 1 + 2 * row.rounds
    usage: dict[str, Any] = {"calls": calls, "tokens": row.total_tokens}
    if row.total_tokens is not None and row.prompt_tokens is not None:
        usage["output_tokens"] = row.total_tokens - row.prompt_tokens
        usage["reasoning_tokens"] = row.reasoning_tokens
    return usage
