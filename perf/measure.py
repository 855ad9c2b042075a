"""Runs our code and a baseline alternately, each in a new process, and checks that they agree."""

import contextlib
import multiprocessing
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


@dataclass(frozen=True)
class Setting:
    folder: Path
    """Private to one case, and shared by its `prepare` and its two sides."""
    small: bool
    """Use a tiny input: this run only checks that the case works."""
    data: Path
    """The folder of real data."""


@dataclass(frozen=True)
class Timed:
    seconds: float
    answer: Any = None
    note: str = ""


Side = Callable[[Setting], Timed]


@dataclass(frozen=True)
class Case:
    """Its functions are sent to another process, so each is a module's function or a `partial` of one."""

    name: str
    target: str
    ours: Side
    baseline: Side | None = None
    baseline_name: str = ""
    agree: Callable[[Any, Any], object] | None = None
    """Raises unless our answer and the baseline's agree."""
    prepare: Callable[[Setting], object] | None = None
    rounds: int = 3
    needs_data: bool = False


@dataclass(frozen=True)
class Measured:
    seconds: float
    """The median over rounds."""
    peak_bytes: int
    note: str
    disagreement: str
    """Between the two sides' answers, if any."""


def measure(case: Case, setting: Setting) -> list[Measured]:
    """Our figures, then the baseline's where there is one."""
    if case.prepare:
        _in_new_process(case.prepare, setting)
    sides = [side for side in (case.ours, case.baseline) if side]
    rounds = [[_in_new_process(side, setting) for side in sides] for _ in range(1 if setting.small else case.rounds)]
    disagreement = ""
    try:
        if case.agree:
            case.agree(*(timed.answer for timed, _ in rounds[-1]))
    except AssertionError as error:
        disagreement = str(error)
    measured = []
    for runs in zip(*rounds, strict=True):
        seconds, peak = statistics.median(timed.seconds for timed, _ in runs), max(peak for _, peak in runs)
        measured.append(Measured(seconds, peak, runs[-1][0].note, disagreement))
    return measured


def time_command(*arguments: object) -> float:
    """Seconds that `harness ARGUMENTS` takes, from start to exit."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "harness", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return time.perf_counter() - start


def _in_new_process(function: Callable[[Setting], Any], setting: Setting) -> tuple[Any, int]:
    """The result, and the peak memory summed over the process and its children, with shared pages counted once."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        future, peak = pool.submit(_call_and_stop_workers, function, setting), 0
        while wait([future], timeout=0.2).not_done:
            peak = max(peak, sum(map(_proportional_memory, psutil.Process().children(recursive=True))))
        return future.result(), peak


def _call_and_stop_workers(function: Callable[[Setting], Any], setting: Setting) -> Any:
    """joblib's workers would keep the process alive for five minutes."""
    try:
        return function(setting)
    finally:
        for child in multiprocessing.active_children():
            child.terminate()


def _proportional_memory(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        memory = process.memory_full_info()
        return int(getattr(memory, "pss", memory.rss))
    return 0
