"""Find a place beside each point of a scatter plot where its label covers nothing else.

Vega's own label transform will not do: it hides the labels for which it finds no room.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from promoral_inspect.report.charts.names import TYPE_SIZE, widest
from promoral_inspect.report.charts.panel import Panel, Place

Floats = NDArray[np.float64]

LABEL_SIZE, LABEL_LINE = 7.0, 9.0
MARK_RADIUS = 4.5
AMBIGUOUS = 2.5
_GAPS = np.array([5.5, 9, 14, 20, 28, 38, 50, 65, 82, 100, 125, 150, 190, 240])
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_COVERING = 1e6
_CROSSING = 60.0
_ON_A_LINE = 1.5
_PASSES = 3


def with_labels(panel: Panel, frame: Place) -> Panel:
    """Return a copy of a panel in which its labels are texts, for its width and height.

    A label that is far from its point, or as near to another, is tied to it by a line.
    """
    if not panel.labels:
        return panel
    panel = replace(panel, shapes=[*panel.shapes])
    origin, far = np.transpose([panel.x.limits, panel.y.limits])
    scale = frame / (far - origin)
    spots = (list(panel.labels) - origin) * scale
    ends = [(s["start"], s["end"]) for s in panel.shapes if s["kind"] == "line"]
    lines = _along(*(np.reshape(ends, (-1, 2, 2)).swapaxes(0, 1) - origin) * scale)
    widths = [widest(name for name, _ in names) for names in panel.labels.values()]
    heights = [LABEL_LINE * len(names) for names in panel.labels.values()]
    sizes = np.column_stack([np.multiply(widths, LABEL_SIZE / TYPE_SIZE) + 2, heights])
    centres = place_labels(spots, sizes, np.array(frame), lines.reshape(-1, 2))
    for index, (at, names) in enumerate(panel.labels.items()):
        centre, size = centres[index], sizes[index]
        reaches = nearest_edge(spots, centre, size) - spots
        gaps = np.linalg.norm(reaches, axis=1)
        if gaps[index] > 7 or (gaps < gaps[index] + AMBIGUOUS).sum() > 1:
            panel.line([at, at], "ink", 0.4, dx=reaches[index, 0], dy=-reaches[index, 1])
        right, up = centre - spots[index]
        # Anchored on the side of its point, a label stays beside it in a narrower font.
        side = -int(np.sign(np.trunc(right / (size[0] / 4))))
        dx, align = right + side * (size[0] / 2 - 1), ("center", "right", "left")[side]
        for row, (name, tone) in enumerate(names):
            dy = LABEL_LINE * (row + 0.5) - size[1] / 2 - up
            panel.text(name, at, tone, dx=dx, dy=dy, align=align, size=LABEL_SIZE)
    return panel


def place_labels(points: Floats, sizes: Floats, frame: Floats, lines: Floats) -> Floats:
    """Choose a place for each point's label. All lengths are in typographic points.

    Args:
        points: The points' positions, shaped (points, 2).
        sizes: Each label's width and height.
        frame: The panel's width and height.
        lines: Points along the lines drawn, which a label had better not cover but may.

    Returns:
        The centre of each label.
    """
    options = [_options(point, size) for point, size in zip(points, sizes, strict=True)]
    fixed = [
        _fixed_cost(centres, point, size, points, frame, lines)
        for centres, point, size in zip(options, points, sizes, strict=True)
    ]
    through = [
        _through_marks(point, here, points) for point, here in zip(points, options, strict=True)
    ]
    crowding = (np.linalg.norm(points[:, None] - points, axis=2) < 40).sum(axis=1)
    centres = np.full_like(points, np.nan)
    # Crowded points choose first; later passes let each move now that the others have a place.
    for index in np.tile(np.argsort(-crowding, kind="stable"), _PASSES):
        centres[index] = np.nan
        placed = ~np.isnan(centres[:, 0])
        here, size = options[index], sizes[index]
        cost = fixed[index] + _COVERING * _hits(here, size, centres[placed], sizes[placed])
        tethers = _along(points[placed], centres[placed]).reshape(-1, 2)
        cost += _CROSSING * (_hits(here, size, tethers, np.zeros(2)) > 0)
        own = _along(points[index], here)
        crossed = _hits(own.reshape(-1, 2), np.zeros(2), centres[placed], sizes[placed])
        cost += _CROSSING * crossed.reshape(len(here), -1).any(axis=1)
        # Its tether had better not run through another point either.
        cost += _CROSSING / 2 * through[index]
        centres[index] = here[np.argmin(cost)]
    return centres


def nearest_edge(point: Floats, centre: Floats, size: Floats) -> Floats:
    """Return the spot on a label's box that is closest to its point."""
    edge: Floats = np.clip(point, centre - size / 2, centre + size / 2)
    return edge


def _options(point: Floats, size: Floats) -> Floats:
    direction = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    to_centre = np.clip(direction * 2, -1, 1) * size / 2
    return np.reshape(point + _GAPS[:, None, None] * direction + to_centre, (-1, 2))


def _fixed_cost(
    centres: Floats, point: Floats, size: Floats, points: Floats, frame: Floats, lines: Floats
) -> Floats:
    outside = ((centres - size / 2 < 1) | (centres + size / 2 > frame - 1)).any(axis=1)
    on_marks = _hits(centres, size, points, np.full(2, 2 * MARK_RADIUS - 1))
    gaps = np.linalg.norm(nearest_edge(points[:, None], centres, size) - points[:, None], axis=2)
    gap = np.linalg.norm(nearest_edge(point, centres, size) - point, axis=1)
    # A label that is about as near to another point may be read as that point's.
    misleading = (gaps < gap + AMBIGUOUS).sum(axis=0) > 1
    on_lines = np.minimum(_hits(centres, size, lines, np.zeros(2)), 8)
    cost: Floats = _COVERING * (2 * outside + on_marks) + 14 * misleading + _ON_A_LINE * on_lines
    cost += gap - 0.5 * (centres[:, 0] > point[0])
    return cost


def _through_marks(point: Floats, centres: Floats, points: Floats) -> Floats:
    others = points[np.linalg.norm(points - point, axis=1) > 2 * MARK_RADIUS]
    path = _along(point, centres).reshape(-1, 2)
    touched = _hits(path, np.zeros(2), others, np.full(2, MARK_RADIUS + 2))
    return np.asarray(np.minimum(touched.reshape(len(centres), -1).sum(axis=1), 1.0))


def _hits(centres: Floats, size: Floats, others: Floats, other_sizes: Floats) -> Floats:
    """For each box, how many of the other boxes it overlaps."""
    reach = np.broadcast_to((size + other_sizes) / 2, others.shape)
    across = np.abs(centres[:, None, 0] - others[:, 0]) < reach[:, 0]
    up = np.abs(centres[:, None, 1] - others[:, 1]) < reach[:, 1]
    count: Floats = (across & up).sum(axis=1, dtype=float)
    return count


def _along(start: Floats, end: Floats) -> Floats:
    steps = np.linspace(0.08, 0.9, 13)[:, None]
    return start[..., None, :] + steps * (end - start)[..., None, :]
