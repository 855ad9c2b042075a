"""Each subject's own graph, whose nodes are regions."""

import numpy as np

from harness import Connectomes, Edges


def adjacencies(connectomes: Connectomes, share: float) -> Edges:
    """Subjects x regions x regions: D^-½ (A + I) D^-½ (Kipf and Welling, 2017).

    A links the strongest `share` of the subject's positive edges, rounded up, and any that tie with the weakest.
    """
    edges = np.sort(connectomes.edges, axis=1)
    counts = np.ceil(np.round(share * (edges > 0).sum(axis=1), 6)).astype(int)
    weakest = np.where(counts > 0, edges[np.arange(len(edges)), -counts], np.inf)
    links = (connectomes.matrices >= weakest[:, None, None]) + np.eye(connectomes.regions, dtype=np.float32)
    scale = links.sum(axis=2, keepdims=True) ** -0.5
    return np.asarray(links * scale * scale.mT)
