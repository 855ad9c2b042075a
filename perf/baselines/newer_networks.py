"""BNT, NeuroGraph and meanMLP in eager PyTorch, from its own layers. They share no code with the Keras versions."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn


class BNT(nn.Module):
    def __init__(self, regions, outputs, dropout=0.1, heads=4, feed_forward=1024, clusters=100):
        super().__init__()
        width, clusters = -(-regions // heads) * heads, min(clusters, regions)
        self.padding = width - regions
        self.transformers = nn.Sequential(
            *(nn.TransformerEncoderLayer(width, heads, feed_forward, dropout, batch_first=True) for _ in range(2))
        )
        self.encoder = _perceptron(regions * width, 32, 32, regions * width)
        self.register_buffer("centres", nn.init.orthogonal_(torch.empty(clusters, width)))
        self.reduction = nn.Sequential(nn.Linear(width, 8), nn.LeakyReLU())
        self.head = _perceptron(8 * clusters, 256, 32, outputs)

    def forward(self, matrices):
        x = self.transformers(nn.functional.pad(matrices, (0, self.padding)))
        z = self.encoder(x.flatten(1)).view_as(x)
        shares = torch.softmax((z @ self.centres.T) ** 2 / self.centres.norm(dim=1), dim=2)
        return self.head(self.reduction(shares.mT @ z).flatten(1))

    @staticmethod
    def inputs(matrices):
        return (torch.tensor(matrices),)

    def named_like_ours(self):
        found = {"centres": self.centres}
        for number, layer in enumerate(self.transformers, 1):
            name, attention = f"transformer{number}", layer.self_attn
            projections = attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3)
            for part, kernel, bias in zip(("queries", "keys", "values"), *projections, strict=True):
                found |= {f"{name}.{part}.kernel": kernel, f"{name}.{part}.bias": bias}
            parts = attention.out_proj, layer.norm1, layer.linear1, layer.linear2, layer.norm2
            found |= _named([f"{name}.{part}" for part in ("merge", "norm1", "expand", "contract", "norm2")], parts)
            found[f"{name}.contract.transposed"] = found.pop(f"{name}.contract.kernel")
        found |= _named(["encoder1", "encoder2", "encoder3"], self.encoder[::2])
        return found | _named(["reduce", "dense1", "dense2", "output"], [self.reduction[0], *self.head[::2]])


class NeuroGraph(nn.Module):
    """Its graphs are dense matrices, normalised once before training."""

    def __init__(self, regions, outputs, dropout=0.5):
        super().__init__()
        edges = regions * (regions - 1) // 2
        self.convolutions = nn.ModuleList(nn.Linear(width, 32) for width in (regions, 32, 32))
        self.edge_norm, self.mean_norm = nn.BatchNorm1d(edges), nn.BatchNorm1d(96)
        self.head = nn.Sequential()
        for width, units in (edges + 96, 64), (64, 32), (32, 32):
            self.head.extend([nn.Linear(width, units), nn.BatchNorm1d(units), nn.ReLU(), nn.Dropout(dropout)])
        self.head.append(nn.Linear(32, outputs))

    def forward(self, x, adjacency, edges):
        means = []
        for convolution in self.convolutions:
            x = torch.tanh(adjacency @ (x @ convolution.weight.T) + convolution.bias)
            means.append(x.mean(dim=1))
        return self.head(torch.cat([self.edge_norm(edges), self.mean_norm(torch.cat(means, dim=1))], dim=1))

    @staticmethod
    def inputs(matrices):
        lower, graphs = np.tril_indices(matrices.shape[1], -1), []
        for matrix in matrices:
            positive = np.sort(matrix[lower][matrix[lower] > 0])[::-1]
            weakest = positive[(len(positive) - 1) // 10] if len(positive) else np.inf
            links = (matrix >= weakest) + np.eye(len(matrix))
            graphs.append(links / np.sqrt(np.outer(links.sum(axis=1), links.sum(axis=1))))
        return tuple(torch.tensor(np.array(x, np.float32, order="C")) for x in (matrices, graphs, matrices[:, *lower]))

    def named_like_ours(self):
        names = [f"convolution{number}" for number in (1, 2, 3)] + ["edge_norm", "mean_norm"]
        names += [f"{kind}{number}" for number in (1, 2, 3) for kind in ("dense", "norm")] + ["output"]
        head = [layer for layer in self.head if isinstance(layer, nn.Linear | nn.BatchNorm1d)]
        return _named(names, [*self.convolutions, self.edge_norm, self.mean_norm, *head])


class MeanMLP(nn.Module):
    def __init__(self, regions, outputs, dropout=0.49):
        super().__init__()
        hidden = nn.Linear(regions, 160), nn.LayerNorm(160), nn.ReLU(), nn.Dropout(dropout)
        self.layers = nn.Sequential(*hidden, nn.Linear(160, outputs))

    def forward(self, series, lengths):
        """The padding is dropped first, so that it costs nothing."""
        own = torch.arange(series.shape[1], device=series.device) < lengths[:, None]
        return torch.segment_reduce(self.layers(series[own]), "mean", lengths=lengths)

    @staticmethod
    def inputs(timeseries):
        standard = [torch.tensor((one - one.mean(axis=0)) / one.std(axis=0)) for one in timeseries]
        return nn.utils.rnn.pad_sequence(standard, batch_first=True), torch.tensor([len(one) for one in timeseries])

    def named_like_ours(self):
        return _named(["dense", "norm", "output"], [self.layers[0], self.layers[1], self.layers[4]])


def with_weights(module, weights):
    """Give the module those of our first member."""
    with torch.no_grad():
        named = module.named_like_ours()
        assert named.keys() == weights.keys()
        for name, tensor in named.items():
            tensor.copy_(torch.tensor(weights[name][0].T if name.endswith(".kernel") else weights[name][0]))
    return module


def train_epoch(module, optimizer, inputs, wanted, batch_size):
    """Returns the last loss, and so waits for the device."""
    module.train()
    for batch in torch.randperm(len(wanted), device=wanted.device).split(batch_size):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(module(*(x[batch] for x in inputs)), wanted[batch])
        loss.backward()
        optimizer.step()
    return loss.item()


def _perceptron(*widths):
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.LeakyReLU())]
    return nn.Sequential(*layers[:-1])


def _named(names, layers):
    found = {}
    for name, layer in zip(names, layers, strict=True):
        own = ("kernel", "bias") if isinstance(layer, nn.Linear) else ("gamma", "beta")
        found |= {f"{name}.{own[0]}": layer.weight, f"{name}.{own[1]}": layer.bias}
        if isinstance(layer, nn.BatchNorm1d):
            found |= {f"{name}.mean": layer.running_mean, f"{name}.variance": layer.running_var}
    return found
