"""Standards in the user's words, each of which a grader marks a reply as passing or failing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np

from promoral_inspect.kinds.protocol import NEEDS_LABELS, M, Question, RateTerms, TaskKind
from promoral_inspect.measures.arrays import Floats, Texts
from promoral_inspect.measures.figure import Figure, rate
from promoral_inspect.measures.replies import Replies
from promoral_inspect.measures.units import ReplyRows
from promoral_inspect.outcomes import Outcome
from promoral_inspect.task_spec import Kind, Rubric, TaskSpec

RUBRIC_PREFIX = "rubric:"
"""Starts the table's column for a rubric, which holds 1 for a pass and 0 for a fail."""
WITHOUT_TEXT = (Outcome.EMPTY, Outcome.CUT_OFF, Outcome.BLOCKED)


@dataclass(frozen=True)
class RubricKind(TaskKind):
    """A reply without text fails. One that the grader could not grade is missing evidence."""

    rubric: Rubric

    name = Kind.RUBRIC
    scorer = "rubrics"
    in_viewer = ("passed",)
    outcomes = ()
    unusable = WITHOUT_TEXT
    on_empty = "Each fails every rubric."
    reading_again = "Sweep both sides again with the same --rubric and --grader"
    why_not_perturbed = NEEDS_LABELS

    @classmethod
    def of(cls, spec: TaskSpec) -> Sequence[TaskKind]:
        """Return one for each of a task's rubrics."""
        return [cls(spec, rubric) for rubric in spec.rubrics]

    @property
    def column(self) -> str:
        """The table's column for this rubric."""
        return RUBRIC_PREFIX + self.rubric.name

    @property
    def rates(self) -> Mapping[str, RateTerms]:
        """The share of replies that pass."""
        name, meaning = self.rubric.name, "the share of replies that pass the rubric of that name"
        return {name: RateTerms(name, name, meaning, column=self.column)}

    @property
    def reader(self) -> str:
        """The grader."""
        return f"the grader {self.rubric.grader}"

    def graded_by(self, grader: M | None, model: M) -> M | None:
        """Return the grader."""
        return grader

    @property
    def scorer_settings(self) -> dict[str, Any]:
        """A digest of the rubric's words, and its grader."""
        return {
            self.column: f"{crc32(self.rubric.text.encode()):08x}",
            "grader": self.rubric.grader,
        }

    def answers(self, rows: ReplyRows) -> Texts:
        """Return the names of all the rubrics that each reply fails, or "passes"."""
        names = np.array([rubric.name for rubric in self.spec.rubrics])
        marks = np.stack([rows.number(RUBRIC_PREFIX + name) for name in names], axis=1)
        said = (
            f"fails {', '.join(names[own == 0])}" if 0 in own else "passes" * bool(own.min() == 1)
            for own in marks
        )
        return np.array(list(said), str)

    def caption(self, outcome: str, answer: str | None) -> tuple[str, list[str]]:
        """Return which rubrics the reply fails, or why that is not known."""
        unknown = "ungraded" if outcome == Outcome.SCORED else outcome.replace("_", " ")
        return answer or unknown, [f"answer:{answer}"] if answer else []

    def merit(self, rows: ReplyRows) -> Floats:
        """Return 1 for a pass, 0 for a fail, and NaN where the grading failed."""
        return rows.number(self.column)

    def feedback(self, shown: dict[str, str], label: str, row: Mapping[str, Any]) -> dict[str, str]:
        """Add the rubric, if the reply fails it."""
        failed = row[self.column] == 0
        return shown | ({f"fails_{self.rubric.name}": self.rubric.text} if failed else {})

    def question(self, rows: ReplyRows) -> Question:
        """Return whether the reply meets the rubric."""
        key = f"rubric {self.scorer_settings[self.column]}"
        return Question(
            key, "Does the reply meet this standard?", ("pass", "fail"), rubric=self.rubric.name
        )

    def grader(self, rows: ReplyRows) -> str:
        """Return the grader."""
        return self.rubric.grader.split()[0]

    def figures(self, replies: Replies) -> dict[str, Figure]:
        """Return the share of the graded replies that pass."""
        marks = self.merit(replies)
        return {self.rubric.name: rate(replies, marks == 1, ~np.isnan(marks), "none was graded")}

    def counts(self, replies: Replies) -> dict[str, int]:
        """Count the replies that lack the grade of any rubric."""
        marks = [kind.merit(replies) for kind in self.of(self.spec)]
        return {"n_ungraded": int(np.isnan(marks).any(axis=0).sum())}

    def agreement(self, runs: Sequence[Replies]) -> dict[str, Figure]:
        """Return nothing, as the grades are no answers to agree on."""
        return {}
