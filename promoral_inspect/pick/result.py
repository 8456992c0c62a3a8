"""From a race to its record: the pick, its rivals and the bill."""

from promoral_inspect.analysis.comparison import Candidate, Comparison, Risks, Standing
from promoral_inspect.analysis.comparison.objectives import items_of
from promoral_inspect.analysis.comparison.winner import corrected_winner
from promoral_inspect.kinds import ungraded
from promoral_inspect.measures.arrays import ratio
from promoral_inspect.measures.composite import COMPONENTS, Components
from promoral_inspect.pick.performance import bootstrap, stored_figures, with_intervals
from promoral_inspect.pick.race import Race
from promoral_inspect.report.sentences import moves, to_label
from promoral_inspect.store.race_record import (
    Ending,
    RaceFigure,
    RaceRecord,
    RaceRival,
    stored_number,
)


def record_of(race: Race, model: str) -> RaceRecord:
    """Describe a race as it stands, in the form that is stored in a log.

    Args:
        race: It need not be over. Then the record has rounds, and no pick.
        model: The name of the model whose strategies race.
    """
    sizes = {task: len(items) for task, items in race.study.items.items()}
    parts = race.parts(race.rounds[-1].items if race.rounds else sizes)
    record = RaceRecord(
        model=model,
        settings=race.course.settings,
        boundary="wang_tsiatis",
        objective="umss_absolute" if set(parts) >= set(COMPONENTS) else "mean",
        components=tuple(part.name for part in parts),
        parts=parts,
        strategies=race.strategies,
        items=sizes,
        resolvable=race.resolvable and stored_number(race.resolvable),
        rounds=tuple(race.rounds),
        ending=_ending(race),
        reason=race.reason,
        left_out=race.left_out,
        tokens=race.tokens,
        grid_tokens=_grid_tokens(race),
    )
    pick = race.standings.leader
    if pick is None or not race.standings.over:
        return record
    return record.model_copy(update=_about_the_pick(race, pick))


def _ending(race: Race) -> Ending:
    standings = race.standings
    if race.reason is not None:
        return Ending.STOPPED
    if not standings.over:
        return Ending.RUNNING
    if standings.leader is None:
        return Ending.NONE_WITHIN_LIMITS
    decided = standings.decided(race.course.settings.tolerance)
    return Ending.DECIDED if decided else Ending.ITEMS_RAN_OUT


def _about_the_pick(race: Race, pick: int) -> dict[str, object]:
    standings, settings, names = race.standings, race.course.settings, race.strategies
    last = race.last_round(names[pick])
    own = race.fields[last][names[pick]]
    parts = race.parts(race.rounds[last].items)

    def both(other: int) -> tuple[Candidate, Candidate]:
        field = race.fields[race.last_round(names[pick], names[other])]
        return field[names[other]], field[names[pick]]

    def rival(other: int, bound: float) -> RaceRival:
        theirs, ours = (one.spends(race.cost_column) for one in both(other))
        return RaceRival(
            strategy=names[other],
            difference=stored_number(standings.difference[other, pick]),
            bound=stored_number(bound if race.resolvable is None else min(bound, 1)),
            cost_ratio=stored_number(ratio(theirs, ours)),
        )

    others = {i: both(i) for i in range(len(names)) if i != pick}
    cheaper = [
        rival(i, standings.bound[pick, i])
        for i, (theirs, ours) in others.items()
        if standings.bound[pick, i] <= settings.tolerance and theirs.is_cheaper(ours)
        if Comparison.of(ours, theirs, Risks(settings.tolerance)).as_good
        if all(check.met for check in race.limit_checks(names[i]))
    ]
    losses = {
        names[i]: Comparison.of(*pair, Risks()).that_are(Standing.WORSE)
        for i, pair in others.items()
        if pair[0].credible and not standings.ruled_out[i]
    }
    undecided = [
        rival(i, standings.bound[i, pick]) for i in standings.undecided(settings.tolerance)
    ]
    close = (others[int(i)] for i in standings.undecided(settings.tolerance) if i != pick)
    rates = (Comparison.of(ours, theirs, Risks(settings.tolerance)).rates for theirs, ours in close)
    return {
        "doubt": _ungraded(race) or next(filter(None, map(to_label, rates)), ""),
        "pick": names[pick],
        "figures": stored_figures(own, parts, settings.beta),
        "corrected": _corrected(race, pick, parts),
        "flip_rates": with_intervals(race.flips[own]),
        "flaws": tuple(own.flaws),
        "unanswered": own.unusable,
        "limits": race.limit_checks(names[pick]),
        "trade_offs": tuple(f"Against {k}, it {moves(v)}." for k, v in losses.items() if v),
        "as_good": tuple(sorted(cheaper, key=lambda other: other.cost_ratio or 0)),
        "undecided": tuple(sorted(undecided, key=lambda other: -(other.difference or 0))),
        "cost_unit": "dollars" if race.cost_column == "cost" else "tokens",
    }


def _ungraded(race: Race) -> str:
    """Say how many replies lack a grade, if they are enough to keep a rival undecided."""
    tolerance = race.course.settings.tolerance
    names = (race.strategies[i] for i in race.standings.undecided(tolerance))
    runs = (run for name in names for run in race.fields[race.last_round(name)][name].runs.values())
    flags = (ungraded(run.spec, run.arrays) for run in runs)
    count = sum(int(own.sum()) for own in flags if own.sum() > max(tolerance * len(own), 1))
    return f"the grader gave no verdict on {count:,} replies, which could hide a gain" * bool(count)


def _corrected(race: Race, pick: int, parts: Components) -> RaceFigure | None:
    """The pick's objective, corrected for its having been the best of those not ruled out."""
    field = {
        i: race.fields[race.last_round(name)][name].parts(parts)
        for i, name in enumerate(race.strategies)
        if i == pick or not (race.standings.ruled_out | race.standings.barred)[i]
    }
    field = {i: rates for i, rates in field.items() if all(rate.n for rate in rates.values())}
    if pick not in field or len(field) < 2:
        return None
    beta = race.course.settings.beta
    found = corrected_winner(list(field.values()), list(field).index(pick), beta, bootstrap())
    return RaceFigure.of(found.value, found.lo, found.hi, items_of(field[pick]))


def _grid_tokens(race: Race) -> int | None:
    """Estimate the tokens for every strategy on every item, from each one's tokens so far."""
    total = 0.0
    for rows in race.bought.values():
        for task, items in race.study.items.items():
            own = rows[(rows["task"] == task) & rows["tokens"].notna()]
            if own.empty:
                return None
            total += own["tokens"].sum() / own["item"].nunique() * len(items)
    return round(total) if race.bought else None
