"""The first screen: which candidate, by how much, at what cost, how sure, and what next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from promoral_inspect.analysis.comparison import Choice
from promoral_inspect.measures.estimates import time_estimates
from promoral_inspect.report.answer.advice import advice
from promoral_inspect.report.answer.grounds import grounds, reasons
from promoral_inspect.report.answer.matchup import AnswerPoint, Matchup, TradeOff
from promoral_inspect.report.plain_words import score_words
from promoral_inspect.report.races import race_summary
from promoral_inspect.report.sentences import finding, open_rates, relative_price
from promoral_inspect.report.study_view import StudyView
from promoral_inspect.report.wording import capitalised, counted, seconds, thousand
from promoral_inspect.report.wording import dollars as dollars


class AnswerFact(NamedTuple):
    """One of the figures under a headline."""

    label: str
    figure: str
    detail: str

    def __str__(self) -> str:
        return f"{self.label}: {self.figure}" + (f" ({self.detail})" if self.detail else "")


@dataclass(frozen=True)
class ChoiceAnswer:
    """One choice in words: that within a model, or that across the models of a study."""

    choice: Choice
    headline: str
    facts: Sequence[AnswerFact] = ()
    points: Sequence[AnswerPoint] = ()
    trade_offs: Sequence[TradeOff] = ()

    @property
    def scope(self) -> str:
        """What is chosen among: a model's name, or a count of models."""
        models = self.choice.models
        return f"Across {len(models)} models" if len(models) > 1 else models[0]

    @property
    def lines(self) -> list[str]:
        """The answer as plain text: the headline, and a line for each figure and point."""
        return [f"{self.scope}: {self.headline}", *map(str, (*self.facts, *self.points))]


def answers(study: StudyView) -> list[ChoiceAnswer]:
    """Return the study's one answer, and then that of each model, if there are several."""
    choices = dict.fromkeys([study.findings.choice, *study.choices])
    return [_answer(Matchup(study, choice)) for choice in choices if choice]


def summaries(study: StudyView) -> list[tuple[str, str]]:
    """Return how each race and each search for a prompt ended, under its section's title."""
    races = [("Race", race_summary(race)) for race in study.races]
    if not study.results.searches:
        return races
    # That module draws, and the chart library is slow to load.
    from promoral_inspect.report.search_section import search_summaries

    return races + [("Prompt search", summary) for summary in search_summaries(study)]


def terms(study: StudyView) -> str:
    """Return the sentences that explain the terms of the answers."""
    scored = [choice for choice in study.choices if choice.scored]
    meanings = dict.fromkeys(score_words(study, choice.components).meaning for choice in scored)
    interval = "A 95% interval is the range of true values that these items leave plausible."
    return " ".join([*meanings, interval]) if scored else ""


def _answer(matchup: Matchup) -> ChoiceAnswer:
    choice = matchup.choice
    if choice.undirected or choice.relative:
        points = [
            AnswerPoint(
                "main",
                f"{matchup.name(one)} against {matchup.name(choice.baseline)}",
                finding(replace(rate, worst_loss=0)),
            )
            for one in choice.candidates[1:]
            for rate in choice.gate(one).rates
        ]
        if choice.relative:
            return _on_differences(matchup, points)
        points.append(AnswerPoint("next", "Next", choice.undirected))
        return ChoiceAnswer(
            choice, "Nothing is chosen until it is known which way is better.", points=points
        )
    if choice.baseline not in choice.scored:
        points = [AnswerPoint("main", "Not compared", reasons(matchup, choice.not_compared))]
        if not choice.scored:
            return ChoiceAnswer(choice, "No strategy has a result.", points=points)
        name = matchup.name(choice.baseline)
        step = f"Finish the sweep of {name}, or name another baseline with --baseline."
        headline = f"Nothing is chosen: the baseline, {name}, lacks results that the others have."
        return ChoiceAnswer(choice, headline, points=[*points, AnswerPoint("next", "Next", step)])
    headline, step = advice(matchup)
    facts = [_score(matchup), *_lead(matchup), _cost(matchup), *_time(matchup)]
    points = [*grounds(matchup), AnswerPoint("next", "Next", step)]
    return ChoiceAnswer(choice, headline, facts, points, matchup.trade_offs)


def _on_differences(matchup: Matchup, points: list[AnswerPoint]) -> ChoiceAnswer:
    """The answer on rows without labels, where no candidate has a score of its own."""
    choice = matchup.choice
    old, new = matchup.name(choice.baseline), matchup.name(choice.leader)
    headline = f"Keep {old}: " + (
        "it beats the rest." if choice.decided else "nothing is shown to improve on it."
    )
    rates = [rate for one in choice.candidates[1:] for rate in choice.gate(one).rates]
    still_open = open_rates(rates)
    steps = [AnswerPoint("next", "Next", f"{capitalised(still_open)}.")] if still_open else []
    headline = headline if old == new else f"Use {new}: it beats {old}."
    return ChoiceAnswer(choice, headline, points=points + steps)


def _score(matchup: Matchup) -> AnswerFact:
    words, choice, subject = matchup.words, matchup.choice, matchup.subject
    own = choice.score(subject)
    detail = f"95% interval {words.between(own.lo, own.hi)}"
    if subject is choice.best and (corrected := choice.corrected):
        fair = words.value(corrected.value)
        fair = "the same" if fair == words.value(own.value) else fair
        usable = own.lo <= corrected.value <= own.hi
        how = f"{fair} once corrected" if usable else "too few items to correct"
        detail += f"; {how} for picking the best"
    label = f"{capitalised(words.name)} of {matchup.name(subject)}"
    return AnswerFact(label, words.value(own.value), detail)


def _lead(matchup: Matchup) -> Iterator[AnswerFact]:
    if matchup.other is not matchup.subject:
        words, gain = matchup.words, matchup.found.gain
        if (matchup.subject is matchup.challenger) == bool(words.turned):
            gain = gain.reversed()
        yield AnswerFact(
            f"Against {matchup.name(matchup.other)}",
            words.gap(gain.value, signed=True),
            f"95% interval {words.span(gain.lo, gain.hi)}, on {counted(gain.n, 'shared item')}",
        )


def _cost(matchup: Matchup) -> AnswerFact:
    own, other, components = matchup.subject, matchup.other, matchup.choice.components
    tokens, cost = own.spends("tokens", components), own.spends("cost", components)
    if math.isnan(tokens):
        return AnswerFact("Cost for 1,000 items", "unknown", "the logs hold no token counts")
    ratio, unit = own.price_against(other)
    figures = (
        [thousand(cost), f"{counted(tokens, 'token')} for an item"]
        if unit == "cost"
        else [f"{tokens:,.0f}"]
    )
    if other is not own and math.isfinite(ratio):
        figures.insert(1, f"{relative_price(ratio)} {matchup.name(other)}")
    return AnswerFact(
        "Cost for 1,000 items" if unit == "cost" else "Tokens for an item",
        figures[0],
        "; ".join(figures[1:]),
    )


def _time(matchup: Matchup) -> Iterator[AnswerFact]:
    own, theirs = (time_estimates(one.seconds()) for one in (matchup.subject, matchup.other))
    if own:
        detail = f"median; 95% took at most {seconds(own['seconds_p95'].value)}"
        if theirs and matchup.other is not matchup.subject:
            times = " and ".join(seconds(time.value) for time in theirs.values())
            detail += f"; {matchup.name(matchup.other)}: {times}"
        yield AnswerFact("Time for an item", seconds(own["seconds"].value), detail)
