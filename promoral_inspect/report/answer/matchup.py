"""The two candidates that an answer is about."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from promoral_inspect.analysis.comparison import (
    Candidate,
    Choice,
    Comparison,
    RateFinding,
    Standing,
)
from promoral_inspect.analysis.statistics.side_effects import (
    SideEffect,
    flip_effects,
    group_effects,
)
from promoral_inspect.report.plain_words import ScoreWords, score_words
from promoral_inspect.report.sentences import from_to, loss
from promoral_inspect.report.study_view import StudyView


class AnswerPoint(NamedTuple):
    """A sentence or two under a lead word.

    Attributes:
        kind: "main", "next", or "detail" for what is folded in the answer for one model of several.
    """

    kind: str
    lead: str
    text: str

    def __str__(self) -> str:
        return f"{self.lead}: {self.text}"


class TradeOff(NamedTuple):
    """A loss that comes with the candidate that an answer is about.

    Attributes:
        text: The loss with its figures, as in "higher over-refusal (from 0.0% to 8.0%)".
        effect: Where the loss is, if it is in one group or under one perturbation.
    """

    against: Candidate
    rate: RateFinding
    text: str
    effect: SideEffect | None = None


@dataclass(frozen=True)
class Matchup:
    """A choice, as the change from one candidate to another that it turns on."""

    study: StudyView
    choice: Choice

    @cached_property
    def words(self) -> ScoreWords:
        """How the objective is named and written."""
        return score_words(self.study, self.choice.components)

    @property
    def subject(self) -> Candidate:
        """The candidate that the headline and the figures under it are about."""
        return self.choice.held_back or self.choice.chosen

    @cached_property
    def challenger(self) -> Candidate:
        """What the user would change to: `subject`, or the closest rival if the baseline stays."""
        if not (self.subject is self.choice.baseline is self.choice.leader):
            return self.subject
        rivals = sorted(
            self.choice.rivals,
            key=lambda r: (r.candidate in self.choice.set_aside, r.standing != "undecided"),
        )
        return rivals[0].candidate if rivals else self.subject

    @property
    def incumbent(self) -> Candidate:
        """What `challenger` is set against. Without a rival, the two are the same."""
        return self.choice.baseline if self.challenger is self.choice.leader else self.choice.leader

    @property
    def other(self) -> Candidate:
        """Whichever of the two is not `subject`."""
        return self.incumbent if self.subject is self.challenger else self.challenger

    @property
    def on_cost(self) -> bool:
        """Whether `subject` is chosen for being cheaper than the leader, and as good."""
        return self.subject is self.choice.chosen is not self.choice.leader

    @cached_property
    def found(self) -> Comparison:
        """The comparison of `challenger` with `incumbent`."""
        return self._against(self.incumbent)

    @cached_property
    def effects(self) -> list[SideEffect]:
        """The groups and the perturbations in which `challenger` differs from `incumbent`."""
        return self._effects(self.found)

    @cached_property
    def trade_offs(self) -> list[TradeOff]:
        """What the user loses by `subject`, against the leader and against the baseline."""
        found: list[TradeOff] = []
        others = dict.fromkeys((self.incumbent, self.choice.baseline))
        for other in others if self.subject is self.challenger else ():
            if other is self.subject:
                continue
            own = other is self.incumbent
            than = "" if own else f" than {self.name(other)}"
            comparison = self._against(other)
            for rate in comparison.that_are(Standing.WORSE):
                found.append(TradeOff(other, rate, f"{loss(rate)}{than} ({from_to(rate)})"))
            for effect in self.effects if own else self._effects(comparison):
                rate, place = effect.rate, self.place(effect)
                if effect.finding == "worse" or (effect.finding == "suspect" and not effect.column):
                    text = f"{'' if effect.column else 'a '}{loss(rate)}{than} {place}"
                    found.append(TradeOff(other, rate, f"{text} ({from_to(rate)})", effect))
        return found

    def name(self, candidate: Candidate) -> str:
        """Return a candidate's name: `MODEL:NAME` where the choice is among several models."""
        return ":".join(candidate.names) if len(self.choice.models) > 1 else candidate.strategy

    def place(self, effect: SideEffect) -> str:
        """Say where a side effect is, as in "in category billing" or "under pushback"."""
        if effect.column:
            return f"in {effect.column} {effect.part}"
        several = len(self.study.specs) > 1
        return f"under {effect.part}" + f" in {self.study.specs[effect.rate.task].title}" * several

    def _against(self, other: Candidate) -> Comparison:
        if other is self.choice.baseline and not self.on_cost:
            return self.choice.gate(self.challenger)
        return self.choice.compare(self.challenger, other)

    def _effects(self, found: Comparison) -> list[SideEffect]:
        return [*group_effects(found, self.study.by), *flip_effects(found, self.study.flips)]
