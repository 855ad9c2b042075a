"""Makes a scikit-learn estimator of a model plugin. scikit-learn is imported only when that is asked for."""

from collections.abc import Callable
from typing import Any

from ..interface.models import Kind


def estimator(name: str | Callable[..., object], /, *, kind: Kind = "continuous", **options: Any) -> Any:
    """Make a scikit-learn regressor or classifier of a model.

    Its `fit(X, y, groups=None)` gives the model five inner splits that keep groups whole, as a benchmark does.

    - `X` is subjects x edges in the order of `numpy.tril_indices(regions, -1)`, subjects x any other features, or
      subjects x regions x regions.
    - `y` has a label for each subject in a classifier. In a regressor it has a number for each subject, or is
      subjects x targets, with NaN where a value is missing.
    - `groups` has a label for each subject, such as a family or a site.

    Args:
        name: The name of an installed model, or a model's class or factory.
        kind: `"continuous"` for a regressor, or `"class"` for a classifier.
        **options: The model's options, as in its table of the benchmarks file. Each option is a parameter of the
            estimator, whether or not it is given here. So are `random_state`, which seeds the inner splits and the
            model, and `device` and `threads`, which are as in `Training`.

    Returns:
        An estimator that is not fitted yet.

    Raises:
        InputError: The name or an option is wrong, or the model needs more than `X` and `y`: the test subjects,
            phenotypes or time series. A model that can take several views receives `X` as its only one.

    Example:
        >>> import harness
        >>> import numpy as np
        >>> from sklearn.model_selection import cross_val_score
        >>> edges = np.random.default_rng(0).normal(size=(100, 28))
        >>> scores = cross_val_score(harness.estimator("krr", lambdas=[0.1, 1]), edges, edges[:, 0] - edges[:, 1])
        >>> bool(scores.mean() > 0.8)
        True
    """
    from .wrappers import make_estimator

    return make_estimator(name, kind, options)
