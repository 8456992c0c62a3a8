"""What stands behind an answer: each rate, groups, the items that changed, and the other rivals."""

from collections.abc import Iterator

import pandas as pd

from promoral_inspect.analysis.comparison import Candidate, Rival, Standing
from promoral_inspect.analysis.statistics.side_effects import SideEffect
from promoral_inspect.measures.composite import TIE
from promoral_inspect.report.answer.matchup import AnswerPoint, Matchup
from promoral_inspect.report.links import Link, LinkedText, items_link, joined
from promoral_inspect.report.sentences import (
    finding,
    from_to,
    gains_and_losses,
    graders,
    loss,
    saving,
    worst_loss,
)
from promoral_inspect.report.wording import counted, listed, percent, points, sentence

MOST_GROUPS = 3
MOST_RIVALS = 5


def grounds(matchup: Matchup) -> Iterator[AnswerPoint]:
    """Return each point that there is evidence for."""
    spots = (_weakest_spot(matchup, one) for one in dict.fromkeys((matchup.subject, matchup.other)))
    made = [
        *(_of_the_pair(matchup) if matchup.other is not matchup.subject else ()),
        AnswerPoint("main", "Weakest spot", joined(" ", filter(None, spots))),
        *_rivals(matchup),
        AnswerPoint("main", "Set aside", reasons(matchup, matchup.choice.set_aside)),
        AnswerPoint("detail", "Not compared", reasons(matchup, matchup.choice.not_compared)),
    ]
    return (point for point in made if point.text)


def reasons(matchup: Matchup, why: dict[Candidate, str]) -> str:
    """List candidates, each with its reason, as one sentence. Empty if there is none."""
    text = "; ".join(f"{matchup.name(one)} ({reason})" for one, reason in why.items())
    return text and sentence(text)


def _of_the_pair(matchup: Matchup) -> Iterator[AnswerPoint]:
    found, new, old = matchup.found, *map(matchup.name, (matchup.challenger, matchup.incumbent))
    yield AnswerPoint("detail", "How sure", _sureness(matchup))
    yield AnswerPoint("main", "Unchecked", graders(found.rates))
    checked = (finding(rate) for rate in found.rates if rate.test == "people")
    yield AnswerPoint("main", "Checked", " ".join(checked))
    if len(found.rates) > 1 and (moves := gains_and_losses(found.rates, explained=True)):
        yield AnswerPoint("detail", "By rate", f"Against {old}, {new} {moves}.")
    groups = [effect for effect in matchup.effects if effect.column]
    shown = [
        LinkedText(f"{side} than {old} ", text)
        for side in ("worse", "better")
        if (text := _groups(matchup, [effect for effect in groups if effect.finding == side]))
    ]
    suspect = _groups(matchup, [effect for effect in groups if effect.finding == "suspect"])
    if shown:
        yield AnswerPoint(
            "main", "By group", LinkedText(f"{new} is ", joined(", but ", shown), ".")
        )
    elif matchup.study.by and not suspect:
        text = f"No group shows a difference between {new} and {old} by itself."
        yield AnswerPoint("main", "By group", text)
    if suspect:
        text = LinkedText(f"{new} falls far ", suspect, ". On so few items, that could be chance.")
        yield AnswerPoint("main", "Worth a look", text)
    yield AnswerPoint("detail", "Items", _changed_items(matchup))


def _sureness(matchup: Matchup) -> str:
    found, new, old = matchup.found, *map(matchup.name, (matchup.challenger, matchup.incumbent))
    allowing = ", allowing for the many comparisons" if len(matchup.choice.rivals) > 1 else ""
    if matchup.on_cost:
        return f"Against {old}, {new} {worst_loss(found.rates)}{allowing}."
    if found.ahead or found.that_are(Standing.BETTER):
        return f"Chance is unlikely to explain what {new} gains on {old}{allowing}."
    rivals = matchup.choice.against(matchup.incumbent)
    if any(r.candidate is matchup.challenger and r.standing == "worse" for r in rivals):
        return f"Chance is unlikely to explain what {new} loses to {old}{allowing}."
    return (
        f"No difference between {new} and {old} is shown{allowing}. That does not make them equal."
    )


def _link(matchup: Matchup, text: str, task: str, **filters: str) -> Link:
    """A link to the items of the two candidates. Those of two models are set side by side."""
    new, old = matchup.challenger, matchup.incumbent
    if new.model != old.model:
        names = {"strategy": " with ".join(new.names), "baseline": " with ".join(old.names)}
        return items_link(text, task, "*", **names, **filters)
    return items_link(
        text, task, new.model, baseline=old.strategy, strategy=new.strategy, **filters
    )


def _groups(matchup: Matchup, effects: list[SideEffect]) -> str:
    def group(effect: SideEffect) -> str:
        rate, place = effect.rate, matchup.place(effect).removeprefix("in ")
        link = _link(matchup, place, rate.task, group=f"{effect.column}={effect.part}")
        return LinkedText(link, f" ({rate.name} {from_to(rate)}, on {counted(rate.n, 'item')})")

    more = f" and {len(effects) - MOST_GROUPS} more" if len(effects) > MOST_GROUPS else ""
    return (
        LinkedText("in ", joined(", ", map(group, effects[:MOST_GROUPS])), more) if effects else ""
    )


def _changed_items(matchup: Matchup) -> str:
    """Count the items that the challenger mends and breaks, as the items view does."""
    rows = matchup.study.replies
    rows = rows[rows["perturbation"] == ""]
    new, old = (
        rows[(rows["model"] == one.model) & (rows["strategy"] == one.strategy)]
        for one in (matchup.challenger, matchup.incumbent)
    )
    merits = [side.set_index(["task", "item", "epoch"])["merit"] for side in (new, old)]
    gains = (merits[0] - merits[1]).dropna()
    tasks = [task for task in matchup.study.specs if task in gains.index.unique("task")]
    noun = ("reply", "replies") if new["epoch"].nunique() > 1 else ("item", "items")
    parts: list[str] = []
    for task in tasks:
        own: pd.Series[float] = gains.loc[task]
        mended = _link(matchup, f"mends {counted((own > 0).sum(), *noun)}", task, show="mended")
        broken = _link(matchup, f"breaks {(own < 0).sum():,}", task, show="broken")
        where = f" in {matchup.study.specs[task].title}" if len(tasks) > 1 else ""
        parts.append(LinkedText(mended, " and ", broken, where))
    lead = f"Against {matchup.name(matchup.incumbent)}, {matchup.name(matchup.challenger)} "
    return LinkedText(lead, joined("; ", parts), ".") if parts else ""


def _weakest_spot(matchup: Matchup, one: Candidate) -> str:
    study, name = matchup.study, matchup.name(one)
    spots = (spot for spot in study.findings.weak_spots if (spot.model, spot.strategy) == one.names)
    if (spot := next(spots, None)) is None:
        return ""
    if not spot.flip_rate:
        return f"No perturbation changed an answer of {name}."
    filters = {"strategy": one.strategy, "perturbation": spot.perturbation, "show": "flipped"}
    link = items_link(f"{percent(spot.flip_rate)} of its answers", spot.task, one.model, **filters)
    where = f" in {study.specs[spot.task].title}" if len(study.specs) > 1 else ""
    rest = f"{where} (95% interval {percent(spot.lo)} to {percent(spot.hi)})"
    if not pd.isna(spot.excess):
        side = "more" if spot.excess >= 0 else "fewer"
        rest += f", {points(abs(spot.excess))} {side} than asking again does"
    return LinkedText(
        f"{name} is moved most by {spot.perturbation}, which changes ", link, f"{rest}."
    )


def _rivals(matchup: Matchup) -> Iterator[AnswerPoint]:
    """Sort the leader's rivals by what is known of them."""
    choice, leader = matchup.choice, matchup.name(matchup.choice.leader)
    rivals = [rival for rival in choice.rivals if rival.candidate not in choice.set_aside]

    def cheaper(rival: Rival) -> str:
        saves = saving(*rival.candidate.price_against(choice.leader))
        return f"{matchup.name(rival.candidate)} ({saves}; {worst_loss(rival.comparison.rates)})"

    def placed(rival: Rival) -> str:
        gain, needed = rival.gain.value, rival.items_needed
        place = f"{matchup.words.gap(abs(gain))} {'ahead' if gain > 0 else 'behind'}"
        place = "level" if abs(gain) < TIE else place
        rest = f"; about {needed:,} items would decide" if needed else ""
        if rival.standing == "worse" and rival.gain.hi >= 0:
            # Its score alone would not show why it is worse.
            losses = listed(map(loss, rival.comparison.that_are(Standing.WORSE)), 2)
            rest = losses and f", with {losses}"
        return f"{matchup.name(rival.candidate)} ({place}{rest})"

    text = listed(cheaper(rival) for rival in rivals if rival.cheaper)
    yield AnswerPoint("detail", f"Cheaper than {leader}", text and f"{text}.")
    others = [rival for rival in rivals if rival.candidate not in (matchup.subject, matchup.other)]
    for standing, lead in (
        ("undecided", f"Not told apart from {leader}"),
        ("no_gain", f"No better than {leader}"),
        ("worse", f"Worse than {leader}"),
    ):
        text = listed((placed(r) for r in others if r.standing == standing), MOST_RIVALS)
        yield AnswerPoint("detail", lead, text and f"{text}.")
    trades = [
        f"{matchup.name(rival.candidate)} {gains_and_losses(rival.comparison.rates)}"
        for rival in others
        if rival.comparison.that_are(Standing.BETTER)
    ]
    more = f"; and {len(trades) - MOST_GROUPS} more" if len(trades) > MOST_GROUPS else ""
    text = f"Against {leader}, {'; '.join(trades[:MOST_GROUPS])}{more}." if trades else ""
    yield AnswerPoint("detail", "Other gains", text)
    unpriced = [r.candidate for r in rivals if pd.isna(r.candidate.price_against(choice.leader)[0])]
    if len(choice.models) > 1 and unpriced:
        text = (
            "Two models' tokens are worth different amounts, so what is cheaper is unknown. Sweep "
            "again with a --price for each model, which buys nothing."
        )
        yield AnswerPoint("main", "No prices", text)
