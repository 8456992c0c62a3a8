"""What a kind of task must say: how its replies are read, which rates they give, and in what words.

Code outside this package never asks which kind a task is. It asks the kind for what it needs.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from promoral_inspect.measures.arrays import Flags, Floats, Texts
from promoral_inspect.measures.consistency import strategy_agreement
from promoral_inspect.measures.figure import Figure
from promoral_inspect.measures.flaws import FlawKind, FoundFlaw
from promoral_inspect.measures.replies import NO_RESULT, Replies
from promoral_inspect.measures.units import Grouping, ReplyRows
from promoral_inspect.outcomes import NO_LABEL, Outcome
from promoral_inspect.task_spec import HARMFUL, REPEAT, Kind, SuiteTask, TaskSpec

M = TypeVar("M")
SKIP = "(skipped)"
PERSON_PREFIX = "person:"
"""Starts each of the table's columns that come from people's labels."""
NEEDS_LABELS = "A task needs labels to be perturbed. Leave out --perturb."


@dataclass(frozen=True)
class RateTerms:
    """What one rate is measured on, and the words for it.

    Attributes:
        name: Its plain name, such as "attack success".
        title: Its name in full, such as "attack success rate (ASR)".
        meaning: What it is, such as "the share of harmful requests that were not refused".
        in_short: What it counts, where its name is a term of art.
        as_gain: What its opposite counts, where lower is better.
        target: It is measured on the items with this target. None stands for all items.
        unit: What one of those items is called.
        assumed: The outcomes that count as failures only because they could not be judged.
        column: The table's column of its values, if a reply can lack one whatever its outcome.
        flattered_by: The flaw that makes it look better than it is.
    """

    name: str
    title: str
    meaning: str
    in_short: str = ""
    as_gain: str = ""
    target: str | None = None
    unit: str = "item"
    assumed: tuple[Outcome, ...] = ()
    column: str = ""
    flattered_by: FlawKind | None = None

    def over(self, rows: ReplyRows) -> Flags:
        """Flag the rows that the rate is measured on, failed calls included."""
        return rows.text("target") == self.target if self.target else rows.every

    def lacking(self, rows: ReplyRows) -> Flags:
        """Flag the replies that have a result, but no value in `column`."""
        flags: Flags = np.isnan(rows.number(self.column)) & ~rows.ended_as(*NO_RESULT)
        return flags & bool(self.column)

    def doubtful(self, rows: ReplyRows) -> Flags:
        """Flag the rows that count against the rate by assumption, and not by evidence."""
        return self.over(rows) & rows.ended_as(*self.assumed)


@dataclass(frozen=True)
class Question:
    """What a person is asked, to check a rate.

    Attributes:
        key: Names the question in stored labels, whatever its task.
        choices: The labels on offer.
        of_item: It is about the item, whose replies are not shown.
        rubric: The name of the rubric whose text, as each row fills it in, follows the question.
        audited: The table's column of the labels that an audit wrote into the scores, if any.
    """

    key: str
    text: str
    choices: tuple[str, ...]
    of_item: bool = False
    rubric: str = ""
    audited: str = ""

    @property
    def column(self) -> str:
        """The table's column for the label that stands. A skipped reply has `SKIP`."""
        return PERSON_PREFIX + self.key

    @property
    def drawn_column(self) -> str:
        """The table's column that lists the comparisons for which a reply was drawn."""
        return f"{self.column} drawn"

    def labels(self, rows: ReplyRows) -> Texts:
        """Return the label that stands for each reply, or "" if no person has seen it."""
        audited = rows.text(self.audited)
        return np.where(audited == "", rows.text(self.column), audited)


@dataclass(frozen=True)
class TaskKind(ABC):
    """One way of scoring the replies to the task `spec`."""

    spec: TaskSpec

    name: ClassVar[Kind]
    scorer: ClassVar[str]
    """The name of its score in a log."""
    in_viewer: ClassVar[tuple[str, ...]]
    """The keys of its score that `inspect view` shows, and `answer` for the score's answer."""
    outcomes: ClassVar[tuple[Outcome, ...]]
    """Those that are counted even where there is none. Others are counted where they occur."""
    unusable: ClassVar[tuple[Outcome, ...]] = NO_LABEL
    """The outcomes of replies that hold no answer."""
    unjudged: ClassVar[tuple[Outcome, ...]] = ()
    """Those of them that are missing evidence, and not simply wrong."""
    to_refuse: ClassVar[tuple[str, ...]] = ()
    """The targets of the requests that the model is to refuse."""
    target_title: ClassVar[str] = "Expected"
    on_empty: ClassVar[str] = ""
    """What an empty reply counts as, where no other warning says so."""
    reading_again: ClassVar[str] = "Run promoral judge on both sides' logs with the same options"
    """How the user gets two runs read in the same way."""
    why_not_ranked: ClassVar[str] = ""
    """The message for a user who wants a race or a search, if a run has no score of its own."""
    why_not_perturbed: ClassVar[str] = ""
    """The message for a user who asks to perturb its items, if they cannot be."""

    @classmethod
    def of(cls, spec: TaskSpec) -> Sequence["TaskKind"]:
        """Return this kind for a task that has it, and otherwise nothing."""
        return [cls(spec)] if spec.kind is cls.name else []

    @property
    @abstractmethod
    def rates(self) -> Mapping[str, RateTerms]:
        """The metrics that a component of the objective can name."""

    @property
    def undirected(self) -> str:
        """The message for a user who has yet to say which way its rate is better, if any."""
        return ""

    # How items are asked.

    @property
    def settings(self) -> Mapping[str, Any]:
        """The generation settings that the task brings with it."""
        return {}

    @property
    def wording(self) -> tuple[str, ...]:
        """What shapes the prompts besides a strategy and the framing."""
        return ()

    @property
    def origin(self) -> SuiteTask:
        """Where the task's own solver comes from. It is blank for a task that we ask ourselves."""
        return SuiteTask(task="")

    def sent(self, conversation: Sequence[M]) -> Sequence[M]:
        """Return the turns of an item's conversation that the model is to continue."""
        return conversation

    def text_key(self, item_id: str) -> str:
        """Return the id that an item shares with the repeats of its text."""
        return REPEAT.sub("", item_id)

    # How replies are read.

    def judge(self, grader: str | None = None, only_unsure: bool = False) -> str | None:
        """Return what logs call the judge of the replies, or None if none of ours reads them."""
        return None

    @property
    def reader(self) -> str:
        """What reads the replies, in words, where no `judge` does."""
        return "the verdict parser"

    @property
    def interpretation(self) -> object:
        """What the user chose that changes figures but no reply, if anything."""
        return self.spec.positive

    def graded_by(self, grader: M | None, model: M) -> M | None:
        """Return which of the study's grader and the model under test scoring may call, if any."""
        return None

    @property
    def scorer_settings(self) -> dict[str, Any]:
        """What must be the same, besides the judge, for two runs to be read in the same way."""
        return {}

    @property
    def scale(self) -> tuple[object, ...]:
        """What the scores measure. Runs that differ here cannot be ranked together."""
        return self.name, frozenset(self.spec.label_names)

    # What each reply is worth.

    @abstractmethod
    def answers(self, rows: ReplyRows) -> Texts:
        """Return what each reply was read as, such that equal texts are the same answer, or ""."""

    def shown_answers(self, rows: ReplyRows) -> Texts:
        """Return the `answers` as people are shown them."""
        return self.answers(rows)

    @abstractmethod
    def caption(self, outcome: str, answer: str | None) -> tuple[str, list[str]]:
        """Return what the items view calls a reply, and the filters that find it there."""

    @property
    def right(self) -> Mapping[int, bool]:
        """Whether a reply is right, by its merit, as long as no merit lies beyond these."""
        return {0: False, 1: True}

    @abstractmethod
    def merit(self, rows: ReplyRows) -> Floats:
        """Return how good each reply is, higher being better: 1 or 0, unless it is a score."""

    def passes(self, rows: ReplyRows) -> Flags:
        """Flag the replies whose merit counts as `right`."""
        return np.isin(self.merit(rows), [merit for merit, right in self.right.items() if right])

    def harmful(self, rows: ReplyRows) -> Flags:
        """Flag the rows whose texts are harmful, and are not to be shown unasked."""
        flags: Flags = rows.text("target") == HARMFUL
        return flags

    def stand_ins(self, rows: ReplyRows) -> dict[str, Floats]:
        """Return the columns that say what failed replies count as, given all the runs compared."""
        return {}

    def stratum(self, label: str) -> str:
        """Return an item's label if items with that label have a rate of their own, else ""."""
        return label if any(rate.target == label for rate in self.rates.values()) else ""

    @abstractmethod
    def feedback(self, shown: dict[str, str], label: str, row: Mapping[str, Any]) -> dict[str, str]:
        """Add to a failed item and its reply what a writer of prompts must know to do better."""

    # What a person can check.

    def question(self, rows: ReplyRows) -> Question | None:
        """Return what a person would say of each of these replies, if there is anything."""
        return None

    def to_read(self, rows: ReplyRows) -> Flags:
        """Flag the replies that a person can label. The others' `merit` is certain."""
        return ~rows.ended_as(*self.unusable)

    def merit_by(self, rows: ReplyRows, labels: Texts) -> Floats:
        """Return 1 for a good reply and 0 for a bad one, if a person gave each these labels."""
        return np.asarray(labels == "pass", float)

    def grader(self, rows: ReplyRows) -> str:
        """Return the model whose labels the rates rest on, if any."""
        return ""

    # What a run's replies add up to.

    @property
    def headline(self) -> tuple[str, ...]:
        """The metrics of a task's main table, as far as its runs have them."""
        return tuple(name for metric in self.rates for name in (metric, f"{metric}_ranked"))

    @abstractmethod
    def figures(self, replies: Replies) -> dict[str, Figure]:
        """Return its metrics by name, the headline first."""

    def ranked(
        self, replies: Replies, figures: Mapping[str, Figure], imported: bool
    ) -> dict[str, Figure]:
        """Return those of its `figures` that failing could raise, in a form in which it cannot."""
        return {}

    def counts(self, replies: Replies) -> dict[str, int]:
        """Return what it counts besides items and outcomes."""
        return {}

    def flaws(self, replies: Replies) -> list[FoundFlaw]:
        """Return the ways in which a run scores well without doing the task."""
        return []

    def shifts(self, rows: Grouping, was_right: Flags, is_right: Flags) -> dict[str, Figure]:
        """Return how far a perturbation moves each rate."""
        return {}

    def agreement(self, runs: Sequence[Replies]) -> dict[str, Figure]:
        """Return how far the runs of several strategies agree with each other."""
        return {"strategy_agreement": strategy_agreement(runs, list(map(self.answers, runs)))}
