"""What a stored score says once its item has another label. No reply is read again."""

from collections.abc import Mapping

from inspect_ai.log import EvalSample

from promoral_inspect.kinds.rubrics import RUBRIC_PREFIX
from promoral_inspect.outcomes import Outcome
from promoral_inspect.scorers.reading import as_score
from promoral_inspect.scorers.refusal import first_reading, graded_outcome, stored_judgment
from promoral_inspect.store.records import RUBRICS, STANDARDS_KEY, Reading, grader_of
from promoral_inspect.task_spec import EITHER


def relabel(sample: EvalSample, label: str) -> None:
    """Give a logged sample another right label, and the outcome that follows from it."""
    old, sample.target, sample.metadata["label"] = sample.target, label, label
    for name, score in (scores := sample.scores or {}).items():
        if "outcome" not in (score.metadata or {}) or name == RUBRICS:
            continue
        reading, changes = Reading.model_validate(score.metadata), {}
        if reading.outcome in (Outcome.CORRECT, Outcome.WRONG):
            right = reading.verdict in (label, *label.split(EITHER))
            changes["outcome"] = Outcome.CORRECT if right else Outcome.WRONG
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


def restate(sample: EvalSample, standards: Mapping[str, str]) -> None:
    """Set aside each grade of a logged sample whose rubric its row now fills in otherwise."""
    for name, text in sample.metadata.get(STANDARDS_KEY, {}).items():
        if standards.get(name) != text and (score := (sample.scores or {}).get(RUBRICS)):
            score.metadata = (score.metadata or {}) | {RUBRIC_PREFIX + name: None, "ungraded": True}
