"""People's labels: which replies they belong to, and how far people and judges agree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from promoral_inspect.analysis.texts import read_texts
from promoral_inspect.kinds import TaskKind, kinds_of
from promoral_inspect.kinds.protocol import SKIP, Question
from promoral_inspect.measures.units import ReplyRows
from promoral_inspect.store.records import HumanLabel, fingerprint
from promoral_inspect.task_spec import TaskSpec


def to_show(rows: pd.DataFrame, question: Question) -> pd.DataFrame:
    """Read what a person is shown of some rows: `question`, `text` and `shown`, which is the reply.

    The column `about` is a fingerprint of the three, as `HumanLabel.about` holds it.
    """
    texts = read_texts(rows, "shown", "standards")
    asked = [question.text] * len(rows)
    if rubric := question.rubric:
        asked = [f"{question.text}\n{(own or {}).get(rubric)}" for own in texts["standards"]]
    shown = texts[["text", "shown"]].assign(
        question=asked, **({"shown": ""} if question.of_item else {})
    )
    parts = (
        (rows["item"], shown["text"])
        if question.of_item
        else (shown["text"], shown["shown"], shown["question"] if rubric else shown["text"])
    )
    return shown.assign(about=[fingerprint(*own) for own in zip(*parts, strict=True)])


def questions(
    table: pd.DataFrame, specs: Iterable[TaskSpec]
) -> Iterator[tuple[pd.DataFrame, TaskKind, Question]]:
    """Yield each question that a person can be asked, with its kind and its task's rows."""
    for spec in specs:
        rows = table[table["task"] == spec.name]
        for kind in kinds_of(spec):
            if question := kind.question(ReplyRows(rows)):
                yield rows, kind, question


def opinions(marks: Iterable[HumanLabel]) -> dict[tuple[str, str], dict[str, str]]:
    """Return each person's last label for each question and reply, the first person first."""
    found: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for mark in marks:
        if mark.label != SKIP:
            found[mark.question, mark.about][mark.person] = mark.label
    return dict(found)


def with_marks(
    table: pd.DataFrame, marks: Sequence[HumanLabel], specs: Iterable[TaskSpec]
) -> pd.DataFrame:
    """Add two columns for each question that people have answered, on every row with that reply.

    `Question.column` has the first person's label. `Question.drawn_column` lists the comparisons
    for which the reply was drawn.
    """
    table, given = table.copy(), opinions(marks)
    for rows, _, question in questions(table, specs):
        own = [mark for mark in marks if mark.question == question.key]
        if not own:
            continue
        drawn: dict[str, str] = defaultdict(str)
        for mark in own:
            drawn[mark.about] += f"{mark.drawn} "
        rows = rows[
            rows["item"].isin({m.item for m in own}) | rows["unit"].isin({m.unit for m in own})
        ]
        about = to_show(rows, question)["about"]
        about = about[about.isin(drawn)]
        labels = [next(iter(given.get((question.key, key), {}).values()), SKIP) for key in about]
        for name, values in ((question.column, labels), (question.drawn_column, about.map(drawn))):
            table[name] = table.get(name)
            table.loc[about.index, name] = values
    return table


class Concord(NamedTuple):
    """How often two sources of labels agree.

    Attributes:
        who: The two, as in "The judge and people".
        differ: A row for each label on which they do not: `task`, `model`, `strategy`, `item`,
            `own_id` and `said`.
    """

    who: str
    labels: int
    differ: pd.DataFrame

    def __str__(self) -> str:
        same = self.labels - len(self.differ)
        return f"{self.who} agree on {same:,} of {self.labels:,} labels ({same / self.labels:.0%})."


def agreements(
    table: pd.DataFrame, marks: Sequence[HumanLabel], specs: Mapping[str, TaskSpec]
) -> Iterator[Concord]:
    """Yield for each question how far the judge agrees with people, and people with people."""
    given, columns = opinions(marks), ["task", "model", "strategy", "item", "own_id"]
    for rows, kind, question in questions(table, specs.values()):
        rows = rows.assign(person=question.labels(ReplyRows(rows)))
        if (rows := rows[~rows["person"].isin(["", SKIP])]).empty:
            continue
        rows = rows.assign(about=to_show(rows, question)["about"]).drop_duplicates("about")
        if question.audited:
            judged = rows["judge_outcome"].combine_first(rows["rule_outcome"])
            rows = rows.assign(outcome=judged.combine_first(rows["outcome"]))
        read, rate = ReplyRows(rows), " and ".join(t.name for t in kind.rates.values())
        where = f"On {rate} in {kind.spec.title}"
        judge, person = kind.merit(read), kind.merit_by(read, read.text("person"))
        if not question.of_item and (known := int((~np.isnan(judge)).sum())):
            wrong = rows[(kind.passes(read) != person) & ~np.isnan(judge)]
            who = f"{where}, the {'grader' if kind.grader(read) else 'judge'} and people"
            yield Concord(who, known, wrong[columns].assign(said="people: " + wrong["person"]))
        said = rows["about"].map(
            {about: own for (key, about), own in given.items() if key == question.key}
        )
        if len(twice := said.dropna()[[len(own) > 1 for own in said.dropna()]]):
            apart = twice[[len(set(own.values())) > 1 for own in twice]]
            names = " and ".join(dict.fromkeys(name for own in twice for name in own))
            told = [", ".join(map(": ".join, own.items())) for own in apart]
            differ = rows.loc[apart.index, columns].assign(said=told)
            yield Concord(f"{where}, {names}", len(twice), differ)
