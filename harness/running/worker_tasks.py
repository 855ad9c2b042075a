"""The functions that the main process calls in a worker."""

import contextlib
import errno
import faulthandler
import os
import time
import traceback
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TextIO

from ..fits.fitter import Fitter
from ..fits.job import Job
from ..fits.model_config import ModelConfig
from ..fits.outcome import ContractError, Failure, Outcome, write_outcome
from ..interface.faults import InputError
from ..interface.limits import memory_limit
from ..interface.models import Device, Epoch
from ..registry.code import CodeDependencies
from ..registry.containment import preserve_streams
from .loaded_code import LoadedCode, NeedsNewProcess
from .thread_limits import ThreadLimits
from .timing import FairClock

_CHANGED = "its code changed while the run was under way, so its fits were not cached. Run again"


_clock, _loaded = FairClock(), LoadedCode()
_fitter = Fitter(_clock)
_imported: set[tuple[CodeDependencies, str]] = set()
_environments: set[tuple[str, ...]] = set()
"""That of the models which have started a device in this process."""
_threads = ThreadLimits()
_first_bytes: list[int] = []
"""The memory that this process held after its first fit."""


def prepare(threads: int) -> None:
    """Call it first, with the number of threads that the process was started with."""
    _threads.current = threads
    _clock.stop_during_imports()


def timeout_file(job: Job) -> Path:
    """It stays empty unless the fit passes its timeout, and then says what the fit was doing."""
    return job.log.with_suffix(".timeout")


def warm_up(config: ModelConfig) -> None:
    """Imports, while the main process reads the data."""
    import scipy.linalg  # noqa: F401

    with _serving(config):
        config.make_model()


def find_device(config: ModelConfig, device: Device) -> str:
    with _serving(config):
        return config.make_model().find_device(device)


def differs(config: ModelConfig) -> bool:
    """Whether this process has other code, or another `Traits.environment`, than the main process found."""
    with _serving(config):
        traits = [extreme.make_model().traits for extreme in config.extremes()]
        traits += [transform.traits for extreme in config.extremes() for transform in extreme.make_transforms()]
    environment = {part for one in traits for part in one.environment}
    return _fingerprint(config.code) != config.code_fingerprint or environment != set(config.traits.environment)


def execute(job: Job, threads: int) -> Outcome | Failure:
    """Run a job and cache its outcome. Only trouble with the disk is raised, and `NeedsNewProcess`."""
    with _serving(job.config):
        _loaded.check_unshared()
        _check_for_leak()
        _check_environment(job.config)
        threads = _threads.apply(threads, job.config)
        with _logged(job.log) as log, _loaded.guarding(job.checkpoint):
            result = _fit(job, threads, log)
        local_code = _loaded.digests
    if isinstance(result, Outcome):
        _threads.note_time(job.config, result.seconds)
        # After the fit, since that is when lazy imports have been read.
        if _fingerprint(job.config.code) == job.config.code_fingerprint:
            write_outcome(job.result, replace(result, local_code=local_code))
        else:
            result = replace(result, warnings=(*result.warnings, _CHANGED))
    _loaded.discard(job.checkpoint)
    return result


def _fit(job: Job, threads: int, log: TextIO) -> Outcome | Failure:
    shown = [time.monotonic()]

    def show(epoch: Epoch) -> None:
        if time.monotonic() - shown[0] > 0.3:
            shown[0] = time.monotonic()
            job.status.write_text(f"epoch {epoch.number:,}/{epoch.total:,}")

    try:
        with preserve_streams():
            _import_libraries(job)
            _clock.model = repr(job.model)
            with _timeout(job):
                return _fitter.run(job, threads, show)
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        traceback.print_exc(file=log)
        bare = isinstance(error, ContractError | InputError)
        return Failure(
            f"{error}" if bare else f"{type(error).__name__}: {error}", ours=isinstance(error, ContractError)
        )


@contextlib.contextmanager
def _timeout(job: Job) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if job.config.timeout:
            file = stack.enter_context(timeout_file(job).open("wb"))
            # A thread outside Python, so that it also ends a fit that is stuck in compiled code.
            faulthandler.dump_traceback_later(job.config.timeout, file=file, exit=True)
            stack.callback(faulthandler.cancel_dump_traceback_later)
        yield


def _check_environment(config: ModelConfig) -> None:
    """Two deep learning libraries bring rival copies of compiled code, and each keeps memory on the GPU."""
    if config.traits.uses_device:
        if _environments - {config.traits.environment}:
            raise NeedsNewProcess
        _environments.add(config.traits.environment)


def _check_for_leak() -> None:
    """A library that keeps memory from each fit would in the end take the whole machine's."""
    if _imported:
        import psutil

        memory = psutil.Process().memory_info()
        held = memory.rss - getattr(memory, "shared", 0)
        _first_bytes[:] = _first_bytes or [held]
        if held - _first_bytes[0] > memory_limit() // 2:
            raise NeedsNewProcess


@contextlib.contextmanager
def _serving(config: ModelConfig) -> Iterator[None]:
    with preserve_streams(), _loaded.serving(config.code):
        yield


@contextlib.contextmanager
def _logged(path: Path) -> Iterator[TextIO]:
    """The log is closed afterwards, since Windows deletes no open file. Use it within `preserve_streams`."""
    with path.open("w", encoding="utf-8", errors="backslashreplace") as log:
        redirect_output(log.fileno())
        faulthandler.enable(log)
        try:
            yield log
        finally:
            faulthandler.disable()


def _import_libraries(job: Job) -> None:
    """Before the clocks start, so that a worker's first fit is neither timed out nor charged for them."""
    if (job.config.code, job.config.plugin.name) not in _imported:
        model = job.config.make_model()
        if job.config.traits.uses_device:
            model.find_device(job.device)
        _imported.add((job.config.code, job.config.plugin.name))


@cache
def _fingerprint(code: CodeDependencies) -> str:
    return code.fingerprint()


def redirect_output(descriptor: int) -> None:
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
