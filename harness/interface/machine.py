"""The cores and GPUs that this process was given."""

import os
import shutil
import subprocess
from functools import cache


def given_cores() -> int:
    """The least of the CPU affinity, the container's quota and a Slurm allocation."""
    from loky import cpu_count

    allocated = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    return max(1, min(int(cpu_count()), int(allocated))) if allocated.isdigit() else int(cpu_count())


@cache
def visible_gpus() -> tuple[str, ...]:
    """Values for CUDA_VISIBLE_DEVICES. Asking the driver spares importing a deep learning library."""
    count = sum(line.startswith("GPU ") for line in _ask_driver("-L"))
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")
    return tuple(gpu for gpu in allowed if count and gpu.strip() not in ("", "-1"))


def gpu_memory() -> int | None:
    """Return the bytes that one fit may use on a GPU of this machine, or None if the driver does not tell.

    That is nine tenths of the smallest GPU that this process can see.

    Example:
        >>> import harness
        >>> members_that_fit = (harness.gpu_memory() or 8 * 10**9) // 10**9
    """
    rows = (
        line.split(", ") for line in _ask_driver("--query-gpu=index,uuid,memory.total", "--format=csv,noheader,nounits")
    )
    mebibytes = [int(row[-1]) for row in rows if row[-1].isdigit() and set(row[:2]) & set(visible_gpus())]
    return int(0.9 * 2**20 * min(mebibytes)) if mebibytes else None


@cache
def _ask_driver(*arguments: str) -> list[str]:
    if not (program := shutil.which("nvidia-smi")):
        return []
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False).stdout.splitlines()
