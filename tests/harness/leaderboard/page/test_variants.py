"""Models that differ in a view or an option are drawn by what sets them apart."""

from itertools import product

import pytest

from harness.leaderboard.figures import all_figures
from harness.results.record import ViewRecord


@pytest.fixture
def drawn(small, renamed):
    """The figures of `small`, with its four models as the variants that have these values."""

    def draw(variants, views=None, regions=None):
        names = [f"krr[{', '.join(values.values())}]" for values in variants]
        board, patterns = renamed({f"model_{number}": name for number, name in enumerate(names, 1)})
        [record] = board.run.benchmarks
        models = [one.model_copy(update={"varied": own}) for one, own in zip(record.models, variants, strict=True)]
        empty = {"fingerprint": "", "missing_edges": 0, "subjects_with_missing_edges": 0}
        used = [ViewRecord(name=name, regions=(regions or {}).get(name), **empty) for name in views or {}]
        spec = {"datasets": {"cohort": {"timeseries": "…/rois_aal.1D", "views": views or {}}}}
        records = (record.model_copy(update={"models": models, "views": used}),)
        board = board.model_copy(update={"run": board.run.model_copy(update={"benchmarks": records, "spec": spec})})
        [figure] = [one for one in all_figures(board, patterns).values() if one.kind == "each"]
        scores = {entry.score.value: entry.model for entry in board.benchmarks[0].rankings[0].entries}
        [layer] = figure.chart["layer"]
        models_at = {
            (row["at"], row["series"]): scores[min(scores, key=lambda value: abs(value - row["value"]))]
            for row in layer["data"]["values"]
        }
        return figure.title.partition(":")[0], models_at, layer["encoding"]

    return draw


def each_view(views):
    return [{"view": name} for name in views]


def test_views_are_drawn_as_atlas_by_measure(drawn):
    other = {"timeseries": "…/rois_ho.1D", "time_axis": "columns"}
    views = {"a": {}, "b": other, "c": {"measure": "partial"}, "d": other | {"measure": "partial"}}
    title, models, _ = drawn(each_view(views), views, {"b": 111, "d": 111})
    assert title == "r by input and measure"
    assert models == {
        ("aal", "default"): "krr[a]",
        ("ho", "default"): "krr[b]",
        ("aal", "partial"): "krr[c]",
        ("ho", "partial"): "krr[d]",
    }


def test_scan_lengths_lie_along_a_numeric_axis(drawn):
    views = {f"v{volumes}": {"volumes": volumes} for volumes in (120, 30, 60, 200)}
    title, models, encoding = drawn(each_view(views), views)
    assert (title, encoding["x"]["axis"]["values"]) == ("r by volumes", [30, 60, 120, 200])
    assert {at: model for (at, _), model in models.items()} == {str(n): f"krr[v{n}]" for n in (30, 60, 120, 200)}


def test_a_whole_scan_has_no_length_and_follows_the_others(drawn):
    views = {"whole": {}, "b": {"volumes": 120}, "c": {"volumes": 30}, "d": {"volumes": 60}}
    assert [at for at, _ in drawn(each_view(views), views)[1]] == ["30", "60", "120", "default"]


@pytest.mark.parametrize(
    "views",
    [
        {"a": {}, "b": {"timeseries": "…/rois_ho.1D"}, "c": {"measure": "partial"}, "d": {"volumes": 60}},
        {"a": {}, "b": {}, "c": {"measure": "partial"}, "d": {"volumes": 60}},
    ],
    ids=["three keys differ", "two differ only in a folder, which is not published"],
)
def test_views_that_form_no_grid_keep_their_names(drawn, views):
    title, models, _ = drawn(each_view(views), views)
    assert (title, [at for at, _ in models]) == ("r by view", list(views))


def test_a_number_that_spans_decades_gets_a_log_axis_with_a_line_for_each_other_value(drawn):
    variants = [{"transform": a, "lambdas": b} for a, b in product(("none", "tangent"), ("0.1", "100"))]
    title, models, encoding = drawn(variants)
    assert (title, encoding["x"]["scale"]["type"]) == ("r by lambdas and transform", "log")
    assert models == {(b, a): f"krr[{a}, {b}]" for a, b in (one.values() for one in variants)}
