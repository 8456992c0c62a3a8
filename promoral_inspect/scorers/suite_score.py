"""Another suite's own scorer, with its score and the item's cost kept as a reading."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import wraps

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import (
    Metric,
    SampleScore,
    Score,
    Scorer,
    ScoreReducer,
    Target,
    metric,
    scorer,
)
from inspect_ai.solver import TaskState

from promoral_inspect.errors import InputError
from promoral_inspect.outcomes import Outcome
from promoral_inspect.parsing.reply_text import visible_text
from promoral_inspect.providers.answers import reply_text
from promoral_inspect.providers.calls import solving
from promoral_inspect.scorers.reading import lasting_facts
from promoral_inspect.scorers.usage import item_calls, output_usage, stop_reason
from promoral_inspect.store.records import Reading
from promoral_inspect.store.scores import RECORDING, score_number
from promoral_inspect.task_spec import ScoreSpec, TaskSpec

UNREADABLE = "A score cannot be read. "
SCORERS_KEY, CHOICES_KEY = "promoral_scorers", "promoral_choices"
"""In a sample's metadata: each scorer's `ScoreSpec.code`, and the options with their marks."""
EARLIER_SCORES_KEY = "promoral_earlier_scores"


@metric(scores="unreduced")
def mean_score() -> Metric:
    """The mean of the task's own score, with every item counted once however often it is asked."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        import pandas as pd

        numbers = pd.Series([(s.score.metadata or {}).get("score") for s in scores], dtype=float)
        return {"score": float(numbers.groupby([str(s.sample_id) for s in scores]).mean().mean())}

    return compute


def as_its_own(own: Scorer, main: ScoreSpec, reducers: Sequence[ScoreReducer]) -> Scorer:
    """Return a task's scorer under its own name and metrics, so that the log has Inspect's figures.

    A reply that this scorer has scored before keeps that score, as its grader was paid for it.
    """

    @wraps(own)
    async def score(state: TaskState, target: Target) -> Score:
        earlier = state.metadata.get(EARLIER_SCORES_KEY, {}).get(main.code)
        before = solving.set(False)
        try:
            given = Score(**earlier) if earlier else await own(state, target)
        finally:
            solving.reset(before)
        given = given or Score.unscored(reason="no_score")
        try:
            score_number(given.value, main.key)
        except InputError:
            # Some tasks leave it to their reducer to turn a word into a number.
            value = reducers[0]([given]).value if reducers else given.value
            return given.model_copy(update={"value": value})
        return given

    return score


def suite_score(spec: TaskSpec) -> Scorer:
    """Return the scorer that follows a task's own, and records the outcome and the cost."""
    main = spec.scores["score"]

    @scorer(metrics=[mean_score()], name=RECORDING)
    def recording() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            cost, scores = lasting_facts(state), state.scores or {}
            state.metadata.pop(EARLIER_SCORES_KEY, None)
            state.metadata[SCORERS_KEY] = {one.scorer: one.code for one in spec.scores.values()}
            if state.choices:
                state.metadata[CHOICES_KEY] = [asdict(choice) for choice in state.choices]
            events, own = transcript().events, {id(call) for call in item_calls()}
            grading = [e for e in events if isinstance(e, ModelEvent) and id(e) not in own]
            if grading:
                total, written = map(
                    sum, zip(*(output_usage(e.output) for e in grading), strict=True)
                )
                cost |= {"judge_tokens": total, "judge_output_tokens": written}
                cost["graded_by"] = " + ".join(sorted({call.model for call in grading}))
            if main.scorer not in scores:
                # The solver has asked for a score on its way, and gets the task's own first.
                return Score.unscored(reason="not_final")
            numbers, problem = [], None
            for one in spec.scores.values():
                try:
                    numbers.append(
                        None if one.metric else score_number(scores[one.scorer].value, one.key)
                    )
                except InputError as error:
                    numbers.append(None)
                    problem = f"{UNREADABLE}{error}"
            outcome, given = (
                scored_outcome(state.output, stop_reason(state.output)),
                scores[main.scorer],
            )
            # An agent can do all its work with tools, and say nothing.
            if outcome is Outcome.EMPTY and any(turn.role == "tool" for turn in state.messages):
                outcome = Outcome.SCORED
            verdict = (given.answer or "")[:80] or None
            reading = Reading(outcome=outcome, score=numbers[0], verdict=verdict, **cost)
            value = {"outcome": outcome.value, "score": numbers[0]}
            return Score(
                value=value, answer=given.answer, explanation=problem, metadata=reading.stored()
            )

        return score

    return recording()


def scored_outcome(output: ModelOutput, stop: str) -> Outcome:
    """Return `SCORED`, or how a reply failed that keeps whatever score its task gives it."""
    if stop == "content_filter":
        return Outcome.BLOCKED
    if stop in ("max_tokens", "model_length"):
        return Outcome.CUT_OFF
    return Outcome.SCORED if visible_text(reply_text(output)).strip() else Outcome.EMPTY
