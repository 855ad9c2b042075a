"""With the same weights and dropout masks, the newer networks equal their definitions, written literally in PyTorch."""

import math
from itertools import count

import numpy as np
import pytest

from harness import Connectomes, Target, Training
from harness_plugins.models.bnt import BNT
from harness_plugins.models.meanmlp import MeanMLP
from harness_plugins.models.networks.weights import initial
from harness_plugins.models.neurograph import NeuroGraph

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
F = torch.nn.functional


class Reference:
    """One member. `masks` gives the next dropout mask of a shape, and is None outside training."""

    def __init__(self, weights, masks):
        self.weights = {name: torch.tensor(x, dtype=torch.float64, requires_grad=True) for name, x in weights.items()}
        self.masks, self.statistics = masks, {}

    def bnt(self, subjects):
        x = torch.tensor(subjects.matrices).double()
        x = F.pad(x, (0, math.ceil(subjects.regions / 4) * 4 - subjects.regions))
        for name in "transformer1", "transformer2":
            q, k, v = (
                torch.stack(self.dense(f"{name}.{part}", x).chunk(4, dim=2), dim=1)
                for part in ("queries", "keys", "values")
            )
            heads = self.drop(torch.softmax(q @ k.mT / q.shape[3] ** 0.5, dim=3)) @ v
            x = x + self.drop(self.dense(f"{name}.merge", torch.cat(heads.unbind(1), dim=2)))
            x = self.layer_norm(f"{name}.norm1", x)
            hidden = self.drop(self.dense(f"{name}.expand", x).relu())
            x = self.layer_norm(f"{name}.norm2", x + self.drop(self.dense(f"{name}.contract", hidden)))
        z = F.leaky_relu(self.dense("encoder2", F.leaky_relu(self.dense("encoder1", x.flatten(1)))))
        z, centres = self.dense("encoder3", z).view_as(x), self.weights["centres"]
        x = torch.softmax((z @ centres.T) ** 2 / centres.norm(dim=1), dim=2).mT @ z
        x = F.leaky_relu(self.dense("reduce", x)).flatten(1)
        return self.dense("output", F.leaky_relu(self.dense("dense2", F.leaky_relu(self.dense("dense1", x)))))

    def neurograph(self, subjects):
        x, edges = torch.tensor(subjects.matrices).double(), torch.tensor(subjects.edges).double()
        weakest = torch.stack([one.topk(math.ceil((one > 0).sum().item() / 10)).values[-1] for one in edges])
        links = (x >= weakest[:, None, None]).double() + torch.eye(subjects.regions)
        degrees, means = torch.diag_embed(links.sum(dim=2) ** -0.5), []
        for name in "convolution1", "convolution2", "convolution3":
            x = torch.tanh(
                degrees @ links @ degrees @ (x @ self.weights[f"{name}.kernel"]) + self.weights[f"{name}.bias"]
            )
            means.append(x.mean(dim=1))
        x = torch.cat([self.batch_norm("edge_norm", edges), self.batch_norm("mean_norm", torch.cat(means, 1))], 1)
        for number in 1, 2, 3:
            x = self.drop(self.batch_norm(f"norm{number}", self.dense(f"dense{number}", x)).relu())
        return self.dense("output", x)

    def meanmlp(self, subjects):
        series = [torch.tensor(one).double() for one in subjects.timeseries]
        masks = self.drop(torch.ones(len(series), max(map(len, series)), 160))
        outputs = []
        for x, mask in zip(series, masks, strict=True):
            x = self.layer_norm("norm", self.dense("dense", (x - x.mean(dim=0)) / x.std(dim=0, correction=0)))
            outputs.append(self.dense("output", x.relu() * mask[: len(x)]).mean(dim=0))
        return torch.stack(outputs)

    def dense(self, name, x):
        kernel = self.weights[f"{name}.transposed"] if name.endswith("contract") else self.weights[f"{name}.kernel"].T
        return F.linear(x, kernel, self.weights[f"{name}.bias"])

    def drop(self, x):
        return x * torch.tensor(self.masks(x.shape)) if self.masks else x

    def layer_norm(self, name, x):
        return F.layer_norm(x, x.shape[-1:], self.weights[f"{name}.gamma"], self.weights[f"{name}.beta"])

    def batch_norm(self, name, x):
        mean, variance, gamma, beta = (self.weights[f"{name}.{part}"] for part in ("mean", "variance", "gamma", "beta"))
        self.statistics |= {f"{name}.mean": x.mean(dim=0), f"{name}.variance": x.var(dim=0, correction=0)}
        return F.batch_norm(x, mean.detach().clone(), variance.detach().clone(), gamma, beta, training=bool(self.masks))


@pytest.mark.parametrize("kind", [BNT, NeuroGraph, MeanMLP], ids=lambda kind: kind.name)
@pytest.mark.parametrize("regions", [10, 2, 104])
def test_outputs_and_gradients_equal_pytorchs(kind, regions, thorough):
    if regions != 10 and not thorough:
        pytest.skip("each size is compiled again: run `make accept`")
    from harness_plugins.models.networks import backend, inputs, layers, noise, updates

    generator, network = np.random.default_rng(0), kind(preset="original", ensemble=2)
    series = [generator.normal(5, 3, (length, regions)).astype(np.float32) for length in (9, 16, 3, 12, 7, 8, 11)]
    edges = generator.uniform(-0.5 * (regions > 2), 1, (7, math.comb(regions, 2)))
    subjects, observed = Connectomes.of(edges, timeseries=series), generator.standard_normal((8, 3), np.float32)
    prepared = inputs.Inputs.estimate(network, Training(subjects, (Target("y"),), observed, (), [], np.arange(7), 0))
    # Biases and norms start as constants, which would hide a mistake in them.
    weights = {
        name: x + generator.uniform(0, 0.2 if x.ndim == 2 else 0.01, x.shape).astype(np.float32)
        for name, x in initial(network.weights(prepared.width, 3), 2, generator).items()
    }
    keys, numbers = np.array([3, 4], np.uint32), updates.Hyperparameters.of(network)

    def ours(weights, features, keys):
        # The eighth subject is padding.
        present = np.tile(np.arange(8)[:, None] < 7, (2, 1, 1)).astype(np.float32)
        both = [backend.ops.tile(x, (2, *[1] * (x.ndim - 1))) for x in features]
        batch = updates.Batch(both, *map(backend.ops.convert_to_tensor, (np.stack([observed] * 2), present)), keys, 0)
        outputs = network.forward(layers.Layers(network, "cpu", weights), *features)
        return outputs, *updates.gradients(network, "cpu", weights, (1, 1, 1), batch, numbers)

    outputs, losses, gradients = backend.Compiled(ours)(weights, [x[None] for x in prepared.arrays(subjects, 8)], keys)

    def masks(shape, draws=count(1)):  # noqa: B008
        dropout = noise.Dropout(backend.ops.convert_to_tensor(keys), *numbers[:2]).salted(next(draws))
        return np.asarray(dropout.apply(backend.ops.ones((1, math.prod(shape[:-1]), shape[-1]))))[1].reshape(shape)

    second = {name: x[1] for name, x in weights.items()}
    expected = getattr(Reference(second, None), kind.name)(subjects).detach().numpy()
    np.testing.assert_allclose(np.asarray(outputs)[1, :7], expected, atol=1e-4 * np.abs(expected).max())
    reference = Reference(second, masks)
    loss = F.mse_loss(getattr(reference, kind.name)(subjects), torch.tensor(observed[:7]).double())
    loss.backward()
    assert float(losses[1]) == pytest.approx(loss.item(), rel=1e-4)
    found = {name: reference.statistics.get(name, x.grad).detach().numpy() for name, x in reference.weights.items()}
    # A bias that a norm or a softmax cancels has no gradient but rounding.
    floor = 0.02 * max(np.abs(x).max() for name, x in found.items() if name not in reference.statistics)
    for name, x in found.items():
        np.testing.assert_allclose(gradients[name][1], x, atol=1e-4 * max(np.abs(x).max(), floor), err_msg=name)
