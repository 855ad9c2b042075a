"""The script of Vega and Vega-Lite, which the page embeds so that it draws its figures without a network."""

import contextlib
import functools
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import platformdirs

from ...interface.writing import write_atomically

_BUNDLE = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"
_LONGEST_WAIT = 120


def user_cache() -> Path:
    """For what every page needs, and no study affects."""
    return platformdirs.user_cache_path("connectome-harness")


@functools.cache
def chart_runtime() -> str:
    """Empty if it cannot be made, since a page without figures is better than a run without results.

    Making it takes over a second, so it is kept in the user's cache. It is made in a process of its own, because
    vl-convert holds 200 MB afterwards, and aborts where virtual memory is limited.
    """
    try:
        file = user_cache() / f"vega-{metadata.version('vl-convert-python')}.js"
        with contextlib.suppress(OSError, ValueError):
            if script := file.read_text("utf-8"):
                return script
        # -P, or a file in the working folder could stand in for the library.
        command = [sys.executable, "-P", "-c", _BUNDLE]
        made = subprocess.run(command, capture_output=True, check=True, timeout=_LONGEST_WAIT).stdout
    except (OSError, metadata.PackageNotFoundError, subprocess.SubprocessError):
        return ""
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(file) as stream:
            stream.write(made)
    return made.decode().replace("\r\n", "\n")
