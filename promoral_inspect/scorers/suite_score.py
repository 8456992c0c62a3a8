"""Another suite's own scorer, with its score and the item's cost kept as a reading."""

from collections.abc import Mapping

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from promoral_inspect.outcomes import Outcome
from promoral_inspect.parsing.reply_text import visible_text
from promoral_inspect.providers.answers import reply_text
from promoral_inspect.scorers.reading import lasting_facts
from promoral_inspect.scorers.usage import output_usage, stop_reason
from promoral_inspect.store.records import Reading
from promoral_inspect.store.scores import choose_score, score_number
from promoral_inspect.task_spec import ScoreSpec


@metric(scores="unreduced")
def mean_score() -> Metric:
    """The mean of the task's own score, with every item counted once however often it is asked."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        import pandas as pd

        numbers = pd.Series([(s.score.metadata or {}).get("score") for s in scores], dtype=float)
        return {"score": float(numbers.groupby([str(s.sample_id) for s in scores]).mean().mean())}

    return compute


def suite_score(own: Scorer, main: ScoreSpec) -> Scorer:
    """Return a scorer that calls a task's `own`, and records the `main` score as a number."""

    @scorer(metrics=[mean_score()], name="suite_score")
    def recording() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            cost = lasting_facts(state)
            outcome = scored_outcome(state.output, stop_reason(state.output))
            before = len(transcript().events)
            given = await own(state, target) or Score.unscored(reason="no_score")
            events = transcript().events[before:]
            grading = [output_usage(e.output) for e in events if isinstance(e, ModelEvent)]
            if grading:
                total, written = map(sum, zip(*grading, strict=True))
                cost |= {"judge_tokens": total, "judge_output_tokens": written}
            key = main.key
            if isinstance(given.value, Mapping) and key not in given.value:
                key = choose_score([{main.scorer: given.value}], key).key
            number = score_number(given.value, key)
            verdict = (given.answer or "")[:80] or None
            reading = Reading(outcome=outcome, score=number, verdict=verdict, **cost)
            return Score(
                value={"outcome": outcome.value, "score": number},
                answer=given.answer,
                explanation=f"{main.scorer} gave {given.value}. {given.explanation or ''}".strip(),
                metadata=reading.stored(),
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
