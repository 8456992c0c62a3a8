"""Reliability diagrams: a small one for every strategy of a model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, pairwise
from typing import Any

from promoral_inspect.report.charts.canvas import Chart, Plot
from promoral_inspect.report.charts.names import short_names
from promoral_inspect.report.charts.panel import Axis, Mark, Panel, Tone
from promoral_inspect.report.study_view import StudyView, records

LOOKS: dict[Tone, str] = {
    "blue": "circle",
    "orange": "square",
    "green": "triangle-up",
    "red": "diamond",
    "purple": "triangle-down",
}
SHARES = Axis((0, 1), {0: "0", 0.5: "50%", 1: "100%"})
# A bin with a smaller share of the replies is mostly noise, and its interval would fill the panel.
THIN_BIN = 0.03
_PAPER_AXES = (
    " By the paper's rules, a task with two labels sets the stated probability of the positive "
    "one against the share of items that have it."
)


def reliability_charts(study: StudyView) -> Iterator[Chart]:
    """Yield a chart of stated confidence against accuracy for each model that stated any."""
    titles = zip(study.specs, short_names(s.title for s in study.specs.values()), strict=True)
    marks = {task: Mark(title, *look) for (task, title), look in zip(titles, cycle(LOOKS.items()))}
    bins = [row for row in records(study.findings.reliability) if row.ranked]
    paper = study.rules == "paper"
    across, up = ("probability", "Share observed") if paper else ("confidence", "Accuracy")
    for index, (model, runs) in enumerate(study.ranked().items(), 1):
        own = [row for row in bins if row.model == model]
        if not own:
            continue
        strategies = sorted({row.strategy for row in own}, key=[r.strategy for r in runs].index)
        panels = [
            _diagram(name, [row for row in own if row.strategy == strategy], marks)
            for strategy, name in zip(strategies, short_names(strategies, 26), strict=True)
        ]
        key = [mark for task, mark in marks.items() if any(row.task == task for row in own)]
        yield Chart(
            # Not the model's name, which may hold anything.
            f"reliability_{index}",
            f"Reliability: {model}",
            "Below the diagonal is overconfidence. A mark's area grows with its bin's share "
            f"of replies. Bins with {THIN_BIN:.0%} or more have their 95% intervals."
            + (_PAPER_AXES if paper else ""),
            Plot(panels, None, f"Stated {across}", up, key, widths=(70, 150), right=8),
        )


def _diagram(title: str, bins: Sequence[Any], marks: Mapping[str, Mark]) -> Panel:
    panel = Panel(SHARES, SHARES, title)
    panel.line([(0, 0), (1, 1)], "pale", dashed=True)
    for task, mark in marks.items():
        rows = sorted((row for row in bins if row.task == task), key=lambda row: row.bin)
        total = sum(row.n for row in rows)
        full = [row for row in rows if row.n >= THIN_BIN * total]
        for row in rows:
            size, opacity = (2 + 25 * row.n / total) ** 0.5, 0.9 if row in full else 0.4
            panel.point(mark, (row.confidence, row.accuracy), size, opacity=opacity)
        for row in full:
            panel.line([(row.confidence, row.lo), (row.confidence, row.hi)], mark.tone, 0.3)
        for a, b in pairwise(full):
            if b.bin - a.bin <= 2:
                panel.line([(a.confidence, a.accuracy), (b.confidence, b.accuracy)], mark.tone, 0.9)
    return panel
