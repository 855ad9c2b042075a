"""Models that were saved in each format still predict what they did. They were fitted to simulated data."""

import io
from pathlib import Path

import pandas as pd
import pytest

SAVED = sorted(Path(__file__).parent.glob("format-*/models/*/*"))


@pytest.mark.parametrize("model", SAVED, ids=lambda model: f"{model.parents[2].name}-{model.parent.name}-{model.name}")
def test_a_saved_model_of_each_format_predicts_what_it_did(study, model):
    kept = model.parents[2]
    study.save(pd.read_csv(kept / "edges.csv").to_numpy(), pd.read_csv(kept / "phenotypes.csv"))
    done = study.command("predict", model, study.write("").file)
    assert done.exit_code == 0, done.output
    expected = pd.read_csv(model / "predicted.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.stdout)).iloc[:, :3], expected, atol=1e-3)
