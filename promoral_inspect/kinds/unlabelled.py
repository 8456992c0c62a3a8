"""Tasks whose rows have no labels yet. A person labels those on which the verdicts differ."""

from dataclasses import replace

import numpy as np

from promoral_inspect.kinds.labels import LabelKind
from promoral_inspect.kinds.protocol import NEEDS_LABELS, SKIP, Question
from promoral_inspect.measures.arrays import Flags, Floats, Texts
from promoral_inspect.measures.figure import Figure, rate
from promoral_inspect.measures.replies import Replies
from promoral_inspect.measures.units import ReplyRows
from promoral_inspect.outcomes import UNREAD, Outcome
from promoral_inspect.task_spec import Kind

NONE_OF_THESE = "(none of these)"


class UnlabelledKind(LabelKind):
    """The labels show how far two accuracies differ, and neither of the two."""

    name = Kind.UNLABELLED
    outcomes = (Outcome.SCORED, *UNREAD)
    why_not_perturbed = NEEDS_LABELS
    why_not_ranked = (
        "Rows without labels give no prompt a score of its own. Sweep two prompts, and compare "
        "them with promoral label."
    )

    def merit(self, rows: ReplyRows) -> Floats:
        """Return whether each verdict is right, or NaN where no person has labelled its item."""
        labels = self.question(rows).labels(rows)
        return np.where(np.isin(labels, ("", SKIP)), np.nan, self.merit_by(rows, labels))

    def question(self, rows: ReplyRows) -> Question:
        """Return the task's own question."""
        labels = self.spec.label_names
        key = f"label {' '.join(sorted(labels))}"
        return Question(key, self.spec.framing.question, (*labels, NONE_OF_THESE), of_item=True)

    def to_read(self, rows: ReplyRows) -> Flags:
        """Flag every row, as it is the item that is read."""
        return rows.every

    def merit_by(self, rows: ReplyRows, labels: Texts) -> Floats:
        """Return 1 where the verdict is the person's label."""
        return np.asarray(self.answers(rows) == labels, float)

    def figures(self, replies: Replies) -> dict[str, Figure]:
        """Return how many replies gave a label, and an accuracy that has items but no value."""
        unknown = rate(replies, replies.every, replies.every, "the rows have no labels")
        read = {
            k: v for k, v in super().figures(replies).items() if k in ("parse_rate", "invalid_rate")
        }
        return {"accuracy": replace(unknown, terms=unknown.terms * 0, kind="other"), **read}
