import html
import re
import subprocess
import sys

import numpy as np
import pytest

from harness.leaderboard.page import render_page
from harness.results.record import CurveRecord, ModelRecord
from tests.inputs.boards import full_board
from tests.inputs.predictions import leaderboard_of, simulate, store


def page_of(stored):
    return render_page(leaderboard_of(stored), stored.patterns)


def words(page):
    body = re.sub(r"<(style|script)>.*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def model(name, status="done", **fields):
    return ModelRecord(name=name, plugin=name, status=status, **fields)


def test_the_verdict_leads_and_every_part_follows_in_order(small):
    text = words(render_page(*small))
    parts = [*small[0].benchmarks[0].verdict, "Ranking by r", "Difference from model_1", "r against time", "By target"]
    parts += ["Above chance?", "Learning curves", "Test − validation", "At an edge", "Training curves", "Which edges"]
    parts += ["Dropped: no connectome 12", "We predicted", "Fingerprints"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_the_overview_of_several_benchmarks_says_whether_a_leader_differs_from_the_baseline():
    stored = simulate(200, 1, 2, 5, duplicates=2)
    board = leaderboard_of(stored)
    run = board.run.model_copy(update={"benchmarks": board.run.benchmarks * 2})
    page = render_page(board.model_copy(update={"run": run, "benchmarks": board.benchmarks * 2}), stored.patterns)
    overview = words(page.partition("<section")[0])
    assert overview.count("model_2 ranks first") == overview.count("model_2 cannot be told apart") == 2
    assert "may be inflated. On score_1" in overview


def test_tuning_shows_unequal_effort_and_choices_at_an_edge(small):
    text = words(render_page(*small))
    test = small[0].benchmarks[0].tuning[0].test
    assert "model_1 no search" in text
    assert f"model_2 tpe 50 1 9 6.2 s r 0.400 {test:.3f} {test - 0.4:+.3f}" in text
    assert "model_1 lambda 10 (1 to 100) 1 of 3" in text


def test_every_figure_of_simulated_data_says_so(small):
    figures = re.findall(r"<svg.*?</svg>", render_page(*small), re.DOTALL)
    assert len(figures) == 14
    assert all("simulated data" in figure for figure in figures)


def test_the_methods_paragraph_states_what_was_run_and_nothing_else():
    options = {"groups": np.arange(60) // 2, "confounds": ("age", "sex"), "dropped": {"no group": 3, "no confound": 0}}
    text = words(page_of(simulate(60, 2, 2, 5, seed=7, **options)))
    for statement in (
        "We predicted score_1 and score_2 from the simulated connectomes",
        "Of 63 subjects, we excluded 3",
        "5-fold cross-validation",
        "none of the 30 groups was ever divided",
        "We regressed age and sex from the targets",
        "compared with the baseline, model_1, by",
        "the seed 7.",
    ):
        assert statement in text
    assert not re.search("permutation|Learning|tuned|pattern|transductive", text)
    assert "The design was one holdout, with 60 test subjects." in words(page_of(simulate(60, 1, 1, None)))


def test_a_failed_baseline_is_shown_with_its_reason_and_no_comparison():
    models = [model("krr", "failed", reason="MemoryError"), model("model_1"), model("model_2", transductive=True)]
    page = page_of(results_of(models, "krr"))
    assert "krr failed: MemoryError" in words(page)
    assert "no verdicts" in words(page)
    assert "Difference" not in words(page)
    assert '<td class="name transductive">model_2</td>' in page


def results_of(models, baseline):
    random = np.random.default_rng(0)
    observed = {name: random.normal(size=60) for name in "abc"}
    done = (each.name for each in models if each.status == "done")
    predicted = {name: {target: random.normal(size=60) for target in observed} for name in done}
    return store(observed, predicted, np.arange(60) % 5, baseline=baseline, models=models)


def test_a_benchmark_without_any_score_still_has_a_page():
    text = words(page_of(results_of([model("krr", "failed", reason="it raised"), model("fnn", "not run")], "krr")))
    assert "No model has a score." in text
    assert "fnn was not run" in text


@pytest.mark.parametrize(
    "options",
    [
        {"targets": 1, "models": 1, "folds": 5},
        {"targets": 2, "models": 2, "folds": None, "classes": 3},
        {"targets": 9, "models": 3, "folds": 5, "metrics": ("mae",)},
        {"targets": 2, "models": 2, "folds": None, "groups": np.arange(60) % 3},
        {"targets": 2, "models": 45, "folds": 5},
    ],
    ids=["one score", "classes", "a ranking per target", "no intervals", "many models"],
)
def test_every_design_gives_a_page_with_its_scores_and_no_stray_value(options):
    stored = simulate(60, **options)
    page = page_of(stored)
    assert all(f"{score.value:.3f}" in page for score in leaderboard_of(stored).benchmarks[0].scores)
    assert not re.search(r"\b(None|nan|inf)\b", page.partition("<body>")[2].partition("<script>")[0])


def test_the_names_of_classes_stay_text():
    scores, classes = np.random.default_rng(0).normal(size=(40, 2)), {"y": ("<script>", "a&b")}
    page = page_of(store({"y": np.arange(40.0) % 2}, {"m": {"y": scores}}, classes=classes, metrics=["auc"]))
    assert "classes: &lt;script&gt;, a&amp;b" in page


def test_targets_with_units_are_never_drawn_or_shaded_on_one_scale():
    page = page_of(simulate(60, 9, 3, 5, metrics=("mae",))).partition("<body>")[2]
    assert "By target: mae (lower is better)" in page
    assert "mae by target" not in page
    assert "--shade" not in page


@pytest.mark.parametrize("loss", [(), (0.5,), (None, None), (1e30, None, 1e-30), (2.0,) * 5_000])
def test_any_training_curve_is_drawn_in_bounded_space(loss):
    curve = CurveRecord(fold=0, score="r", loss=loss, validation=())
    [figure] = re.findall(r"<svg[^>]*Training.*?</svg>", page_of(results_of([model("fnn", curves=[curve])], "fnn")))
    assert len(figure) < 8_000


def test_ten_models_and_58_targets_with_every_experiment_take_under_3_mb(large_page):
    assert len(large_page.encode()) < 3e6
    assert all(f">score_{number}</text>" in large_page for number in range(1, 59))


def test_the_page_stays_bounded_with_thousands_of_targets_and_says_what_it_leaves_out(thorough):
    targets = 2_000 if thorough else 240
    page = render_page(*full_board(10 if thorough else 3, targets, regions=10, subjects=40))
    assert len(page.encode()) < 3e6
    assert f"The first 120 rows of {targets:,}. All are in scores.csv" in words(page)
    assert "The first 2,000 rows of" in words(page)


def test_the_same_leaderboard_gives_the_same_bytes(small):
    assert render_page(*small) == render_page(*small)


def test_a_page_needs_no_heavy_library(small, tmp_path):
    (tmp_path / "board.json").write_text(small[0].model_dump_json(exclude={"benchmarks": {0: {"patterns"}}}))
    code = """
import sys, pathlib, pyarrow
from harness.leaderboard.board import Leaderboard
from harness.leaderboard.page import render_page
empty = pyarrow.table({name: pyarrow.nulls(0) for name in ("benchmark", "model", "target")})
before = set(sys.modules)
render_page(Leaderboard.model_validate_json(pathlib.Path("board.json").read_text()), empty)
assert not {"matplotlib", "PIL", "scipy"} & set(sys.modules) and "pandas" not in set(sys.modules) - before
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
