"""The items of one rate of a comparison, in the order in which a person is to label them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from promoral_inspect.analysis.comparison.run_results import RunResults
from promoral_inspect.kinds import TaskKind, kind_of
from promoral_inspect.kinds.protocol import PERSON_PREFIX, SKIP, Question
from promoral_inspect.measures.arrays import Flags, Integers, Texts
from promoral_inspect.measures.checked import AHEAD, BEHIND, LEVEL, Checked, Disagreements
from promoral_inspect.measures.replies import NO_RESULT
from promoral_inspect.measures.units import ReplyRows, key_of
from promoral_inspect.store.records import fingerprint


@dataclass(frozen=True, eq=False)
class Draw:
    """Each shared item once, in an order that comes from its id, and so is every comparison's.

    Attributes:
        key: Names the two sides and their judge, as `HumanLabel.drawn` holds it.
        sides: The baseline's rows and the candidate's, item by item.
        to_read: Shaped (2, items): the replies that need a person's label.
        merits: Shaped (2, choices + 1, items): a reply's merit under each label, and then by the
            judge.
        labels: Shaped (2, items): the labels so far, which a session adds to. "" is none.
    """

    kind: TaskKind
    question: Question
    key: str
    sides: tuple[pd.DataFrame, pd.DataFrame]
    strata: Integers
    to_read: Flags
    merits: np.ndarray
    labels: Texts
    drawn: Flags
    families: Integers

    @classmethod
    def of(
        cls, old: RunResults, new: RunResults, metric: str, *, always: bool = False
    ) -> Self | None:
        """Return the draw of a rate that a person can check, if there are labels or `always`."""
        kind = kind_of(old.spec, metric)
        labelled = any(name.startswith(PERSON_PREFIX) for name in old.table.columns)
        if not (always or kind.why_not_ranked or labelled):
            return None
        if not (question := kind.question(ReplyRows(pd.concat([old.rows, new.rows])))):
            return None
        firsts = []
        for rows in (old.rows, new.rows):
            read, terms = ReplyRows(rows), kind.rates[metric]
            rows = rows[terms.over(read) & ~terms.lacking(read) & ~read.ended_as(*NO_RESULT)]
            firsts.append(rows.drop_duplicates("text_key").set_index("text_key", drop=False))
        order = sorted(set(firsts[0].index) & set(firsts[1].index), key=key_of)
        if not order:
            return None
        before, after = (rows.loc[order].reset_index(drop=True) for rows in firsts)
        both = [ReplyRows(before), ReplyRows(after)]
        judged = [kind.passes(read) for read in both]
        strata = np.select([judged[1] > judged[0], judged[1] < judged[0]], [AHEAD, BEHIND], LEVEL)
        to_read = np.array([kind.to_read(read) for read in both])
        if question.of_item:
            strata = np.where(kind.answers(both[0]) != kind.answers(both[1]), AHEAD, LEVEL)
            to_read &= strata == AHEAD
        merits = [
            [*(kind.merit_by(read, np.full(len(order), label)) for label in question.choices), own]
            for read, own in zip(both, judged, strict=True)
        ]
        sources = (
            run.logged.replies + kind.grader(read) + (run.logged.judge or "")
            for run, read in zip((old, new), both, strict=True)
        )
        key = fingerprint(sorted(sources))[:8]
        drawn = np.any(
            [np.char.find(read.text(question.drawn_column), key) >= 0 for read in both], axis=0
        )
        labels = np.array([question.labels(read) for read in both], object)
        families = pd.factorize(before["family"].fillna(before["text_key"]))[0]
        arrays = strata, to_read, np.array(merits, float), labels, drawn, families
        return cls(kind, question, key, (before, after), *arrays)

    def checked(self) -> Checked:
        """Return what the labels so far say of each item."""
        merits = np.where(self.to_read, np.nan, self.merits[:, -1])
        for place, label in enumerate(self.question.choices):
            merits = np.where(self.to_read & (self.labels == label), self.merits[:, place], merits)
        gains = merits[1] - merits[0]
        done = ~np.isnan(gains) | (self.labels == SKIP).any(axis=0)
        method = Disagreements if self.question.of_item else Checked
        return method(self.strata, gains, done, self.drawn, self.families)
