import xml.etree.ElementTree as ET
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness.leaderboard.page.curve_figures import learning_figures
from harness.leaderboard.page.plotting import Figure, linear, shortened, text_width
from harness.leaderboard.page.score_figures import breakdown_figure, ranking_figures
from harness.leaderboard.section import Section


@settings(max_examples=300)
@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=4), st.integers(2, 6))
@example([0.0], 2)
@example([1e7, 1e7 + 20], 5)
@example([0.7301, 0.7302], 5)
def test_an_axis_holds_its_values_and_has_distinct_true_labels(values, most):
    scale = linear(values, most)
    assert all(0 <= scale.project(value, 0, 100) <= 100 for value in values)
    assert 2 <= len(scale.labels) <= most + 3
    for tick, label in scale.labels.items():
        assert float(label.replace(",", "")) == pytest.approx(tick, abs=1e-3 * (scale.high - scale.low))


@given(st.text())
def test_any_name_gives_valid_xml_of_bounded_width(name):
    assert text_width(shortened(name, 100)) < 170
    ET.fromstring(Figure(name, name, False, 370, 100).__html__())


@pytest.fixture
def section(small):
    return Section(small[0].run, *small[0].sections()[0])


def panels(figure):
    return ET.fromstring(figure.__html__()).findall("g")


def reader(panel, side, coordinate):
    """From a position to a value, as a person would: by the labelled ticks."""
    labels = panel.findall(f"g[@class='axis {side}']/g/text")
    return np.polynomial.Polynomial.fit([float(t.get(coordinate)) for t in labels], [float(t.text) for t in labels], 1)


def read_rows(panel, names):
    """By row name: where its dot and the ends of its line are, on the axis."""
    value = reader(panel, "bottom", "x")
    name = {float(label.get("y")): label.text for label in names.findall("g[@class='axis left']/g/text")}
    found = {name[float(dot.get("cy"))]: [value(float(dot.get("cx")))] for dot in panel.iter("circle")}
    for line in (path for group in panel if group.get("class") != "rule" for path in group.iter("path")):
        _, low, y, _, high, _ = line.get("d").split()
        found[name[float(y)]] += [value(float(low)), value(float(high))]
    return found


def near(*values):
    return pytest.approx(values, abs=1e-3)


def test_the_ranking_and_the_forest_plot_read_as_the_leaderboard_says(section):
    [ranking] = section.rankings
    [scores], [forest], _ = map(panels, ranking_figures(section, ranking))
    assert read_rows(scores, scores) == {
        e.model: near(e.score.value, e.score.low, e.score.high) for e in ranking.entries
    }
    differences = {e.model: near(c.difference, c.low, c.high) for e in ranking.entries if (c := e.comparison)}
    assert read_rows(forest, forest) == {"model_1": near(0)} | differences
    top_down = sorted(scores.findall("g[@class='axis left']/g/text"), key=lambda label: float(label.get("y")))
    assert [label.text for label in top_down] == [entry.model for entry in ranking.entries]


def test_the_cost_figure_names_each_dot_at_its_score_in_order_of_time(section):
    [ranking] = section.rankings
    [panel] = panels(list(ranking_figures(section, ranking))[2])
    dots = sorted((float(dot.get("cx")), float(dot.get("cy"))) for dot in panel.iter("circle"))
    entries = sorted(ranking.entries, key=lambda entry: entry.seconds)
    assert [reader(panel, "left", "y")(y) for _, y in dots] == near(*(entry.score.value for entry in entries))
    decades = [np.log10(b.seconds / a.seconds) for a, b in pairwise(entries)]
    assert np.ptp(np.diff([x for x, _ in dots]) / decades) < 1
    labels = {text.text: text for text in panel.findall("text")}
    for entry, (x, y) in zip(entries, dots, strict=True):
        assert np.hypot(float(labels[entry.model].get("x")) - x, float(labels[entry.model].get("y")) - y) < 14


def test_each_column_by_target_reads_as_that_models_difference(section):
    [breakdown] = section.breakdowns
    first, *others = panels(breakdown_figure(section, breakdown))
    for panel in others:
        model = panel.find("text").text
        rows = (
            c for c in section.standings.comparisons if (c.model, c.metric) == (model, "r") and c.target != "(mean)"
        )
        assert read_rows(panel, first) == {c.target: near(c.difference, c.low, c.high) for c in rows}


def test_a_learning_curve_reads_as_its_points_and_intervals(section):
    [panel] = panels(learning_figures(section)[0])
    value = reader(panel, "left", "y")
    points = [p for p in section.standings.curves if (p.model, p.target, p.metric) == ("model_2", "(mean)", "r")]
    dots = panel.findall("g[@class='series-1']/circle")
    assert [value(float(dot.get("cy"))) for dot in dots] == near(*(point.value for point in points))
    whiskers = [path.get("d").split()[2::3] for path in panel.findall("g[@class='series-1 faint']/path")]
    assert [[value(float(y)) for y in ends] for ends in whiskers] == [near(p.low, p.high) for p in points]
