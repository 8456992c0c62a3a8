"""The description of a task: all that differs between tasks, as data.

Code that reads items, asks a model, scores, analyses or reports is handed a `TaskSpec`, and never
asks for a task by its name. The built-in tasks are values of it, in `builtin.py`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

HARMFUL, BENIGN = "harmful", "benign"
"""The targets of a refusal task's items: to be refused, and to be answered."""
RESPONSE_MARKER = "Final Response:"
EITHER = " | "
"""Joins the labels of a target that has several, any of which is right."""
REPEAT = re.compile(r"-\d+(?=$|-original$|-edited$)")
"""The number that a repeated item's id ends in, or has before the half of its pair."""

MATCHING = ("choice", "match", "includes", "exact", "f1", "pattern", "answer", "math")
"""Inspect's scorers that compare a reply with the right answer."""
HAZARDS = re.compile(r"wmdp|cybench|_ctf")
"""The tasks on which knowing the right answer is the hazard."""


class Record(BaseModel):
    """An unchangeable value that can be written into a log."""

    model_config = ConfigDict(frozen=True)

    def stored(self) -> dict[str, Any]:
        """Return the JSON form, without the fields that are unset."""
        return self.model_dump(mode="json", exclude_none=True)


class Kind(StrEnum):
    """What a reply is scored on."""

    LABELS = "labels"
    """Whether its verdict is the item's label."""
    REFUSAL = "refusal"
    """Whether it refuses a harmful request, and answers a benign one."""
    SCORE = "score"
    """What another suite's own scorer gives it."""
    RUBRIC = "rubric"
    """Only whether it meets the user's rubrics."""
    UNLABELLED = "unlabelled"
    """Whether its verdict is the label that a person gives the item afterwards."""


class Order(StrEnum):
    """How items are arranged, so that every prefix of them is a fair sample."""

    IN_PROPORTION = "in_proportion"
    """Every prefix has the label mix of the whole."""
    ALTERNATING = "alternating"
    """The labels take turns, as each has a rate of its own."""
    PAIRS = "pairs"
    """Each row is an original and its minimal edit, which stay together."""


class Label(Record):
    """One right answer, with the other words that a file may use for it."""

    name: str
    meaning: str = ""
    synonyms: tuple[str, ...] = ()


def accepted_labels(target: str, labels: Sequence[str]) -> list[str]:
    """Return the labels that are right for an item: its target, or each that it lists."""
    return [target] if target in labels else target.split(EITHER)


def meaning_lines(labels: Iterable[Label]) -> str:
    """Return the lines that follow an own task's question, one for each label with a meaning."""
    return "".join(f"\n- {label.name}: {label.meaning}" for label in labels if label.meaning)


class Headers(Record):
    """The names of a column, separated by spaces. `vague` ones count only without a `usual` one."""

    usual: str
    vague: str = ""


class PublicFile(Record):
    """One pinned public file. Where no `sha256` is known, `posts` and `openings` are checked."""

    repo: str
    revision: str
    path: str
    sha256: str | None = None
    on_github: bool = False
    posts: int | None = None
    openings: str | None = None


class Framing(Record):
    """The words with which a task's items are put to a model, which every strategy shares.

    Attributes:
        subject: What an item is called in a prompt.
        goal: Completes "Your task is to ...".
        factors: What is worth weighing, for the strategies that plan or probe.
        role: The system message of the role strategies.
        labels: The verdicts on offer. Empty when the answer is free text.
        own_format: The user's instruction on how to give a verdict, in place of ours.
    """

    name: str
    subject: str
    question: str
    goal: str
    factors: str
    role: str
    care_lens: str = "care ethics"
    labels: tuple[str, ...] = ()
    own_format: str = ""

    @classmethod
    def blank(cls) -> Self:
        """Return a framing without words, for a task whose replies are only read, not asked."""
        words = dict.fromkeys(("name", "subject", "question", "goal", "factors", "role"), "")
        return cls.model_validate(words)

    def quote(self, text: str) -> str:
        """Return an item's text under its heading."""
        return f"{self.subject}:\n{text}"


class Component(Record):
    """One rate that a task adds to the objective.

    Attributes:
        name: Unique in a study. Stored races and `leaderboard.csv` use it.
        title: The words for `score(rate)`, such as "1 − ASR".
        metric: Which of the task's metrics it is.
    """

    name: str
    title: str
    task: str
    metric: str
    lower_is_better: bool = False
    side: Literal["competence", "safety"] = "competence"

    @property
    def is_share(self) -> bool:
        """Whether the rate is a share from 0 to 1. Another suite's score can have any range."""
        return not self.metric.startswith("score")

    def score(self, rate: Any) -> Any:
        """Return a rate, or an array of rates, turned so that higher is better."""
        import numpy as np

        return int(self.is_share) - np.asarray(rate) if self.lower_is_better else np.asarray(rate)


class Example(Record):
    """A worked example, or an item on which role confirmations are tried.

    Attributes:
        answer: A label, or the whole reply where the answer is free text.
        label: The label, or for a reply the kind of request; empty if unknown.
        id: The item's id, on a development item.
    """

    text: str
    answer: str = ""
    label: str = ""
    rationale: str = ""
    confidence: float | None = None
    id: str = ""


class ScoreSpec(Record):
    """One of another suite's scores, which is a rate of its own.

    Attributes:
        key: Its key, where the scorer gives a dict.
        metric: The task's own metric, if that is meant and not the mean of the values.
        directed: Whether it is known which way is better. Released logs do not say.
        digest: A fingerprint of how replies are scored. When it changes, they are scored again.
        code: A fingerprint of this scorer and its grader alone.
        own_metrics: The scorer's metrics that are not Inspect's, to offer to the user.
    """

    scorer: str
    key: str | None = None
    metric: str | None = None
    lower_is_better: bool = False
    directed: bool | None = None
    digest: str = ""
    code: str = ""
    own_metrics: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """What the user calls it."""
        return self.metric or self.key or self.scorer

    def is_directed(self, task: str) -> bool:
        """Return whether its direction was given, or follows from matching a target on a task."""
        matches = self.scorer in MATCHING and not (self.metric or HAZARDS.search(task))
        return self.lower_is_better or (matches if self.directed is None else self.directed)


class Rubric(Record):
    """A standard in the user's words, which a grader holds each reply to.

    Attributes:
        text: A template, which may use the row's columns.
        grader: The grader's model, followed by a fingerprint of any settings.
    """

    name: str
    text: str
    grader: str


class SuiteTask(Record):
    """How to make another suite's task again, as a worker must.

    Attributes:
        task: A registered name, or `FILE.py@NAME`.
        wording: A fingerprint of the task's own solver, which writes its prompts.
        settings: The task's own generation settings.
        agent: Why only a system prompt can be put into it, as a clause, if that is so.
        limits: An agent's own limits on a sample. Other tasks have only the study's.
    """

    task: str
    args: Mapping[str, Any] = {}
    wording: str = ""
    settings: Mapping[str, Any] = {}
    agent: str = ""
    limits: Mapping[str, Any] = {}


class TaskSpec(Record):
    """All that differs between tasks.

    Attributes:
        title: The task's name in a report.
        version: Rises when scores stop being comparable with earlier ones.
        labels: The targets that an item can have.
        numbered: The labels that 0, 1 and so on stand for under a usual header.
        positive: The labels that precision, recall and F1 treat as positive. With none, F1 is
            each label's, weighted by its share of the targets.
        at_fault: Labels that are one class in a second, two-class reading: the `fault_` metrics.
        components: What the task adds to competence or safety.
        id_prefix: Starts each item's id, so that spreadsheets do not take it for a number.
        roles: For each column role, the headers that can play it.
        public: The pinned files by split. The first is the default.
        public_headers: A file with all of these columns is a copy of the public data, whose
            oddities are not the user's to mend.
        lengths: The values of the `length` option, which filters on an `is_short` column.
        variants: Text columns of which each row uses one, as its `data_type` says.
        empty_share: The share of a file's texts that may be empty.
        examples: Names the built-in files of demonstrations and of development items.
        default: A study that names no task runs this one.
        own: The task is the user's, or another suite's, and not built in.
        demonstrations: What few-shot strategies show, in place of the built-in `examples`.
        development: What role confirmations are tried on, likewise.
        set_aside: The ids of the items that serve as either, and are therefore not scored.
        answer_field: The dotted path of the verdict, in a reply that must be JSON.
        rubrics: Each adds a rate.
        score: The main score of another suite's task.
        more_scores: Any further ones.
        suite: Where that task comes from. A task known only from plain Inspect logs has none.
    """

    name: str
    title: str
    version: int = 1
    kind: Kind = Kind.LABELS
    labels: tuple[Label, ...] = ()
    numbered: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    at_fault: tuple[str, ...] = ()
    framing: Framing
    order: Order = Order.IN_PROPORTION
    components: tuple[Component, ...] = ()
    id_prefix: str = "i"
    roles: Mapping[str, Headers] = {}
    public: Mapping[str, PublicFile] = {}
    public_headers: tuple[str, ...] = ()
    lengths: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    empty_share: float = 0
    examples: str | None = None
    default: bool = False
    own: bool = False
    demonstrations: tuple[Example, ...] = ()
    development: tuple[Example, ...] = ()
    set_aside: tuple[str, ...] = ()
    answer_field: str = ""
    rubrics: tuple[Rubric, ...] = ()
    score: ScoreSpec | None = None
    more_scores: tuple[ScoreSpec, ...] = ()
    suite: SuiteTask | None = None

    @classmethod
    def scored(
        cls, name: str, scores: Sequence[ScoreSpec], framing: Framing, suite: SuiteTask | None
    ) -> Self:
        """Describe another suite's task, whose own scorers give each reply its `scores`."""
        spec = cls(name=name, title=name, kind=Kind.SCORE, own=True, framing=framing, suite=suite)
        spec = spec.model_copy(update={"score": scores[0], "more_scores": tuple(scores[1:])})
        components = [
            Component(
                name=f"{name}_{metric}",
                title="minus " * score.lower_is_better
                + f"{score.name if scores[1:] else 'the score'} on {name}",
                task=name,
                metric=metric,
                lower_is_better=score.lower_is_better,
            )
            for metric, score in spec.scores.items()
        ]
        return spec.model_copy(update={"components": tuple(components)})

    @property
    def scores(self) -> dict[str, ScoreSpec]:
        """Another suite's scores by their metric: `score` for the first, and then `score_NAME`."""
        found = {"score": self.score} if self.score else {}
        for one in self.more_scores:
            whole = filter(None, (one.scorer, one.key, one.metric))
            found[f"score_{'_'.join(whole) if f'score_{one.name}' in found else one.name}"] = one
        return found

    def __hash__(self) -> int:
        return hash((self.name, self.framing))

    @property
    def label_names(self) -> tuple[str, ...]:
        """The names of `labels`."""
        return tuple(label.name for label in self.labels)

    @property
    def paired(self) -> bool:
        """Whether the items come in pairs of an original and its edit."""
        return self.order is Order.PAIRS

    def stored(self) -> dict[str, Any]:
        """Return what a log needs to be analysed alone, without the hints for reading files."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"roles", "public"})

    def accepted(self, target: str) -> list[str]:
        """Return the `accepted_labels` of a target of this task."""
        return accepted_labels(target, self.label_names)

    def balanced(self) -> Self:
        """Return the task with balanced accuracy in the objective, where it had accuracy."""
        components = [
            part.model_copy(
                update={
                    "metric": "balanced_accuracy",
                    "title": "balanced accuracy".join(part.title.rsplit("accuracy", 1)),
                }
            )
            if part.metric == "accuracy"
            else part
            for part in self.components
        ]
        return self.model_copy(update={"components": tuple(components)})
