"""Gives a worker's libraries the number of threads that each fit may use."""

import os
import sys

from ..fits.model_config import ModelConfig
from .loaded_code import NeedsNewProcess

_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "TF_NUM_INTRAOP_THREADS",
    "NPROC",
)
_READ_THEM_ONCE = ("tensorflow", "jax", "torch", "numba")
_SHORT_SECONDS = 30
"""A shorter fit gains less from more threads than a new process spends on importing and compiling."""


def thread_variables(threads: int) -> dict[str, str]:
    return dict.fromkeys(_VARIABLES, str(threads))


class ThreadLimits:
    def __init__(self) -> None:
        self.current = 1
        self._fixed: int | None = None
        """The number with which a library was imported that cannot change it."""
        self._short: set[str] = set()
        """The models whose last fit here was short."""

    def apply(self, offered: int, config: ModelConfig) -> int:
        """The number of threads that the fit gets. Raises `NeedsNewProcess`."""
        if self._fixed is None and any(name in sys.modules for name in _READ_THEM_ONCE):
            self._fixed = self.current
        threads = offered
        if self._fixed and self._fixed != offered and (config.traits.uses_device or not config.code.is_built_in):
            if not (config.traits.shares_work or (self._fixed < offered and config.name in self._short)):
                raise NeedsNewProcess
            threads = self._fixed
        if threads != self.current:
            from threadpoolctl import threadpool_limits

            os.environ.update(thread_variables(threads))
            threadpool_limits(threads)
            self.current = threads
        return threads

    def note_time(self, config: ModelConfig, seconds: float) -> None:
        (self._short.add if seconds < _SHORT_SECONDS else self._short.discard)(config.name)
