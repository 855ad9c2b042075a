"""The built-in models on tables of features, whose number need not be that of a matrix's edges."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from harness import Connectomes, InnerSplit, InputError, Target, Training, Workload
from harness.fits.estimators import as_model
from harness_plugins.models.baselines import Covariates, Mean
from harness_plugins.models.brainnetcnn import BrainNetCNN
from harness_plugins.models.cpm import CPM
from harness_plugins.models.fnn import FNN
from harness_plugins.models.gcnn import GCNN
from harness_plugins.models.networks.graph import laplacian, neighbourhoods

QUICK = {"layers": [8], "epochs": 60, "learning_rate": 0.03, "dropout": 0}
MODELS = {
    "mean": Mean(),
    "covariates": Covariates(columns="age"),
    "cpm": CPM(),
    "sklearn": as_model(Ridge()),
    "fnn": FNN(**QUICK),
    "gcnn": GCNN(**QUICK),
}
TARGETS = (Target("score"),)


def study(width, features=True):
    """A training of 64 subjects, 16 test subjects and their target, which follows the first feature."""
    generator = np.random.default_rng(width)
    table = generator.standard_normal((80, width)).astype(np.float32)
    values = 10 + 3.0 * table[:, :1] + 0.1 * generator.standard_normal((80, 1))
    subjects = Connectomes.of(table, covariates=table[:, :1].astype(float), features=features)
    split = InnerSplit(np.arange(48), np.arange(48, 64))
    return Training(subjects[:64], TARGETS, values[:64], (split,), split.train, np.arange(64), 1, subjects[64:]), values


@pytest.mark.parametrize("width", [1, 7])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_learns_from_features_and_is_restored_without_regions(name, width):
    model, (training, values) = MODELS[name], study(width)
    assert model.memory(Workload(80, 0, 1, features=width)) > 0
    fitted = model.fit(training)
    predicted = fitted.predict(training.unlabelled).values
    if model.traits.constant:
        np.testing.assert_allclose(predicted, values[:48].mean())
    else:
        assert np.mean((predicted - values[64:]) ** 2) < 0.5 * values[64:].var()
    if model.traits.saves:
        restored = model.restore({key: np.array(array) for key, array in fitted.state().items()}, TARGETS, 0)
        np.testing.assert_array_equal(restored.predict(training.unlabelled).values, predicted)


@pytest.mark.parametrize("name", MODELS)
def test_the_same_numbers_give_the_same_predictions_as_edges_and_as_features(name):
    model, trainings = MODELS[name], [study(1, features)[0] for features in (True, False)]
    assert [training.connectomes.regions for training in trainings] == [0, 2]
    np.testing.assert_array_equal(*(model.fit(one).predict(one.unlabelled).values for one in trainings))
    workload = Workload(500, 100, 1)
    assert model.memory(workload) == model.memory(replace(workload, regions=0, features=4950))


def test_only_brainnetcnn_needs_matrices():
    assert not any(model.traits.matrices for model in MODELS.values())
    assert BrainNetCNN().traits.matrices
    with pytest.raises(InputError, match="needs matrices"):
        BrainNetCNN().fit(study(6)[0])


@pytest.mark.parametrize("subjects", [20, 300])
def test_one_feature_gives_gcnn_a_graph_without_links(subjects):
    table = np.random.default_rng(0).standard_normal((subjects, 1), np.float32)
    np.testing.assert_allclose(laplacian(neighbourhoods(table, "both", 0.05, 5)), np.eye(subjects), atol=1e-6)
