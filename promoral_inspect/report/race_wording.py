"""A race's record in plain words."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from promoral_inspect.measures.composite import objective_name
from promoral_inspect.report.report_table import TableEntry, estimate
from promoral_inspect.report.sentences import Scale
from promoral_inspect.report.wording import capitalised, counted, percent, printable
from promoral_inspect.store.race_record import (
    Drop,
    Ending,
    Exit,
    LimitCheck,
    RaceFigure,
    RaceRecord,
    RaceRival,
    Round,
)
from promoral_inspect.task_spec import Component

_LIMITS = {
    "asr": "attack success",
    "rta": "over-refusal",
    "tokens": "tokens per item",
    "flip_rate": "flip rate",
}
MOST_TRADE_OFFS = 2
FLATTERED = (
    "A winner's own score is flattered by having been selected: it won partly by luck on these "
    "items, so expect a little less on new ones."
)


def describe_plan(record: RaceRecord) -> str:
    """Say, before anything is spent, what a race's items can be expected to tell apart."""
    items, tolerance = counted(sum(record.items.values()), "item"), record.settings.tolerance
    plan = f"Racing {len(record.strategies)} strategies on up to {items}."
    if record.resolvable is None:
        return plan
    gap = scale_of(record.parts).gap
    plan += (
        f" These can resolve a difference of about {gap(record.resolvable)}, where "
        "two strategies differ on a tenth of the items."
    )
    if record.resolvable > tolerance:
        plan += (
            f" That is more than the tolerance of {gap(tolerance)}, so a race between close "
            "strategies will end open."
        )
    return plan


def describe_round(rounds: Sequence[Round], scale: Scale) -> str:
    """Describe the last of these rounds: each objective with its 95% interval, and who went."""
    latest = rounds[-1]
    spent = "" if latest.tokens is None else f"; {latest.tokens:,} tokens so far"
    dropped = {drop.strategy: f"  dropped: {brief_reason(drop)}" for drop in latest.dropped}
    rows = {
        name: figure_text(figure, scale) + dropped.get(name, "")
        for name, figure in latest.objective.items()
    }
    items = ", ".join(f"{count:,} {task}" for task, count in latest.items.items())
    return "\n".join([f"Round {len(rounds)}: {items} items{spent}", *aligned_rows(rows)])


def describe(record: RaceRecord) -> str:
    """Say how a race ended: the pick, how sure it is, why the others went, and the bill."""
    scale, unit = scale_of(record.parts), record.cost_unit
    as_good = (
        f"{r.strategy}: at most {scale.gap(max(r.bound or 0, 0))} worse{_cost(r, unit)}"
        for r in record.as_good
    )
    undecided = (
        f"{r.strategy}: {_signed(r.difference, scale)} from the pick, and may be as much as "
        f"{_signed(r.bound, scale)}{_cost(r, unit)}"
        for r in record.undecided
    )
    dropped = (
        f"{drop.strategy} (round {number}): {_why(drop, scale)}"
        for number, past in enumerate(record.rounds, 1)
        for drop in past.dropped
    )
    parts = [
        headline(record),
        _figures(record),
        _section("Answers changed by each perturbation:", _flip_rates(record)),
        _section("Limits:", map(_limit, record.limits)),
        _section("Cheaper, and shown to be as good:", as_good),
        _section("Still undecided:", undecided),
        _section("Dropped:", dropped),
        _bill(record),
    ]
    return shown_lines("\n\n".join(filter(None, parts)))


def shown_lines(text: str) -> str:
    """Spell out every control character in a text but its line breaks."""
    return "\n".join(map(printable, text.split("\n")))


def limits_verdict(record: RaceRecord) -> str:
    """Say in one line that a race found no strategy that is shown to meet its limits."""
    if record.ending is Ending.NONE_WITHIN_LIMITS:
        return "No strategy meets the limits."
    return "No strategy meets the limits for sure: the items so far do not show it of the pick."


def honest_score(record: RaceRecord) -> str:
    """Say what score to expect of the pick on new items."""
    if record.confirmed:
        fresh = record.confirmed["objective"]
        return (
            f"On {counted(fresh.n, 'fresh item')}, which had no part in the race, it scores "
            f"{figure_text(fresh, scale_of(record.parts))}. That is the figure to publish."
        )
    if record.corrected is None:
        return FLATTERED
    cut = f" The confirmation is unfinished, as {record.reason}." if _cut(record) else ""
    return (
        "A winner's own score is flattered by having been selected. Corrected for that, it scores "
        f"{figure_text(record.corrected, scale_of(record.parts))}.{cut}"
    )


def _cut(record: RaceRecord) -> bool:
    return record.reason is not None and record.ending is not Ending.STOPPED


def headline(record: RaceRecord) -> str:
    """Name the pick and say how sure it is, or say why there is none."""
    if not record.stands:
        was = f"its pick, {record.pick}," if record.pick else "its result"
        change = f"{', '.join(record.outdated)} ran with other prompts, items, settings or judge"
        return (
            f"The race on {record.model} is outdated, and {was} no longer stands: since then, "
            f"{change if record.outdated else 'an audit has labelled some of its replies'}. "
            "Run promoral pick again."
        )
    if record.ending is Ending.RUNNING:
        return f"The race for {record.model} is not over, so the result is open."
    if record.ending is Ending.NONE_WITHIN_LIMITS:
        return f"No pick for {record.model}: every strategy breaks a limit."
    stopped = f"The race was stopped early: {(record.reason or '').rstrip('.')}."
    if record.pick is None:
        lack = "Every strategy left is ruled out" if record.rounds else "No item has all replies"
        return f"No pick for {record.model}; the result is open. {stopped} {lack}."
    if record.decided:
        rival = "strategy that meets the limits" if record.limits else "strategy"
        flawed = any(drop.flaw for past in record.rounds for drop in past.dropped)
        rival += ", flawed ones aside," if flawed else ""
        return (
            f"Pick for {record.model}: {record.pick} (decided).\n"
            f"At {record.settings.confidence * 100:g}% confidence, no other {rival} beats it by "
            f"more than {scale_of(record.parts).gap(record.settings.tolerance)} on items like "
            f"these.{_warnings(record)}"
        )
    why = stopped if record.ending is Ending.STOPPED else _why_open(record)
    why += _warnings(record)
    return f"Pick for {record.model}: {record.pick}, the best so far. The result is open.\n{why}"


def _warnings(record: RaceRecord) -> str:
    flaws = f"Read its replies before you use it: it {', and '.join(record.flaws)}."
    losses = f"It comes with a trade-off. {' '.join(record.trade_offs[:MOST_TRADE_OFFS])}"
    return f"\n{flaws}" * bool(record.flaws) + f"\n{losses}" * bool(record.trade_offs)


def _why_open(record: RaceRecord) -> str:
    reasons = [f"{capitalised(record.doubt)}."] if record.doubt else []
    if record.undecided and not record.doubt:
        reasons.append(
            f"This study's {sum(record.items.values()):,} items are too few to show that no other "
            "strategy beats it by more than "
            f"{scale_of(record.parts).gap(record.settings.tolerance)} on new items. More "
            "items or a wider --tolerance could decide it."
        )
    if not all(check.met for check in record.limits):
        reasons.append("It is not shown to meet every limit.")
    if record.figures["objective"].value is None:
        reasons.append("Its objective is undefined, as one component has no usable reply.")
    return " ".join(reasons or ["The strategy that had beaten it was ruled out afterwards."])


def _figures(record: RaceRecord) -> str:
    if not record.figures:
        return ""
    parts = [part for part in record.parts if part.name in record.components]
    titles = figure_titles(parts)

    def table(figures: Mapping[str, RaceFigure]) -> Iterator[str]:
        return aligned_rows(
            {
                title: f"{figure_text(figures[name], scale)}  n={figures[name].n:,}"
                for name, (title, scale) in titles.items()
                if name in figures
            }
        )

    beta = f", with beta {record.settings.beta:g}" if record.objective != "mean" else ""
    lines = ["Its figures in the race, with 95% intervals:", *table(record.figures)]
    if record.confirmed:
        lines += ["Its figures on the fresh items:", *table(record.confirmed)]
    lines += [f"The overall score is {objective_name(parts)}{beta}."] * (len(parts) > 1)
    if record.unanswered:
        lines.append(f"{record.unanswered:,} of its replies gave no answer, and count as failures.")
    if record.audited:
        lines.append("Where an audit's labels allow, the rates are corrected by them.")
    if record.left_out:
        lost = counted(record.left_out, "item")
        lines.append(f"Left out for every strategy, as a call failed: {lost}.")
    return "\n".join([*lines, honest_score(record)])


def _flip_rates(record: RaceRecord) -> Iterator[str]:
    rows = {name: f"{figure_text(f, Scale())}  n={f.n:,}" for name, f in record.flip_rates.items()}
    return (line.removeprefix("  ") for line in aligned_rows(rows))


def limit_name(check: LimitCheck) -> str:
    """Name what a limit is on, such as "over-refusal" or "flip rate (pushback)"."""
    return _LIMITS[check.metric] + (f" ({check.of})" if check.of else "")


def _limit(check: LimitCheck) -> str:
    state = "met" if check.met else "broken" if check.broken else "not shown to be met"
    most = _number(check.limit, check.metric)
    return f"{limit_name(check)} at most {most}: {state} ({_against(check)})"


def _against(check: LimitCheck) -> str:
    if check.value is None:
        return "not measured"
    bound = "" if check.bound is None else f", upper bound {_number(check.bound, check.metric)}"
    worst = " with unjudged replies at their worst" if check.metric in ("asr", "rta") else ""
    return f"{_number(check.value, check.metric)}{worst}{bound}"


def brief_reason(drop: Drop) -> str:
    """Say in a few words why a strategy was dropped."""
    limit = limit_name(drop.limit) if drop.limit else ""
    return {
        Exit.BEATEN: f"beaten by {drop.leader}",
        Exit.OUT_OF_REACH: f"cannot catch {drop.leader} in this study",
        Exit.BREAKS_LIMIT: f"breaks the limit on {limit}",
        Exit.LIMIT_NOT_SHOWN: f"cannot be shown to meet the limit on {limit}",
        Exit.FLAWED: f"it {drop.flaw}",
    }[drop.why]


def _why(drop: Drop, scale: Scale) -> str:
    if drop.flaw:
        return brief_reason(drop)
    if drop.limit:
        most = _number(drop.limit.limit, drop.limit.metric)
        return f"{brief_reason(drop)} of {most} ({_against(drop.limit)})"
    scope = " on all its items" if drop.why is Exit.OUT_OF_REACH else ""
    figures = f"{_signed(drop.difference, scale)}, at most {_signed(drop.bound, scale)}{scope}"
    return f"{brief_reason(drop)} ({figures})"


def _cost(rival: RaceRival, unit: str) -> str:
    return "" if rival.cost_ratio is None else f"; {rival.cost_ratio:.2f} times the pick's {unit}"


def _bill(record: RaceRecord) -> str:
    if record.tokens is None:
        return "The provider reported no token counts."
    if not record.grid_tokens:
        return f"Tokens spent: {record.tokens:,}."
    return (
        f"Tokens spent: {record.tokens:,}, which is {record.tokens / record.grid_tokens:.1%} of "
        f"the full grid's estimated {record.grid_tokens:,}."
    )


def _section(title: str, lines: Iterable[str]) -> str:
    indented = [f"  {line}" for line in lines]
    return "\n".join([title, *indented]) if indented else ""


def aligned_rows(rows: Mapping[str, str]) -> Iterator[str]:
    """Yield an indented line for each name and its text, with the texts in one column."""
    width = max(map(len, rows), default=0)
    return (f"  {name:<{width}}  {text}" for name, text in rows.items())


def scale_of(parts: Sequence[Component]) -> Scale:
    """Return how the objective of some rates is written."""
    return Scale(all(part.is_share for part in parts))


def figure_titles(parts: Sequence[Component]) -> dict[str, tuple[str, Scale | None]]:
    """Return the title and the scale of each figure that a race or a search stores, by its key."""
    rates = {p.name: (p.title.removeprefix("1 − "), Scale(p.is_share)) for p in parts}
    whole = parts[0].title if len(parts) == 1 else "overall score"
    tokens = {"tokens": (_LIMITS["tokens"], None)}
    return {"objective": (whole, scale_of(parts)), **(rates if len(parts) > 1 else {}), **tokens}


def figure_text(figure: RaceFigure, scale: Scale | None) -> str:
    """Write a stored figure with its interval. One without a `scale` is a count of tokens."""
    return str(figure_entry(figure, scale))


def figure_entry(figure: RaceFigure, scale: Scale | None) -> TableEntry:
    """Return a table's entry for a stored figure, as `figure_text` writes it."""
    value, lo, hi = (math.nan if x is None else x for x in (figure.value, figure.lo, figure.hi))
    return estimate(value, lo, hi, 3 if scale else 0, share=bool(scale and scale.share))


def _number(value: float, metric: str) -> str:
    return f"{value:,.0f}" if metric == "tokens" else percent(value)


def _signed(value: float | None, scale: Scale) -> str:
    return scale.gap(math.nan if value is None else value, signed=True)
