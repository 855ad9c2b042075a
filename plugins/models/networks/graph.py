"""GCNN's graph of subjects. Every array here is subjects x subjects, in float32, and is changed in place."""

from typing import Any, Literal

import numpy as np

from harness import Edges

Rule = Literal["both", "neighbours", "share"]

_BLOCK = 256


def neighbourhoods(edges: Edges, rule: Rule, share: float, neighbours: int) -> Edges:
    """Correlations between subjects x edges: the top `share` of all, each subject's top `neighbours`, or both.

    A link that either subject keeps is kept, as are ties with the weakest kept. A negative one never is.
    """
    count = len(edges)
    unit = edges - edges.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("se,se->s", unit, unit, dtype=np.float64))
    unit /= np.where(lengths > 0, lengths, 1).astype(np.float32)[:, None]
    links: Edges = unit @ unit.T
    np.fill_diagonal(links, 0)
    blocks = [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]
    thresholds = np.full(count, np.inf, np.float32)
    if rule != "share":
        rank = max(count - neighbours, 0)
        for block in blocks:
            thresholds[block] = np.partition(links[block], rank, axis=1)[:, rank]
    if rule != "neighbours" and count > 1:
        pairs = np.concatenate([row[:position] for position, row in enumerate(links)])
        rank = len(pairs) - max(round(share * len(pairs)), 1)
        pairs.partition(rank)
        thresholds = np.minimum(thresholds, pairs[rank])
    thresholds = np.maximum(thresholds, 0)
    for block in blocks:
        links[block] *= links[block] >= np.minimum(thresholds[block, None], thresholds)
    return links


def laplacian(links: Edges) -> Edges:
    """2 L / (the largest eigenvalue of L) - I, where L = I - D^-1/2 A D^-1/2 (Defferrard et al., 2016)."""
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import eigsh

    degrees = links.sum(axis=1, dtype=np.float64)
    scales = np.where(degrees > 0, degrees, np.inf) ** -0.5
    links *= -scales.astype(np.float32)[:, None]
    links *= scales.astype(np.float32)
    np.fill_diagonal(links, 1)
    if len(links) <= _BLOCK:
        largest = np.linalg.eigvalsh(links)[-1]
    else:
        # A fixed start, or the result would change from run to run.
        start = np.random.default_rng(0).standard_normal(len(links))
        sparse: Any = csr_array(links, dtype=np.float64)
        largest = eigsh(sparse, 1, which="LA", v0=start, tol=1e-6)[0][0]
    links *= np.float32(2 / largest)
    np.fill_diagonal(links, 2 / largest - 1)
    return links
