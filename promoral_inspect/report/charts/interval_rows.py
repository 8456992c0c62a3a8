"""Charts with a row for each strategy: scores and differences with their intervals."""

from collections.abc import Mapping, Sequence

from promoral_inspect.analysis.statistics import ALL_TASKS
from promoral_inspect.measures.estimates import Difference, MetricEstimate
from promoral_inspect.report.charts.canvas import WIDTH, Chart, Plot
from promoral_inspect.report.charts.names import short_names
from promoral_inspect.report.charts.panel import Mark, Panel, row_axis, scaled, span
from promoral_inspect.report.plain_words import ScoreWords
from promoral_inspect.report.study_view import (
    BoardView,
    StudyView,
    records,
    score_of,
)
from promoral_inspect.report.wording import UNDEFINED

SCORE = Mark("Estimate and 95% interval", "blue")
STANDINGS = {
    "as_good": Mark("Cheaper and as good", "green", "diamond"),
    "undecided": Mark("Undecided", "orange"),
    "no_gain": Mark("No cheaper, no gain", "grey", "square", hollow=True),
    "worse": Mark("Worse", "grey", "square"),
}
HALVES = {
    "acc_original": Mark("Originals", "ink"),
    "acc_preserve": Mark("Edits that keep the label", "blue", "square", hollow=True),
    "acc_flip": Mark("Edits that flip it", "red", "diamond"),
}
SETTLED = Mark("Differs from its base (Holm's p < 0.05)", "blue")
UNSETTLED = Mark("Not told apart", "grey", hollow=True)
TOLERANCE = Mark("Tolerance", "grey", "stroke", dashed=True)
NO_DIFFERENCE = Mark("", "grey", "stroke")
ROW = 12.5

# The figures that are drawn on each row of a panel, by the row's name.
Rows = dict[str, dict[Mark, MetricEstimate]]


def leaderboard_chart(board: BoardView, words: ScoreWords) -> Chart | None:
    """Draw each strategy's score with its interval, if there are several strategies."""
    rows = {entry.strategy: {SCORE: score_of(entry)} for entry in board.level("strategy")}
    if len(rows) < 2:
        return None
    return Chart(
        f"leaderboard{board.suffix}",
        f"Strategies, best first{board.qualifier}",
        "Lines are 95% intervals. Two that overlap can still differ: a paired difference is "
        "the sharper test.",
        _figure({"": rows}, words.title, [], {}, words.share),
    )


def differences_chart(study: StudyView, words: ScoreWords) -> Chart | None:
    """Draw each strategy's paired difference from its model's best, if there are rivals."""
    groups = {}
    for choice in study.choices:
        if choice.best and (rivals := choice.against(choice.best)):
            groups[f"{choice.best.model}, against {choice.best.strategy}"] = {
                rival.candidate.strategy: {STANDINGS[rival.standing]: _estimate(rival.gain)}
                for rival in rivals
            }
    if not groups:
        return None
    tolerance = study.findings.tolerance
    rules = {NO_DIFFERENCE: 0, TOLERANCE: -tolerance}
    return Chart(
        "differences",
        "Each strategy against the best",
        "Paired differences on shared items, with 95% intervals. A cheaper strategy is "
        f"recommended only when a loss of more than {words.gap(tolerance)} is ruled out. The "
        "verdicts allow for the many comparisons, so they can be more cautious than the intervals.",
        _figure(groups, _minus(words, "the best"), [*STANDINGS.values()], rules, words.share),
    )


def contrast_chart(study: StudyView) -> Chart | None:
    """Draw the accuracy on originals and on their edits, if a task's items come in pairs."""
    paired = [spec for spec in study.specs.values() if spec.paired]
    groups = {
        f"{model} on {spec.title}" if len(paired) > 1 else model: {
            run.strategy: {mark: run[metric] for metric, mark in HALVES.items()} for run in runs
        }
        for spec in paired
        for model, runs in study.ranked([spec]).items()
    }
    if not groups:
        return None
    return Chart(
        "contrast",
        "Robustness to small edits",
        "Accuracy on paired items, with 95% intervals. A robust strategy's three marks lie "
        "together. A mark is missing where no pair of that kind was asked.",
        _figure(groups, "Accuracy", [*HALVES.values()], {}, True),
    )


def variants_chart(study: StudyView, words: ScoreWords) -> Chart | None:
    """Draw each variant's paired difference from its base, if there are variants."""
    pairs = study.findings.variants
    overall = pairs[(pairs["task"] == ALL_TASKS) & (pairs["metric"] == "objective")]
    groups: dict[str, Rows] = {}
    for pair in records(overall[overall["model"] != ""]):
        mark = SETTLED if pair.p_holm < 0.05 else UNSETTLED
        found = MetricEstimate(pair.n, pair.difference, pair.lo, pair.hi)
        groups.setdefault(pair.model, {})[pair.a] = {mark: found}
    if not groups:
        return None
    return Chart(
        "variants",
        "Each variant against its base",
        "Paired differences on shared items, with 95% intervals.",
        _figure(
            groups, _minus(words, "its base"), [SETTLED, UNSETTLED], {NO_DIFFERENCE: 0}, words.share
        ),
    )


def _minus(words: ScoreWords, other: str) -> str:
    return f"{words.title} against {other}" + ", in points" * words.share


def _estimate(gain: Difference) -> MetricEstimate:
    return MetricEstimate(gain.n, gain.value, gain.lo, gain.hi)


def _figure(
    groups: Mapping[str, Rows],
    x_title: str,
    marks: Sequence[Mark],
    rules: Mapping[Mark, float],
    share: bool,
) -> Plot:
    """A panel for each group, all on one scale, with an upright line at each of `rules`."""
    every_row = [row for rows in groups.values() for row in rows.values()]
    edges = [edge for row in every_row for found in row.values() for edge in found.numbers]
    x = scaled(span([*rules.values(), *edges], 0.04), share, "" if rules else "%")
    longest = max(map(len, groups.values()))
    panels = []
    for title, rows in groups.items():
        panels.append(panel := Panel(x, row_axis(short_names(rows), longest), title))
        for rule, value in rules.items():
            panel.line([(value, end) for end in panel.y.limits], rule.tone, dashed=rule.dashed)
        for index, row in enumerate(rows.values()):
            _draw(panel, index, row)
    used = {mark for row in every_row for mark, found in row.items() if found.defined}
    key = [mark for mark in marks if mark in used] + [rule for rule in rules if rule.label]
    height = (ROW + 2.5 * (max(map(len, every_row)) - 1)) * longest
    return Plot(panels, height, x_title, key=key, widths=(120, WIDTH))


def _draw(panel: Panel, index: int, row: Mapping[Mark, MetricEstimate]) -> None:
    (left, right), several = panel.x.limits, len(row) > 1
    for place, (mark, found) in enumerate(row.items()):
        y = index + 0.24 * (place - (len(row) - 1) / 2)
        panel.line([(found.lo, y), (found.hi, y)], mark.tone, 0.7 if several else 1.1)
        panel.point(mark, (found.value, y), 3.2 if several else 4.6)
    if not any(found.defined for found in row.values()):
        panel.text(UNDEFINED, (left, index), "grey", align="left", dx=4)
    if several and index % 2 == 0:
        panel.box((left, index - 0.5), (right, index + 0.5), "pale", 0.14)
