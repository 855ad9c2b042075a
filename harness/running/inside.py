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
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TextIO

from ..fits.job import Fitter, Job
from ..fits.outcome import ContractError, Failure, Outcome, write_outcome
from ..fits.recipe import Recipe
from ..interface.faults import InputError
from ..interface.limits import memory_limit
from ..interface.models import Device, Epoch
from ..registry.code import Code
from ..registry.sources import Home
from . import children
from .containment import streams_kept
from .loaded_code import LoadedCode
from .timing import FairClock

_CHANGED = "its code changed while the run was under way, so its fits were not cached. Run again"


@dataclass(frozen=True, eq=False)
class Order:
    """A job, and where its traces go."""

    job: Job
    entry: Path
    log: Path
    timeout: float | None
    model: str = ""
    """Tells the fits of one model in one benchmark from all others."""

    @property
    def checkpoint(self) -> Path:
        return self.entry.with_suffix(".checkpoint")

    @property
    def status(self) -> Path:
        return self.log.with_suffix(".status")

    def read_status(self) -> str:
        try:
            return self.status.read_text()
        except OSError:
            return ""


_clock, _loaded = FairClock(), LoadedCode()
_fitter = Fitter(_clock)
_imported: set[tuple[Code, str]] = set()
_for_life = contextlib.ExitStack()


def start(home: Home, parent: int) -> None:
    import loky.process_executor

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the main process's to handle.
    children.lead_group()
    with Path(os.devnull).open("wb") as sink:
        _redirect(sink.fileno())
    _clock.stop_during_imports()
    threading.Thread(target=_leave_with, args=[parent, os.environ[children.MARK]], daemon=True).start()
    _for_life.enter_context(home.entered())
    # loky takes 300 MB of growth for a leak and restarts the worker, which would discard the work that folds share.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = memory_limit() // 2


def warm_up(recipe: Recipe) -> None:
    """Imports, while the main process reads the data."""
    import scipy.linalg  # noqa: F401

    with _serving(recipe):
        recipe.make_model()


def find_device(recipe: Recipe, device: Device) -> str:
    with _serving(recipe):
        return recipe.make_model().find_device(device)


def differs(recipe: Recipe) -> bool:
    """Whether this process would run other code than the main process fingerprinted."""
    with _serving(recipe):
        environment = recipe.make_model().traits.environment
    return _fingerprint(recipe.code) != recipe.code_fingerprint or environment != recipe.traits.environment


def execute(order: Order, threads: int) -> Outcome | Failure:
    """Run a job and cache its outcome. Only trouble with the disk is raised, and `HoldsOtherCode`."""
    with _serving(order.job.recipe):
        _loaded.check_unshared()
        with _logged(order.log) as log, _loaded.guarding(order.checkpoint):
            result = _fit(order, threads, log)
        local_code = _loaded.digests
    if isinstance(result, Outcome):
        # After the fit, since that is when lazy imports have been read.
        if _fingerprint(order.job.recipe.code) == order.job.recipe.code_fingerprint:
            write_outcome(order.entry, replace(result, local_code=local_code))
        else:
            result = replace(result, warnings=(*result.warnings, _CHANGED))
    _loaded.discard(order.checkpoint)
    return result


def _fit(order: Order, threads: int, log: TextIO) -> Outcome | Failure:
    shown = [time.monotonic()]

    def show(epoch: Epoch) -> None:
        if time.monotonic() - shown[0] > 0.3:
            shown[0] = time.monotonic()
            order.status.write_text(f"epoch {epoch.number:,}/{epoch.total:,}")

    try:
        with streams_kept():
            _import_libraries(order.job)
            if order.timeout:
                # A thread outside Python, so that it also ends a fit that is stuck in compiled code.
                faulthandler.dump_traceback_later(order.timeout, file=log, exit=True)
            _clock.model = order.model
            return _fitter.run(order.job, threads, order.checkpoint, show)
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
def _serving(recipe: Recipe) -> Iterator[None]:
    with streams_kept(), _loaded.serving(recipe.code):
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
    if (job.recipe.code, job.recipe.model.name) not in _imported:
        model = job.recipe.make_model()
        if job.recipe.traits.uses_device:
            model.find_device(job.device)
        _imported.add((job.recipe.code, job.recipe.model.name))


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
