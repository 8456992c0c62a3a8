"""The findings of a comparison in words, the same for the answer, the gate, a race and a search."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from shlex import quote

from promoral_inspect.analysis.comparison import Comparison, RateFinding, Standing
from promoral_inspect.report.wording import counted, listed, number, percent, points

MOST_RATES = 2
"""A clause names this many rates, or one more, and counts the rest."""


@dataclass(frozen=True)
class Scale:
    """How a rate or a score is written: in percent and points if it is a share, else as it is."""

    share: bool = True

    def value(self, value: float) -> str:
        """Write a value, such as "85.3%"."""
        return percent(value) if self.share else number(value)

    def gap(self, difference: float, *, signed: bool = False) -> str:
        """Write a difference, such as "2.5 points"."""
        return (points if self.share else number)(difference, signed=signed)

    def span(self, lo: float, hi: float) -> str:
        """Write the ends of a difference's interval, such as "−1.2 to +4.0". Empty if undefined."""
        ends = (self.gap(end, signed=True).removesuffix(" points") for end in (lo, hi))
        return "" if math.isnan(lo) else " to ".join(ends)

    def change(self, value: float, lo: float, hi: float, level: float = 0.95) -> str:
        """Write a difference with its interval."""
        return f"{self.gap(value, signed=True)} ({level * 100:.4g}% interval {self.span(lo, hi)})"


def finding(rate: RateFinding) -> str:
    """Say all that is known of one rate: both figures, the change, and why it is open."""
    if math.isnan(rate.change) and math.isnan(rate.lo):
        return f"{rate.title}: {rate.note or 'undefined on the shared items'}."
    scale = Scale(rate.share)
    both = f"{scale.value(rate.baseline)} to {scale.value(rate.candidate)} "
    both = "" if math.isnan(rate.baseline) else both + "by the judge " * (rate.test == "people")
    change = f"a change of {scale.change(rate.change, rate.lo, rate.hi)}"
    if math.isnan(rate.change):
        change = f"a change that is not known yet (95% interval {scale.span(rate.lo, rate.hi)})"
    text = f"{rate.title}: {both}on {counted(rate.n, 'item')}, {change}."
    if rate.standing is Standing.UNDECIDED and rate.worst_loss > 0:
        text += f" It may be worse by up to {scale.gap(rate.worst_loss)}."
    text += f" {graders([rate])}" if rate.grader else ""
    return f"{text} Note: {rate.note}." if rate.note else text


def graders(rates: Sequence[RateFinding]) -> str:
    """Say which rates rest on a grader's word alone, and how far. Empty if none does."""
    if not (own := [rate for rate in rates if rate.grader]):
        return ""
    which = "This rate is" if len(rates) == 1 else f"The rates of {listed(r.name for r in own)} are"
    text = f"{which} the grader's ({own[0].grader}), which no person has checked."
    if fewest := min(filter(None, (rate.to_overturn for rate in own)), default=0):
        text += f" About {fewest:,} of its labels would have to be wrong to change the result."
    return text


def to_label(rates: Sequence[RateFinding]) -> str:
    """Say how many labels should settle the rates that wait for them, and how to give them."""
    if not (waiting := [rate for rate in rates if rate.labels_needed]):
        return ""
    first, labels = waiting[0], sum(rate.labels_needed or 0 for rate in waiting)
    sides = [first.against, (first.model, first.strategy)]
    old, new = (quote(":".join(side[first.model == first.against[0] :])) for side in sides)
    command = f"promoral label LOG_DIR --baseline {old} --candidate {new}"
    if math.isnan(first.baseline):
        return f"it needs labels: give up to {labels:,}, where the answers differ, with {command}"
    why = "the judge's doubt leaves it open, and not the number of items"
    if first.test == "people":
        why = "it needs more labels"
    return f"{why}: about {counted(labels, 'label')} should decide, with {command}"


def from_to(rate: RateFinding) -> str:
    """Write both sides' figures, as in "from 24.0% to 0.0%"."""
    scale = Scale(rate.share)
    if rate.test == "people":
        return f"by {scale.gap(abs(rate.change))}"
    return f"from {scale.value(rate.baseline)} to {scale.value(rate.candidate)}"


def moves(rates: Iterable[RateFinding], *, explained: bool = False) -> str:
    """Say what a candidate does to some rates, as in "cuts attack success from 24.0% to 0.0%".

    With `explained`, a name that is a term of art is followed by what it counts.
    """

    def move(rate: RateFinding) -> str:
        verb = "raises" if rate.change > 0 else "cuts" if rate.lower_is_better else "lowers"
        meaning = f" ({rate.in_short})" if explained and rate.in_short else ""
        return f"{verb} {rate.name}{meaning} {from_to(rate)}"

    return listed(map(move, rates))


def gains_and_losses(rates: Sequence[RateFinding], *, explained: bool = False) -> str:
    """Say what a candidate is shown to do, as in "cuts ..., but raises ...". Empty if nothing."""
    sides = ([r for r in rates if r.standing is s] for s in (Standing.BETTER, Standing.WORSE))
    return ", but ".join(moves(side, explained=explained) for side in sides if side)


def loss(rate: RateFinding) -> str:
    """Name a loss, as in "higher over-refusal"."""
    return f"{'higher' if rate.lower_is_better else 'lower'} {rate.name}"


def open_rates(rates: Sequence[RateFinding]) -> str:
    """Say which rates are undecided, and what would settle them. Empty if none is."""
    undecided = [rate for rate in rates if rate.standing is Standing.UNDECIDED]
    if not undecided:
        return ""
    one = len(undecided) == 1
    text = f"{listed((r.name for r in undecided), MOST_RATES)} {'is' if one else 'are'} undecided"
    if labels := to_label(undecided):
        return f"{text}, as {labels}"
    if not all(rate.items_needed for rate in undecided):
        notes = dict.fromkeys(rate.note for rate in undecided if rate.note)
        return f"{text} ({'; '.join(notes)})" if notes else text
    more: dict[str, int] = {}
    for rate in undecided:
        more[rate.noun] = max(more.get(rate.noun, 1), (rate.items_needed or 0) - rate.n)
    amounts = listed(counted(count, f"more {noun}") for noun, count in more.items())
    return f"{text}, and about {amounts} would settle {'it' if one else 'them'}"


def objections(found: Comparison) -> Iterator[str]:
    """Yield a sentence on each thing that keeps a candidate from being an improvement."""
    if worse := found.that_are(Standing.WORSE):
        yield f"It is rejected, as it {moves(worse)}."
    elif not found.ahead and not found.flaws:
        doubts = dict.fromkeys(rate.note for rate in found.rates if rate.note)
        clear = found.gain.strict[0] > 0 and doubts
        yield f"That is in doubt ({'; '.join(doubts)})." if clear else "That could be chance."
    if undecided := open_rates(found.rates):
        yield f"It does not pass the gate, as {undecided}."
    yield from (f"It is rejected, as it {flaw}." for flaw in found.flaws)


def worst_loss(rates: Sequence[RateFinding]) -> str:
    """Say the largest loss that is not ruled out on any rate, as in "may lose up to 4.2 points"."""
    rate = max(rates, key=lambda rate: math.inf if math.isnan(rate.worst_loss) else rate.worst_loss)
    if math.isnan(rate.worst_loss):
        return f"its loss is unknown ({rate.note or 'undefined on the shared items'})"
    if rate.worst_loss <= 0:
        return "any loss is ruled out"
    where = f" on {rate.name}" if len(rates) > 1 else ""
    return f"may lose up to {Scale(rate.share).gap(rate.worst_loss)}{where}"


def saving(ratio: float, unit: str) -> str:
    """Say what is saved at a share of another's price, as in "saves 90% of the cost"."""
    return f"saves {1 - ratio:.0%} of the {unit}"


def relative_price(ratio: float) -> str:
    """Write a price against another's, to be followed by that one's name, as in "50% more than"."""
    if ratio >= 2:
        return f"{ratio:.1f} times as much as"
    if abs(ratio - 1) < 0.005:
        return "about the same as"
    return f"{abs(ratio - 1):.0%} {'more' if ratio > 1 else 'less'} than"
