"""The eigendecompositions that all folds share, where the kernels do not depend on the fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness import Connectomes, Floats

from .inverses import Spectrum
from .kernels import Kernel
from .mixtures import Mixture, Weights, views_of
from .threads import even_slices, side_by_side

STORED_BYTES = 512_000_000
"""For the inverses, or for their blocks."""
SPECTRA_BYTES = 2_000_000_000
"""For a search's eigenvectors. Beyond it, each fold decomposes its own kernels."""
_MAX_SIDE_BY_SIDE = 2_000


@dataclass(frozen=True)
class CohortWork:
    """What is computed from the cohort, as a key of `Connectomes.shared`."""

    kernels: tuple[Kernel, ...]
    candidates: tuple[Weights, ...]
    lambdas: tuple[float, ...]
    intercept: bool
    threads: int


def can_share(connectomes: Connectomes, mixtures: Sequence[Mixture]) -> bool:
    """Only correlations between features that outlast the fold can. The other kernels are scaled anew in each."""
    fits = len(mixtures) == 1 or 8 * len(mixtures) * connectomes.cohort_size**2 <= SPECTRA_BYTES
    return fits and all(
        view.kernel.name == "correlation" and not view.connectomes.one_fold for view in mixtures[0].views
    )


def storable(values: int) -> bool:
    return 8 * values <= STORED_BYTES


def kernels_at_once(subjects: int, threads: int) -> int:
    """Large kernels go one by one, since BLAS can spread them, and each takes much memory."""
    return threads if subjects <= _MAX_SIDE_BY_SIDE else 1


def cohort_spectra(cohort: Connectomes, work: CohortWork) -> dict[Weights, Spectrum]:
    views, lambdas = views_of(cohort, work.kernels), np.array(work.lambdas)
    if len(views) == 1:
        # Its matrix can be overwritten, which spares a copy.
        return {(1.0,): Spectrum.of(work.kernels[0].between(cohort), lambdas, work.intercept)}
    mixtures = [Mixture(views, weights) for weights in work.candidates]
    form_matrices(mixtures)
    spectra = side_by_side(
        lambda mixture: Spectrum.of(mixture.matrix(), lambdas, work.intercept),
        mixtures,
        kernels_at_once(len(cohort), work.threads),
    )
    return dict(zip(work.candidates, spectra, strict=True))


def stored_inverses(cohort: Connectomes, work: CohortWork) -> Floats:
    """Nodes x subjects x subjects, for the only candidate."""
    (spectrum,) = cohort.shared(cohort_spectra, work).values()
    lambdas = spectrum.nodes.lambdas
    matrices = np.empty((len(lambdas), len(cohort), len(cohort)))

    def store(some: slice) -> None:
        for value, out in zip(lambdas[some], matrices[some], strict=True):
            root = spectrum.vectors * (spectrum.values + value) ** -0.5
            np.matmul(root, root.T, out=out)

    side_by_side(store, even_slices(len(lambdas), work.threads, len(lambdas)), work.threads)
    return matrices


def form_matrices(mixtures: Sequence[Mixture]) -> None:
    """Before threads need them, since `Connectomes.shared` serves one thread only."""
    for mixture in mixtures:
        for part in mixture.parts:
            _ = part.view.matrix
