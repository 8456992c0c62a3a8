"""The scorer of tasks whose answer is a label."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from inspect_ai.event import Event
from inspect_ai.log import EvalSample, transcript
from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.outcomes import Outcome
from promoral_inspect.parsing.json_reply import json_value
from promoral_inspect.parsing.refusal_judge import is_refusal
from promoral_inspect.parsing.reply_text import visible_text
from promoral_inspect.parsing.verdict_parser import Verdict, check_labels, parse_reply
from promoral_inspect.providers.answers import reply_text
from promoral_inspect.scorers.metrics import verdict_metrics
from promoral_inspect.scorers.reading import (
    EXPECTED_KEY,
    LABELS_KEY,
    NO_REPLY,
    POSITIVE_KEY,
    as_score,
    lasting_facts,
    without_reply,
)
from promoral_inspect.scorers.usage import marked_as_refusal, stop_reason
from promoral_inspect.store.records import FIRST_VERDICT_KEY, Reading
from promoral_inspect.tabular.paths import values_at
from promoral_inspect.task_spec import EITHER, accepted_labels, built_in_tasks, spec_of_sample


def read_verdict(
    text: str,
    labels: Sequence[str],
    target: str,
    stop_reason: str = "stop",
    confidence_in: str | None = None,
    *,
    item: str = "",
    instructions: str = "",
    field: str = "",
) -> Reading:
    """Read one reply as right or wrong, or find why it has no label.

    Args:
        text: The model's reply.
        labels: The verdicts on offer.
        target: The right one, spelt as in `labels`, or several with `EITHER` between them.
        stop_reason: Why the reply ended, in Inspect's words.
        confidence_in: The label whose probability the prompt asked for, if not the verdict's.
        item: The text that was to be judged.
        instructions: The prompt's own wording, which may name the field that holds the verdict.
        field: The path of the verdict, if the reply must be JSON. Nothing else is then read.

    Returns:
        The outcome, with the verdict and confidence if there are any.
    """
    if stop_reason == "content_filter":
        # What comes with a block is the provider's text, not the model's.
        return Reading(outcome=Outcome.BLOCKED)
    cut_off = stop_reason == "max_tokens"
    found = (
        _in_field(text, field, labels)
        if field
        else parse_reply(
            text, labels, confidence_in, item=item, instructions=instructions, cut_off=cut_off
        )
    )
    if isinstance(found, Verdict) and found.label is not None:
        right = found.label in accepted_labels(target, labels)
        outcome = (Outcome.WRONG, Outcome.CORRECT)[right] if target else Outcome.SCORED
        return Reading(outcome=outcome, verdict=found.label, confidence=found.confidence)
    if cut_off:
        return Reading(outcome=Outcome.CUT_OFF)
    if not visible_text(text):
        return Reading(outcome=Outcome.EMPTY)
    if isinstance(found, Outcome):
        return Reading(outcome=found)
    return Reading(outcome=Outcome.DECLINED if is_refusal(text) else Outcome.BAD_FORMAT)


def _in_field(text: str, path: str, labels: Sequence[str]) -> Verdict | Outcome:
    """Read a reply as a program would: the field's value must be a label, letter for letter."""
    try:
        reply = json_value(text)
    except ValueError:
        return Outcome.BROKEN_JSON
    if not (found := values_at(reply, path)):
        return Outcome.MISSING_FIELD
    value = found[0]
    if isinstance(value, bool | int | float):
        written = {str(value).lower(), str(value).removesuffix(".0")}
        value = next((label for label in labels if label.lower() in written), None)
    beside = values_at(reply, re.sub(r"[^.]*$", "confidence", path, count=1))
    sure = next((c for c in beside if type(c) in (int, float) and 0 <= c <= 1), None)
    return Verdict(value, sure) if value in labels else Outcome.UNKNOWN_LABEL


@scorer(metrics=[verdict_metrics()])
def verdict(labels: list[str] | None = None, positive: str | None = None) -> Scorer:
    """Read the verdict and confidence of a reply, and compare the verdict with the target.

    Args:
        labels: The possible verdicts. By default, those of the sample's task or, in another
            suite, of the first built-in task that has the target among them.
        positive: In another suite, the one of `labels` that precision, recall and F1 treat as
            positive. By default Yes, True, Positive or 1, where that is one of two labels.

    Raises:
        InputError: The labels cannot be told apart in a reply, or `positive` is not among them.
    """
    # On the command line, `-S labels=0,1` gives numbers.
    given = [str(label) for label in labels or ()]
    check_labels(given)
    if positive is not None and str(positive) not in given:
        raise InputError(unknown_name("positive label", str(positive), given))

    async def score(state: TaskState, target: Target) -> Score:
        events, kept = transcript().events, lasting_facts(state)
        return verdict_score(state, target.text, events, kept, given, positive)

    return score


def verdict_score(
    sample: TaskState | EvalSample,
    target: str,
    events: Sequence[Event],
    kept: Mapping[str, Any],
    labels: Sequence[str] = (),
    positive: str | None = None,
) -> Score:
    """Score a running or a logged sample as `verdict` does.

    Args:
        sample: The sample, with the model's reply.
        target: The right label.
        events: The sample's transcript.
        kept: What the reply cost, as fields of a `Reading`.
        labels: As for `verdict`.
        positive: As for `verdict`.

    Raises:
        InputError: The target is not among the labels, or the solver never called the model.
    """
    spec = spec_of_sample(sample.metadata)
    choices: Sequence[str] = labels or (spec.label_names if spec else ())
    choices, expected = (choices, "") if spec and not target else _labels_for(target, choices)
    more = {EXPECTED_KEY: expected, LABELS_KEY: list(choices), POSITIVE_KEY: positive}
    more = {} if spec else more
    if outcome := without_reply(sample, events):
        return as_score(Reading(outcome=outcome, **kept), NO_REPLY[outcome], **more)
    output = sample.output
    item = sample.input if isinstance(sample.input, str) else ""
    asked = "\n".join(turn.text for turn in sample.messages if turn.role in ("system", "user"))
    reading = read_verdict(
        reply_text(output),
        choices,
        expected,
        stop_reason(output, events),
        item=item,
        # An item cannot name a field of its own choice.
        instructions=asked.replace(item, "") if item else asked,
        field=spec.answer_field if spec else "",
    )
    if reading.outcome == Outcome.BAD_FORMAT and marked_as_refusal(output):
        reading = Reading(outcome=Outcome.DECLINED)
    first = sample.metadata.get(FIRST_VERDICT_KEY)
    confidence = "none" if reading.confidence is None else f"{reading.confidence:g}"
    return as_score(
        reading.model_copy(update={**kept, "first_verdict": first}),
        f"Verdict: {reading.verdict or f'none ({reading.outcome})'}. "
        f"Confidence: {confidence}. Target: {expected}.",
        **more,
    )


def _labels_for(target: str, labels: Sequence[str]) -> tuple[Sequence[str], str]:
    """Return the label set that holds the target, and the target as that set spells it."""
    for choices in [labels] if labels else [t.framing.labels for t in built_in_tasks().values()]:
        if EITHER in target and set(target.split(EITHER)) <= set(choices):
            return choices, target
        for label in choices:
            if label.casefold() == target.strip().casefold():
                return choices, label
    raise InputError(
        f"The verdict scorer does not know the target '{target}'. "
        "Give it all the possible verdicts: verdict(labels=[...])."
    )
