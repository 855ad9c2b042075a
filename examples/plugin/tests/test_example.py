from pathlib import Path

import harness


def test_pls_keeps_the_contract():
    harness.verify("pls")


def test_a_benchmark_uses_all_four_plugins(tmp_path):
    results = harness.bench(Path(__file__).parents[1] / "benchmarks.toml", out=tmp_path)
    scores = results.scores.set_index(["model", "metric"])["value"]
    assert scores["pls", "spearman"] > 0.7
    assert results.comparisons.set_index("metric")["test"]["mae"] == "wilcoxon"
    methods = (results.export() / "methods.md").read_text("utf-8")
    for words in "least squares regression (Wold et al., 2001)", "on a ring", "rank correlation", "(Wilcoxon, 1945)":
        assert words in methods
