"""What happens inside a worker process."""

import contextlib
import errno
import faulthandler
import os
import signal
import sys
import threading
import time
import traceback
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ..fits.job import Fitter, Job
from ..fits.outcome import ContractError, Failure, Outcome, write_outcome
from ..fits.recipe import Recipe
from ..interface.faults import InputError
from ..interface.limits import memory_limit
from ..interface.models import Device, Epoch
from ..registry.code import Code
from ..registry.sources import Home

_CHANGED = "its code changed while the run was under way, so its fits were not cached. Run again"


@dataclass(frozen=True, eq=False)
class Order:
    """A job, and where its traces go."""

    job: Job
    entry: Path
    log: Path
    timeout: float | None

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


_fitter = Fitter()
_imported: set[tuple[Code, str]] = set()
_for_life = contextlib.ExitStack()


def start(home: Home, parent: int) -> None:
    import loky.process_executor

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the main process's to handle.
    _redirect(Path(os.devnull))
    faulthandler.enable()
    threading.Thread(target=_leave_with, args=[parent], daemon=True).start()
    _for_life.enter_context(home.entered())
    # loky takes 300 MB of growth for a leak and restarts the worker, which would discard the work that folds share.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = memory_limit() // 2


def warm_up(recipe: Recipe) -> None:
    """Imports, while the main process reads the data."""
    import scipy.linalg  # noqa: F401

    recipe.make_model()


def find_device(recipe: Recipe, device: Device) -> str:
    return recipe.make_model().find_device(device)


def differs(recipe: Recipe) -> bool:
    """Whether this process would run other code than the main process fingerprinted."""
    environment = recipe.make_model().traits.environment
    return _fingerprint(recipe.code) != recipe.code_fingerprint or environment != recipe.traits.environment


def execute(order: Order, threads: int) -> Outcome | Failure:
    """Run a job and cache its outcome. Only trouble with the disk is raised."""
    _redirect(order.log)
    shown = [time.monotonic()]

    def show(epoch: Epoch) -> None:
        if time.monotonic() - shown[0] > 0.3:
            shown[0] = time.monotonic()
            order.status.write_text(f"epoch {epoch.number:,}/{epoch.total:,}")

    try:
        _import_libraries(order.job)
        if order.timeout:
            # A thread outside Python, so that it also ends a fit that is stuck in compiled code.
            faulthandler.dump_traceback_later(order.timeout, exit=True)
        result: Outcome | Failure = _fitter.run(order.job, threads, order.checkpoint, show)
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        traceback.print_exc()
        bare = isinstance(error, ContractError | InputError)
        result = Failure(
            f"{error}" if bare else f"{type(error).__name__}: {error}", ours=isinstance(error, ContractError)
        )
    finally:
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.flush()
        sys.stderr.flush()
    if isinstance(result, Outcome):
        # After the fit, since that is when lazy imports have been read.
        if _fingerprint(order.job.recipe.code) == order.job.recipe.code_fingerprint:
            write_outcome(order.entry, result)
        else:
            result = replace(result, warnings=(*result.warnings, _CHANGED))
    order.checkpoint.unlink(missing_ok=True)
    return result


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


def _redirect(log: Path) -> None:
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def _leave_with(parent: int) -> None:
    """A killed main process cannot stop its workers, so they watch it."""
    while os.getppid() == parent:
        time.sleep(0.1)
    import psutil

    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            child.kill()
    os._exit(1)
