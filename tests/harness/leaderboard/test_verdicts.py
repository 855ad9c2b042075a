"""Rankings, and what the leaderboard says of them in words."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from harness.leaderboard.markdown import to_markdown
from harness.leaderboard.numbers import number, probability
from harness.leaderboard.outline import outline
from harness.results.record import ChosenRecord, ModelRecord
from tests.inputs.boards import full_board
from tests.inputs.predictions import leaderboard_of, simulate, store

NOISE = {"base": 1, "twin": 1, "poor": 4, "good": 0.3}


def contest(targets=1, **options):
    random = np.random.default_rng(0)
    observed = {f"y{index}": random.normal(size=300) for index in range(targets)}
    predicted = {
        model: {name: values + noise * random.normal(size=300) for name, values in observed.items()}
        for model, noise in NOISE.items()
    }
    return leaderboard_of(store(observed, predicted, np.arange(300) % 10, **options))


def record(name, status="done", **fields):
    return ModelRecord(name=name, plugin=name, status=status, **fields)


@pytest.mark.parametrize("metric", ["r", "mae"])
def test_models_are_ranked_and_judged_in_the_first_metrics_direction(metric):
    [standings] = contest(metrics=(metric, "cod")).benchmarks
    [ranking] = standings.rankings
    entries = {entry.model: entry for entry in ranking.entries}
    assert (ranking.metric, entries["good"].rank, entries["poor"].rank) == (metric, 1, 4)
    assert [entries[model].outcome for model in NOISE] == ["baseline", "indistinguishable", "worse", "better"]
    twin, words = entries["twin"].comparison, " ".join(standings.verdict)
    gain = twin.high if metric == "r" else -twin.low
    assert words.startswith("On y0, good ranks first")
    assert "good is better than the baseline base" in words
    assert "poor is worse than base" in words
    assert f"twin cannot be told apart from base (q = {twin.q:.2f}); the interval allows a gain of at most" in words
    assert float(words.partition("gain of at most ")[2].partition(". ")[0]) == pytest.approx(gain, abs=5e-4)


def test_the_mean_ranks_where_the_first_metric_has_one_and_else_each_target():
    def ranked(*metrics):
        return [each.target for each in contest(2, metrics=metrics).benchmarks[0].rankings]

    assert ranked("r", "mae") == ["(mean)"]
    assert ranked("mae", "r") == ["y0", "y1"]


def test_each_kind_of_target_is_ranked_by_its_own_first_metric():
    random = np.random.default_rng(0)
    observed = {"age": random.normal(size=60), "sex": np.arange(60.0) % 2}
    predicted = {"m": {"age": random.normal(size=60), "sex": random.normal(size=(60, 2))}}
    stored = store(
        observed, predicted, np.arange(60) % 5, classes={"sex": ("F", "M")}, metrics=("auc", "r", "accuracy")
    )
    rankings = leaderboard_of(stored).benchmarks[0].rankings
    assert [(each.target, each.metric) for each in rankings] == [("age", "r"), ("sex", "auc")]


@pytest.mark.parametrize(
    ("metrics", "note"),
    [(("r", "auc"), "narrow is not applicable to class targets."), (("r",), "metrics is applicable to its class")],
)
def test_a_model_or_metrics_that_take_one_kind_are_shown_as_not_applicable_to_the_other(metrics, note):
    random = np.random.default_rng(0)
    observed = {"age": random.normal(size=60), "sex": np.arange(60.0) % 2}
    narrow = {"age": random.normal(size=60)}
    predicted = {"wide": narrow | {"sex": random.normal(size=(60, 2))}, "narrow": narrow}
    stored = store(observed, predicted, np.arange(60) % 5, classes={"sex": ("F", "M")}, metrics=metrics)
    assert note in " ".join(leaderboard_of(stored).benchmarks[0].notes)


def test_with_many_targets_the_verdict_counts_them_and_stays_short():
    assert contest(9, metrics=["mae"]).benchmarks[0].verdict == (
        "By mae, the first places on 9 targets go to good on 9.",
        "The lead is clear on 9 of them, after correction over all pairs of models: good on 9.",
        "Of 9 targets, each compared with base: poor is worse on 9; good is better on 9; "
        "twin cannot be told apart on any.",
    )


@pytest.mark.parametrize("targets", [1, 9])
def test_a_failed_baseline_gives_scores_and_no_verdicts(targets):
    models = [record("krr", "failed", reason="MemoryError"), *map(record, NOISE)]
    board = contest(targets, metrics=["mae"], baseline="krr", models=models)
    [standings] = board.benchmarks
    assert not standings.comparisons
    assert standings.verdict[2:] == ("The baseline krr failed, so there are no verdicts against it.",)
    assert standings.verdict[1].startswith("The lead is clear")
    assert "- krr failed: MemoryError" in to_markdown(outline(board))


def test_subjects_who_share_a_connectome_are_the_first_thing_said():
    assert contest(duplicates=4).benchmarks[0].verdict[0] == (
        "4 subjects share a connectome with another, so these scores may be inflated."
    )


def test_chosen_values_are_summarised_and_those_at_an_edge_are_noted():
    chosen = [
        ChosenRecord(option=option, value=value, repeat=0, fold=fold, at_edge=value == 1e6)
        for option, values in {"lambda": (0.7, 4, 1e6), "layers": ([8, 4], [8, 4], [2])}.items()
        for fold, value in enumerate(values)
    ]
    text = to_markdown(outline(contest(models=[record(name, chosen=chosen * (name == "base")) for name in NOISE])))
    assert r"- base: lambda 4 (0.7 to 1e+06), layers \[8, 4\] (2 of 3)" in text
    assert "For base, lambda lies at the edge of its range in 1 of 3 choices." in text


def test_the_markdown_shows_cost_and_every_further_experiment():
    board, _ = full_board(2, 2, 5)
    text, [effort] = to_markdown(outline(board)), board.benchmarks[0].tuning
    scores = [s.value for s in board.benchmarks[0].scores if (s.model, s.metric) == ("model_2", "r")]
    assert effort.test == pytest.approx(scores[0])
    for part in (
        "| baseline |  |  | 2.0 s |",
        f"| model_2 | tpe | r | 0.400 | {effort.test:.3f} | 50 | 6.2 s |",
        "1 trial failed and 9 stopped early",
        "| score_1 | model_1 | r |",
        "### Learning curve by r: mean over targets",
        "| score_2 | model_1 | a higher score_2 |",
        "The data is simulated",
    ):
        assert part in text


def test_each_point_of_a_learning_curve_is_scored_as_a_benchmark_of_its_own():
    stored = simulate(60, 2, 2, 5)
    small = stored.predictions.set_column(8, "predicted", [-stored.predictions["predicted"].to_numpy()])
    sizes = {48: stored.predictions, 20: small}
    curves = pa.concat_tables(rows.append_column("size", pa.repeat(size, len(rows))) for size, rows in sizes.items())
    points = leaderboard_of(replace(stored, curves=curves)).benchmarks[0].curves
    for size, rows in sizes.items():
        scores = leaderboard_of(replace(stored, predictions=rows)).benchmarks[0].scores
        found = [point.model_dump(exclude={"size"}) for point in points if point.size == size]
        assert found == [score.model_dump(exclude={"subjects"}) for score in scores]


@pytest.mark.parametrize(
    ("value", "with_units", "unitless"),
    [
        (0, "0.000", "0.000"),
        (-3e-17, "-3.00e-17", "0.000"),
        (0.004126, "0.00413", "0.004"),
        (0.7351, "0.735", "0.735"),
        (-11.514, "-11.51", "-11.51"),
        (12345.6, "12,346", "12,346"),
        (2e30, "2.00e+30", "2.00e+30"),
    ],
)
def test_a_number_keeps_its_digits_whatever_the_units(value, with_units, unitless):
    assert (number(value), number(value, unitless=True)) == (with_units, unitless)


def test_a_q_near_the_level_shows_on_which_side_it_lies():
    assert [probability(q) for q in (0.04999, 0.0503, 0.0004, 0.31)] == ["0.0499", "0.0503", "<0.001", "0.31"]
