"""Models that were saved in each format still predict what they did. They were fitted to simulated data."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

from harness.saved.model_files import SavedModel
from harness_plugins.models.fnn import FNN

SAVED = sorted(Path(__file__).parent.glob("format-*/models/*/*"))


def cells(table):
    """The first three columns. Numbers are numbers, also in a column that they share with classes."""
    texts = pd.read_csv(io.StringIO(table), header=None, dtype=str, keep_default_na=False).iloc[:, :3].stack()
    numbers = pd.to_numeric(texts, errors="coerce")
    return numbers.astype(object).where(numbers.notna(), texts).tolist()


@pytest.mark.parametrize("model", SAVED, ids=lambda model: f"{model.parents[2].name}-{model.parent.name}-{model.name}")
def test_a_saved_model_of_each_format_predicts_what_it_did(study, model):
    kept = model.parents[2]
    study.save(pd.read_csv(kept / "edges.csv").to_numpy(), pd.read_csv(kept / "phenotypes.csv"))
    done = study.command("predict", model, study.write("").file)
    assert done.exit_code == 0, done.output
    found, expected = cells(done.stdout), cells((model / "predicted.csv").read_text())
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "hidden"),
    [
        ({"preset": "he2020-ukb-pairs"}, (415, 437)),
        ({"preset": "he2020-ukb-fluid", "depth": 2, "l2": 0.1, "l2_layer": 3}, (318, 357)),
        ({"preset": "he2020-ukb-fluid", "layers": [5]}, (5,)),
    ],
)
def test_an_fnn_of_format_1_has_the_layers_that_its_preset_had_then(options, hidden):
    written = json.loads((Path(__file__).parent / "format-1/models/classes/fnn/model.json").read_text())
    written["parts"][0]["model"]["options"] = options
    assert FNN(**SavedModel.model_validate(written).parts[0].model.options).hidden == hidden
