"""Faulty plugins and altered results end in a message, never in a wrong number."""

from dataclasses import replace

import numpy as np
import pytest

from harness import Comparator, Evidence, InputError, Metric
from harness.leaderboard.build import build_leaderboard
from tests.inputs.predictions import COMPARATORS, METRICS, leaderboard_of, simulate


@pytest.mark.parametrize(
    ("metric", "fault"),
    [
        (Metric(lambda scored: 1 / 0), "ZeroDivisionError"),
        (Metric(lambda scored: None), "returned None"),
        (Metric(lambda scored: "good"), "ValueError"),
        (Metric(lambda scored: scored.predicted), "not one number"),
        (Metric(lambda scored: scored.predicted.mean(-1), batched=True), "Honour the weights"),
    ],
)
def test_a_faulty_metric_is_named(metric, fault):
    with pytest.raises(InputError, match=f'the metric "mine" failed.*{fault}'):
        build_leaderboard(simulate(40, 1, 2, None, metrics=["mine"]), {"mine": metric}, COMPARATORS)


@pytest.mark.parametrize(
    ("test", "fault"),
    [
        (lambda contrast: 1 / 0, "ZeroDivisionError"),
        (lambda contrast: (1.0, 0.5), "not a harness.Evidence"),
        (lambda contrast: Evidence(1.0, 1.2), "between 0 and 1"),
    ],
)
def test_a_faulty_comparator_is_named(test, fault):
    stored = simulate(40, 1, 2, 5, comparators=["mine"])
    with pytest.raises(InputError, match=f'the comparator "mine" failed.*{fault}'):
        build_leaderboard(stored, METRICS, {"mine": Comparator(test, ("folds",))})


def test_a_score_that_is_not_finite_is_left_out_and_noted():
    stored = simulate(40, 1, 1, 5, metrics=["mine", "mae"])
    [found] = build_leaderboard(stored, METRICS | {"mine": Metric(lambda scored: np.inf)}, COMPARATORS).benchmarks
    assert [row.metric for row in found.scores] == ["mae"]
    assert any("model_1 has no mine" in note for note in found.notes)


@pytest.mark.filterwarnings("ignore:.*DLPack")
@pytest.mark.parametrize(
    ("alter", "fault"),
    [
        (lambda rows: rows.sort_by("subject"), "order of repeat and fold"),
        (lambda rows: rows.take([1, 0, *range(2, 80)]), "not of the same subjects"),
        (lambda rows: rows.set_column(2, "target", [["other"] * 80]), "which run.json does not"),
        (lambda rows: rows.set_column(8, "predicted", rows["score"]), "cannot be read"),
    ],
)
def test_altered_predictions_are_refused(alter, fault):
    stored = simulate(40, 1, 2, 5)
    with pytest.raises(InputError, match=fault):
        leaderboard_of(replace(stored, predictions=alter(stored.predictions)))
