import subprocess

import numpy as np
import pandas as pd
import pytest

import harness
from harness.leaderboard.page import render_page, runtime


@pytest.fixture
def bundles(monkeypatch, tmp_path):
    """An empty cache, and a stand-in for vl-convert that counts its runs."""
    runs, run = [], subprocess.run
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache" / name)
    monkeypatch.setattr(runtime, "_BUNDLE", "print(end='vega();')")
    monkeypatch.setattr(subprocess, "run", lambda *given, **options: runs.append(given) or run(*given, **options))
    runtime.chart_runtime.cache_clear()
    yield runs
    runtime.chart_runtime.cache_clear()


def in_a_new_process():
    return runtime.chart_runtime.__wrapped__()


def test_the_script_is_made_once_for_each_user(bundles):
    assert in_a_new_process() == in_a_new_process() == "vega();"
    assert len(bundles) == 1


def test_a_cache_that_cannot_be_written_costs_only_time(bundles, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert in_a_new_process() == in_a_new_process() == "vega();"


def test_where_the_library_crashes_the_page_keeps_its_tables_and_says_why_it_has_no_figures(
    bundles, monkeypatch, small
):
    monkeypatch.setattr(runtime, "_BUNDLE", "print('half'); raise SystemExit(1)")
    page = render_page(*small)
    assert "The figures are missing" in page and "ranks first" in page
    monkeypatch.setattr(runtime, "_BUNDLE", "print(end='vega();')")
    assert in_a_new_process() == "vega();"


def test_evaluate_without_a_folder_makes_no_page(bundles, tmp_path):
    random = np.random.default_rng(0)
    edges, people = random.uniform(-0.5, 0.5, (40, 10)), pd.DataFrame({"y": random.normal(size=40)})
    found = harness.evaluate(edges, people, targets="y", models="mean", edge_order="tril")
    assert len(found.scores)
    assert not list(tmp_path.glob("cache/*/vega*"))
