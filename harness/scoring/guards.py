"""Wraps metric and comparator plugins, so that a fault names its plugin and never becomes a score."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..interface.arrays import Floats
from ..interface.faults import InputError
from ..interface.metrics import Comparator, Contrast, Estimate, Evidence, IntervalMethod, Metric, Scored


def guarded_metric(name: str, metric: Metric) -> Metric:
    def score(scored: Scored) -> Floats:
        with _blamed(f'metric "{name}"'):
            if (returned := metric.score(scored)) is None:
                raise TypeError("it returned None, not a number")
            found = np.asarray(returned, float)
            # A batched metric that ignored the weights would give every resample one score, and so p = 0.
            wanted = np.broadcast_shapes(scored.observed.shape, scored.predicted.shape, scored.weights.shape)[:-1]
            if found.shape != wanted:
                expected = f"{wanted}. Honour the weights and axes, or unset `batched`" if wanted else "one number"
                raise ValueError(f"it returned the shape {found.shape}, not {expected}")
            return found

    return replace(metric, score=score)


def guarded_comparator(name: str, comparator: Comparator) -> Comparator:
    def test(contrast: Contrast) -> Evidence | None:
        with _blamed(f'comparator "{name}"'):
            found: object = comparator.test(contrast)
            if found is None:
                return None
            if not isinstance(found, Evidence):
                raise TypeError(f"it returned a {type(found).__name__}, not a harness.Evidence or None")
            if found.p is None and found.p_equivalent is None:
                raise ValueError("it gave neither p nor p_equivalent. Return None where it has no test")
            return Evidence(
                float(found.statistic), _probability("p", found.p), _probability("p_equivalent", found.p_equivalent)
            )

    intervals = comparator.intervals and _guarded_intervals(name, comparator.intervals)
    return replace(comparator, test=test, intervals=intervals)


def _probability(name: str, p: float | None) -> float | None:
    if p is not None and (p < 0 or p > 1):
        raise ValueError(f"its {name} of {p} is not between 0 and 1")
    return None if p is None else float(p)


def _guarded_intervals(name: str, method: IntervalMethod) -> IntervalMethod:
    def interval(estimate: Estimate) -> tuple[float, float] | None:
        with _blamed(f'interval of the comparator "{name}"'):
            if (found := method.interval(estimate)) is None:
                return None
            low, high = map(float, found)
            if low > high:
                raise ValueError(f"its low end {low} is above its high end {high}")
            return low, high

    return replace(method, interval=interval)


@contextlib.contextmanager
def _blamed(plugin: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(
            f"the {plugin} failed with {type(error).__name__}: {error}. Correct it, and run again: the fits are cached."
        ) from error
