"""One panel of a chart: two axes, and the points, lines, boxes and texts between them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple

# A colour's name. The colours themselves are in templates/figure.yaml.
Tone = Literal["ink", "grey", "pale", "blue", "orange", "green", "red", "purple"]
Place = tuple[float, float]


class Mark(NamedTuple):
    """A kind of point, or of line. Kinds differ in shape as well as colour, for print in grey."""

    label: str
    tone: Tone
    shape: str = "circle"
    hollow: bool = False
    dashed: bool = False


@dataclass(frozen=True)
class Axis:
    """The range that one side of a panel shows.

    Attributes:
        limits: The values at its left and right, or at its bottom and top.
        ticks: What is written at which value. Without them, Vega chooses round numbers.
        role: "shares" has no ticks outside 0 to 1. "rows" and "heads" have no grid lines, as
            their ticks are names, and "heads" stands above the panel.
    """

    limits: Place
    ticks: Mapping[Any, str] | None = None
    role: Literal["numbers", "shares", "rows", "heads"] = "numbers"


def scaled(limits: Place, share: bool, unit: str = "%") -> Axis:
    """Return an axis of shares in percent or, with no `unit`, in points."""
    if not share:
        return Axis(limits)
    lo, hi = (100 * end for end in limits)
    step = next(size for size in (0.5, 1, 2, 5, 10, 20, 25, 50, math.inf) if hi - lo <= 6 * size)
    ticks = (n * step for n in range(math.ceil(lo / step), math.floor(hi / step) + 1))
    kept = (tick for tick in ticks if not unit or 0 <= tick <= 100)
    return Axis(limits, {tick / 100: f"{tick:g}{unit}".replace("-", "−") for tick in kept})


def row_axis(names: Sequence[str], rows: int = 0) -> Axis:
    """Return an axis that lists names from the top, at 0, 1 and so on, with room for `rows`."""
    return Axis((max(rows, len(names)) - 0.5, -0.5), dict(enumerate(names)), "rows")


def span(values: Iterable[float], margin: float = 0.06, least: float = 0.02) -> Place:
    """Return axis limits that hold all the finite `values`, and are at least `least` apart."""
    finite = [value for value in values if math.isfinite(value)] or [0.0, 1.0]
    lo, hi = min(finite), max(finite)
    pad = max((hi - lo) * margin, (least - (hi - lo)) / 2)
    return lo - pad, hi + pad


@dataclass
class Panel:
    """A panel that shapes are added to. A shape at an undefined place is left out.

    Places are in the axes' units, and lengths in typographic points. The styles that each
    shape takes are listed in templates/figure.yaml.

    Attributes:
        labels: The names of points, each with its colour, by the point's place. They are set
            beside it once the panel's size is known.
    """

    x: Axis
    y: Axis
    title: str = ""
    shapes: list[dict[str, Any]] = field(default_factory=list)
    labels: dict[Place, list[tuple[str, Tone]]] = field(default_factory=dict)

    def point(self, mark: Mark, at: Place, size: float = 5, **style: Any) -> None:
        """Add a point that is `size` across."""
        self._add("point", at, at, **mark._asdict(), size=size, **style)

    def line(self, corners: Iterable[Place], tone: Tone, width: float = 0.7, **style: Any) -> None:
        """Add a line through the corners."""
        for start, end in pairwise(corners):
            self._add("line", start, end, tone=tone, width=width, **style)

    def box(self, start: Place, end: Place, tone: Tone, opacity: float) -> None:
        """Shade the rectangle between two opposite corners."""
        self._add("box", start, end, tone=tone, opacity=opacity)

    def text(self, text: str, at: Place, tone: Tone = "ink", **style: Any) -> None:
        """Add a line of text, centred unless the style says otherwise."""
        self._add("text", at, at, text=text, tone=tone, **style)

    def _add(self, kind: str, start: Place, end: Place, **style: Any) -> None:
        if all(map(math.isfinite, (*start, *end))):
            self.shapes.append({"kind": kind, "start": start, "end": end, **style})
