"""One search over a space, whose trials are proposed in batches."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .space import Choices, Dimension, Method

if TYPE_CHECKING:
    from optuna import Trial
    from optuna.distributions import BaseDistribution
    from optuna.samplers import BaseSampler


class Search:
    """A search. Call `ask` and `tell` in turn. The same seed, batch sizes and scores give the same proposals."""

    def __init__(self, space: Mapping[str, Dimension], method: Method, trials: int, seed: int) -> None:
        import optuna

        self._space = space
        # Sorted, so that the order of the keys in the file changes no proposal.
        self._distributions = {name: _distribution(space[name]) for name in sorted(space)}
        self._asked: list[Trial] = []
        with _silence():
            sampler = _sampler(method, self._distributions, trials, seed % 2**32)
            self._study = optuna.create_study(direction="maximize", sampler=sampler)

    def ask(self, count: int) -> list[dict[str, object]]:
        """Return the options of the next `count` trials. In a small discrete space, some may be repeated."""
        with _silence():
            batch = [self._study.ask(self._distributions) for _ in range(count)]
        self._asked += batch
        return [{name: self._value(name, trial) for name in self._space} for trial in batch]

    def tell(self, scores: Sequence[float | None]) -> None:
        """Record the scores of the trials since the last call. Higher is better, and None or NaN is a failure."""
        from optuna.trial import TrialState

        with _silence():
            for trial, score in zip(self._asked, scores, strict=True):
                if score is None or not math.isfinite(score):
                    # TPE ignores a failed trial and would propose similar ones. A pruned trial ranks last.
                    self._study.tell(trial, state=TrialState.PRUNED)
                else:
                    self._study.tell(trial, score)
        self._asked = []

    def _value(self, name: str, trial: "Trial") -> object:
        dimension, drawn = self._space[name], trial.params[name]
        return dimension.choices[drawn] if isinstance(dimension, Choices) else drawn


def _distribution(dimension: Dimension) -> "BaseDistribution":
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if isinstance(dimension, Choices):
        # Use positions, since Optuna takes only scalars, and confuses 1 with true.
        return CategoricalDistribution(range(len(dimension.choices)))
    if dimension.whole:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _sampler(method: Method, space: "dict[str, BaseDistribution]", trials: int, seed: int) -> "BaseSampler":
    from optuna.samplers import RandomSampler, TPESampler

    if method == "hord":
        from .hord import HordSampler

        return HordSampler(space, trials, seed)
    if method == "tpe":
        # Optuna's `constant_liar` prevents similar trials within one batch.
        return TPESampler(seed=seed, multivariate=True, constant_liar=True)
    return RandomSampler(seed)


@contextmanager
def _silence() -> Iterator[None]:
    """Turn off Optuna's messages within the block only, since a caller of `harness.bench` may use Optuna too."""
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
