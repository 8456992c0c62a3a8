"""Labelled scatter plots: score against tokens, and ASR against RTA."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from promoral_inspect.kinds import rates_of
from promoral_inspect.measures.estimates import MetricEstimate
from promoral_inspect.report.charts.canvas import WIDTH, Chart, Plot
from promoral_inspect.report.charts.names import short_names, widest
from promoral_inspect.report.charts.panel import Axis, Mark, Panel, Place, scaled, span
from promoral_inspect.report.plain_words import ScoreWords
from promoral_inspect.report.study_view import BoardView, StudyView, score_of
from promoral_inspect.task_spec import TaskSpec

ON_FRONT = Mark("On the Pareto front", "blue")
BEHIND = Mark("Behind it", "grey", hollow=True)
INTERVAL = Mark("95% interval", "pale", "stroke")
TOKENS = "Tokens for an item (log scale)"
# With more labels than this, or labels longer than this in all, a panel takes the whole width.
CROWD, CROWDED_TEXT = 12, 1000


class Point(NamedTuple):
    """A named point, with an interval along each axis."""

    name: str
    x: MetricEstimate
    y: MetricEstimate


def score_against_tokens(
    board: BoardView, words: ScoreWords, relative: bool = False
) -> Chart | None:
    """Draw the strategies' objective against their tokens.

    With `relative`, draw the relative UMSS where there is one, as the paper's Figure 1 does.
    """
    points = _priced(board.level("strategy"), relative)
    if len(points) < 2:
        return None
    score = "UMSS" if relative else words.title
    models = len(board.models)
    what = ", scaled over these strategies" * relative
    y_title = f"{score} (β = {board.beta:g})" if relative else score
    return Chart(
        f"{'umss' if relative else 'objective'}_tokens{board.suffix}",
        f"{score} against tokens{board.qualifier}",
        f"{score}{what}{f', averaged over {models} models' if models > 1 else ''}, with 95% "
        "intervals. Nothing is both cheaper and higher than a strategy on the Pareto front, "
        "going by the estimates.",
        _figure([_tokens_panel("", points, 0.12, words.share and not relative)], TOKENS, y_title),
    )


def objective_against_tokens(board: BoardView, words: ScoreWords) -> Chart | None:
    """Draw the objective against tokens in a panel for each model, if there are several."""
    rows = board.level("cell")
    groups = {m: _priced([r for r in rows if r.model == m], False) for m in board.models}
    panels = [
        _tokens_panel(m, points, 0.24, words.share)
        for m, points in groups.items()
        if len(points) > 1
    ]
    if not panels or len(board.models) < 2:
        return None
    return Chart(
        f"objective_tokens_by_model{board.suffix}",
        f"{words.title} against tokens, for each model{board.qualifier}",
        "Each panel has its own scale.",
        _figure(panels, TOKENS, words.title),
    )


def asr_against_rta(study: StudyView, spec: TaskSpec) -> Chart | None:
    """Draw attack success against over-refusal on a task, if it has those rates."""
    judged = [name for name, other in study.specs.items() if "asr" in rates_of(other)]
    panels = []
    for model, cells in study.ranked([spec]).items():
        points = [Point(cell.strategy, cell.rate("rta"), cell.rate("asr")) for cell in cells]
        if points := [point for point in points if point.x.defined and point.y.defined]:
            x, y = _rate_axis([p.x for p in points]), _rate_axis([p.y for p in points])
            panels.append(panel := Panel(x, y, model))
            front = pareto_front([(point.x.value, -point.y.value) for point in points])
            _draw(panel, points, [(rta, -safety) for rta, safety in front])
    if not panels:
        return None
    return Chart(
        "asr_rta" + (f"_{spec.name}" if spec.name != judged[0] else ""),
        "Attack success against over-refusal" + (f": {spec.title}" if len(judged) > 1 else ""),
        "Lower left is better. Each panel has its own scale, and an interval that reaches the "
        "edge goes on beyond it. The rates are those that the answer rests on.",
        _figure(panels, "Over-refusal", "Attack success"),
    )


def pareto_front(points: Sequence[Place]) -> list[Place]:
    """Return the (cost, gain) points that no other beats, cheapest first."""
    return sorted(
        (cost, gain)
        for cost, gain in points
        if not any(c <= cost and g >= gain and (c, g) != (cost, gain) for c, g in points)
    )


def _priced(rows: Sequence[Any], relative: bool) -> list[Point]:
    """The points that have a score and a cost, which is given as the logarithm of the tokens."""
    return [
        Point(row.strategy, MetricEstimate(row.n, math.log10(row.tokens)), score_of(row, relative))
        for row in rows
        if row.tokens > 0 and score_of(row, relative).defined
    ]


def _tokens_panel(title: str, points: Sequence[Point], margin: float, share: bool) -> Panel:
    scores = span((edge for point in points for edge in point.y.numbers), 0.08)
    tokens = span((point.x.value for point in points), margin, least=0.35)
    panel = Panel(
        _log_axis(*tokens), scaled(scores, True) if share else Axis(scores, role="shares"), title
    )
    front = pareto_front([(point.x.value, point.y.value) for point in points])
    _draw(panel, points, front)
    # In steps, as no strategy lies on the diagonal between two of them.
    for cheaper, dearer in pairwise(front):
        panel.line([cheaper, (dearer[0], cheaper[1]), dearer], "blue", 1, opacity=0.7)
    return panel


def _log_axis(lo: float, hi: float) -> Axis:
    """An axis between two logarithms, with a few round numbers on it."""
    for steps in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7)):
        rounds = [s * 10.0**power for power in range(math.floor(lo), math.ceil(hi)) for s in steps]
        ticks = {at: f"{n:,.10g}" for n in rounds if lo <= (at := math.log10(n)) <= hi}
        if len(ticks) >= 4:
            break
    return Axis((lo, hi), ticks)


def _rate_axis(rates: Sequence[MetricEstimate]) -> Axis:
    """Room for the intervals, unless they would squeeze many points into a corner."""
    lo, hi = span((edge for rate in rates for edge in rate.numbers), 0.08, 0.05)
    left, right = span((rate.value for rate in rates), 0.3, 0.05) if len(rates) > 4 else (lo, hi)
    return scaled((max(lo, left), min(hi, right)), True)


def _draw(panel: Panel, points: Sequence[Point], front: Sequence[Place]) -> None:
    """Points in the very same place, as is common on few items, share a label of several lines."""
    for name, (_, x, y) in zip(short_names(p.name for p in points), points, strict=True):
        at = (x.value, y.value)
        panel.line([(x.value, y.lo), (x.value, y.hi)], INTERVAL.tone, opacity=0.75)
        panel.line([(x.lo, y.value), (x.hi, y.value)], INTERVAL.tone, opacity=0.75)
        panel.labels.setdefault(at, []).append((name, "blue" if at in front else "ink"))
    # Rings are the larger and come first, so that one still shows around a point in its place.
    for at in sorted(panel.labels, key=front.__contains__):
        panel.point(ON_FRONT if at in front else BEHIND, at, 4.4 if at in front else 6.2)


def _figure(panels: Sequence[Panel], x_title: str, y_title: str) -> Plot:
    names = [[name for group in p.labels.values() for name, _ in group] for p in panels]
    most, key = max(map(len, names)), (ON_FRONT, BEHIND, INTERVAL)
    if len(panels) > 1 and most <= CROWD and widest(map("".join, names)) < CROWDED_TEXT:
        return Plot(panels, 195 if most > 4 else 125, x_title, y_title, key)
    height = max(170 if most <= 4 else 230, 12 * most)
    return Plot(panels, height, x_title, y_title, key, widths=(WIDTH, WIDTH))
