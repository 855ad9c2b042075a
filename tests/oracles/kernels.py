"""What a user would run instead of our search over several views."""

from collections.abc import Sequence

import numpy as np

from harness import Floats

from .krr import Fold


def himalaya_search(
    kernels: Floats, fold: Fold, lambdas: Sequence[float], weights: Sequence[Sequence[float]]
) -> Floats:
    """Test subjects x targets, from the cohort's kernels (views x subjects x subjects)."""
    from himalaya.kernel_ridge import MultipleKernelRidgeCV
    from himalaya.scoring import l2_neg_loss

    search = {
        "n_iter": np.array(weights),
        "alphas": np.array(lambdas, float),
        "progress_bar": False,
        # himalaya averages the folds' mean errors. Their sums give the pooled error that we select by.
        "score_func": lambda observed, fitted: len(observed) * l2_neg_loss(observed, fitted),
    }
    model = MultipleKernelRidgeCV("precomputed", solver_params=search, fit_intercept=True, cv=fold.splits)
    # It takes the logarithm of the weights, some of which are 0.
    with np.errstate(divide="ignore"):
        model.fit(kernels[:, fold.train[:, None], fold.train], fold.y)
    return np.asarray(model.predict(kernels[:, fold.test[:, None], fold.train]))
