import tempfile
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from harness.cli.commands import app
from harness.results.record import ModelRecord
from tests.inputs.predictions import leaderboard_of, store

OBSERVED, NOISE = np.random.default_rng(0).normal(size=(2, 200))


@pytest.fixture
def results(tmp_path):
    """Writes the leaderboard of models with so much noise each."""

    def results(noise, folds=10, **options):
        predicted = {model: {"y": OBSERVED + scale * NOISE} for model, scale in noise.items()}
        board = leaderboard_of(store({"y": OBSERVED}, predicted, np.arange(200) % folds, **options))
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        (folder / "leaderboard").mkdir()
        (folder / "leaderboard" / "leaderboard.json").write_text(board.model_dump_json())
        return folder

    return results


def diff(*arguments):
    done = CliRunner().invoke(app, ["diff", *map(str, arguments)], catch_exceptions=False)
    return done.exit_code, done.output


def test_a_results_folder_and_its_leaderboard_folder_do_not_differ(results):
    folder = results({"a": 1, "b": 2})
    status, text = diff(folder, folder / "leaderboard", "--tolerance", 0)
    assert status == 0
    assert "2 scores did not change." in text


@pytest.mark.parametrize("metric", ["r", "mae"])
@pytest.mark.parametrize(
    ("noise", "status", "verdict"), [(2, 1, "worsened"), (1.02, 0, "within tolerance"), (0.3, 0, "improved")]
)
def test_only_a_fall_past_the_tolerance_in_the_metrics_direction_fails(results, metric, noise, status, verdict):
    found, text = diff(*(results({"a": 1, "b": each}, metrics=[metric]) for each in (1, noise)))
    assert found == status
    assert [line.split(" | ")[-1] for line in text.splitlines() if line.startswith("| b")] == [f"{verdict} |"]


def test_the_default_tolerance_is_half_the_width_of_the_old_interval(results):
    stored = store({"y": OBSERVED}, {"a": {"y": OBSERVED + NOISE}}, np.arange(200) % 10, metrics=["mae"])
    [old] = leaderboard_of(stored).benchmarks[0].scores
    share = (old.high - old.low) / 2 / old.value
    before, near, past = (results({"a": 1 + factor * share}, metrics=["mae"]) for factor in (0, 0.99, 1.01))
    assert [diff(before, near)[0], diff(before, past)[0]] == [0, 1]
    assert [diff(before, near, "--tolerance", 0.001)[0], diff(before, past, "--tolerance", 1)[0]] == [1, 0]


def test_a_change_in_rounding_passes_a_tolerance_of_zero(results):
    assert diff(results({"a": 1}), results({"a": 1 + 1e-13}), "--tolerance", 0)[0] == 0


def test_a_model_that_is_removed_or_fails_has_vanished_and_a_new_one_is_welcome(results):
    both, one = results({"a": 1, "b": 1}), results({"a": 1})
    failed = ModelRecord(name="b", plugin="b", status="failed", reason="MemoryError")
    broken = results({"a": 1}, models=[ModelRecord(name="a", plugin="a", status="done"), failed])
    assert [diff(both, one)[0], diff(both, broken)[0], diff(one, both)[0]] == [1, 1, 0]
    assert "b failed: MemoryError" in diff(both, broken)[1]
    assert "| new |" in diff(one, both)[1]


def test_a_benchmark_that_is_gone_takes_its_models_with_it(results):
    status, text = diff(results({"a": 1}), results({"a": 1}, name="other"))
    assert status == 1
    assert "This benchmark is gone." in text
    assert "This benchmark is new." in text


def test_reordering_the_metrics_still_compares_the_one_that_ranked(results):
    old = results({"a": 1}, metrics=("r", "mae"))
    assert [diff(old, results({"a": noise}, metrics=("mae", "r")))[0] for noise in (1, 3)] == [0, 1]


@pytest.mark.parametrize(("change", "part"), [({"folds": 5}, "splits"), ({"data_fingerprint": "other"}, "data")])
def test_other_data_or_splits_exit_2_without_comparing_scores(results, change, part):
    status, text = diff(results({"a": 1}), results({"a": 5}, **change))
    assert status == 2
    assert f"The {part} differ, so the scores cannot be compared." in text
    assert "worsened" not in text


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (None, "holds no leaderboard.json"),
        ('{"format": 1, "run"', "cannot read"),
        ("[]", "cannot read"),
        ('{"format": 1}', "cannot read"),
        ('{"format": 2}', "newer connectome-harness"),
    ],
)
def test_an_unreadable_leaderboard_exits_2_with_the_reason(results, tmp_path, content, fault):
    if content:
        (tmp_path / "leaderboard.json").write_text(content)
    status, text = diff(results({"a": 1}), tmp_path)
    assert status == 2
    assert fault in text


@pytest.mark.parametrize("tolerance", ["nan", "inf", "-1"])
def test_a_tolerance_that_would_pass_or_fail_everything_is_refused(results, tolerance):
    folder = results({"a": 1})
    assert diff(folder, folder, "--tolerance", tolerance)[0] == 2
