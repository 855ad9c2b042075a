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
    if not (program := shutil.which("nvidia-smi")):
        return ()
    listing = subprocess.run([program, "-L"], capture_output=True, text=True, check=False).stdout
    count = sum(line.startswith("GPU ") for line in listing.splitlines())
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")
    return tuple(gpu for gpu in allowed if count and gpu.strip() not in ("", "-1"))
