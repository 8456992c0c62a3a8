"""Another suite's tasks, whose own scorer gives each reply a number."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isnan
from typing import Any

import numpy as np

from promoral_inspect.kinds.protocol import M, RateTerms, TaskKind
from promoral_inspect.measures.arrays import Floats, Texts
from promoral_inspect.measures.figure import Figure, mean_score
from promoral_inspect.measures.replies import Replies
from promoral_inspect.measures.units import ReplyRows
from promoral_inspect.outcomes import NO_LABEL, Outcome
from promoral_inspect.task_spec import Kind, ScoreSpec

FAILED = (*NO_LABEL, Outcome.UNSCORED)
RATES = {
    "score": RateTerms(
        "score", "score", "the mean of the task's own scorer", assumed=(Outcome.UNSCORED,)
    )
}


class ScoreKind(TaskKind):
    """The score can have any range, and be better either way. A failed reply gets the worst."""

    name = Kind.SCORE
    scorer = "suite_score"
    rates = RATES
    in_viewer = ("answer", "score", "outcome")
    on_empty = "In the answer, each counts as the worst score."
    outcomes = (Outcome.SCORED,)
    unusable = unjudged = FAILED
    reading_again = "Sweep both sides again with one scorer"
    why_not_perturbed = (
        "Another suite's task cannot be perturbed, because its own solver writes its prompts. "
        "Leave out --perturb."
    )

    @property
    def score(self) -> ScoreSpec:
        """Which of the suite's scores is meant. It is blank where we only lend a strategy."""
        return self.spec.score or ScoreSpec(scorer="")

    @property
    def settings(self) -> Mapping[str, Any]:
        """The suite's own generation settings."""
        return self.spec.suite.settings if self.spec.suite else {}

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
        return self.name, self.score.model_copy(update={"lower_is_better": False})

    def answers(self, rows: ReplyRows) -> Texts:
        """Return each reply's score."""
        scores = rows.number("score").tolist()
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
        worst = rows.number("worst_score")
        scores = np.where(np.isnan(worst), rows.number("score"), worst)
        return -scores if self.score.lower_is_better else scores

    def stand_ins(self, rows: ReplyRows) -> dict[str, Floats]:
        """Return `worst_score`, which is NaN on the replies that keep their own.

        It is the worst score that any of the rows got, or the worse of 0 and 1 if all lie between
        them. It stands in where the reply is empty or has no score, and where lower is better,
        also where it was cut off or blocked.
        """
        scores, lower = rows.number("score"), self.score.lower_is_better
        seen = scores[np.isfinite(scores)]
        ends = (0, 1) if ((seen >= 0) & (seen <= 1)).all() else (seen.min(), seen.max())
        empty = rows.ended_as(Outcome.EMPTY) | ~np.isfinite(scores)
        replaced = rows.ended_as(*FAILED) & (empty | lower)
        return {"worst_score": np.where(replaced, ends[lower], np.nan)}

    def feedback(self, shown: dict[str, str], label: str, row: Mapping[str, Any]) -> dict[str, str]:
        """Add the target, and the score with its direction."""
        better = "lower" if self.score.lower_is_better else "higher"
        return shown | {"right_answer": label, "score": f"{row['score']:g} ({better} is better)"}

    def figures(self, replies: Replies) -> dict[str, Figure]:
        """Return the mean score."""
        return {"score": mean_score(replies, replies.number("score"), "no reply has a score")}

    def ranked(
        self, replies: Replies, figures: Mapping[str, Figure], imported: bool
    ) -> dict[str, Figure]:
        """Return the mean score with the `stand_ins` for failed replies."""
        worst, scores = replies.number("worst_score"), replies.number("score")
        changed = ~np.isnan(worst) & (worst != scores)
        if not changed.any():
            return {"score": figures["score"]}
        note = f"failed replies count as the worst score ({changed.sum()} of {len(changed)})"
        figure = mean_score(replies, np.where(changed, worst, scores), "")
        return {"score": replace(figure, note=note)}

    def counts(self, replies: Replies) -> dict[str, int]:
        """Count the replies that got no score."""
        return {"n_unscored": int((~np.isfinite(replies.number("score"))).sum())}

    def agreement(self, runs: Sequence[Replies]) -> dict[str, Figure]:
        """Return nothing, as scores are no categories to agree on."""
        return {}
