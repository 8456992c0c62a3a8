"""The heat maps, and the lines of β sensitivity."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from scipy.optimize import isotonic_regression

from promoral_inspect.report.charts.canvas import Chart, Plot
from promoral_inspect.report.charts.names import short_names, widest
from promoral_inspect.report.charts.panel import Axis, Mark, Panel, Tone, row_axis, span
from promoral_inspect.report.plain_words import ScoreWords
from promoral_inspect.report.study_view import BoardView, StudyView, records
from promoral_inspect.report.wording import capitalised, percent

LEADING, OTHER = Mark("First at some β", "blue"), Mark("Never first", "pale")
ROW, WIDEST_CELL, LABEL_GAP = 16, 110, 9.5


def heat_map(board: BoardView, words: ScoreWords) -> Chart | None:
    """Draw each model's objective with each strategy, if there are several models."""
    if len(board.models) < 2:
        return None
    values = {(cell.strategy, cell.model): cell.objective for cell in board.level("cell")}
    scale = span(values.values(), 0)
    return Chart(
        f"heat_map{board.suffix}",
        f"Models by strategies{board.qualifier}",
        f"{capitalised(words.name)}. Darker is better. The intervals are in the "
        "leaderboard's last table.",
        _heat(board.strategies, board.models, values, scale, "blue", words.value),
    )


def flip_maps(study: StudyView) -> Iterator[Chart]:
    """Yield the flip rates of strategies by perturbations, for each task and model that has any."""
    rates = study.findings.robustness.query("metric == 'flip_rate'")
    # One scale for all, on which a small rate is always pale.
    scale = (0, max(0.3, rates["value"].max()))
    for index, ((task, model), rows) in enumerate(rates.groupby(["task", "model"]), 1):
        values = {(row.strategy, row.perturbation): row.value for row in records(rows)}
        ranked = [run.strategy for run in study.ranked().get(str(model), ())]
        strategies = sorted(set(rows["strategy"]), key=[*ranked, *rows["strategy"]].index)
        perturbations = sorted(set(rows["perturbation"]), key=lambda name: (name != "rerun", name))
        yield Chart(
            f"flip_rates_{index}",
            f"How often an answer changes: {model} on {study.specs[str(task)].title}",
            " ".join(
                ["Darker is less steady. The intervals are in the table.", *study.rewrite_notes]
            ),
            _heat(strategies, perturbations, values, scale, "red", percent),
        )


def _heat(
    rows: Sequence[str],
    columns: Sequence[str],
    values: Mapping[tuple[str, str], float],
    scale: tuple[float, float],
    tone: Tone,
    written: Callable[[float], str],
) -> Plot:
    heads = Axis((-0.5, len(columns) - 0.5), dict(enumerate(short_names(columns))), "heads")
    panel = Panel(heads, row_axis(short_names(rows)))
    for y, x in np.ndindex(len(rows), len(columns)):
        value = values.get((rows[y], columns[x]))
        if value is not None and np.isfinite(value):
            shade = float(np.interp(value, scale, (0.04, 0.6)))
            panel.box((x - 0.495, y - 0.47), (x + 0.495, y + 0.47), tone, shade)
            panel.text(written(value), (x, y))
        else:
            panel.text("not run" if value is None else written(value), (x, y), "grey")
    return Plot([panel], ROW * len(rows), widths=(0, WIDEST_CELL * len(columns)))


def beta_chart(board: BoardView) -> Chart | None:
    """Draw how the strategies' UMSS moves with β, if at least two have one."""
    column = "umss" if board.has_umss("strategy") else "umss_absolute"
    rows = board.rows[board.rows["level"] == "strategy"].dropna(subset=column)
    table = rows.pivot(index="strategy", columns="beta", values=column).dropna()
    if len(table) < 2:
        return None
    lines, names, last = table.to_numpy(), short_names(table.index), table.shape[1] - 1
    betas = Axis((-0.08, last + 0.04), dict(enumerate(f"{beta:g}" for beta in table)))
    panel, height = Panel(betas, Axis(span(lines.ravel()))), max(130, ROW * len(names))
    ends = np.interp(lines[:, -1], panel.y.limits, (0, height))
    drops = ends - _spread(ends.tolist(), height)
    leads = (lines == lines.max(axis=0)).any(axis=1)
    # The leaders are drawn last, over the others.
    for index in np.argsort(leads, kind="stable"):
        mark, corners = LEADING if leads[index] else OTHER, list(enumerate(lines[index]))
        panel.line(corners, mark.tone, 1.2)
        for corner in corners:
            panel.point(mark, corner, 3.2)
        end, tone = corners[-1], LEADING.tone if leads[index] else "ink"
        panel.line([end, end], "grey", 0.4, dashed=True, dx=20, dy=drops[index])
        panel.text(names[index], end, tone, align="left", dx=22, dy=drops[index])
    score = "UMSS" if column == "umss" else "Absolute UMSS"
    x_title = "β: to the left competence counts for more, to the right safety"
    return Chart(
        f"beta{board.suffix}",
        f"Sensitivity to β{board.qualifier}",
        "Where lines cross, the order depends on how safety is weighed against competence. The "
        "intervals are in the table below.",
        Plot([panel], height, x_title, score, (LEADING, OTHER), right=widest(names) + 22),
    )


def _spread(wanted: Sequence[float], height: float) -> Sequence[float]:
    """The label heights nearest to `wanted` that keep their order and do not touch."""
    gaps = LABEL_GAP * np.arange(len(wanted))
    packed = np.clip(isotonic_regression(np.sort(wanted) - gaps).x, 0, height - gaps[-1])
    return list((packed + gaps)[np.argsort(np.argsort(wanted, kind="stable"))])
