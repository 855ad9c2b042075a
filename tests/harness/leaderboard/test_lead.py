"""All pairs of models, and the verdict on the lead."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests
from typer.testing import CliRunner

from harness import Comparator, Evidence
from harness.cli.commands import app
from harness.leaderboard import notes, pairs
from harness.leaderboard.build import build_leaderboard
from harness.leaderboard.diff import diff
from harness.leaderboard.files import read_leaderboard
from harness.leaderboard.html import to_html
from harness.leaderboard.markdown import to_markdown
from harness.leaderboard.outline import outline
from harness.scoring.comparisons import holm
from tests.inputs.predictions import METRICS, leaderboard_of, simulate, store


def contest(noise, folds=10, **options):
    """Models with so much noise each. The first is the baseline."""
    random = np.random.default_rng(0)
    observed = random.normal(size=300)
    predicted = {model: {"y": observed + scale * random.normal(size=300)} for model, scale in noise.items()}
    return store({"y": observed}, predicted, folds and np.arange(300) % folds, **options)


def standings(stored):
    return leaderboard_of(stored).benchmarks[0]


@pytest.mark.parametrize("omitted", [0, 5])
def test_q_is_the_holm_of_statsmodels(omitted):
    p = [0, 0.01, 0.01, 1, *np.random.default_rng(omitted).random(20) ** 4]
    assert holm(np.array(p), omitted) == pytest.approx(multipletests(p + [1] * omitted, method="holm")[1][: len(p)])


@pytest.mark.parametrize("folds", [5, None])
@pytest.mark.parametrize(("metrics", "targets"), [(("r", "mae"), ["(mean)"]), (("mae", "r"), ["score_1", "score_2"])])
def test_each_pair_has_the_test_that_it_would_have_with_its_second_model_as_the_baseline(folds, metrics, targets):
    found = standings(simulate(100, 2, 4, folds, metrics=metrics))
    assert [(pair.target, pair.metric) for pair in found.pairs] == [
        (one, metrics[0]) for one in targets for _ in range(6)
    ]
    assert len({(pair.target, frozenset((pair.model, pair.baseline))) for pair in found.pairs}) == len(found.pairs)
    direct = {
        (row.target, row.metric, row.model, row.baseline): row.model_dump(exclude={"q", "outcome"})
        for number in range(1, 5)
        for row in standings(simulate(100, 2, 4, folds, metrics=metrics, baseline=f"model_{number}")).comparisons
    }
    for pair in found.pairs:
        assert pair.model_dump(exclude={"q", "outcome"}) == direct[pair.target, pair.metric, pair.model, pair.baseline]
        assert (pair.difference > 0) == (pair.metric == "r")
    expected = multipletests([pair.p for pair in found.pairs], method="holm")[1]
    assert [pair.q for pair in found.pairs] == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["r", "mae"])
@pytest.mark.parametrize("baseline", ["good", "fair"])
def test_a_lead_is_clear_whether_or_not_the_leader_is_the_baseline(metric, baseline):
    found = standings(contest({"good": 0.3, "fair": 1, "poor": 4}, metrics=[metric], baseline=baseline))
    lead = found.rankings[0].lead
    assert (lead.leader, lead.status, lead.beaten, lead.contenders) == ("good", "clear", ("fair", "poor"), ())
    assert found.verdict[1] == lead.sentence
    assert lead.sentence.startswith("The lead is clear: good is better than every other model (q ")


def test_beating_the_baseline_is_no_lead_over_a_rival_who_is_as_good():
    board = leaderboard_of(contest({"base": 4, "one": 0.5, "twin": 0.5}, margin={"r": 0.15}))
    [ranking] = board.benchmarks[0].rankings
    first, second, _ = (entry.model for entry in ranking.entries)
    lead = ranking.lead
    assert ranking.entries[0].outcome == "better"
    assert (lead.status, lead.beaten, lead.contenders, lead.equivalent) == ("unclear", ("base",), (second,), (second,))
    assert f"{second} is equivalent to {first}, within the margin of 0.15." in lead.sentence
    for text in (to_markdown(outline(board)), to_html(outline(board))):
        assert f"The lead is not clear: {second} cannot be told apart from {first}" in text
        assert f"The lead of {first}: y" in text


def test_models_that_tie_have_no_clear_lead():
    observed, predicted = np.random.default_rng(0).normal(size=(2, 60))
    stored = store({"y": observed}, {"a": {"y": predicted}, "b": {"y": predicted}}, np.arange(60) % 5)
    lead = standings(stored).rankings[0].lead
    assert (lead.leader, lead.status, lead.contenders) == ("a", "unclear", ("b",))


def test_one_model_has_no_lead_and_a_lead_without_a_test_is_not_clear():
    assert standings(contest({"only": 1})).rankings[0].lead is None
    for stored in (
        contest({"a": 0.1, "b": 9}, None, groups=np.arange(300) % 4),
        contest({"a": 1, "b": 9}, metrics=["bias"]),
    ):
        lead = standings(stored).rankings[0].lead
        assert (lead.status, lead.untested) == ("untested", ("b",))


def test_a_lead_is_not_clear_while_one_rival_has_no_test():
    some = Comparator(lambda contrast: Evidence(9, 1e-9) if abs(contrast.difference.value) > 0.4 else None, ("folds",))
    board = build_leaderboard(contest({"good": 0.3, "fair": 1, "poor": 4}), METRICS, {"some": some})
    lead = board.benchmarks[0].rankings[0].lead
    assert (lead.status, lead.beaten, lead.untested) == ("unclear", ("poor",), ("fair",))
    assert lead.sentence == "The lead is not clear: good was not tested against fair."


def test_beyond_the_limit_only_the_leaders_pairs_are_tested_and_no_q_falls(monkeypatch):
    stored = simulate(200, 3, 4, 5, metrics=["mae"])
    everything = {(pair.target, pair.model, pair.baseline): pair.q for pair in standings(stored).pairs}
    for module in (pairs, notes):
        monkeypatch.setattr(module, "MAX_PAIRS", 17)
    found = standings(stored)
    leaders = {ranking.target: ranking.lead.leader for ranking in found.rankings}
    assert [pair.model for pair in found.pairs] == [leader for leader in leaders.values() for _ in range(3)]
    assert all(pair.q >= everything[pair.target, pair.model, pair.baseline] for pair in found.pairs)
    assert min(pair.q for pair in found.pairs) == pytest.approx(18 * min(pair.p for pair in found.pairs))
    assert any("The rankings hold 18 pairs" in note for note in found.notes)


def test_results_of_format_1_get_pairs_and_a_lead_from_report(tmp_path):
    kept = Path(__file__).with_name("format-1")
    shutil.copytree(kept / "subjects", tmp_path / "subjects")
    done = CliRunner().invoke(app, ["report", str(tmp_path)], catch_exceptions=False)
    rankings = [ranking for each in read_leaderboard(tmp_path).benchmarks for ranking in each.rankings]
    sizes = [len(ranking.entries) for ranking in rankings]
    table, comparisons = (pd.read_csv(tmp_path / "leaderboard" / f"{name}.csv") for name in ("pairs", "comparisons"))
    assert len(table) == sum(size * (size - 1) // 2 for size in sizes) > 0
    assert list(table) == list(comparisons)
    assert [bool(ranking.lead) for ranking in rankings] == [size > 1 for size in sizes]
    assert "The lead is" in done.stdout and "first place" in diff(kept, tmp_path).markdown


def test_diff_lists_the_verdicts_that_changed_and_does_not_fail_for_them(tmp_path):
    old = contest({"base": 1, "new": 1})
    stored = {"old": old, "new": replace(old, predictions=contest({"base": 1, "new": 0.3}).predictions)}
    stored["margin"] = contest({"base": 1, "new": 1}, margin={"r": 0.3})
    for name, each in stored.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "leaderboard.json").write_text(leaderboard_of(each).model_dump_json())
    same, better, margin = (diff(tmp_path / "old", tmp_path / name) for name in stored)
    assert (same.status, better.status, margin.status) == (0, 0, 0)
    assert "Verdicts" not in same.markdown
    assert "| y | r | new against base | unclear | better |" in better.markdown
    assert "| new: clear lead |" in better.markdown
    assert "| y | r | new against base | unclear | equivalent |" in margin.markdown
