"""Picks the quicker solver for each kernel. Both give the same answers, and no target's value sways the choice."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from harness import Floats, Training

from .blocks import Blocks, Layout, well_posed
from .inverses import Spectrum
from .mixtures import Mixture
from .problems import Solver
from .refits import Refits
from .sharing import CohortWork, can_share, cohort_spectra, form_matrices, stored_inverses


def quicker_solvers(
    training: Training,
    mixtures: Sequence[Mixture],
    lambdas: Floats,
    intercept: bool,
    missing: Sequence[int],
    threads: int,
) -> list[Callable[[], Solver]]:
    """For each of the `mixtures`, a function that any thread can call to get its solver, which will use `threads`.

    `missing` has the number of training subjects that each pattern of targets lacks.
    """
    connectomes, kernels = training.connectomes, tuple(view.kernel for view in mixtures[0].views)
    layout = Layout(replace(training, threads=threads), can_share(connectomes, mixtures), len(mixtures))
    refits = [Refits(training, mixture, lambdas, intercept) for mixture in mixtures]
    quicker = layout.nested and layout.work(len(lambdas), missing) < refits[0].work(missing)
    decomposed = tuple(mixture.weights for mixture in mixtures if quicker and layout.size < mixture.width)
    work = CohortWork(kernels, decomposed, tuple(lambdas), intercept, training.threads)
    spectra = connectomes.shared(cohort_spectra, work) if decomposed and layout.shared else {}
    stores = any(well_posed(one) and layout.stores(len(one.nodes.lambdas)) for one in spectra.values())
    stored = connectomes.shared(stored_inverses, work) if stores else None
    if len(mixtures) > 1:
        form_matrices([each.kernel for each in refits if not each.primal])

    def solver(otherwise: Refits) -> Solver:
        kernel = otherwise.kernel
        if kernel.weights not in decomposed:
            return otherwise
        spectrum = spectra.get(kernel.weights) or Spectrum.of(kernel.matrix(), lambdas, intercept)
        return Blocks(layout, kernel, spectrum, intercept, stored) if well_posed(spectrum) else otherwise

    return [partial(solver, each) for each in refits]
