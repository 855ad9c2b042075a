"""Each fast layer against its literal definition, in NumPy and float64."""

import numpy as np
import pytest

MEMBERS, SUBJECTS, CHANNELS, FILTERS = 2, 3, 2, 3


def dropout(rate, key=(7, 99)):
    from harness_plugins.models.networks.backend import ops
    from harness_plugins.models.networks.noise import Dropout

    return Dropout(
        *map(ops.convert_to_tensor, (np.array(key, np.uint32), np.uint32(rate * 2**32), np.float32(1 / (1 - rate))))
    )


def literal(u, v, rows, columns, above, slope, mask):
    """Both arms, and the gradients of their sum weighted by `above`."""
    sums = u[:, :, :, None].astype(float) + v[:, :, None]
    gate = np.where(sums > 0, 1, slope) * mask
    edges = gate * sums
    change = gate * (np.einsum("msig,mjcg->msijc", above[0], rows) + np.einsum("msjg,micg->msijc", above[1], columns))
    return (
        np.einsum("msijc,mjcg->msig", edges, rows),
        np.einsum("msijc,micg->msjg", edges, columns),
        change.sum(axis=3),
        change.sum(axis=2),
        np.einsum("msijc,msig->mjcg", edges, above[0]),
        np.einsum("msijc,msjg->micg", edges, above[1]),
    )


@pytest.mark.parametrize(
    ("regions", "slope", "rate", "gpu", "by_sorting"),
    [(16, 0.3, 0, False, True), (15, 0, 0, False, True), (5, 0.3, 0.4, False, False), (5, 1, 0.4, True, False)],
)
def test_crosses_over_edges_equal_their_definition(monkeypatch, regions, slope, rate, gpu, by_sorting):
    from harness_plugins.models.networks import crosses
    from harness_plugins.models.networks.backend import Compiled, ops

    monkeypatch.setattr(crosses, "SORTED_FROM", 0 if by_sorting else 1000)
    generator = np.random.default_rng(regions)
    # Halves, so that there are ties and sums of exactly 0. One subject's sums are all positive, and one's none.
    u, v = generator.integers(-6, 7, (2, MEMBERS, SUBJECTS, regions, CHANNELS)).astype(np.float32) / 2
    u[0, 0], u[0, 1] = 10, -10
    rows, columns = generator.standard_normal((2, MEMBERS, regions, CHANNELS, FILTERS), np.float32)
    above = generator.standard_normal((2, MEMBERS, SUBJECTS, regions, FILTERS), np.float32)
    noise, mask = dropout(rate) if rate else None, 1
    if noise:
        left, right = (noise.salted(salt).codes(SUBJECTS, regions, CHANNELS) for salt in (0, 1))
        mask = np.asarray(noise.mask(left[:, :, :, None], right[:, :, None]))
        assert 0.3 < np.mean(mask == 0) < 0.5

    def arms(u, v, rows, columns):
        return ops.stack(crosses.of_edges((u, v), rows, columns, slope, noise, gpu))

    def everything(*inputs):
        return arms(*inputs), ops.grad(lambda *inputs: arms(*inputs) * above, argnums=(0, 1, 2, 3))(*inputs)

    outputs, gradients = Compiled(everything)(u, v, rows, columns)
    for ours, right in zip((*outputs, *gradients), literal(u, v, rows, columns, above, slope, mask), strict=True):
        np.testing.assert_allclose(ours, right, atol=2e-6 * np.abs(right).max())


@pytest.mark.parametrize("degree", [0, 1, 2, 5])
def test_clenshaw_equals_the_polynomials_of_the_eigenvalues(degree):
    from harness_plugins.models.networks.backend import ops
    from harness_plugins.models.networks.chebyshev import clenshaw

    generator = np.random.default_rng(degree)
    values, vectors = generator.uniform(-1, 1, 9), np.linalg.qr(generator.standard_normal((9, 9)))[0]
    basis = np.array([vectors * np.cos(k * np.arccos(values)) @ vectors.T for k in range(degree + 1)])
    terms = generator.standard_normal((2, 9, degree + 1, 4), np.float32)
    above = generator.standard_normal((2, 9, 4), np.float32)
    laplacian, flat = map(ops.convert_to_tensor, ((vectors * values @ vectors.T).astype("f"), terms.reshape(2, 9, -1)))
    gradient = np.asarray(ops.grad(lambda flat: clenshaw(laplacian, flat, degree) * above)(flat))
    np.testing.assert_allclose(clenshaw(laplacian, flat, degree), np.einsum("kst,mtkf->msf", basis, terms), atol=1e-5)
    np.testing.assert_allclose(gradient.reshape(terms.shape), np.einsum("kst,msf->mtkf", basis, above), atol=1e-5)


@pytest.mark.parametrize("rate", [0.00275, 0.5, 0.776])
def test_dropout_is_independent_draws_at_the_rate_and_keeps_the_mean(rate):
    ones = np.ones((1, 500, 800), np.float32)
    masks = np.asarray(dropout(rate, key=(7, 2**31 + 5)).apply(ones))
    others = [np.asarray(noise.apply(ones))[0] for noise in (dropout(rate, key=[2**20]), dropout(rate).salted(1))]
    np.testing.assert_allclose(np.unique(masks), [0, 1 / (1 - rate)], rtol=1e-6)
    z, *rest = (((mask == 0) - rate) / np.sqrt(rate * (1 - rate)) for mask in (*masks, *others))
    corners = z[::2, ::2] * z[1::2, ::2] * z[::2, 1::2] * z[1::2, 1::2]
    for product in (z, z[1:] * z[:-1], z[:, 1:] * z[:, :-1], corners, *(z * other for other in rest)):
        assert abs(product.mean()) < 4.5 / np.sqrt(product.size)
    # No two subjects or units share a pattern: their products vary as those of independent draws do.
    for rows in (z, z.T):
        products = (rows @ rows.T)[np.tril_indices(len(rows), -1)] / np.sqrt(rows.shape[1])
        assert products.std() == pytest.approx(1, abs=0.1 if rate < 0.1 else 0.01)


def test_the_loss_is_the_mean_over_known_targets_of_present_subjects():
    from harness_plugins.models.networks.backend import ops
    from harness_plugins.models.networks.updates import loss

    outputs = np.random.default_rng(0).standard_normal((1, 4, 4), np.float32)
    observed = np.array([[[1, 0, 0, 1], [np.nan, 1, 0, 0], [2, np.nan, np.nan, np.nan], [9, 0, 1, 0]]], np.float32)
    present = np.array([[1], [1], [1], [0]], np.float32)
    logs = outputs[0, :, 1:] - np.log(np.exp(outputs[0, :, 1:]).sum(axis=1, keepdims=True))
    terms = (outputs[0, 0, 0] - 1) ** 2, (outputs[0, 2, 0] - 2) ** 2, -logs[0, 2], -logs[1, 0]
    tensor = ops.convert_to_tensor(outputs)
    np.testing.assert_allclose(loss(tensor, observed, present, (1, 3)), [np.mean(terms)], rtol=1e-5)
    gradient = np.asarray(ops.grad(loss)(tensor, observed, present, (1, 3)))
    np.testing.assert_array_equal(gradient[0] == 0, np.isnan(observed[0]) | (present == 0))
    assert np.asarray(loss(tensor, observed * np.nan, present, (1, 3))) == 0
