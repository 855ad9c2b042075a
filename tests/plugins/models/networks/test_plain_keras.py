"""From the same weights and batches, each network is plain Keras's, step by step."""

import numpy as np
import pytest

from harness import Connectomes, Target, Training
from harness_plugins.models.brainnetcnn import BrainNetCNN
from harness_plugins.models.fnn import FNN
from harness_plugins.models.gcnn import GCNN
from harness_plugins.models.networks.weights import initial

SUBJECTS, REGIONS, EDGES, OUTPUTS = 21, 7, 21, 3
# Rates are large, so that a wrong gradient shows in the weights.
NETWORKS = {
    "fnn with sgd, l2 and decay": FNN(preset="he2020-hcp", layers=[5, 4], learning_rate=0.05, decay=0.3),
    "fnn with adam and steps": FNN(
        layers=[6], ensemble=2, batch_norm=False, weight_decay=0.1, learning_rate=0.01, step=1
    ),
    "brainnetcnn with two e2e": BrainNetCNN(preset="he2020-hcp", e2e=[3, 2], e2n=4, n2g=5, learning_rate=0.05),
    "linear brainnetcnn": BrainNetCNN(preset="he2020-ukb-age", e2e=[3], e2n=4, n2g=5, ensemble=2, learning_rate=0.02),
    "brainnetcnn without e2e": BrainNetCNN(preset="original", e2e=[], e2n=4, n2g=5, learning_rate=0.05),
    "gcnn of degree 5": GCNN(preset="he2020-hcp", layers=[4], ensemble=2, learning_rate=0.05, l2=0.1),
}


class InOrder:
    """Stands in for a run's generator, so that both sides see the same batches."""

    def permuted(self, rows, axis):
        return rows

    def integers(self, *arguments, **options):
        return np.random.default_rng(0).integers(*arguments, **options)


@pytest.mark.parametrize("name", NETWORKS)
def test_outputs_losses_and_updates_equal_plain_keras(name, monkeypatch):
    from harness_plugins.models.networks import backend, batched, engine, inputs, learner, transductive
    from tests.oracles import networks as plain

    # Batches of 8, 8 and 5.
    network = NETWORKS[name].model_copy(update={"dropout": 0, "batch_size": 8, "inputs": "raw"})
    generator, everyone = np.random.default_rng(0), np.arange(SUBJECTS)
    edges = generator.standard_normal((SUBJECTS, EDGES), np.float32) / 3
    observed = generator.standard_normal((SUBJECTS, OUTPUTS), np.float32)
    start = initial(network.weights(EDGES, OUTPUTS), network.ensemble, generator)
    if network.traits.transductive:
        laplacian, train, size = network.laplacian(edges), everyone[:15], SUBJECTS
        features = list(map(backend.ops.convert_to_tensor, (edges[None], laplacian)))
        ours = transductive.GraphLearner(network, engine.engine_for(network, EDGES, (1,) * OUTPUTS, "cpu"), features, 1)
    else:
        laplacian, train, size, targets = None, everyone, 8, tuple(map(Target, "abc"))
        training = Training(Connectomes.of(edges), targets, observed, (), everyone, everyone, 0)
        ours = batched.BatchedLearner(inputs.Inputs.estimate(network, training), training, "cpu")
    monkeypatch.setattr(learner.TrainingRun, "generator", lambda *_: InOrder())
    session = ours.start([learner.TrainingRun(train, observed, everyone, (0,))], start)
    results = [session.train(epoch) or session.assess(session.read())[0] for epoch in range(3)]
    losses = [result.loss for result in results]

    theirs = plain.with_weights(plain.build(network, REGIONS, OUTPUTS, laplacian), network, start, member=-1)
    x, shares = plain.inputs(network, edges, REGIONS), np.isin(everyone, train) * SUBJECTS / len(train)
    history = plain.compiled(theirs, network, -(-SUBJECTS // size)).fit(
        x, observed, sample_weight=shares, batch_size=size, epochs=3, shuffle=False, verbose=0
    )
    weights = {key: np.asarray(array) for key, array in session.read().items()}
    assert weights.keys() == plain.variables(theirs).keys()
    for key, variable in plain.variables(theirs).items():
        arranged = plain.arranged(network, weights[key][-1], variable.shape)
        np.testing.assert_allclose(arranged, variable.numpy(), atol=3e-5, err_msg=key)
    np.testing.assert_allclose(results[-1].outputs[-1], np.asarray(theirs(x)), atol=1e-4)
    if not (network.l2 or network.weight_decay or network.ensemble > 1):
        np.testing.assert_allclose(losses, history.history["loss"], rtol=1e-4)
