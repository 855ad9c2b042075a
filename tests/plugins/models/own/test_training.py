"""Fits of users' networks, in this process."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from harness import Connectomes, InputError, Target
from harness_plugins.models.keras_network import KerasNetwork
from harness_plugins.models.networks import checkpoints
from harness_plugins.models.networks.heads import Heads
from harness_plugins.models.own import arguments
from harness_plugins.models.torch_network import TorchNetwork

PLUGINS = {"torch": TorchNetwork, "keras": KerasNetwork}
CODE = {
    "torch": """
        import torch
        from torch import nn

        SEEN = []

        class Noisy(nn.Module):
            def __init__(self, regions, outputs, edges):
                super().__init__()
                self.unregistered = torch.randn(edges)
                self.register_buffer("mask", torch.tensor([0] * (edges - 1) + [-torch.inf]))
                self.layers = nn.Sequential(nn.LazyLinear(6), nn.BatchNorm1d(6), nn.Dropout(), nn.Linear(6, outputs))

            def forward(self, edges):
                SEEN.extend([edges.clone()] * self.training)
                return self.layers(edges.mul_(self.unregistered * self.mask.exp()))

        def linear(regions, outputs, extra=0):
            layer = nn.Linear(regions**2, outputs + extra)
            nn.init.zeros_(layer.weight), nn.init.zeros_(layer.bias)
            return nn.Sequential(nn.Flatten(), layer)

        class Series(nn.Module):
            def __init__(self, regions, outputs, masks_norm=True, masks_mean=True):
                super().__init__()
                self.mix, self.norm = nn.Conv1d(regions, outputs, 3, padding=1), nn.BatchNorm1d(outputs)
                self.masks_norm, self.masks_mean = masks_norm, masks_mean

            def forward(self, series, lengths):
                SEEN.append((series, lengths))
                x, real = self.mix(series.mT).mT, torch.arange(series.shape[1]) < lengths[:, None]
                chosen, normed = real if self.masks_norm else torch.ones_like(real), torch.zeros_like(x)
                normed[chosen] = self.norm(x[chosen])
                return (normed * real[:, :, None]).sum(1) / lengths[:, None] if self.masks_mean else normed.mean(1)

        class Root(nn.Linear):
            def __init__(self, regions, outputs):
                super().__init__(regions, outputs)

            def forward(self, matrices):
                return super().forward(matrices.sqrt().mean(1))
        """,
    "keras": """
        import keras
        import numpy as np
        from keras import layers, ops

        class Noisy(keras.Model):
            def __init__(self, regions, outputs, edges):
                super().__init__()
                self.unregistered = np.random.randn(edges).astype("float32")
                self.all = keras.Sequential(
                    [layers.Dense(6), layers.BatchNormalization(), layers.Dropout(0.5), layers.Dense(outputs)]
                )

            def call(self, edges):
                return self.all(edges * self.unregistered)

        def linear(regions, outputs, extra=0):
            return keras.Sequential([layers.Flatten(), layers.Dense(outputs + extra, kernel_initializer="zeros")])

        class Series(keras.Model):
            def __init__(self, regions, outputs, masks_norm=True, masks_mean=True):
                super().__init__()
                self.mix, self.norm = layers.Dense(outputs), layers.BatchNormalization()
                self.masks_norm, self.masks_mean = masks_norm, masks_mean

            def call(self, series, lengths):
                real = ops.arange(series.shape[1]) < lengths[:, None]
                x = self.norm(self.mix(series) + 1, mask=real if self.masks_norm else None)
                weights = ops.cast(real, "float32")[:, :, None]
                return ops.sum(x * weights, 1) / ops.sum(weights, 1) if self.masks_mean else ops.mean(x * weights, 1)

        def functional(regions, outputs):
            series, lengths = keras.Input((None, regions)), keras.Input((), dtype="int32")
            mean = ops.sum(series, 1) / ops.cast(lengths, "float32")[:, None]
            return keras.Model([series, lengths], layers.Dense(outputs)(mean))

        def Root(regions, outputs):
            return keras.Sequential([layers.Lambda(ops.sqrt), layers.Flatten(), layers.Dense(outputs)])

        def unseeded(regions, outputs):
            def jitter(x, training=False):
                return x + np.random.normal() * training
            return keras.Sequential([layers.Flatten(), layers.Lambda(jitter), layers.Dense(outputs)])
        """,
}


@pytest.fixture
def model(library, write):
    write("lab", CODE[library])
    return lambda name, **options: PLUGINS[library](module=f"lab.{name}", **{"epochs": 3, "batch_size": 16} | options)


def only(library):
    return pytest.mark.parametrize("library", [library], indirect=True)


def test_training_is_gradient_descent_on_the_known_targets(model, training):
    """The oracle is the same descent in NumPy, with its gradient written out."""
    options = {"optimizer": "sgd", "momentum": 0.5, "learning_rate": 0.05, "weight_decay": 0.1, "step": 2}
    fitted = model(
        "linear", inputs="raw", batch_size=64, average_weights=False, validation_score="loss", **options
    ).fit(training)
    heads = Heads.estimate(training.targets, training.values)
    observed = heads.encode(training.values)
    x = np.column_stack([training.connectomes.matrices.reshape(49, -1), np.ones(49)])
    weights, velocity = np.zeros((2, 26, 4))
    assert fitted.chosen[0].value == 3
    for rate in 0.05, 0.05, 0.005:
        outputs = x @ weights
        probabilities = np.exp(outputs[:, 1:]) / np.exp(outputs[:, 1:]).sum(axis=1, keepdims=True)
        errors = np.column_stack([2 * (outputs[:, 0] - observed[:, 0]), probabilities - observed[:, 1:]])
        gradient = x.T @ np.nan_to_num(errors) / np.isfinite(training.values).sum() + 0.1 * weights
        # PyTorch applies the rate after the momentum, and Keras before it.
        before, after = (1, rate) if model("linear").traits.environment[0].startswith("torch") else (rate, 1)
        velocity = 0.5 * velocity + before * gradient
        weights = weights - after * velocity
    expected, found = heads.decode((x @ weights)[None], np.full(2, 0.5)), fitted.predict(training.connectomes)
    np.testing.assert_allclose(found.values[:, 0], expected.values[:, 0], atol=1e-4)
    np.testing.assert_allclose(found.scores["subtype"], expected.scores["subtype"], atol=1e-6)


@pytest.mark.parametrize("widths", [(1,), (1, 1, 1), (2,), (3, 1, 2)])
@pytest.mark.parametrize("missing", [0, 0.4, 1])
def test_the_pytorch_loss_is_that_by_which_the_epoch_is_chosen(needs_torch, widths, missing):
    import torch

    from harness_plugins.models.own.torch_member import masked_loss

    generator = np.random.default_rng(0)
    targets = tuple(Target("name", tuple("abc"[:width]) if width > 1 else ()) for width in widths)
    values = generator.integers(2, size=(20, len(widths))).astype(float)
    heads, outputs = Heads.estimate(targets, values), generator.standard_normal((20, sum(widths)), np.float32)
    values[generator.random(20) < missing] = np.nan
    observed = heads.encode(values)
    found = masked_loss(torch.from_numpy(outputs), observed, widths)
    assert float(found) == pytest.approx(-heads.score(outputs[None], observed, "loss"), rel=1e-5)


def test_a_fit_repeats_resumes_and_is_restored_exactly(model, library, training, tmp_path, monkeypatch):
    network = model("Noisy", input="edges", learning_rate=0.02, ensemble=2 if library == "torch" else 1)
    whole = network.fit(training)
    expected = whole.predict(training.connectomes).values
    assert whole.chosen[0].value > 1
    assert not np.allclose(network.fit(replace(training, seed=2)).predict(training.connectomes).values, expected)
    np.testing.assert_array_equal(whole.predict(training.connectomes).values, expected)

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    for stop in 1, 4:  # While the epoch is chosen, and in the refit.
        reports, file = iter(range(stop - 1)), tmp_path / f"{stop}.npz"
        with pytest.raises(StopIteration):
            network.fit(replace(training, checkpoint=file, report=lambda epoch, reports=reports: next(reports) < 0))
        assert file.exists()
        resumed = network.fit(replace(training, checkpoint=file))
        np.testing.assert_array_equal(resumed.predict(training.connectomes).values, expected)
        assert resumed.curves == whole.curves

    state = whole.state()
    assert all(array.dtype.kind in "fiu" for array in state.values())
    restored = network.restore(state, training.targets, 5)
    np.testing.assert_array_equal(restored.predict(training.connectomes).values, expected)
    with pytest.raises(InputError, match=r"saved weights do not fit lab\.linear"):
        model("linear", ensemble=network.ensemble).restore(state, training.targets, 5).predict(training.connectomes)


def test_assessing_the_averaged_weights_leaves_the_training_as_it_was(model, training):
    plain, averaged = (
        model("Noisy", input="edges", refit=False, average_weights=on).fit(training).curves[0] for on in (False, True)
    )
    assert averaged.loss == plain.loss
    assert averaged.validation[0] == plain.validation[0] and averaged.validation[2] != plain.validation[2]


@only("torch")
def test_each_epoch_shows_each_training_subject_once_and_no_other_row(model, training):
    model("Noisy", input="edges", inputs="raw", epochs=1).fit(training)
    seen, edges = sys.modules["lab"].SEEN, training.connectomes.edges
    assert [len(batch) for batch in seen] == [16, 16, 16, 16, 17]
    for batches, subjects in (seen[:2], edges[:32]), (seen[2:], edges):
        assert sorted(np.vstack(batches).tolist()) == sorted(subjects.tolist())


@only("torch")
@pytest.mark.parametrize("held", [0, 10**9])
def test_series_come_standardised_and_padded_whoever_else_is_in_the_call(model, training, monkeypatch, held):
    monkeypatch.setattr(arguments, "HELD_BYTES", held)
    fitted = model("Series", input="timeseries").fit(training)
    series, lengths = (tensor.numpy() for tensor in sys.modules["lab"].SEEN[-1])
    assert series.shape == (17, 15, 5) and len(set(lengths)) > 1
    for one, length in zip(series, lengths, strict=True):
        np.testing.assert_allclose([one[:length].mean(axis=0) + 1, one[:length].std(axis=0)], 1, atol=1e-5)
        assert not one[length:].any()
    some = training.connectomes.timeseries[:4]
    new = Connectomes.of(training.connectomes.edges[:4], timeseries=[np.vstack(some), *some[1:]])
    alone = [fitted.predict(new[[row]]).values[0] for row in range(4)]
    np.testing.assert_allclose(fitted.predict(new).values, alone, rtol=1e-6)


@pytest.mark.filterwarnings("error:the outputs of")
def test_padding_that_reaches_a_batch_norm_fails_and_padding_that_is_averaged_warns(model, training):
    def fit(**params):
        return model("Series", input="timeseries", params=params, epochs=1, refit=False).fit(training)

    fit()
    with pytest.raises(InputError, match=r"reaches the batch norm of lab\.Series"):
        fit(masks_norm=False)
    with pytest.raises(UserWarning, match="depend on how far a time series is padded"):
        fit(masks_mean=False)


@only("keras")
def test_a_functional_model_takes_series_and_lengths_as_its_two_inputs(model, training):
    fitted = model("functional", input="timeseries", inputs="raw", epochs=1, refit=False).fit(training)
    means = np.array([one.mean(axis=0) for one in training.connectomes.timeseries])
    state = fitted.state()
    expected = (means @ state["member0.network.0"] + state["member0.network.1"])[:, 0]
    found = fitted.predict(training.connectomes).values[:, 0]
    np.testing.assert_allclose(found, expected * state["deviations"][0] + state["means"][0], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("linear", {"params": {"extra": 1}}, r"returned the shape \(3, 5\).* here \(3, 4\)\. End it with a linear"),
        ("linear", {"input": "timeseries"}, r"failed on a batch of 3 x 15 x 5 and 3 .* receives two arguments"),
        (
            "linear",
            {"params": {"extra": "a"}},
            r"\(regions=5, outputs=4, \*\*params\) failed \(TypeError in lab.py, line",
        ),
        ("Root", {}, "not finite even before training"),
    ],
)
def test_a_faulty_network_fails_with_advice(model, training, name, options, message):
    with pytest.raises(InputError, match=message):
        model(name, **options).fit(training)


@only("keras")
def test_noise_that_no_seed_controls_is_refused(model, training):
    with pytest.raises(InputError, match="no seed controls"):
        model("unseeded").fit(training)


@only("keras")
def test_another_back_end_than_the_cache_key_names_is_refused(model, training, monkeypatch):
    monkeypatch.setattr("harness_plugins.models.own.keras_member.backend_name", lambda: "other")
    with pytest.raises(InputError, match="Set KERAS_BACKEND"):
        model("linear").fit(training)


def test_a_missing_library_fails_only_the_fit(write, training, monkeypatch):
    write("lab", "def net(regions, outputs): ...")
    monkeypatch.setitem(sys.modules, "torch", None)
    network = TorchNetwork(module="lab.net")
    assert network.find_device("gpu") == "cpu"
    with pytest.raises(InputError, match=r"PyTorch is not installed\. Run `pip install torch`"):
        network.fit(training)
