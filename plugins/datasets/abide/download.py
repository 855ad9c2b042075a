"""Fetches ABIDE's files with nilearn. A file enters the user's folder only after it has been checked."""

import contextlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import InputError, Request, listing, read_grids

from .release import CREDIT, LICENCE, TABLE, Derivative, released_scans

MIRROR = "HARNESS_ABIDE_URL"
"""An environment variable with an address to use in place of nilearn's."""
_CONNECTIONS = 4
_SECONDS_BEFORE_ATTEMPTS = (0.0, 1.0, 4.0)
_ABSENT = (403, 404)
"""Amazon S3 answers 403 for an absent file, where the bucket may not be listed."""
_RESUME = "What has arrived is kept, so run the same command to continue."


class _NotOnHost(Exception):
    pass


@dataclass(frozen=True)
class Download:
    """The download of one derivative into the folder `root`, which has the layout of `ABIDE_pcp`."""

    root: Path
    derivative: Derivative
    request: Request
    _stopped: threading.Event = field(default_factory=threading.Event)

    def table(self) -> None:
        """Fetch the phenotype table, unless it is there."""
        if not (self.root / TABLE).exists():
            with self._under_way():
                self._fetch_table()

    def series(self, present: Callable[[], set[str]], *, quality_checked: bool) -> set[str]:
        """Fetch the table, and each subject who is not `present`. Return all the subjects that the table calls for."""

        def lacking() -> dict[str, str]:
            found, released = present(), released_scans(self.root / TABLE, quality_checked=quality_checked)
            return {subject: file_id for subject, file_id in released.items() if subject not in found}

        if not (self.root / TABLE).exists() or lacking():
            with self._under_way():
                self._fetch_table()
                self._fetch_series(lacking())
        return set(released_scans(self.root / TABLE, quality_checked=quality_checked))

    @property
    def _staging(self) -> Path:
        """The folder that nilearn writes in. It holds a partial file until that is resumed."""
        return self.root / ".download" / "ABIDE_pcp"

    @contextlib.contextmanager
    def _under_way(self) -> Iterator[None]:
        """State the licence, and keep other runs out. The staging folder is removed only after success."""
        from filelock import FileLock, Timeout

        if not self.root.exists():
            self.root.mkdir(parents=True, exist_ok=True)
            (self.root / ".gitignore").write_bytes(b"*\n")
        self._staging.parent.mkdir(exist_ok=True)
        lock = FileLock(self._staging.with_name("lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            self.request.warn(f"Another run is downloading into {self.root}. Waiting for it to end.")
            lock.acquire()
        try:
            self.request.warn(f"Downloading ABIDE I into {self.root.resolve()}. It is from {CREDIT}. {LICENCE}")
            self._staging.mkdir(exist_ok=True)
            yield
            shutil.rmtree(self._staging, ignore_errors=True)
        finally:
            lock.release()

    def _fetch_table(self) -> None:
        if (self.root / TABLE).exists():
            return
        (self._staging / TABLE).unlink(missing_ok=True)
        try:
            self._fetch(Path(TABLE), lambda file: released_scans(file, quality_checked=False), derivatives=[])
        except _NotOnHost:
            raise InputError(f"{_host()} has no {TABLE}. Set {MIRROR} to a host that has.", key="download") from None

    def _fetch_series(self, file_ids: Mapping[str, str]) -> None:
        # nilearn parses its table again for each call, so it gets one with only the columns that it needs.
        rows = (f"{row},{subject},{file_id}\n" for row, (subject, file_id) in enumerate(file_ids.items()))
        (self._staging / TABLE).write_text("".join([",SUB_ID,FILE_ID\n", *rows]), "utf-8")
        absent, pool = [], ThreadPoolExecutor(_CONNECTIONS)
        try:
            subjects = {pool.submit(self._fetch_subject, *scan): scan[0] for scan in file_ids.items()}
            for done, future in enumerate(as_completed(subjects), 1):
                try:
                    future.result()
                except _NotOnHost:
                    absent.append(subjects[future])
                self.request.downloading(done, len(subjects))
        finally:
            self._stopped.set()
            pool.shutdown(cancel_futures=True)
        if absent:
            raise InputError(
                f"{_host()} has no {self.derivative} time series for subject {listing(sorted(absent))}, so the cohort "
                f"is incomplete. {_RESUME} To go on without those subjects, remove `download` and any `checksum`.",
                key="download",
            )

    def _fetch_subject(self, subject: str, file_id: str) -> None:
        self._fetch(
            self.derivative.path(file_id), _check_series, SUB_ID=[int(subject)], **self.derivative.nilearn_arguments
        )

    def _fetch(self, file: Path, check: Callable[[Path], object], **arguments: Any) -> None:
        """Move `file` into the root once it passes the `check`. `arguments` make nilearn fetch that file."""
        from nilearn.datasets import fetch_abide_pcp

        staged = self._staging / file
        arguments |= {"url": os.environ.get(MIRROR, "").rstrip("/") or None, "quality_checked": False, "verbose": 0}
        for seconds in _SECONDS_BEFORE_ATTEMPTS:
            if self._stopped.wait(seconds):
                return
            try:
                # nilearn also parses what it has fetched. Our own check says more plainly what is wrong with it.
                with _unless_it_leaves(staged):
                    fetch_abide_pcp(data_dir=self._staging.parent, **arguments)
                _check_ending(staged)
                check(staged)
            except InputError as error:
                staged.unlink()
                fault = f"it arrived damaged ({_first_sentence(error, staged)})"
            except OSError as error:
                if not hasattr(error, "response"):  # It is the disk's error, and not one of requests.
                    raise
                if (status := getattr(error.response, "status_code", None)) in _ABSENT:
                    raise _NotOnHost from error
                fault = f"the answer was HTTP {status}" if status else f"the connection failed ({type(error).__name__})"
            else:
                (self.root / file).parent.mkdir(parents=True, exist_ok=True)
                staged.replace(self.root / file)
                return
        raise InputError(
            f"cannot fetch {file.name} from {_host()}: {fault}. Check your connection and any proxy. {_RESUME}",
            key="download",
        )


@contextlib.contextmanager
def _unless_it_leaves(file: Path) -> Iterator[None]:
    """Pass on an error of the block only if the `file` does not exist afterwards."""
    try:
        yield
    except Exception:
        if not file.exists():
            raise


def _host() -> str:
    return f"the host in {MIRROR}" if os.environ.get(MIRROR) else "ABIDE's host"


def _check_ending(file: Path) -> None:
    if not file.read_bytes().endswith(b"\n"):
        raise InputError("it ends within a line")


def _check_series(file: Path) -> None:
    [grid] = read_grids([file])
    if min(grid.values.shape) < 2:
        raise InputError("it holds no time series")


def _first_sentence(error: InputError, file: Path) -> str:
    return str(error).replace(str(file), "it").partition(". ")[0]
