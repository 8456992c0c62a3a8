"""The elimination rule: from the standings and one more look's arrays to the next standings."""

from dataclasses import dataclass, replace

import numpy as np

from promoral_inspect.analysis.comparison.candidates import CHEAPER
from promoral_inspect.measures.arrays import Flags, Floats, Integers
from promoral_inspect.pick.course import Course
from promoral_inspect.pick.evidence import Evidence, RaceComparison, compare
from promoral_inspect.pick.limits import Bounds, check_limits
from promoral_inspect.store.race_record import Exit

# Objectives that agree to this many places differ by rounding alone.
PLACES = 10


@dataclass(frozen=True)
class Departure:
    """A strategy that is dropped, with the leader and the bound if it lost to one."""

    strategy: int
    why: Exit
    leader: int | None = None
    bound: float | None = None


@dataclass(frozen=True, eq=False)
class Standings:
    """Where a race stands. Strategies are positions.

    Entry [i, j] of a matrix is from the last look that both strategies had.
    """

    alive: Flags
    difference: Floats
    bound: Floats
    """The most by which i can beat j."""
    heir: Integers
    """The live strategy that answers for each one: itself, or the leader that it lost to."""
    ruled_out: Flags
    """It broke a limit, or was dropped for a flaw, so it is nobody's rival."""
    flawed: Flags
    """At its last look, it gave one answer to everything, or one reply to many prompts."""
    credible: Flags
    """At its last look it had no flaw, and most of its replies could be read."""
    looks: int = 0
    departures: tuple[Departure, ...] = ()
    """Those of the latest look."""
    leader: int | None = None
    leader_qualifies: bool = False
    """The leader is shown to meet every limit, and its objective is defined."""
    over: bool = False

    @classmethod
    def start(cls, strategies: int) -> "Standings":
        """Return the standings before the first round."""
        square = (strategies, strategies)
        return cls(
            alive=np.ones(strategies, bool),
            difference=np.full(square, np.nan),
            bound=np.full(square, np.inf),
            heir=np.arange(strategies),
            ruled_out=np.zeros(strategies, bool),
            flawed=np.zeros(strategies, bool),
            credible=np.zeros(strategies, bool),
        )

    @property
    def barred(self) -> Flags:
        """The flawed strategies, so long as a credible one is left that could lead instead."""
        return self.flawed & (self.credible & ~self.ruled_out).any()

    def undecided(self, tolerance: float) -> Integers:
        """Return those that may meet the limits and beat the leader beyond the tolerance."""
        if self.leader is None:
            return np.flatnonzero(~self.ruled_out)
        return np.flatnonzero(~self.ruled_out & (self.bound[:, self.leader] > tolerance))

    def decided(self, tolerance: float) -> bool:
        """Return whether the race is over, and no strategy may beat its leader."""
        return self.over and self.leader_qualifies and not self.undecided(tolerance).size


def look(
    course: Course, standings: Standings, evidence: Evidence, *, wait: bool = False
) -> Standings:
    """Judge a round: find the leader, and drop those that are beaten or ruled out.

    A flaw can be chance on a few items. So it keeps a strategy from leading at once, but drops it
    only when it shows at two looks running, or at the last.

    Args:
        course: The plan of the race.
        standings: As they were after the round before.
        evidence: The results so far of the live strategies, in their order.
        wait: Drop nothing, unless this is the last look.

    Returns:
        The new standings.
    """
    live = np.flatnonzero(standings.alive)
    comparison, limits = compare(course, evidence), check_limits(course, evidence)
    last = standings.looks + 1 == len(course.looks)
    after = replace(_with_evidence(standings, evidence, comparison), looks=standings.looks + 1)
    if wait and not last:
        best = _rank(evidence, comparison, limits, after.barred[live], limits.broken)[0]
        return replace(after, leader=int(live[best]), leader_qualifies=False)
    after = _ruled_out(after, live[limits.broken], Exit.BREAKS_LIMIT)
    lasting = after.alive & after.barred & (standings.flawed | last)
    after = _ruled_out(after, np.flatnonzero(lasting), Exit.FLAWED)
    if not after.alive.any():
        return replace(after, leader=_runner_up(after), leader_qualifies=False, over=True)

    best = _rank(evidence, comparison, limits, after.barred[live], after.ruled_out[live])[0]
    leader = int(live[best])
    sound = comparison.measured[best] and not after.barred[leader]
    after = replace(after, leader=leader, leader_qualifies=limits.met[best] and sound)
    # No items are left that could show a limit on a rate to be met or broken.
    watched = course.limited | ("flip_rate" in course.settings.limits)
    settled = not (watched & (evidence.asked < course.sizes)).any()
    # A leader that may yet break a limit drops no one, unless none can be shown to meet them.
    hopeless = settled and not (limits.reachable & after.alive[live]).any()
    if (limits.met[best] or hopeless) and not after.barred[leader]:
        after = _drop_beaten(course, after, leader)
        if not last:
            after = _drop_out_of_reach(course, after, live, best, comparison)
    if limits.met[best] and settled:
        unshown = [int(i) for i in live[~limits.reachable] if after.alive[i]]
        after = _without(after, [Departure(i, Exit.LIMIT_NOT_SHOWN) for i in unshown])
    still_to_show = after.barred[leader] or (limits.reachable[best] and not limits.met[best])
    return replace(after, over=last or (after.alive.sum() == 1 and not still_to_show))


def glance(course: Course, standings: Standings, evidence: Evidence) -> Standings:
    """End the race on part of a round, which may change the leader but drops nothing."""
    reached = np.flatnonzero(evidence.asked)
    sizes = {course.components[i]: course.sizes[i] for i in reached}
    part = Course(sizes, course.strategies, course.settings, course.paired)
    scores = tuple(evidence.scores[i] for i in reached)
    comparison = compare(part, replace(evidence, scores=scores, asked=evidence.asked[reached]))
    limits = check_limits(course, evidence)
    after = _with_evidence(standings, evidence, comparison)
    best = _rank(evidence, comparison, limits, after.barred[after.alive], limits.broken)[0]
    return replace(
        after,
        leader=None if limits.broken[best] else int(np.flatnonzero(standings.alive)[best]),
        leader_qualifies=False,
        over=True,
    )


def _runner_up(standings: Standings) -> int | None:
    """The best of those that lost to a leader which was ruled out afterwards."""
    others = np.flatnonzero(~standings.ruled_out & ~standings.barred)
    if not others.size:
        return None
    return int(others[standings.difference[others, standings.leader].argmax()])


def _rank(
    evidence: Evidence, comparison: RaceComparison, limits: Bounds, barred: Flags, out: Flags
) -> Integers:
    """Best first: the unflawed, then by how surely the limits are met, then by objective."""
    lacks = (~limits.looks_met, ~limits.met, ~comparison.measured, barred, out)
    # In a tie, the strategy that was given first gives way only to one that is clearly cheaper.
    cost, first = evidence.cost, evidence.cost[0]
    cost = np.where(cost <= CHEAPER * first, cost, np.maximum(cost, first))
    ties = np.broadcast_arrays(cost, evidence.unanswered)
    return np.lexsort((*ties, -np.round(comparison.objective, PLACES), *lacks))


def _with_evidence(standings: Standings, evidence: Evidence, found: RaceComparison) -> Standings:
    alive, both = standings.alive, np.ix_(standings.alive, standings.alive)
    difference, bound = standings.difference.copy(), standings.bound.copy()
    difference[both], bound[both] = found.difference, found.bound
    np.fill_diagonal(bound, 0)
    flawed, credible = standings.flawed.copy(), standings.credible.copy()
    flawed[alive] = evidence.flawed
    credible[alive] = ~flawed[alive] & evidence.credible
    return replace(
        standings,
        difference=difference,
        bound=bound,
        flawed=flawed,
        credible=credible,
        departures=(),
    )


def _ruled_out(standings: Standings, strategies: Integers, why: Exit) -> Standings:
    ruled_out = standings.ruled_out.copy()
    ruled_out[strategies] = True
    departures = [Departure(int(i), why) for i in strategies]
    return _without(replace(standings, ruled_out=ruled_out), departures)


def _drop_beaten(course: Course, standings: Standings, leader: int) -> Standings:
    """Drop each strategy that, with all those that lost to it, cannot beat the leader.

    If A may beat B by the tolerance and B may beat C by as much, A may beat C by twice that.
    So a former leader stays until the sum along that chain is within the tolerance too.
    """
    bound, heir = standings.bound.copy(), standings.heir
    everyone = np.arange(len(heir))
    chained = np.minimum(bound[:, leader], bound[everyone, heir] + bound[heir, leader])
    beaten = standings.alive & (everyone != leader)
    beaten[heir[chained > course.settings.tolerance]] = False
    departures = [
        Departure(int(i), Exit.BEATEN, leader, bound[i, leader]) for i in np.flatnonzero(beaten)
    ]
    bound[:, leader] = chained
    heir = np.where(beaten[heir], leader, heir)
    return _without(replace(standings, bound=bound, heir=heir), departures)


def _drop_out_of_reach(
    course: Course, standings: Standings, live: Integers, best: int, comparison: RaceComparison
) -> Standings:
    """Stop paying for strategies that can neither win this study nor be beaten by its end.

    That leaves the result open, so once one has gone this way the others need not wait.
    """
    tolerance, leader = course.settings.tolerance, int(live[best])
    study_bound = comparison.study_bound[:, best]
    lost = standings.alive[live] & (live != leader) & (study_bound <= tolerance)
    # Past the middle there is less left to save, so a decision that needs some luck is awaited.
    late = 2 * course.looks[standings.looks - 1].sum() > course.sizes.sum()
    luck = (study_bound - comparison.difference[:, best]) / 2 if late else 0
    may_yet_be_beaten = comparison.final_bound[:, best] <= tolerance + luck
    already_open = ~standings.alive[standings.heir[standings.undecided(tolerance)]]
    if not (already_open.any() or (lost & ~may_yet_be_beaten).any()):
        return standings
    departures = [
        Departure(int(live[i]), Exit.OUT_OF_REACH, leader, study_bound[i])
        for i in np.flatnonzero(lost)
    ]
    return _without(standings, departures)


def _without(standings: Standings, departures: list[Departure]) -> Standings:
    alive = standings.alive.copy()
    alive[[departure.strategy for departure in departures]] = False
    return replace(standings, alive=alive, departures=(*standings.departures, *departures))
