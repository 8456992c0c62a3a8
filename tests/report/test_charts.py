import re
from xml.etree import ElementTree

import numpy as np
import pytest

from promoral_inspect.report.charts.canvas import Chart, Plot
from promoral_inspect.report.charts.names import LONGEST_NAME, short_names
from promoral_inspect.report.charts.panel import Axis, Mark, Panel, row_axis
from promoral_inspect.report.charts.point_labels import place_labels
from promoral_inspect.report.charts.scatter import pareto_front
from promoral_inspect.report.wording import interval, number

NAMES = ["__proto__", "constructor", "datum.x[0]", "'+width+'", "<b>&amp;", "道徳", "موجه", "0"]
DOT = Mark("{signal: 1}", "blue")


def shapes(element, x=0.0, y=0.0):
    """Each element of an SVG file, with the place that it has been moved to."""
    moved = re.match(r"translate\((.+?),(.+?)\)", element.get("transform", "translate(0,0)"))
    x, y = x + float(moved[1]), y + float(moved[2])
    yield element, x, y
    for child in element:
        yield from shapes(child, x, y)


def test_every_row_has_its_name_as_text_and_its_point_at_its_value(capfd):
    names = NAMES + [f"row {n}" for n in range(30)]
    panel = Panel(Axis((-0.1, 1.1)), row_axis(names), title="parent.title")
    values = [row % 2 for row in range(len(names))]
    for row, value in enumerate([*values, float("nan")]):
        panel.point(Mark("", "red"), (value, row))
    drawn = list(shapes(ElementTree.fromstring(Plot([panel], 400, "x.y", key=[DOT]).svg())))
    texts = {element.text: (x, y) for element, x, y in drawn}
    assert {"parent.title", "x.y", DOT.label} <= set(texts)
    points = [(x, y) for element, x, y in drawn if element.get("fill") == "#d55e00"]
    ticks = [texts[f"{value:.1f}"][0] for value in values]
    # A text's place is on its baseline, a little below the middle of its row.
    expected = np.column_stack([ticks, [texts[name][1] - 2 for name in names]])
    assert np.array(points) == pytest.approx(expected, abs=1)
    # Vega prints its errors, and raises none.
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("width", [260, 504])
def test_panels_wrap_to_fit_a_width(width):
    panels = [Panel(Axis((0, 1)), row_axis(NAMES), f"model {n}") for n in range(4)]
    svg = ElementTree.fromstring(Plot(panels, 100, "x", "y", [DOT], (120, 500)).svg(width))
    assert float(svg.get("width")) == pytest.approx(width, rel=0.02)
    assert float(svg.get("height")) // 250 == (2 if width == 260 else 1)


def test_a_chart_is_exported_seven_inches_wide(tmp_path):
    chart = Chart("a", "A", "", Plot([Panel(Axis((0, 1)), Axis((0, 1)))], 100, "x", "y"))
    for suffix in ("svg", "pdf", "png"):
        chart.save(tmp_path / f"a.{suffix}")
    inches = [
        float(ElementTree.parse(tmp_path / "a.svg").getroot().get("width").removesuffix("pt")) / 72,
        float(re.search(rb"/MediaBox \[0 0 (\S+)", (tmp_path / "a.pdf").read_bytes())[1]) / 72,
        int.from_bytes((tmp_path / "a.png").read_bytes()[16:20]) / 300,
    ]
    assert inches == pytest.approx([7, 7, 7], rel=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_labels_of_clustered_points_stay_in_the_frame_and_apart(seed):
    rng, frame = np.random.default_rng(seed), np.array([450.0, 300.0])
    points = np.clip(rng.normal(rng.uniform(0, frame), 30, (25, 2)), 10, frame - 10)
    sizes = np.column_stack([rng.uniform(30, 130, 25), np.full(25, 9.0)])
    centres = place_labels(points, sizes, frame, np.empty((0, 2)))
    assert (centres - sizes / 2 >= 0).all()
    assert (centres + sizes / 2 <= frame).all()
    overlaps = (np.abs(centres[:, None] - centres) < (sizes[:, None] + sizes) / 2).all(axis=2)
    assert overlaps.sum() == len(points)


def test_the_pareto_front_keeps_ties_and_drops_what_is_dearer_for_no_gain():
    front = pareto_front([(3, 0.9), (1, 0.5), (2, 0.5), (1, 0.5), (4, 0.8)])
    assert front == [(1, 0.5), (1, 0.5), (3, 0.9)]


def test_long_names_are_cut_around_what_tells_them_apart():
    names = [f"self_correct[max_iterations={n}, tolerance=0.05, more=options]" for n in (1, 2)]
    assert ["=1," in short for short in short_names(names)] == [True, False]
    names = [f"{'x' * 30}{a}{'y' * 30}{b}{'z' * 30}" for a in "12" for b in "12"]
    assert len(set(short_names(names))) == 4
    assert max(map(len, short_names(names))) <= LONGEST_NAME


def test_rounding_leaves_no_negative_zero_and_no_interval_without_width():
    assert number(-0.0001, signed=True) == "0.000"
    assert interval(100.8, 101.2, 0) == "[100.8, 101.2]"
