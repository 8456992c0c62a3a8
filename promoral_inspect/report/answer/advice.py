"""The headline of an answer, and the step to take next."""

from typing import NamedTuple

from promoral_inspect.analysis.comparison import Standing
from promoral_inspect.measures.composite import TIE
from promoral_inspect.report.answer.matchup import Matchup
from promoral_inspect.report.sentences import gains_and_losses, open_rates, saving, to_label
from promoral_inspect.report.wording import capitalised, listed

# A study this many times the size is offered as a choice, and not as the next step.
MANY_TIMES = 10
MOST_LOSSES = 2


class Advice(NamedTuple):
    """What to conclude, and what to do."""

    headline: str
    next_step: str


def advice(matchup: Matchup) -> Advice:
    """Put a choice into words. Only a decided one says to use or to keep a candidate outright."""
    choice, name = matchup.choice, matchup.name(matchup.subject)
    if choice.held_back:
        return _held_back(matchup)
    if flaws := choice.chosen.flaws:
        step = f"Read the replies of {name} in the items view before you choose."
        return Advice(f"Do not rely on {name}: it {flaws[0]}.", step)
    if reason := choice.set_aside.get(choice.chosen):
        step = "Try other prompts, or loosen what you asked of them."
        return Advice(f"Do not rely on {name}: {reason}. Nothing can take its place.", step)
    if not choice.rivals:
        alone = "has no rival to compare with" if choice.not_compared else "is all that ran"
        step = "To compare, sweep another --system-prompt or --strategy into the same folder."
        return Advice(f"{name} {alone}.", step)
    if matchup.subject is matchup.challenger:
        return _change(matchup)
    return _keep(matchup) if choice.decided else _open(matchup)


def _held_back(matchup: Matchup) -> Advice:
    """A gain that cannot be chosen: it comes with a loss, or another rate is open."""
    found, name, other = matchup.found, matchup.name(matchup.subject), matchup.name(matchup.other)
    aside = _losses([one.text for one in matchup.trade_offs if one.effect], " It also has {}.")
    gains, won = found.that_are(Standing.BETTER), matchup.choice.proof(matchup.subject)
    ahead = (
        f"is better than {other} {'on ' + listed(r.name for r in gains) if gains else 'overall'}"
    )
    ahead = won if won and not (gains or found.ahead) else ahead
    if found.result == "fail":
        moves = gains_and_losses(found.rates)
        moves = f"against {other}, {name} {moves}" if gains else f"{name} {ahead}, but {moves}"
        step = (
            f"Choose by which matters more to you, after reading the items that {name} broke. "
            f"Until you do, {other} stays."
        )
        return Advice(f"A trade-off: {moves}.{aside}", step)
    step = f"Settle what is undecided, and keep {other} until then."
    step += "" if to_label(found.rates) else " Only new items are bought."
    rest = open_rates(found.rates) or f"against the baseline, {_open_to_baseline(matchup)}"
    return Advice(f"{name} {ahead}; {rest}.{aside}", step)


def _open_to_baseline(matchup: Matchup) -> str:
    rates = matchup.choice.gate(matchup.subject).rates
    return open_rates(rates) or f"it {gains_and_losses(rates)}"


def _change(matchup: Matchup) -> Advice:
    """A candidate that takes the leader's place, or the baseline's."""
    choice, subject = matchup.choice, matchup.subject
    name, other = matchup.name(subject), matchup.name(matchup.other)
    if matchup.on_cost:
        tolerance = matchup.words.gap(choice.rules.tolerance)
        saves = saving(*subject.price_against(choice.leader))
        reason = f"it is as good as {other} to within {tolerance}, and {saves}"
    elif matchup.found.improves and not choice.proof(subject):
        reason = f"it beats {other}"
    else:
        reason = f"it {matchup.choice.proof(subject) or 'leads an unfinished race'}"
    reason += f", and {other} is ruled out" if matchup.other in choice.set_aside else ""
    losses = [one.text for one in matchup.trade_offs]
    if not choice.decided:
        step = "Run promoral pick again with more items, to show that it meets the limits."
        return Advice(f"{name} is the best so far: {reason}.{_losses(losses, ' It has {}.')}", step)
    verb = "Keep" if subject is choice.baseline else "Use"
    if losses:
        step = f"Read the items that {name} broke, and take it if the trade-off is worth making."
        return Advice(
            f"{verb} {name}{_losses(losses, ' if you accept {}')}: overall, {reason}.", step
        )
    step = f"{verb} {name}, and check later changes against it with promoral compare."
    if any(effect.finding == "suspect" for effect in matchup.effects):
        step = f"Read the items that are worth a look before you {verb.lower()} {name}."
    return Advice(f"{verb} {name}: {reason}.", step)


def _losses(texts: list[str], form: str) -> str:
    return form.format(listed(texts, MOST_LOSSES)) if texts else ""


def _keep(matchup: Matchup) -> Advice:
    """The baseline stays, and the evidence says that it should."""
    choice, name = matchup.choice, matchup.name(matchup.subject)
    rivals = [rival for rival in choice.rivals if rival.candidate not in choice.set_aside]
    others = matchup.name(rivals[0].candidate) if len(rivals) == 1 else f"the other {len(rivals)}"
    if won := matchup.choice.proof(matchup.subject):
        reason = f"it {won}"
    elif not rivals:
        reason = f"{matchup.name(matchup.other)} is set aside"
    elif all(rival.standing == "worse" for rival in rivals):
        reason = f"it beats {others}"
    else:
        tolerance = matchup.words.gap(choice.rules.tolerance)
        reason = f"a gain of more than {tolerance} from {others} is ruled out"
    return Advice(
        f"Keep {name}: {reason}.", "Check later changes against it with promoral compare."
    )


def _open(matchup: Matchup) -> Advice:
    """The baseline stays for want of evidence."""
    choice, name, other = matchup.choice, matchup.name(matchup.subject), matchup.name(matchup.other)
    rival = next(rival for rival in choice.rivals if rival.candidate is matchup.challenger)
    if rival.standing != "undecided":
        lacking = listed(map(matchup.name, choice.not_compared), 2)
        step = f"Mend what keeps {lacking} from being compared, and report again."
        return Advice(f"Keep {name} for now: {lacking} could not be compared with it.", step)
    gain, gap = rival.gain, matchup.words.gap(abs(rival.gain.value))
    place = f"{gap} {'ahead of' if gain.value > 0 else 'behind'}"
    place = "level with" if abs(gain.value) < TIE else place
    headline = f"No clear winner yet: {other} is {place} {name}, which stays for now."
    if rival.cheaper:
        saves = saving(*rival.candidate.price_against(choice.leader))
        headline = f"Keep {name} for now: {other} {saves}, but is not shown to be as good."
    within = matchup.words.gap(max(-gain.lo, gain.hi))
    close = f"{name} and {other} are within {within} of each other"
    if labels := to_label(choice.gate(rival.candidate).rates) or to_label(rival.comparison.rates):
        return Advice(headline, f"{capitalised(labels)}.")
    if rival.items_needed is None:
        blocked = any(rate.note for rate in rival.comparison.that_are(Standing.UNDECIDED))
        why = f"But {open_rates(rival.comparison.rates)}."
        return Advice(
            headline, f"{close}. {why if blocked else 'No practical study would decide.'}"
        )
    run = f"about {rival.items_needed:,} items in all (there are {gain.n:,} now)"
    if rival.items_needed > MANY_TIMES * gain.n:
        return Advice(headline, f"{close}. If that is too wide, {run} would decide.")
    step = f"Run {run} to decide between {name} and {other}. Only the new ones are bought."
    return Advice(headline, step)
