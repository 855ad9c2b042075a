import numpy as np

from harness_plugins.models.networks.checkpoints import Checkpoint, Progress
from harness_plugins.models.networks.history import History


def test_weights_come_back_even_with_colons_in_their_names(tmp_path):
    weights, checkpoint = {"heads.task:age.bias": np.arange(3.0)}, Checkpoint(tmp_path / "progress.npz")
    checkpoint.write(Progress([History([0.5], [0.1], [np.zeros((4, 0))], {0: weights})], 1, weights))
    found = checkpoint.read()
    np.testing.assert_equal(found.state, weights)
    np.testing.assert_equal(found.histories[0].kept, {0: weights})
