"""A chart, and its way through Vega to SVG, PDF or PNG.

Every figure is drawn from one specification, templates/figure.yaml, and reaches it as data. No
name of a user's can therefore be read as an expression, a field or an address.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import vl_convert
import yaml

from promoral_inspect.report.charts.names import TYPE_SIZE, short_names, widest
from promoral_inspect.report.charts.panel import Axis, Mark, Panel
from promoral_inspect.report.charts.point_labels import with_labels

WIDTH = 504  # Seven inches in points: the text width of a two-column paper.
PHONE = 270
LONGEST_TITLE = 80
BOLD = 1.14  # How much wider a text is in bold.


@dataclass(frozen=True)
class Plot:
    """Panels of one size, as many side by side as there is room for. Lengths are in points.

    Attributes:
        height: Each panel's height. Without one, the panels are square.
        key: The marks that are explained above the panels.
        widths: The least width at which a panel shares its row, and the most that it takes.
        right: The room that each panel needs on its right.
    """

    panels: Sequence[Panel]
    height: float | None
    x_title: str = ""
    y_title: str = ""
    key: Sequence[Mark] = ()
    widths: tuple[float, float] = (180, WIDTH)
    right: float = 12

    def svg(self, width: float = WIDTH) -> str:
        """Draw the figure to fit a width, as the text of an SVG file."""
        titles = short_names(
            (panel.title for panel in self.panels), int(LONGEST_TITLE * width / WIDTH)
        )
        left = 6 + max(widest((p.y.ticks or {0: "0.00"}).values()) for p in self.panels)
        room = width - (18 if self.y_title else 10)
        fitting = room // max(left + self.widths[0] + self.right, BOLD * widest(titles) + 4)
        columns = math.ceil(len(titles) / math.ceil(len(titles) / max(fitting, 1)))
        wide = min(max(room / columns - left - self.right, 40), self.widths[1])
        size = (wide, self.height or wide)
        panels = [
            {
                "title": title,
                "x": _axis(panel.x),
                "y": _axis(panel.y),
                "shapes": with_labels(panel, size).shapes,
            }
            for panel, title in zip(self.panels, titles, strict=True)
        ]
        figure = {
            "size": size,
            "margins": (left, self.right),
            "columns": columns,
            "titles": (self.x_title, self.y_title),
            "key": [mark._asdict() for mark in self.key],
            "keyColumns": max(width // (widest(mark.label for mark in self.key) + 22), 1),
        }
        data = [{"name": "figure", "values": [figure]}, {"name": "panels", "values": panels}]
        # An empty legend would make the figure infinitely large.
        given = {"data": data} if self.key else {"data": data, "legends": []}
        return vl_convert.vega_to_svg(_specification() | given, allowed_base_urls=[])


@dataclass(frozen=True)
class Chart:
    """A figure that is shown on the page, and exported to files whose stem is `name`."""

    name: str
    title: str
    caption: str
    figure: Plot

    @cached_property
    def svg(self) -> str:
        """The figure as an SVG element whose unit is a point, the same on every run."""
        return self.figure.svg()

    @property
    def height(self) -> float:
        """The figure's height in points."""
        return float(next(_SIZE.finditer(self.svg))[2])

    @property
    def inline_svg(self) -> str:
        """An element for a wide page and one for a phone, with type as large as the CSS font."""
        return "".join(
            _SIZE.sub(lambda size: f'width="{float(size[1]) / TYPE_SIZE:.1f}em"', svg, 1)
            for svg in (self.svg, self.figure.svg(PHONE))
        )

    def save(self, path: Path) -> None:
        """Write the figure in the format that the path's suffix names."""
        if path.suffix == ".svg":
            path.write_text(_SIZE.sub(r'width="\1pt" height="\2pt"', self.svg, 1), "utf-8")
        elif path.suffix == ".pdf":
            path.write_bytes(vl_convert.svg_to_pdf(self.svg))
        else:
            path.write_bytes(vl_convert.svg_to_png(self.svg, ppi=300))


_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)"')


def _axis(axis: Axis) -> dict[str, Any]:
    ticks = axis.ticks
    named = {} if ticks is None else {"ticks": [*ticks], "names": [*ticks.values()]}
    longest = widest(named.get("names", ()))
    return {"limits": axis.limits, "role": axis.role, "longest": longest, **named}


@cache
def _specification() -> Any:
    text = files("promoral_inspect.report").joinpath("templates/figure.yaml").read_text("utf-8")
    return yaml.safe_load(text)
