"""A user's small network in PyTorch and in Keras, and the plain loops that would train them.

Each loop chooses the epoch on a validation set, and returns that epoch's predictions of the test subjects.
"""

import copy
from typing import Any

import numpy as np

from harness import Edges, Indices

BATCH, RATE = 64, 1e-3


def torch_network(regions: int, outputs: int) -> Any:
    from torch import nn

    rows = nn.Linear(regions, 16), nn.ReLU()
    return nn.Sequential(*rows, nn.Flatten(), nn.Dropout(0.3), nn.Linear(regions * 16, outputs))


def keras_network(regions: int, outputs: int) -> Any:
    from keras import Sequential, layers

    return Sequential([layers.Dense(16, "relu"), layers.Flatten(), layers.Dropout(0.3), layers.Dense(outputs)])


def torch_loop(
    matrices: Edges, scores: Edges, train: Indices, validation: Indices, test: Indices, epochs: int
) -> Edges:
    import torch

    x, y = torch.from_numpy(matrices), torch.from_numpy(scores)
    network = torch_network(x.shape[1], y.shape[1])
    optimizer, best, kept = torch.optim.Adam(network.parameters(), RATE), np.inf, {}
    for _ in range(epochs):
        network.train()
        for rows in torch.from_numpy(train)[torch.randperm(len(train))].split(BATCH):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(network(x[rows]), y[rows]).backward()
            optimizer.step()
        network.eval()
        with torch.no_grad():
            if (loss := torch.nn.functional.mse_loss(network(x[validation]), y[validation]).item()) < best:
                best, kept = loss, copy.deepcopy(network.state_dict())
    network.load_state_dict(kept)
    with torch.no_grad():
        return network(x[test]).numpy()


def keras_loop(
    matrices: Edges, scores: Edges, train: Indices, validation: Indices, test: Indices, epochs: int
) -> Edges:
    import keras

    network = keras_network(matrices.shape[1], scores.shape[1])
    network.compile(keras.optimizers.Adam(RATE), "mse")
    best = keras.callbacks.EarlyStopping(patience=epochs, restore_best_weights=True)
    held_out = matrices[validation], scores[validation]
    network.fit(matrices[train], scores[train], BATCH, epochs, verbose=0, callbacks=[best], validation_data=held_out)
    return network.predict(matrices[test], BATCH, verbose=0)
