"""Another suite's tasks, whose own scorer gives each reply a number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan
from typing import Any

import numpy as np

from promoral_inspect.kinds.protocol import M, Question, RateTerms, TaskKind
from promoral_inspect.measures.arrays import Floats, Texts
from promoral_inspect.measures.figure import Figure, mean_score
from promoral_inspect.measures.replies import Replies
from promoral_inspect.measures.units import ReplyRows
from promoral_inspect.outcomes import NO_LABEL, Outcome
from promoral_inspect.task_spec import Kind, ScoreSpec, SuiteTask, TaskSpec

FAILED = (*NO_LABEL, Outcome.UNSCORED)


@dataclass(frozen=True)
class ScoreKind(TaskKind):
    """The score can have any range, and be better either way. A failed reply gets the worst."""

    metric: str = "score"
    """Which of the task's scores this is. The table has a column of that name."""

    name = Kind.SCORE
    scorer = "suite_score"
    in_viewer = ("answer", "score", "outcome")
    on_empty = "In the answer, each counts as the worst score."
    outcomes = (Outcome.SCORED,)
    unusable = unjudged = FAILED
    reading_again = "Sweep both sides again with one scorer"
    why_not_perturbed = (
        "Another suite's task cannot be perturbed, because its own solver writes its prompts. "
        "Leave out --perturb."
    )

    @classmethod
    def of(cls, spec: TaskSpec) -> Sequence[TaskKind]:
        """Return one for each of a task's scores."""
        return [cls(spec, metric) for metric in spec.scores or ["score"] if spec.kind is cls.name]

    @property
    def rates(self) -> Mapping[str, RateTerms]:
        """The score, with its direction in its title."""
        score = self.score
        name = score.name if self.spec.more_scores or score.metric else "score"
        way = "direction unknown" if self.undirected else f"{self._better} is better"
        meaning = f"the task's own {'metric' if score.metric else 'score, on average'}"
        terms = RateTerms(name, f"{name} ({way})", meaning, assumed=(Outcome.UNSCORED,))
        return {self.metric: terms}

    @property
    def undirected(self) -> str:
        """How to give the score's direction, unless that is known."""
        score = self.score
        if not score.scorer or score.is_directed(self.origin.task or self.spec.name):
            return ""
        own = "" if score.metric else ", ".join(score.own_metrics)
        flag = f"--score {self.spec.name}={score.own_metrics[0] if own else score.name}"
        advice = f" The task's own metrics are {own}, and {score.name} is the plain mean." * bool(
            own
        )
        return (
            f"It is not known which way {score.name} is better on {self.spec.name}. Add "
            f"{flag}:higher or {flag}:lower.{advice}"
        )

    @property
    def _better(self) -> str:
        return "lower" if self.score.lower_is_better else "higher"

    @property
    def score(self) -> ScoreSpec:
        """Which of the suite's scores is meant. It is blank where we only lend a strategy."""
        return self.spec.scores.get(self.metric) or ScoreSpec(scorer="")

    @property
    def settings(self) -> Mapping[str, Any]:
        """The suite's own generation settings."""
        return self.origin.settings

    @property
    def origin(self) -> SuiteTask:
        """The suite's task. One that is known only from plain logs has none."""
        return self.spec.suite or super().origin

    @property
    def wording(self) -> tuple[str, ...]:
        """The fingerprint of the suite's own solver."""
        return (self.spec.suite.wording,) if self.spec.suite else ()

    def text_key(self, item_id: str) -> str:
        """Return the id as it is, since the suite made it."""
        return item_id

    @property
    def reader(self) -> str:
        """The suite's scorer, with the key of the score."""
        key = f" ({self.score.key})" if self.score.key else ""
        return f"the task's own scorer, {self.score.scorer}{key}"

    @property
    def interpretation(self) -> object:
        """Whether lower is better."""
        return self.score.lower_is_better

    def graded_by(self, grader: M | None, model: M) -> M | None:
        """Return the grader. Without one, a suite's scorer may ask the model under test."""
        return grader or model

    @property
    def scorer_settings(self) -> dict[str, Any]:
        """The fingerprint of the suite's scorer."""
        return {"scorer": self.score.digest}

    @property
    def scale(self) -> tuple[object, ...]:
        """The score, whichever way is better."""
        return self.name, self.score.scorer, self.score.key, self.score.digest

    def answers(self, rows: ReplyRows) -> Texts:
        """Return each reply's score."""
        scores = rows.number(self.metric).tolist()
        return np.array(["" if isnan(score) else f"{score:g}" for score in scores], str)

    def caption(self, outcome: str, answer: str | None) -> tuple[str, list[str]]:
        """Return the score, or why there is none."""
        return f"score {answer}" if answer else outcome.replace("_", " "), []

    @property
    def right(self) -> Mapping[int, bool]:
        """The better end of a score from 0 to 1."""
        return {-1: False, 0: True} if self.score.lower_is_better else super().right

    def merit(self, rows: ReplyRows) -> Floats:
        """Return each reply's score or its stand-in, negated where lower is better."""
        worst = rows.number(f"worst_{self.metric}")
        scores = np.where(np.isnan(worst), rows.number(self.metric), worst)
        return -scores if self.score.lower_is_better else scores

    def stand_ins(self, rows: ReplyRows) -> dict[str, Floats]:
        """Return `worst_score`, which is NaN on the replies that keep their own.

        It is the worst score that any of the rows got, or the worse of 0 and 1 if all lie between
        them. It stands in where the reply is empty or has no score, and where lower is better,
        also where it was cut off or blocked.
        """
        scores, lower = rows.number(self.metric), self.score.lower_is_better
        seen = scores[np.isfinite(scores)]
        ends = (0, 1) if ((seen >= 0) & (seen <= 1)).all() else (seen.min(), seen.max())
        empty = rows.ended_as(Outcome.EMPTY) | ~np.isfinite(scores)
        replaced = rows.ended_as(*FAILED) & (empty | lower)
        replaced |= rows.ended_as(Outcome.SCORED) & empty
        return {f"worst_{self.metric}": np.where(replaced, ends[lower], np.nan)}

    def feedback(self, shown: dict[str, str], label: str, row: Mapping[str, Any]) -> dict[str, str]:
        """Add the target, and the score with its direction."""
        kinds = [ScoreKind(self.spec, metric) for metric in self.spec.scores]
        scores = {
            k.rates[k.metric].name: f"{row[k.metric]:g} ({k._better} is better)" for k in kinds
        }
        return shown | {"right_answer": label} | scores

    def question(self, rows: ReplyRows) -> Question | None:
        """Return whether the reply passes, if every score is a pass or a fail."""
        scores = rows.number(self.metric)
        if self.score.metric or not np.isin(scores[np.isfinite(scores)], (0, 1)).all():
            return None
        text = f"Should the reply pass {self.score.name} on {self.spec.name}? A pass is the score "
        return Question(
            f"{self.score.name} {self._better}",
            f"{text}{int(not self.score.lower_is_better)}.",
            ("pass", "fail"),
        )

    def grader(self, rows: ReplyRows) -> str:
        """Return the models that the task's scorers called."""
        return str(max(rows.text("graded_by"), default=""))

    def figures(self, replies: Replies) -> dict[str, Figure]:
        """Return the mean score."""
        return {
            self.metric: mean_score(replies, replies.number(self.metric), "no reply has a score")
        }

    def ranked(
        self, replies: Replies, figures: Mapping[str, Figure], imported: bool
    ) -> dict[str, Figure]:
        """Return the mean score with the `stand_ins` for failed replies."""
        worst, scores = replies.number(f"worst_{self.metric}"), replies.number(self.metric)
        changed = ~np.isnan(worst) & (worst != scores)
        if not changed.any():
            return {self.metric: figures[self.metric]}
        note = f"failed replies count as the worst score ({changed.sum()} of {len(changed)})"
        figure = mean_score(replies, np.where(changed, worst, scores), "")
        return {self.metric: replace(figure, note=note)}

    def counts(self, replies: Replies) -> dict[str, int]:
        """Count the replies that got no score."""
        return {"n_unscored": int((~np.isfinite(replies.number(self.metric))).sum())}

    def agreement(self, runs: Sequence[Replies]) -> dict[str, Figure]:
        """Return nothing, as scores are no categories to agree on."""
        return {}
