"""Views of a real cohort: the CNI 2019 training release (Schirmer et al., 2021)."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def cni(monkeypatch):
    if not os.environ.get("HARNESS_CNI"):
        pytest.skip("set HARNESS_CNI to a copy of the CNI 2019 training release")
    monkeypatch.setenv("CNI", str(folder := Path(os.environ["HARNESS_CNI"]).resolve()))
    return folder


def example(page, word):
    return next(text for text in re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text(), re.S) if word in text)


def plain_krr(edges, ages, tested, penalty):
    """With the correlation kernel and an unpenalised intercept, by one linear system."""
    kernel, count = np.corrcoef(edges), (~tested).sum()
    system = np.block(
        [[kernel[~tested][:, ~tested] + penalty * np.eye(count), np.ones((count, 1))], [np.ones(count), 0]]
    )
    *weights, intercept = np.linalg.solve(system, [*ages[~tested], 0])
    return kernel[tested][:, ~tested] @ weights + intercept


def test_each_view_of_the_guide_equals_a_plain_refit(cni, tmp_path):
    from nilearn.connectome import ConnectivityMeasure

    (tmp_path / "benchmarks.toml").write_text(example("views.md", "cni"))
    results = harness.bench(tmp_path / "benchmarks.toml")
    ages = pd.read_csv(cni / "SupportingInfo" / "phenotypic_training.csv", index_col="Subj")["Age"].sort_index()
    series = {
        atlas: [np.loadtxt(cni / "Training" / name / f"timeseries_{atlas}.csv", delimiter=",") for name in ages.index]
        for atlas in ("aal", "ho", "cc200")
    }
    matrices = {atlas: list(map(np.corrcoef, own)) for atlas, own in series.items()}
    matrices["short"] = [np.corrcoef(one[:, :60]) for one in series["aal"]]
    standardised = [((one.T - one.mean(axis=1)) / one.std(axis=1)) for one in series["aal"]]
    matrices["partial"] = ConnectivityMeasure(kind="partial correlation").fit_transform(standardised)
    (record,) = results.leaderboard.run.benchmarks
    assert len(record.models) == 5
    for model in record.models:
        edges = np.array([one[np.tril_indices(len(one), -1)] for one in matrices[model.views[0]]])
        for chosen in model.chosen:
            rows = results.predictions.query("model == @model.name and fold == @chosen.fold").sort_values("subject")
            expected = plain_krr(edges, ages.to_numpy(), ages.index.isin(rows["subject"]), chosen.value)
            np.testing.assert_allclose(rows["predicted"], expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Near copies")
def test_a_model_trained_on_abide_is_tested_on_cnis_age(cni, tmp_path, monkeypatch):
    if not os.environ.get("HARNESS_ABIDE_SERIES"):
        pytest.skip("set HARNESS_ABIDE_SERIES to an ABIDE_pcp folder with the time series")
    monkeypatch.setenv("ABIDE_SERIES", str(Path(os.environ["HARNESS_ABIDE_SERIES"]).resolve()))
    results = harness.bench(DOCS.parent / "examples" / "abide-to-cni.toml", out=tmp_path)
    (score,) = results.scores.query("model == 'krr' and metric == 'r'").itertuples()
    assert score.subjects == 200
    assert score.low > 0


def test_the_comparison_of_atlases_has_no_faults(cni, study):
    done = study.command("check", DOCS.parent / "examples" / "cni-atlases.toml", "--out", study.folder / "results")
    assert "No faults. 70 of 70 fits" in done.stdout
