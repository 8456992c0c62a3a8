"""What a stored score says once its item has another label. No reply is read again."""

from inspect_ai.log import EvalSample

from promoral_inspect.outcomes import Outcome
from promoral_inspect.scorers.reading import as_score
from promoral_inspect.scorers.refusal import first_reading, graded_outcome, stored_judgment
from promoral_inspect.store.records import Reading, grader_of


def relabel(sample: EvalSample, label: str) -> None:
    """Give a logged sample another right label, and the outcome that follows from it."""
    old, sample.target, sample.metadata["label"] = sample.target, label, label
    for name, score in (scores := sample.scores or {}).items():
        if "outcome" not in (score.metadata or {}):
            continue
        reading, changes = Reading.model_validate(score.metadata), {}
        if reading.verdict is not None:
            changes["outcome"] = Outcome.CORRECT if reading.verdict == label else Outcome.WRONG
        elif reading.judge_outcome:
            exchange = first_reading(sample, label, sample.events).exchange
            judgment = stored_judgment(score, grader_of(reading.judge), exchange)
            if judgment and judgment.answer:
                changes["judge_outcome"] = graded_outcome(judgment.answer, label)
                changes["outcome"] = reading.audit_outcome or changes["judge_outcome"]
        explanation = (score.explanation or "").replace(f"Target: {old}.", f"Target: {label}.")
        new = as_score(reading.model_copy(update=changes), explanation)
        kept = {"history": score.history} | ({"reason": score.reason} if score.reason else {})
        scores[name] = new.model_copy(update=kept)
