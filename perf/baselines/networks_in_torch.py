"""The paper's three networks in eager PyTorch, from its own layers. `options` is one of our models."""

import torch
from torch import nn


class FNN(nn.Sequential):
    def __init__(self, options, regions, outputs):
        layers, width = [], regions * (regions - 1) // 2
        for units in options.hidden:
            layers += [
                nn.Dropout(options.dropout),
                nn.Linear(width, units),
                _activation(options),
                _norm(options, units),
            ]
            width = units
        super().__init__(*layers, nn.Dropout(options.dropout), nn.Linear(width, outputs))


class BrainNetCNN(nn.Sequential):
    def __init__(self, options, regions, outputs):
        def after(kind):
            activation = [_activation(options)] * (kind in options.activation_after)
            return activation + [nn.Dropout(options.dropout)] * (kind in options.dropout_after)

        layers, channels = [nn.Unflatten(1, (1, regions))], 1
        for filters in options.e2e:
            layers += [_Cross(regions, channels, filters, to_nodes=False), *after("e2e")]
            channels = filters
        layers += [_Cross(regions, channels, options.e2n, to_nodes=True), nn.Flatten(), *after("e2n")]
        layers += [nn.Linear(regions * options.e2n, options.n2g), *after("n2g"), _norm(options, options.n2g)]
        super().__init__(*layers, nn.Linear(options.n2g, outputs))


class GCNN(nn.Sequential):
    def __init__(self, options, regions, outputs, laplacian):
        layers, width = [], regions * (regions - 1) // 2
        for filters in options.layers:
            convolution = _Chebyshev(laplacian, options.degree, width, filters)
            layers += [nn.Dropout(options.dropout), convolution, _activation(options), _norm(options, filters)]
            width = filters
        super().__init__(*layers, nn.Dropout(options.dropout), _Chebyshev(laplacian, options.degree, width, outputs))


class _Cross(nn.Module):
    def __init__(self, regions, channels, filters, to_nodes):
        super().__init__()
        self.rows, self.columns = nn.Conv2d(channels, filters, (1, regions)), nn.Conv2d(channels, filters, (regions, 1))
        self.to_nodes = to_nodes

    def forward(self, x):
        columns = self.columns(x)
        return self.rows(x) + (columns.mT if self.to_nodes else columns)


class _Chebyshev(nn.Module):
    def __init__(self, laplacian, degree, width, filters):
        super().__init__()
        self.register_buffer("laplacian", torch.as_tensor(laplacian))
        self.degree, self.linear = degree, nn.Linear((degree + 1) * width, filters, bias=False)

    def forward(self, x):
        terms = [x, self.laplacian @ x] if self.degree else [x]
        while len(terms) <= self.degree:
            terms.append(2 * self.laplacian @ terms[-1] - terms[-2])
        return self.linear(torch.cat(terms, dim=1))


def _activation(options):
    return nn.Identity() if options.activation == "linear" else nn.LeakyReLU(options.negative_slope)


def _norm(options, units):
    return nn.BatchNorm1d(units) if options.batch_norm else nn.Identity()
