"""The choice among candidates, of one model or of many. All that it knows, it has from comparisons.

The baseline is what the user has now, and it stays until something is shown. The leader is the
best of those that are shown to be better than the baseline and pass the gate against it. The
choice is the leader, or the cheapest candidate whose loss on every rate is within the tolerance.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from promoral_inspect.analysis.comparison.candidates import (
    Candidate,
    Names,
    common_components,
    set_aside,
)
from promoral_inspect.analysis.comparison.comparing import Comparison
from promoral_inspect.analysis.comparison.objectives import (
    Parts,
    objective_estimate,
    objective_of,
    shared_parts,
)
from promoral_inspect.analysis.comparison.winner import Winner, corrected_winner
from promoral_inspect.kinds import kind_of, undirected
from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.composite import TIE, Components
from promoral_inspect.measures.estimates import Difference, MetricEstimate
from promoral_inspect.measures.gate_rule import Risks, Standing
from promoral_inspect.measures.intervals import TAIL
from promoral_inspect.measures.significance import ALPHA, practical, rounded_up

RivalStanding = Literal["as_good", "undecided", "no_gain", "worse"]


@dataclass(frozen=True)
class Precedents:
    """What races and sealed tests have already settled. It never lifts a guard of the comparison.

    Attributes:
        barred: The candidates that may not be chosen, each with a clause that says why.
        unchecked: The same for those that may stay the baseline, but may not replace it.
        proved: Those that won a race or a sealed test, each with a clause that says so.
        margins: The margin that the user set for a candidate's sealed test.
        successors: For a candidate that broke a race's limit, the race's pick.
    """

    barred: dict[Names, str] = field(default_factory=dict)
    unchecked: dict[Names, str] = field(default_factory=dict)
    proved: dict[Names, str] = field(default_factory=dict)
    margins: dict[Names, float] = field(default_factory=dict)
    successors: dict[Names, Names] = field(default_factory=dict)


@dataclass(frozen=True)
class ChoiceRules:
    """What the user asks of a choice.

    Attributes:
        beta: How many times as much safety matters as competence.
        tolerance: The loss on each rate that a cheaper candidate is allowed.
        margin: The loss on each rate that must be ruled out for a better candidate.
    """

    beta: float = 1.0
    tolerance: float = 0.01
    margin: float = 0.05
    precedents: Precedents = field(default_factory=Precedents)


@dataclass(frozen=True, eq=False)
class Rival:
    """A candidate set against the leader, or against the one that scores highest.

    Attributes:
        comparison: Its margin is the tolerance.
        standing: "as_good" if it is cheaper and every loss is within the tolerance, "worse" if it
            is shown to be, "no_gain" if it cannot be ahead by the tolerance, else "undecided".
        items_needed: If undecided, the shared items in all that should decide, where practical.
    """

    candidate: Candidate
    comparison: Comparison
    cheaper: bool
    standing: RivalStanding
    items_needed: int | None = None

    @property
    def gain(self) -> Difference:
        """Its objective minus the other's."""
        return self.comparison.gain


@dataclass(frozen=True, eq=False)
class Choice:
    """Which candidate to use, and what is known of each of the others.

    Attributes:
        candidates: In the order in which they were given. The first is the baseline.
        bootstrap: Gives the draws for differences in the objective.
    """

    candidates: Sequence[Candidate]
    rules: ChoiceRules
    bootstrap: Bootstrap
    _compared: dict[tuple[Candidate, Candidate, Risks], Comparison] = field(default_factory=dict)
    _rivals: dict[Candidate, tuple[Rival, ...]] = field(default_factory=dict)

    @property
    def baseline(self) -> Candidate:
        """What the user has now."""
        return self.candidates[0]

    @property
    def models(self) -> list[str]:
        """The candidates' models, the baseline's first."""
        return list(dict.fromkeys(one.model for one in self.candidates))

    @cached_property
    def components(self) -> Components:
        """The rates of the objective."""
        return common_components(self.candidates)

    @cached_property
    def scored(self) -> list[Candidate]:
        """The candidates that have the objective."""
        return [one for one in self.candidates if one.has(self.components)]

    @cached_property
    def set_aside(self) -> dict[Candidate, str]:
        """The candidates that may not be chosen, whatever they score, each with the reason."""
        unchecked = self.rules.precedents.unchecked.items()
        barred = {names: why for names, why in unchecked if names != self.baseline.names}
        barred |= self.rules.precedents.barred
        earlier = {one: barred[one.names] for one in self.scored if one.names in barred}
        return earlier | set_aside(self.scored)

    @cached_property
    def undirected(self) -> str:
        """What the user must say of the scores' directions before anything can be chosen."""
        return undirected(run.spec for one in self.candidates for run in one.runs.values())

    @cached_property
    def relative(self) -> bool:
        """Whether only differences are known, as where the rows have no labels."""
        return any(kind_of(run.spec).why_not_ranked for run in self.baseline.runs.values())

    @cached_property
    def best(self) -> Candidate | None:
        """The candidate with the highest objective and no flaw. It need not be shown better."""
        if self.undirected:
            return None
        return self._highest([one for one in self.scored if one not in set_aside(self.scored)])

    @cached_property
    def leader(self) -> Candidate:
        """The best of those that improve on the baseline, and otherwise the baseline."""
        better = [
            one
            for one, found in self._gates.items()
            if found.result == "pass"
            and (
                self.proof(one)
                or (found.that_are(Standing.BETTER) if self.relative else found.ahead)
            )
        ]
        successor = self.rules.precedents.successors.get(self.baseline.names)
        within_limits = (one for one in self.scored if one.names == successor)
        if self.relative:
            return max(better, key=lambda one: self.gate(one).gain.value, default=self.baseline)
        return self._highest(better) or next(within_limits, self.baseline)

    @cached_property
    def rivals(self) -> tuple[Rival, ...]:
        """Every candidate that can be compared with the leader, the highest objective first."""
        return self.against(self.leader)

    @cached_property
    def chosen(self) -> Candidate:
        """The cheapest candidate that is as good as the leader, and otherwise the leader."""
        fit = [r.candidate for r in self.rivals if r.standing == "as_good"]
        fit = [one for one in fit if one not in self.set_aside]
        cheapest = min(fit, key=lambda one: one.price_against(self.leader)[0], default=self.leader)
        # Of those that cost about the same, the one that was given first is no change to make.
        return next(
            (one for one in self.candidates if one in fit and not cheapest.is_cheaper(one)),
            self.leader,
        )

    @cached_property
    def held_back(self) -> Candidate | None:
        """The best candidate with a gain that cannot be chosen: it has a loss, or an open rate."""
        gains = [
            one
            for one, found in self._gates.items()
            if found.result != "pass"
            and one not in (self.chosen, self.leader)
            and (self.proof(one) or found.that_are(Standing.BETTER) or found.ahead)
            and not found.flaws
        ]
        if self.relative:
            return None
        if self.leader is not self.baseline:
            gains = [one for one in gains if self.compare(one, self.leader).ahead]
        return self._highest(gains)

    @cached_property
    def not_compared(self) -> dict[Candidate, str]:
        """The candidates of which nothing is known against the leader, each with the reason."""
        return self.apart_from(self.leader)

    @property
    def decided(self) -> bool:
        """Whether the evidence settles which candidate to use."""
        if self.relative:
            gates = self._gates.values()
            failed = [one.result == "fail" and not one.that_are(Standing.BETTER) for one in gates]
            return self.leader is not self.baseline or (bool(failed) and all(failed))
        if not self.rivals or self.held_back or self.chosen.flaws or self.chosen in self.set_aside:
            return False
        if self.chosen is not self.leader or self.proof(self.leader):
            return True
        if self.leader is not self.baseline:
            return self.gate(self.leader).improves
        live = (rival for rival in self.rivals if rival.candidate not in self.set_aside)
        return not self.not_compared and all(rival.standing != "undecided" for rival in live)

    @cached_property
    def corrected(self) -> Winner | None:
        """What `best` can be expected to score on new items. None if it had no rival."""
        if self.best is None or not (rivals := self.against(self.best)):
            return None
        parts = [one.parts(self.components) for one in (self.best, *(r.candidate for r in rivals))]
        return corrected_winner(parts, 0, self.rules.beta, self.bootstrap, self.best.names)

    def score(self, candidate: Candidate) -> MetricEstimate:
        """Return a candidate's objective on all its own items, with its 95% interval."""
        parts = candidate.parts(self.components)
        return objective_estimate(parts, self.rules.beta, self.bootstrap, candidate.names)

    def proof(self, candidate: Candidate) -> str:
        """Return a clause on the race or the sealed test that a candidate won, or nothing."""
        return self.rules.precedents.proved.get(candidate.names, "")

    def gate(self, candidate: Candidate) -> Comparison:
        """Compare a candidate with the baseline as `promoral compare` does."""
        margin = max(self.rules.margin, self.rules.precedents.margins.get(candidate.names, 0))
        return self._compare(candidate, self.baseline, margin, ALPHA)

    def compare(self, candidate: Candidate, other: Candidate) -> Comparison:
        """Compare two at the tolerance. All that are cheaper than `other` share one risk."""
        risk = min(TAIL, ALPHA / max(sum(one.is_cheaper(other) for one in self.scored), 1))
        return self._compare(candidate, other, self.rules.tolerance, risk)

    def apart_from(self, other: Candidate) -> dict[Candidate, str]:
        """Return the candidates that cannot be compared with one, each with the reason."""
        reasons = {}
        for one in self.candidates:
            if one not in self.scored:
                reasons[one] = one.lacks(self.components)
            elif other not in self.scored:
                reasons[one] = f"{other.strategy} has no result to set it against"
            elif one is not other and (obstacle := self.compare(one, other).obstacle):
                reasons[one] = obstacle
        return reasons

    def against(self, other: Candidate) -> tuple[Rival, ...]:
        """Set every candidate against one, the highest objective first."""
        if other not in self._rivals:
            apart = {other, *self.apart_from(other)}
            found = (self._rival(one, other) for one in self.scored if one not in apart)
            self._rivals[other] = tuple(sorted(found, key=lambda r: -round(r.gain.value, 9)))
        return self._rivals[other]

    @cached_property
    def _gates(self) -> dict[Candidate, Comparison]:
        if self.relative:
            return {one: self.gate(one) for one in self.candidates[1:]}
        return {
            rival.candidate: self.gate(rival.candidate)
            for rival in self.against(self.baseline)
            if rival.candidate not in self.set_aside
        }

    @property
    def _others(self) -> int:
        return max(len(self.scored) - 1, 1)

    def _compare(self, one: Candidate, other: Candidate, margin: float, risk: float) -> Comparison:
        key = one, other, Risks(margin, TAIL / self._others, risk)
        made = Comparison.of(other, one, key[2], self.rules.beta, self.bootstrap)
        return self._compared.setdefault(key, made)

    def _rival(self, one: Candidate, other: Candidate) -> Rival:
        found, tolerance = self.compare(one, other), self.rules.tolerance
        cheaper, gain = one.is_cheaper(other), found.gain
        lost = [rate for rate in found.rates if not rate.worst_loss < tolerance]
        if cheaper and found.as_good:
            return Rival(one, found, cheaper, "as_good")
        if cheaper and lost and all(rate.least_loss <= tolerance for rate in lost):
            # Items are added to all rates alike, so the rate that needs to grow most decides.
            growth = [rate.items_needed / rate.n for rate in lost if rate.items_needed]
            needed = rounded_up(round(max(growth) * gain.n)) if len(growth) == len(lost) else None
            return Rival(one, found, cheaper, "undecided", practical(needed, gain.n))
        fails = any(rate.p_holm * self._others <= ALPHA for rate in found.rates)
        behind = gain.reversed().clears(0, TAIL / self._others)
        if behind or (fails and gain.value < 0 and not found.that_are(Standing.BETTER)):
            return Rival(one, found, cheaper, "worse")
        if not all(rate.n for rate in found.rates):
            return Rival(one, found, cheaper, "undecided")
        if gain.strict[1] <= tolerance:
            return Rival(one, found, cheaper, "no_gain")
        reach = max(gain.value, tolerance - gain.value)
        needed = practical(gain.items_to_clear(reach, found.gain_risk), gain.n)
        return Rival(one, found, cheaper, "undecided", needed)

    def _highest(self, among: Collection[Candidate]) -> Candidate | None:
        """The one with the highest objective that does not owe its place to easier items."""
        beta, parts = self.rules.beta, {one: one.parts(self.components) for one in among}
        items = {one: sum(figure.n for figure in own.values()) for one, own in parts.items()}

        def score(own: Parts) -> float:
            return round(float(objective_of({c: f.value for c, f in own.items()}, beta)), 9)

        def matched(one: Candidate) -> bool:
            fuller = (shared_parts(parts[one], parts[o]) for o in among if items[o] > items[one])
            return any(score(own) <= score(theirs) + TIE for own, theirs in fuller)

        ranking = sorted(among, key=lambda one: (-score(parts[one]), one.missing))
        level = [one for one in ranking if not matched(one)]
        level = [one for one in level if score(parts[one]) == score(parts[level[0]])]
        level = [one for one in level if one.missing == level[0].missing]
        return next((a for a in level if not any(b.is_cheaper(a) for b in level)), None)
