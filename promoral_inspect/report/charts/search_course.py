"""A search of `promoral improve`: the selection scores, and beside them the sealed gain."""

from itertools import accumulate, pairwise

from promoral_inspect.report.charts.canvas import Chart, Plot
from promoral_inspect.report.charts.panel import Axis, Mark, Panel, row_axis, scaled, span
from promoral_inspect.report.race_wording import scale_of
from promoral_inspect.store.search_record import Fate, SearchRecord

SEED = Mark("Your prompt", "ink", "square")
SCORED = Mark("A proposal", "grey", hollow=True)
REJECTED = Mark("Rejected by a guard", "red", "cross")
FINALIST = Mark("The finalist", "blue", "diamond")


def search_chart(search: SearchRecord, index: int) -> Chart | None:
    """Draw each prompt's selection score, and any sealed test. None if no prompt was scored."""
    scores = {i: p.score for i, p in enumerate(search.proposals) if p.score is not None}
    if not scores:
        return None
    marks = {i: REJECTED if search.proposals[i].fate is Fate.REJECTED else SCORED for i in scores}
    marks |= {search.finalist or 0: FINALIST} | {0: SEED}
    last = max(len(search.proposals) - 1, 1)
    x = Axis(span((0, last), 0.04), {n: str(n) for n in range(0, last + 1, last // 8 + 1)})
    panels = [
        panel := Panel(
            x,
            scaled(span(scores.values(), 0.12), scale_of(search.parts).share),
            "Selection score, by proposal",
        )
    ]
    standing = [i for i in scores if marks[i] is not REJECTED]
    best = list(accumulate((scores[i] for i in standing), max))
    for before, after in pairwise(zip([*standing, last], best + best[-1:], strict=False)):
        panel.line([before, (after[0], before[1]), after], "pale", 1)
    for position, score in scores.items():
        panel.point(marks[position], (position, score))
    caption = "Selection scores were used to choose, so the best are flattered."
    if search.gain.value is not None:
        panels.append(_gain(search))
        caption += (
            " Only the sealed gain is a result: the finalist's score minus your prompt's on "
            f"the sealed items, with its {search.level * 100:.4g}% interval."
        )
    key = [mark for mark in (SEED, SCORED, REJECTED, FINALIST) if mark in marks.values()]
    figure = Plot(panels, 120, key=key)
    return Chart(f"search_{index}", f"The search for a prompt on {search.model}", caption, figure)


def _gain(search: SearchRecord) -> Panel:
    value, lo, hi = (x or 0.0 for x in (search.gain.value, search.gain.lo, search.gain.hi))
    scale = scale_of(search.parts)
    panel = Panel(scaled(span((0, lo, hi), 0.15), scale.share, ""), row_axis([""]), "Sealed gain")
    panel.line([(0, end) for end in panel.y.limits], "grey", dashed=True)
    panel.line([(lo, 0), (hi, 0)], "blue", 1.6)
    panel.point(FINALIST, (value, 0), 6)
    panel.text(scale.gap(value, signed=True), (value, 0), dy=-11)
    return panel
