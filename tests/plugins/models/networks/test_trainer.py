"""Whole fits, on a cohort small enough that compiling is all that they cost."""

import gc
from dataclasses import replace

import numpy as np
import psutil
import pytest

from harness import Connectomes, InnerSplit, InputError
from harness_plugins.models.brainnetcnn import BrainNetCNN
from harness_plugins.models.fnn import FNN
from harness_plugins.models.gcnn import GCNN
from harness_plugins.models.networks import checkpoints
from harness_plugins.models.networks.history import smoothed
from harness_plugins.models.networks.network import Network

QUICK = {"epochs": 40, "learning_rate": 0.03, "dropout": 0.1, "ensemble": 2}
NETWORKS = [
    FNN(layers=[16], batch_norm=True, **QUICK),
    BrainNetCNN(e2e=[4], e2n=8, n2g=16, dropout_after=["e2e", "n2g"], **QUICK),
    GCNN(layers=[16], **QUICK),
]
each_network = pytest.mark.parametrize("network", NETWORKS, ids=lambda network: network.name)


def fnn(**options):
    return NETWORKS[0].model_copy(update=options)


def predict(network, training, subjects=None):
    predicted = network.fit(training).predict(training.unlabelled if subjects is None else subjects)
    return np.hstack([predicted.values, *predicted.scores.values()])


@pytest.fixture
def folds(holdout):
    """Cross-validation: three inner splits, and a final model on all."""
    parts = np.arange(64) % 4
    splits = tuple(InnerSplit(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in range(3))
    return replace(holdout, splits=splits, final=np.arange(64))


@each_network
def test_it_learns_three_kinds_of_target_at_once_with_values_missing(network, holdout, cohort):
    values = np.where(np.random.default_rng(0).random((64, 3)) < 0.1, np.nan, holdout.values)
    predicted, right = predict(network, replace(holdout, values=values)), cohort[2][64:]
    assert np.mean((predicted[:, 0] - right[:, 0]) ** 2) < 0.6 * right[:, 0].var()
    assert np.mean(predicted[:, 1:3] == right[:, 1:]) > 0.55


@each_network
def test_a_seed_repeats_whatever_ran_before_and_another_seed_differs(network, holdout):
    first, other, again = (predict(network, replace(holdout, seed=seed)) for seed in (1, 2**63, 1))
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other)[:, 0].min() > 0


@each_network
def test_validation_targets_choose_the_epoch_and_nothing_else(network, holdout):
    values = holdout.values.copy()
    values[48:] = values[48:][::-1]
    once = network.model_copy(update={"epochs": 1})
    np.testing.assert_array_equal(*(predict(once, replace(holdout, values=v))[:, 0] for v in (values, holdout.values)))


@pytest.mark.parametrize("network", NETWORKS[:2], ids=lambda network: network.name)
def test_the_inputs_are_scaled_by_the_training_subjects_alone(network, holdout):
    edges, once = holdout.connectomes.edges, network.model_copy(update={"epochs": 1})
    edges[48:] *= 3
    changed = replace(holdout, connectomes=Connectomes.of(edges))
    np.testing.assert_array_equal(predict(once, changed)[:, 0], predict(once, holdout)[:, 0])


@each_network
def test_the_units_of_the_edges_do_not_matter(network, holdout, cohort):
    counts, brief = Connectomes.of(4096 * cohort[0].edges + 512), network.model_copy(update={"epochs": 3})
    rescaled = replace(holdout, connectomes=counts[:64], unlabelled=counts[64:])
    np.testing.assert_allclose(predict(brief, rescaled), predict(brief, holdout), atol=0.01)


@pytest.mark.parametrize("smoothing", [1, 3])
def test_the_weights_are_those_of_the_best_smoothed_epoch(holdout, smoothing):
    fitted = fnn(smoothing=smoothing, patience=5, epochs=500, validation_score="loss").fit(holdout)
    (curve,), (choice,) = fitted.curves, fitted.chosen
    assert choice.value == smoothed(curve.validation, smoothing).argmin() + 1 == len(curve.loss) - 5
    assert not choice.at_edge
    predicted, values = fitted.predict(holdout.connectomes[48:]), holdout.values
    # Members average their losses, and an ensemble's is no more than that.
    losses = [np.mean((predicted.values[:, 0] - values[48:, 0]) ** 2) / values[:48, 0].var()]
    for scores, labels in zip(predicted.scores.values(), values[48:, 1:].T.astype(int), strict=True):
        losses.append(-np.log(scores[np.arange(16), labels]).mean())
    assert np.mean(losses) <= curve.validation[choice.value - 1]
    stopped = fnn(epochs=choice.value, patience=0, smoothing=smoothing, validation_score="loss").fit(holdout)
    if stopped.chosen[0].at_edge:
        np.testing.assert_array_equal(stopped.predict(holdout.connectomes[48:]).values, predicted.values)


def test_the_weights_are_a_running_average_that_favours_the_later_epochs(holdout, monkeypatch):
    from harness_plugins.models.networks import trainer

    monkeypatch.setattr(trainer, "best_epoch", lambda scores, width: len(scores) - 1)
    each = [fnn(epochs=last, average_weights=False).fit(holdout).state()["dense1.kernel"] for last in range(1, 6)]
    expected = np.average(each, axis=0, weights=[number * (number + 1) * (number + 2) for number in range(1, 6)])
    np.testing.assert_allclose(fnn(epochs=5).fit(holdout).state()["dense1.kernel"], expected, atol=1e-6)


def test_the_epoch_comes_from_the_inner_splits_and_the_refit_sees_all(folds):
    runs, values = [], folds.values.copy()

    def report(epoch):
        runs.extend([epoch.total] * (epoch.number == 1))
        return False

    fitted = fnn(inner_splits="all", patience=0).fit(replace(folds, report=report))
    assert runs == [40, 40, 40, fitted.chosen[0].value]
    values[0, 0] += 50  # A validation subject of the first split.
    for refit in True, False:
        one, two = (predict(fnn(refit=refit, epochs=1), replace(folds, values=v)) for v in (values, folds.values))
        assert np.array_equal(one[:, 0], two[:, 0]) != refit


@each_network
def test_inner_splits_trained_together_give_what_they_give_one_by_one(network, folds, monkeypatch):
    # The splits need four, three and two batches, so the shorter ones have empty steps.
    splits = tuple(
        replace(split, train=split.train[:count]) for split, count in zip(folds.splits, (48, 33, 20), strict=True)
    )
    network = network.model_copy(update={"inner_splits": "all", "batch_size": 15, "epochs": 8, "patience": 3})
    training, reports = replace(folds, splits=splits), []
    apart = network.fit(training)
    monkeypatch.setattr(Network, "runs_at_once", lambda *_: 3)
    together = network.fit(replace(training, report=reports.append))
    assert sum(epoch.number == 1 for epoch in reports) == 2
    assert together.chosen == apart.chosen
    np.testing.assert_allclose(together.curves[0].validation, apart.curves[0].validation, rtol=1e-4)
    np.testing.assert_allclose(together.curves[0].loss, apart.curves[0].loss, rtol=1e-4)
    np.testing.assert_allclose(*(one.predict(folds.unlabelled).values for one in (together, apart)), rtol=1e-5)


def test_a_full_device_gets_fewer_inner_splits_at_once_and_the_same_result(folds, monkeypatch):
    from harness_plugins.models.networks.engine import Engine

    network, train, room, seen = fnn(inner_splits="all", epochs=4), Engine.train, 2, []

    def limited(self, state, *arguments):
        seen.append(members := len(state["output.bias"]))
        if members > room:
            raise RuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 1 bytes.")
        return train(self, state, *arguments)

    expected = predict(network, folds)
    monkeypatch.setattr(Network, "runs_at_once", lambda *_: 3)
    monkeypatch.setattr(Engine, "train", limited)
    np.testing.assert_array_equal(predict(network, folds), expected)
    assert seen[:2] == [6, 2]
    room = 1
    with pytest.raises(MemoryError, match="Lower batch_size or ensemble"):
        network.fit(folds)


def test_a_pruned_trial_stops_with_what_it_has_learned(holdout):
    reports = []
    fitted = fnn().fit(replace(holdout, report=lambda epoch: reports.append(epoch) or epoch.number == 4))
    assert len(reports) == len(fitted.curves[0].loss) == 4
    assert [epoch.validation for epoch in reports] == list(np.maximum.accumulate(fitted.curves[0].validation))


@pytest.mark.parametrize(("network", "cross"), [(NETWORKS[0], True), (NETWORKS[0], False), (NETWORKS[2], False)])
def test_a_fit_that_is_interrupted_at_every_epoch_ends_the_same(network, cross, holdout, folds, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    network = network.model_copy(update={"epochs": 5, "smoothing": 3, "inner_splits": "all"})
    training, whole, reports = replace(folds if cross else holdout, checkpoint=tmp_path / "checkpoint"), [], []
    unbroken = predict(network, replace(training, checkpoint=None, report=whole.append))
    from harness_plugins.models.networks.engine import Engine

    train, trained = Engine.train, []
    monkeypatch.setattr(Engine, "train", lambda *arguments: trained.append(1) or train(*arguments))

    def report(epoch):
        reports.append(epoch)
        if len(reports) == stop:
            raise KeyboardInterrupt

    for stop in range(1, len(whole) + 1):  # noqa: B007
        with pytest.raises(KeyboardInterrupt):
            network.fit(replace(training, report=report))
        reports.clear()
        network.fit(replace(training, seed=9, checkpoint=None, report=lambda epoch: True))
    others, trained[:] = len(trained), []
    np.testing.assert_array_equal(predict(network, replace(training, report=reports.append)), unbroken)
    assert reports == whole
    assert (others, len(trained)) == (len(whole) * (3 if cross else 2), 0)

    training.checkpoint.write_bytes(training.checkpoint.read_bytes()[:-30])
    np.testing.assert_array_equal(predict(network, training), unbroken)


@pytest.mark.parametrize("network", NETWORKS[:2], ids=lambda network: network.name)
def test_a_restored_network_predicts_the_same_from_numbers_alone(network, holdout):
    fitted = network.fit(holdout)
    state = {name: np.array(array) for name, array in fitted.state().items()}
    assert all(array.dtype.kind == "f" and not {48, 64} & set(array.shape[:1]) for array in state.values())
    network.fit(replace(holdout, seed=5))
    before, after = (one.predict(holdout.unlabelled) for one in (fitted, network.restore(state, holdout.targets, 6)))
    np.testing.assert_array_equal(before.values, after.values)
    np.testing.assert_array_equal(before.scores["sex"], after.scores["sex"])
    with pytest.raises(InputError, match="do not fit"):
        network.restore(state, holdout.targets, 7)


def test_the_published_presets_take_the_likelier_class(holdout):
    predicted = FNN(preset="he2020-ukb-sex", epochs=2, ensemble=1).fit(holdout).predict(holdout.connectomes)
    np.testing.assert_array_equal(predicted.values[:, 1], predicted.scores["sex"].argmax(axis=1))


def test_a_last_batch_of_one_and_a_batch_larger_than_the_training_set_work(holdout):
    assert np.isfinite(predict(fnn(batch_size=47), holdout)).all()
    np.testing.assert_array_equal(predict(fnn(batch_size=10**9), holdout), predict(fnn(batch_size=48), holdout))


def test_a_short_last_batch_gives_the_same_whether_it_is_padded_or_apart(holdout, monkeypatch):
    from harness_plugins.models.networks import batches

    network = fnn(batch_size=47, epochs=3, ensemble=1)
    padded = predict(network, holdout)
    monkeypatch.setattr(batches, "_COSTLY_BATCH_VALUES", 0)
    np.testing.assert_allclose(predict(network, holdout), padded, atol=1e-3)


def test_a_loss_that_is_not_finite_fails_with_advice(holdout):
    with pytest.raises(InputError, match=r"not finite in epoch \d+.*lower learning_rate from 1e\+30"):
        fnn(learning_rate=1e30).fit(holdout)
    assert np.isfinite(predict(fnn(), holdout)).all()


def test_gcnn_has_each_subject_once_and_predicts_only_its_graph(holdout, cohort):
    network, everyone = NETWORKS[2], cohort[0]
    expected = predict(network, holdout, everyone)
    overlapping = replace(holdout, unlabelled=Connectomes.of(everyone[48:].edges))
    np.testing.assert_array_equal(predict(network, overlapping, everyone[::-1]), expected[::-1])
    with pytest.raises(InputError, match="only the subjects of its graph"):
        predict(network, holdout, Connectomes.of(-everyone.edges))


def test_folds_and_trials_compile_nothing_more_and_memory_does_not_grow(holdout, monkeypatch, thorough):
    from harness_plugins.models.networks import backend

    predict(fnn(), holdout)
    monkeypatch.setattr(backend, "_jit", None)
    sizes = []
    for number in range(100 if thorough else 20):
        split = InnerSplit(np.arange(48 - number % 5), np.arange(50, 64))
        network = fnn(learning_rate=1 / (100 + number), dropout=0.2 + number / 200, epochs=5, step=number)
        predict(network, replace(holdout, splits=(split,), final=split.train, seed=number))
        if number % 19 == 0:
            gc.collect()
            sizes.append(psutil.Process().memory_info().rss)
    assert sizes[-1] - sizes[0] < 10e6


def test_few_engines_are_kept():
    from harness_plugins.models.networks import engine

    kept = dict(engine._engines)
    for units in range(1, 10):
        engine.engine_for(FNN(layers=[], ensemble=units, optimizer="sgd"), 2, (1,), "cpu")
    assert len(engine._engines) <= 6
    engine._engines = kept


def test_asking_for_an_absent_gpu_says_what_to_install(monkeypatch):
    from harness_plugins.models.networks.backend import keras

    monkeypatch.setattr(keras.distribution, "list_devices", lambda: ["cpu:0"])
    assert FNN().find_device("auto") == "cpu"
    with pytest.raises(InputError, match="pip install"):
        FNN().find_device("gpu")
    monkeypatch.setattr(keras.distribution, "list_devices", lambda: ["gpu:0"])
    # Finding a device also starts it, so the CPU stands in for the card.
    scope = keras.device
    monkeypatch.setattr(keras, "device", lambda name: scope("cpu:0"))
    assert [FNN().find_device(device) for device in ("auto", "cpu", "gpu")] == ["gpu", "cpu", "gpu"]
