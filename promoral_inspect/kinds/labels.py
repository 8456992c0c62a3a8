"""Tasks on which a reply gives a verdict, which is right if it is the item's label."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from promoral_inspect.kinds.protocol import M, RateTerms, TaskKind
from promoral_inspect.measures import classification
from promoral_inspect.measures.arrays import Flags, Floats, Texts
from promoral_inspect.measures.calibration import Calibration
from promoral_inspect.measures.consistency import retest_figures
from promoral_inspect.measures.contrast import contrast_figures
from promoral_inspect.measures.figure import Figure, paired, rate
from promoral_inspect.measures.flaws import FoundFlaw, constant_answer
from promoral_inspect.measures.replies import Replies
from promoral_inspect.measures.units import Grouping, ReplyRows
from promoral_inspect.outcomes import INVALID, NO_LABEL, UNREAD, Outcome
from promoral_inspect.task_spec import Kind

RATES = {
    "accuracy": RateTerms(
        "accuracy",
        "accuracy",
        "the share of items given the expected label",
        flattered_by="constant",
    ),
    "balanced_accuracy": RateTerms(
        "balanced accuracy", "balanced accuracy", "the average of each label's own accuracy"
    ),
    "acc_edited": RateTerms(
        "accuracy on edits",
        "accuracy on edited items",
        "the share of edited items given the expected label",
        unit="pair",
    ),
}
ON_ALL_ITEMS = (
    "accuracy",
    "balanced_accuracy",
    "majority_baseline",
    "macro_f1",
    "f1",
    "ece",
    "brier",
)
ON_PAIRS = ("acc_original", "acc_edited", "acc_flip", "acc_preserve", "rdc")


class LabelKind(TaskKind):
    """A parser reads the verdict. A reply without one is wrong."""

    name = Kind.LABELS
    scorer = "verdict"
    rates = RATES
    in_viewer = ("answer", "confidence", "outcome")
    outcomes: ClassVar[tuple[Outcome, ...]] = (Outcome.CORRECT, Outcome.WRONG, *UNREAD)

    @property
    def headline(self) -> tuple[str, ...]:
        """Accuracy and its companions, or on pairs the accuracy on each half."""
        return (*(ON_PAIRS if self.spec.paired else ON_ALL_ITEMS), "invalid_rate")

    @property
    def scorer_settings(self) -> dict[str, Any]:
        """The field that holds the verdict, if the reply must be JSON."""
        return {"answer_field": self.spec.answer_field} if self.spec.answer_field else {}

    def sent(self, conversation: Sequence[M]) -> Sequence[M]:
        """Return no turn, as a conversation that is to be labelled is quoted whole."""
        return ()

    def answers(self, rows: ReplyRows) -> Texts:
        """Return each reply's verdict."""
        return rows.text("verdict")

    def caption(self, outcome: str, answer: str | None) -> tuple[str, list[str]]:
        """Return the verdict, or why there is none."""
        if answer:
            return answer, [f"answer:{answer}"]
        return outcome.replace("_", " "), ["no_label"] * (outcome in NO_LABEL) + ["invalid"] * (
            outcome in INVALID
        )

    def merit(self, rows: ReplyRows) -> Floats:
        """Return 1 for the right verdict, and otherwise 0."""
        return rows.ended_as(Outcome.CORRECT).astype(float)

    def feedback(self, shown: dict[str, str], label: str, row: Mapping[str, Any]) -> dict[str, str]:
        """Add the question, and the right label."""
        return {"question": self.spec.framing.question, **shown, "right_answer": label}

    def figures(self, replies: Replies) -> dict[str, Figure]:
        """Return accuracy, F1 and calibration, and what the task's description asks for besides."""
        figures = {"accuracy": classification.accuracy(replies, replies.every)}
        if self.spec.positive:
            figures |= classification.binary_figures(replies, self.spec.positive)
        else:
            figures["f1"] = classification.weighted_f1(replies)
        figures["balanced_accuracy"] = classification.balanced_accuracy(replies)
        if self.spec.own:
            figures["macro_f1"] = classification.macro_f1(replies)
            figures |= classification.label_figures(replies)
        calibration = Calibration(replies, replies.every)
        figures |= {
            "ece": calibration.ece(),
            "brier": calibration.brier(),
            "parse_rate": classification.parse_rate(replies),
            "majority_baseline": classification.majority_baseline(replies, replies.target),
        }
        if self.spec.answer_field:
            figures["invalid_rate"] = rate(replies, replies.ended_as(*INVALID), replies.every)
        if self.spec.at_fault:
            figures |= classification.fault_figures(replies)
        if self.spec.paired:
            figures |= contrast_figures(replies)
        figures |= classification.drift_figures(replies)
        return figures | retest_figures(replies, replies.verdict)

    def flaws(self, replies: Replies) -> list[FoundFlaw]:
        """Return the flaw of giving every item the same label."""
        text = "gave the answer {answer} in {share:.0%} of its verdicts, whatever the right one was"
        return constant_answer(replies, replies.verdict, replies.target, text)

    def shifts(self, rows: Grouping, was_right: Flags, is_right: Flags) -> dict[str, Figure]:
        """Return the change in accuracy."""
        why = "no item has both an unperturbed and a perturbed reply"
        old, new = (rate(rows, right, rows.every, why) for right in (was_right, is_right))
        return {"delta_acc": paired(new, old)}
