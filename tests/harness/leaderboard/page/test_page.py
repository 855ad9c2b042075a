import html
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import vl_convert

from harness import Description
from harness.leaderboard.figures import all_figures
from harness.leaderboard.files import write_leaderboard
from harness.leaderboard.page import render_page
from harness.results.record import CurveRecord, ModelRecord
from tests.inputs.boards import full_board
from tests.inputs.predictions import leaderboard_of, simulate, store


def page_of(stored):
    return render_page(leaderboard_of(stored), stored.patterns)


def body(page):
    return re.sub(r"<(style|script)[^>]*>.*?</\1>", "", page, flags=re.DOTALL)


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body(page))).split())


def overview_of(page):
    return words(page.partition('<section id="benchmark-1"')[0])


def model(name, status="done", **fields):
    return ModelRecord(name=name, plugin=name, status=status, **fields)


def test_the_verdict_leads_and_every_part_follows_in_order(small):
    page = render_page(*small)
    text, [ranking] = words(page), small[0].benchmarks[0].rankings
    parts = ["score_1, score_2 and score_3 are predicted from the connectomes (12 regions) of 200 subjects"]
    parts += [*ranking.verdict[:2], "Differences from model_1", "Every target", *ranking.verdict[2:], "Equivalent?"]
    parts += ["Which models differ", "Corrected p", "Levels differ?", "Learning curve:", "Test − validation"]
    parts += ["Training: model_2", "Edge pattern:", "we excluded 12", "Fingerprints"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert all(text.count(sentence) == 1 for sentence in small[0].benchmarks[0].verdict)


def test_only_the_files_that_were_written_are_linked(tmp_path):
    stored = simulate(60, 2, 2, 5)
    write_leaderboard(leaderboard_of(stored), stored, tmp_path)
    links = set(re.findall(r'href="([\w.]+)"', body((tmp_path / "index.html").read_text("utf-8"))))
    assert links == {file.name for file in tmp_path.iterdir()} - {"index.html"}


@pytest.mark.parametrize(
    ("targets", "answer"),
    [
        (2, "Yes. model_1 predicts score_1 better than chance (corrected p = 0.020). No evidence. On score_2,"),
        (8, "Yes. By r, model_1 predicts 1 of 8 targets better than chance: score_1."),
    ],
)
def test_above_chance_is_answered_in_words(targets, answer):
    board, patterns = full_board(1, targets, regions=4, subjects=40)
    [standings] = board.benchmarks
    tests = [
        one.model_copy(update={"p_family": 0.02 if one.target == "score_1" else 0.3})
        for one in standings.permutations
        if one.target != "(mean)"
    ]
    board = board.model_copy(update={"benchmarks": (standings.model_copy(update={"permutations": tests}),)})
    text = words(render_page(board, patterns))
    assert answer in text
    assert "model_1 score_1 r yes" in text and "model_1 score_2 r no evidence" in text


def test_a_metric_is_explained_in_its_plugins_words_on_the_first_screen():
    stored = simulate(60, 1, 2, 5)
    run = stored.run.model_copy(
        update={"metrics": {"r": Description("the likeness of this and that", "It is 1 at best.")}}
    )
    first_screen = words(page_of(replace(stored, run=run)).partition('<nav class="parts"')[0])
    assert "r the likeness of this and that; higher is better. It is 1 at best." in first_screen


def test_the_overview_has_every_model_in_every_benchmark_and_says_whether_the_lead_is_real(twice):
    stored = simulate(200, 1, 2, 5, duplicates=2)
    board = leaderboard_of(stored)
    others = [*stored.run.benchmarks[0].models, model("fnn", "failed"), model("gcnn", transductive=True)]
    overview = overview_of(render_page(twice(board, models=others), stored.patterns))
    scores = " ".join(f"{one.value:.3f}" for one in board.benchmarks[0].scores if one.metric == "r")
    row = f"score_1 from connectomes of 200 subjects model_2 no clear lead r model_1 {scores}"
    assert f"Baseline model_1 model_2 fnn gcnn simulated simulated data {row} – –" in overview
    assert f"again simulated data {row} failed –" in overview
    assert "In every benchmark: 2 subjects share a connectome with another, so these scores may be inflated" in overview
    assert "In again: fnn failed. In again: gcnn is transductive" in overview


def test_tuning_shows_unequal_effort_and_choices_at_an_edge(small):
    text = words(render_page(*small))
    test = small[0].benchmarks[0].tuning[0].test
    assert "model_1 no search" in text
    assert f"model_2 tpe 50 1 9 6.2 s r 0.400 {test:.3f} {test - 0.4:+.3f}" in text
    assert "model_1 lambda 10 (1 to 100) 1 of 3" in text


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
    assert not re.search("permutation|Learning curve|tuned|pattern|transductive", text)
    assert "The design was one holdout, with 60 test subjects." in words(page_of(simulate(60, 1, 1, None)))


def test_a_failed_baseline_is_shown_with_its_reason_and_no_comparison():
    models = [model("krr", "failed", reason="MemoryError"), model("model_1"), model("model_2", transductive=True)]
    page = page_of(results_of(models, "krr"))
    assert "krr failed: MemoryError" in words(page)
    assert "no verdicts" in words(page)
    assert "Against krr" not in words(page) and "Which models differ" in words(page)
    assert "model_2 is transductive" in words(page) and "model_2 <small>transductive</small>" in page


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
    assert not re.search(r"\b(None|nan|inf)\b", body(page))


def test_the_names_of_classes_stay_text():
    scores, classes = np.random.default_rng(0).normal(size=(40, 2)), {"y": ("<script>", "a&b")}
    page = page_of(store({"y": np.arange(40.0) % 2}, {"m": {"y": scores}}, classes=classes, metrics=["auc"]))
    assert "classes: &lt;script&gt;, a&amp;b" in page


def test_targets_with_units_are_never_drawn_or_shaded_on_one_scale():
    page = body(page_of(simulate(60, 9, 3, 5, metrics=("mae",))))
    assert "Every target: mae (lower is better)" in page
    assert "Dot plots of mae" not in page
    assert "--shade" not in page


@pytest.mark.parametrize("loss", [(), (0.5,), (None, None), (1e30, None, 1e-30), (2.0,) * 5_000])
def test_any_training_curve_is_drawn_in_bounded_space(loss):
    curve = CurveRecord(fold=0, score="r", loss=loss, validation=())
    stored = results_of([model("fnn", curves=[curve])], "fnn")
    [figure] = (one for one in all_figures(leaderboard_of(stored), stored.patterns).values() if one.kind == "training")
    svg = vl_convert.vegalite_to_svg(figure.spec)
    assert len(svg) < 20_000 and "Training loss" in svg and "NaN" not in svg


def test_ten_models_and_58_targets_with_every_experiment_take_under_4_mb(large_page):
    assert len(large_page.encode()) < 4e6
    assert all(f'data-target="score_{number}" data-metric="cod"' in large_page for number in range(1, 59))


def test_the_page_stays_bounded_with_thousands_of_targets_and_says_what_it_leaves_out(thorough):
    targets = 2_000 if thorough else 240
    page = render_page(*full_board(10 if thorough else 3, targets, regions=10, subjects=40))
    assert len(page.encode()) < 4e6
    assert f"The first 120 rows of {targets:,}. All are in scores.csv" in words(page)
    assert "The page has room for" in words(page)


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
assert not {"altair", "matplotlib", "PIL", "scipy", "vl_convert"} & set(sys.modules)
assert "pandas" not in set(sys.modules) - before
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
