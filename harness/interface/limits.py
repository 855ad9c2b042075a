"""The documented limits. They are checked from shapes, before any array is allocated."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from .faults import InputError

MAX_REGIONS = 2_000
MAX_SUBJECTS = 500_000
MAX_TARGETS = 10_000
MAX_FEATURES = 2_000_000
MAX_VOLUMES = 100_000
MAX_NETWORKS = 100
FEWEST_PATTERN_PERMUTATIONS = 20
MAX_PATTERN_PERMUTATIONS = 100_000
MAX_VIEWS = 100
MAX_COMBINATIONS = 1_000
MAX_TRANSFORMS = 20
MAX_MEMBERS = 100
MAX_LEVELS = 100
FEWEST_IN_SUBGROUP = 10
MAX_PAIRS = 30_000
"""With more pairs of models over a benchmark's rankings, only those with a leader are tested."""
MAX_FITS = 1_000_000
MAX_SPEC_BYTES = 1_000_000
WORKER_BYTES = 300_000_000
"""The memory that a worker uses before it holds any data."""

_for_this_machine = ContextVar("for_this_machine", default=True)


def check_shape(subjects: int, regions: int) -> None:
    """Raise `InputError` if a cohort of this many `subjects` and `regions` exceeds the limits or the memory.

    Call it before you allocate the edges. It assumes that they are float32.
    """
    if regions > MAX_REGIONS:
        raise InputError(f"there are {regions:,} regions, and the limit is {MAX_REGIONS:,}. Use a coarser atlas.")
    if subjects > MAX_SUBJECTS:
        raise InputError(
            f"there are {subjects:,} subjects, and the limit is {MAX_SUBJECTS:,}. Use a part of the cohort."
        )
    check_memory(
        2 * subjects * regions * (regions - 1),
        f"holding {subjects:,} subjects x {regions:,} regions",
        "Use fewer subjects or a coarser atlas",
    )


def check_memory(needed: int, step: str, advice: str) -> None:
    """Raise `InputError` if a step needs more memory than the machine or its container allows.

    Args:
        needed: The number of bytes that the step needs.
        step: The words that start the message, such as "reading edges.npy".
        advice: What the user can do, without a full stop, such as "Use fewer subjects".
    """
    if needed > memory_limit() and _for_this_machine.get():
        raise InputError(
            f"{step} needs about {needed / 1e9:,.1f} GB, and this machine allows {memory_limit() / 1e9:,.1f} GB. "
            f"{advice}, or a machine with more memory."
        )


@contextlib.contextmanager
def for_another_machine() -> Iterator[None]:
    """Turn `check_memory` off within the block, because the steps that it checks will run on another machine."""
    token = _for_this_machine.set(False)
    try:
        yield
    finally:
        _for_this_machine.reset(token)


@cache
def memory_limit() -> int:
    """Return the bytes of physical memory, or the lowest limit of this process's control groups (Docker, Slurm)."""
    import psutil

    limits = [psutil.virtual_memory().total]
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            folder = Path(group.lstrip("/"))
            files = (Path("/sys/fs/cgroup", controllers, level, name) for level in (folder, *folder.parents))
            values = (file.read_text().strip() for file in files if file.exists())
            limits += [int(value) for value in values if value.isdigit()]
    return min(limits)
