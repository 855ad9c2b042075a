"""What happens inside a worker process."""

import contextlib
import errno
import faulthandler
import os
import signal
import threading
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
from ..registry.code import Code
from ..registry.containment import streams_kept
from ..registry.sources import Project
from . import children
from .loaded_code import LoadedCode
from .timing import FairClock

_CHANGED = "its code changed while the run was under way, so its fits were not cached. Run again"


_clock, _loaded = FairClock(), LoadedCode()
_fitter = Fitter(_clock)
_imported: set[tuple[Code, str]] = set()
_for_life = contextlib.ExitStack()


def start(project: Project, parent: int) -> None:
    import loky.process_executor

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the main process's to handle.
    children.lead_group()
    with Path(os.devnull).open("wb") as sink:
        _redirect(sink.fileno())
    _clock.stop_during_imports()
    threading.Thread(target=_leave_with, args=[parent, os.environ[children.MARK]], daemon=True).start()
    _for_life.enter_context(project.entered())
    # loky takes 300 MB of growth for a leak and restarts the worker, which would discard the work that folds share.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = memory_limit() // 2


def warm_up(config: ModelConfig) -> None:
    """Imports, while the main process reads the data."""
    import scipy.linalg  # noqa: F401

    with _serving(config):
        config.make_model()


def find_device(config: ModelConfig, device: Device) -> str:
    with _serving(config):
        return config.make_model().find_device(device)


def differs(config: ModelConfig) -> bool:
    """Whether this process would run other code than the main process fingerprinted."""
    with _serving(config):
        environment = next(config.extremes()).make_model().traits.environment
    return _fingerprint(config.code) != config.code_fingerprint or not set(environment) <= set(
        config.traits.environment
    )


def execute(job: Job, threads: int) -> Outcome | Failure:
    """Run a job and cache its outcome. Only trouble with the disk is raised, and `HoldsOtherCode`."""
    with _serving(job.config):
        _loaded.check_unshared()
        with _logged(job.log) as log, _loaded.guarding(job.checkpoint):
            result = _fit(job, threads, log)
        local_code = _loaded.digests
    if isinstance(result, Outcome):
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
        with streams_kept():
            _import_libraries(job)
            if job.config.timeout:
                # A thread outside Python, so that it also ends a fit that is stuck in compiled code.
                faulthandler.dump_traceback_later(job.config.timeout, file=log, exit=True)
            _clock.model = repr(job.model)
            return _fitter.run(job, threads, show)
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        traceback.print_exc(file=log)
        bare = isinstance(error, ContractError | InputError)
        return Failure(
            f"{error}" if bare else f"{type(error).__name__}: {error}", ours=isinstance(error, ContractError)
        )
    finally:
        faulthandler.cancel_dump_traceback_later()


@contextlib.contextmanager
def _serving(config: ModelConfig) -> Iterator[None]:
    with streams_kept(), _loaded.serving(config.code):
        yield


@contextlib.contextmanager
def _logged(path: Path) -> Iterator[TextIO]:
    """The log is closed afterwards, since Windows deletes no open file. Use it within `streams_kept`."""
    with path.open("w", encoding="utf-8", errors="backslashreplace") as log:
        _redirect(log.fileno())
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
def _fingerprint(code: Code) -> str:
    return code.fingerprint()


def _redirect(descriptor: int) -> None:
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)


def _leave_with(parent: int, mark: str) -> None:
    """A killed main process cannot stop its workers, so they watch it."""
    while os.getppid() == parent:
        time.sleep(0.1)
    try:
        children.end_children(os.getpid(), mark)
    finally:
        os._exit(1)
