"""A race of `promoral pick`: how far each strategy ran, and its score at each look."""

import math

from promoral_inspect.report.charts.canvas import Chart, Plot
from promoral_inspect.report.charts.names import short_names, widest
from promoral_inspect.report.charts.panel import Axis, Mark, Panel, row_axis
from promoral_inspect.report.race_wording import scale_of
from promoral_inspect.report.races import runners
from promoral_inspect.report.wording import UNDEFINED
from promoral_inspect.store.race_record import RaceRecord

PICKED = Mark("The pick", "blue", "diamond")
STILL_IN = Mark("Still in", "orange")
DROPPED = Mark("Dropped", "red", "cross")
LOOK = Mark("A round", "grey", hollow=True)
ROW, MOST_TICKS = 21, 8


def race_chart(race: RaceRecord, index: int) -> Chart | None:
    """Draw a line for each strategy, as far as it ran. Return None if no round was run."""
    field = [runner for runner in runners(race) if runner.last_round is not None]
    if not field:
        return None
    rounds = len(race.rounds)
    every = math.ceil(rounds / MOST_TICKS)
    ticks = {n: f"{sum(race.rounds[n].items.values()):,}" for n in range(rounds)[::-every]}
    names = row_axis(short_names(runner.strategy for runner in field))
    panel = Panel(Axis((-0.5, rounds - 0.5), ticks), names)
    ends = [PICKED if r.strategy == race.pick else DROPPED if r.drop else STILL_IN for r in field]
    for row, (runner, end) in enumerate(zip(field, ends, strict=True)):
        last = runner.last_round or 0
        panel.line([(-0.5, row), (last, row)], "blue" if end is PICKED else "pale", 1.4)
        panel.point(end, (last, row), 5.5)
        panel.text(runner.short_reason, (last, row), align="left", dx=10)
        for look in range(last):
            panel.point(LOOK, (look, row), 3)
        for look in [tick for tick in ticks if tick <= last - every] + [last]:
            if found := race.rounds[look].objective.get(runner.strategy):
                score = (
                    UNDEFINED if found.value is None else scale_of(race.parts).value(found.value)
                )
                panel.text(score, (look, row), "grey", size=6, dy=-7.5)
    key = [LOOK, *(mark for mark in (PICKED, STILL_IN, DROPPED) if mark in ends)]
    right = 12 + widest(runner.short_reason for runner in field)
    x_title = "Items answered by the end of each round"
    return Chart(
        f"race_{index}",
        f"The {'' if race.stands else 'outdated '}race on {race.model}",
        "Each line ends where its strategy was last asked. The small numbers are its score "
        "on the items so far.",
        Plot([panel], ROW * len(field), x_title, key=key, right=right),
    )
