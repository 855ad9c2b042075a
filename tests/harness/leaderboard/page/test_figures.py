"""Each figure is drawn by Vega, and then read as a person would read it: by its ticks, labels and legend."""

import base64
import io
import re
import xml.etree.ElementTree as ET
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest
import vl_convert
from PIL import Image

from harness.leaderboard.figures import COLUMN, PAGE, all_figures
from harness.leaderboard.figures.edges import block_means
from harness.leaderboard.section import verdict_of
from harness.results.stored import SCHEMAS

SVG = "{http://www.w3.org/2000/svg}"


class Drawing:
    """Everything that Vega drew, by its role and type, at its place in the picture."""

    def __init__(self, figure):
        self.items, self.axes = defaultdict(list), []
        self._collect(vl_convert.vegalite_to_scenegraph(figure.spec)["scenegraph"], 0, 0)

    def _collect(self, mark, left, top):
        for item in mark["items"]:
            shifts, item = {"x": left, "x2": left, "y": top, "y2": top}, {"x": 0, "y": 0} | item
            placed = item | {key: item[key] + shift for key, shift in shifts.items() if item.get(key) is not None}
            placed |= {"text": "".join(item["text"])} if "text" in item else {}
            self.items[mark["role"], mark["marktype"]].append(placed)
            if mark["role"] == "axis":
                self.axes.append(defaultdict(list))
            elif mark["role"].startswith("axis-"):
                self.axes[-1][mark["role"]].append(placed)
            for inner in item.get("items", ()):
                self._collect(inner, placed["x"], placed["y"])

    def marks(self, kind):
        return self.items["mark", kind]

    def labels(self, along):
        """For each axis in this direction, where each of its labels is."""
        across = "y" if along == "x" else "x"
        return [
            {label["text"]: label[along] for label in labels if label[along] is not None}
            for axis in self.axes
            if len(labels := axis["axis-label"]) > 1 and len({label[across] for label in labels}) == 1
        ]

    def value(self, along, place, axis=0, log=False):
        ticks = self.labels(along)[axis]
        values = np.array([float(text.replace("−", "-").replace(",", "")) for text in ticks])
        found = np.polyval(np.polyfit(list(ticks.values()), np.log(values) if log else values, 1), place)
        return np.exp(found) if log else found

    def name(self, along, place):
        labels = self.labels(along)[0]
        return min(labels, key=lambda text: abs(labels[text] - place))

    def key(self, dot):
        """What the legend says of a mark's colour and shape."""
        entries = zip(self.items["legend-symbol", "symbol"], self.items["legend-label", "text"], strict=True)
        [text] = [b["text"] for a, b in entries if (a["fill"], a["shape"]) == (dot["fill"], dot["shape"])]
        return text

    def estimate(self, dot, along, axis=0):
        """The value of a mark, and the ends of the line through it."""
        across = "y" if along == "x" else "x"
        ends = [
            (line[along], line[f"{along}2"])
            for line in self.marks("rule")
            if line[across] == pytest.approx(dot[across])
            and line.get("stroke") == dot["fill"]
            and "strokeDash" not in line
            and min(line[along], line[f"{along}2"]) <= dot[along] <= max(line[along], line[f"{along}2"])
        ]
        return [self.value(along, place, axis) for place in (dot[along], *(ends[0] if ends else ()))]

    def rows(self):
        dots = self.marks("symbol")
        return {(self.name("y", dot["y"]), self.key(dot)): self.estimate(dot, "x") for dot in dots}


def near(*values):
    return pytest.approx(values, abs=2e-3)


@pytest.fixture(scope="module")
def figures(small):
    return {name.removeprefix("simulated-"): figure for name, figure in all_figures(*small).items()}


@pytest.fixture(scope="module")
def standings(small):
    return small[0].benchmarks[0]


def test_scores_and_differences_read_as_the_ranking_says(figures, standings):
    entries = standings.rankings[0].entries
    scores = Drawing(figures["scores-mean-r"])
    assert scores.rows() == {(e.model, verdict_of(e)): near(e.score.value, e.score.low, e.score.high) for e in entries}
    [rows] = scores.labels("y")
    assert sorted(rows, key=rows.get) == [entry.model for entry in entries]
    expected = {(e.model, verdict_of(e)): near(c.difference, c.low, c.high) for e in entries if (c := e.comparison)}
    assert Drawing(figures["differences-mean-r"]).rows() == {("model_1", "baseline"): near(0)} | expected


def test_equivalence_is_drawn_with_the_interval_that_it_is_tested_by(figures, standings):
    drawing = Drawing(figures["equivalence-mean-r"])
    [band] = drawing.marks("rect")
    assert [drawing.value("x", band[end]) for end in ("x", "x2")] == near(-0.15, 0.15)
    assert drawing.rows() == {
        (one.model, "equivalent" if one.equivalent else "not shown equivalent"): near(
            one.difference, one.low_90, one.high_90
        )
        for entry in standings.rankings[0].entries
        if (one := entry.comparison)
    }


def test_a_pair_is_better_in_one_row_and_worse_in_the_other(small, standings):
    first, *others = standings.pairs
    pairs = first.model_copy(update={"outcome": "better", "q_equivalent": None}), *others
    board = small[0].model_copy(update={"benchmarks": (standings.model_copy(update={"pairs": pairs}),)})
    drawing = Drawing(all_figures(board, small[1])["simulated-pairs-mean-r"])
    cells = {(drawing.name("y", d["y"]), drawing.name("x", d["x"])): drawing.key(d) for d in drawing.marks("symbol")}
    assert len(cells) == 12
    assert (cells[first.model, first.baseline], cells[first.baseline, first.model]) == ("better", "worse")


def test_the_cost_figure_has_each_model_at_its_time_and_score(figures, standings):
    drawing = Drawing(figures["cost-mean-r"])
    dots = {drawing.key(dot): dot for dot in drawing.marks("symbol")}
    for entry in standings.rankings[0].entries:
        assert drawing.value("x", dots[entry.model]["x"], log=True) == pytest.approx(entry.seconds, rel=0.01)
        assert drawing.estimate(dots[entry.model], "y") == near(entry.score.value, entry.score.low, entry.score.high)


def test_each_column_by_target_reads_as_the_scores_of_the_model_above_it(figures, standings):
    drawing = Drawing(figures["by-target-r"])
    heads = [title for title in drawing.items["title-text", "text"] if title["text"].startswith("model")]
    found = {}
    for dot in drawing.marks("symbol"):
        head = min(heads, key=lambda title: abs(title["x"] - dot["x"]))
        found[head["text"], drawing.name("y", dot["y"])] = drawing.estimate(dot, "x", axis=heads.index(head))
    scores = (one for one in standings.scores if one.metric == "r" and one.target != "(mean)")
    assert found == {(one.model, one.target): near(one.value, one.low, one.high) for one in scores}


def test_subgroups_read_as_their_rows(figures, standings):
    rows = (one for one in standings.subgroups if (one.model, one.target, one.metric) == ("model_1", "score_2", "r"))
    expected = {(f"{one.level} ({one.subjects})", "model_1"): near(one.value, one.low, one.high) for one in rows}
    assert Drawing(figures["subgroups-score-2-r-site"]).rows() == expected


def test_a_learning_curve_reads_as_its_points_and_intervals(figures, standings):
    drawing = Drawing(figures["learning-curve-mean-r"])
    found = {
        (drawing.key(d), int(drawing.name("x", d["x"]))): drawing.estimate(d, "y") for d in drawing.marks("symbol")
    }
    points = (one for one in standings.curves if (one.target, one.metric) == ("(mean)", "r"))
    assert found == {(one.model, one.size): near(one.value, one.low, one.high) for one in points}


def test_networks_have_the_colour_of_their_sign_and_a_dot_where_found(figures, standings):
    drawing = Drawing(figures["networks-model-1-score-1"])
    pairs = {frozenset((one.network_a, one.network_b)): one for one in standings.networks if one.target == "score_1"}

    def pair_at(x, y):
        return frozenset((drawing.name("x", x), drawing.name("y", y)))

    assert len(drawing.marks("rect")) == 49
    for cell in drawing.marks("rect"):
        red, _, blue = map(int, re.findall(r"\d+", cell["fill"]))
        value = pairs[pair_at(cell["x"] + cell["width"] / 2, cell["y"] + cell["height"] / 2)].value
        assert np.sign(red - blue) == np.sign(value) or abs(value) < 0.02
    found = {pair for pair, one in pairs.items() if one.found}
    assert found and {pair_at(dot["x"], dot["y"]) for dot in drawing.marks("symbol")} == found


def test_the_bars_of_the_regions_read_as_their_signed_parts(figures, standings):
    drawing, ends = Drawing(figures["regions-model-1-score-1"]), defaultdict(list)
    for bar in drawing.marks("rect"):
        ends[drawing.name("y", bar["y"] + bar["height"] / 2)] += [drawing.value("x", bar[x]) for x in ("x", "x2")]
    regions = (one for one in standings.regions if one.target == "score_1")
    expected = {one.region + " *" * one.found: near(one.negative, one.positive) for one in regions}
    assert {name: [min(values), max(values)] for name, values in ends.items()} == expected


def pattern_figure(small, matrix, atlas=()):
    edges = [(row, column) for row in range(len(matrix)) for column in range(row)]
    rows = [("simulated", "model_1", "score_1", f"R{row}", f"R{column}", matrix[row, column]) for row, column in edges]
    table = pa.table(list(zip(*rows, strict=True)), schema=SCHEMAS["patterns"])
    [(record, standings)] = small[0].sections()
    run = small[0].run.model_copy(update={"benchmarks": (record.model_copy(update={"atlas": atlas}),)})
    bare = standings.model_copy(update={"networks": (), "regions": ()})
    board = small[0].model_copy(update={"run": run, "benchmarks": (bare,)})
    [figure] = [
        one for one in all_figures(board, pa.concat_tables([table[:4], table[4:]])).values() if one.kind == "pattern"
    ]
    return figure


@pytest.mark.parametrize("by_network", [False, True])
def test_planted_edges_are_drawn_at_their_labels_in_the_colour_of_their_sign(small, by_network):
    matrix = np.zeros((7, 7))
    matrix[5, 2], matrix[6, 0] = 2, -1
    atlas = small[0].run.benchmarks[0].atlas[:7]
    atlas = [one.model_copy(update={"network": f"N{place % 2}"}) for place, one in enumerate(atlas)]
    figure = pattern_figure(small, matrix, atlas if by_network else ())
    drawing = Drawing(figure)
    [image] = drawing.marks("image")
    picture = Image.open(io.BytesIO(base64.b64decode(image["url"].partition(",")[2])))
    red, _, blue = np.moveaxis(np.array(picture.convert("RGB").resize((7, 7), Image.NEAREST), int), 2, 0)
    signs = {
        (
            drawing.name("y", image["y"] + image["height"] * (row + 0.5) / 7),
            drawing.name("x", image["x"] + image["width"] * (column + 0.5) / 7),
            np.sign(red - blue)[row, column],
        )
        for row, column in np.argwhere(red != blue)
    }
    planted = [("N1", "N0", 1), ("N0", "N0", -1)] if by_network else [("R5", "R2", 1), ("R6", "R0", -1)]
    assert signs == {*planted, *((b, a, sign) for a, b, sign in planted)}
    assert "Red points to a higher score_1" in figure.caption
    assert "joins R2 and R5, at +2.000" in figure.alt


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_the_pattern_of_a_constant_prediction_is_drawn(small, value):
    assert Drawing(pattern_figure(small, np.full((2, 2), value))).marks("image")


def test_a_large_matrix_is_reduced_to_the_means_of_its_blocks():
    matrix, parts = np.random.default_rng(0).normal(size=(7, 7)), [slice(0, 2), slice(2, 4), slice(4, 7)]
    assert block_means(matrix, 3) == pytest.approx(np.array([[matrix[a, b].mean() for b in parts] for a in parts]))


def test_with_any_names_every_figure_fits_its_width_has_titled_axes_and_a_legend_and_keeps_them_text(
    renamed, odd_names, twice
):
    board, patterns = renamed(odd_names)
    figures = all_figures(twice(board), patterns)
    kinds = {figure.kind: figure for figure in figures.values()}
    assert len(kinds) == 13
    assert all(re.fullmatch("[a-z0-9-]{1,160}", name) for name in figures)
    for figure in kinds.values():
        svg = ET.fromstring(vl_convert.vegalite_to_svg(figure.spec))
        texts = ["".join(text.itertext()) for text in svg.iter(f"{SVG}text")]
        classes = " ".join(group.get("class", "") for group in svg.iter(f"{SVG}g"))
        assert figure.width in (COLUMN, PAGE)
        assert 0.9 * figure.width <= float(svg.get("width")) <= figure.width, figure.kind
        assert classes.count("role-axis-title") >= 2 and "role-legend-label" in classes
        assert min(float(text.get("font-size").removesuffix("px")) for text in svg.iter(f"{SVG}text")) >= 7
        assert "Simulated data" in texts and figure.caption.endswith("simulated.") and figure.alt
        assert {one.tag.removeprefix(SVG) for one in svg.iter()}.isdisjoint({"script", "b", "img", "a"})
        assert not re.search("NaN|undefined|null", " ".join(texts)), figure.kind
        if figure.kind in ("scores", "cost", "pairs", "learning-curve"):
            assert {"</svg><b>x</b>", "__proto__"} <= set(texts)
    assert len(Drawing(kinds["scores"]).marks("symbol")) == 4
    assert len(Drawing(kinds["by-target"]).marks("symbol")) == 12


def test_no_name_is_part_of_an_expression_or_of_a_field(renamed):
    names = ("model_", "score_", "region_1", "network_1", "site")

    def places(part, path):
        if isinstance(part, dict | list):
            for key, inner in part.items() if isinstance(part, dict) else enumerate(part):
                assert "MARK" not in str(key)
                yield from places(inner, (*path, key) if isinstance(key, str) else path)
        elif "MARK" in str(part):
            yield "data" if "data" in path else path[-1]

    figures = all_figures(*renamed({name: f"MARK{name}" for name in names})).values()
    found = {place for figure in figures for place in places(figure.spec, ())}
    assert found == {"data", "domain", "title", "value", "regions"}


def test_long_names_of_variants_are_wrapped_and_stay_distinct(renamed):
    names = {f"model_{number}": f"brainnetcnn[schaefer{number}00, partial]" for number in range(1, 5)}
    figures = all_figures(*renamed(names))
    for name in ("scores-mean-r", "pairs-mean-r", "by-target-r"):
        svg = ET.fromstring(vl_convert.vegalite_to_svg(figures[f"simulated-{name}"].spec))
        wrapped = {"".join(text.itertext()).replace(" ", "") for text in svg.iter(f"{SVG}text") if len(text) > 1}
        assert wrapped >= {one.replace(" ", "") for one in names.values()}


def test_names_that_give_the_same_file_name_are_numbered(renamed):
    names = all_figures(*renamed({"score_1": "Gf", "score_2": "gf", "score_3": "g/f"}))
    assert [name for name in names if "learning-curve-g" in name] == [
        f"simulated-learning-curve-{end}" for end in ("gf-r", "gf-r-2", "g-f-r")
    ]
