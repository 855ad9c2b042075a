"""Within a narrow band of eigenvalues s, the gains 1 / (s + λ) at all λ are mixtures of a few vectors.

They form a Cauchy matrix, whose singular values fall geometrically (Beckermann and Townsend, 2017).
"""

from typing import NamedTuple

import numpy as np

from harness import Floats


class Band(NamedTuple):
    """The gains (λ x eigenvalues in `span`) are `mixing @ basis`, each to a relative tolerance."""

    span: slice
    basis: Floats
    mixing: Floats


def low_rank_bands(values: Floats, lambdas: Floats, tolerance: float) -> list[Band]:
    """Bands that cover the ascending eigenvalues. A band is halved, on a log scale, as long as that saves work."""

    def work(bands: list[Band]) -> int:
        # Each basis vector takes a product over the band, and is then mixed into every λ at about half the speed.
        return sum(len(band.basis) * (band.basis.shape[1] + 2 * len(lambdas)) for band in bands)

    def divided(start: int, stop: int) -> list[Band]:
        whole = [_band(values, slice(start, stop), lambdas, tolerance)]
        shifted = values[start:stop] + lambdas.min()
        middle = start + int(np.searchsorted(shifted, np.sqrt(shifted[0] * shifted[-1])))
        if stop - start <= 2 * len(lambdas) or shifted[-1] < 1.2 * shifted[0]:
            return whole
        return min(whole, divided(start, middle) + divided(middle, stop), key=work)

    return divided(0, len(values))


def _band(values: Floats, span: slice, lambdas: Floats, tolerance: float) -> Band:
    gains = 1 / (values[span] + lambdas[:, None])
    smallest = gains[:, -1:]
    # Every entry is now 1 or more, and none is changed by more than the largest singular value that is dropped.
    left, sizes, right = np.linalg.svd(gains / smallest, full_matrices=False)
    kept = sizes > tolerance
    return Band(span, right[kept], smallest * left[:, kept] * sizes[kept])
