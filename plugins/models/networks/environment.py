"""Which back end Keras will use, known without importing it."""

import os
from contextlib import suppress
from functools import cache
from importlib import metadata, util

from harness import InputError, suggest

INSTALL = {
    "tensorflow": {"cpu": "`pip install tensorflow`", "gpu": '`pip install ".[gpu]"` in the harness\'s folder'},
    "jax": {"cpu": "`pip install jax`", "gpu": '`pip install "jax[cuda12]"`'},
}
# YNNPACK takes up to three times as long over our products. XLA aborts on a flag that it lacks, so only these get it.
_WITH_YNNPACK = ("tensorflow 2.21.", "tensorflow 2.22.", "jax 0.10.")


def backend_name() -> str:
    return os.environ.get("KERAS_BACKEND") or "tensorflow"


def describe() -> tuple[str, ...]:
    return versioned(backend_name()), versioned("keras")


def check() -> None:
    name = backend_name()
    if name not in INSTALL:
        raise InputError(f'the networks do not run with KERAS_BACKEND="{name}". {suggest(name, INSTALL)}')
    if util.find_spec(name) is None:
        raise InputError(
            f"the networks' back end, {name}, is not installed. Run {INSTALL[name]['cpu']}, "
            "or set KERAS_BACKEND to another."
        )


def prepare() -> None:
    """Set the environment variables that Keras reads when it is imported. The user's own values are kept."""
    check()
    # It is always set, so that ~/.keras/keras.json cannot choose another back end than the cache key says.
    os.environ["KERAS_BACKEND"] = backend_name()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Workers share a GPU, so each takes memory as it needs it.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        os.environ.setdefault("JAX_PLATFORMS", "cpu")  # Otherwise JAX tries to start the hidden GPU.
    if os.environ.get("CUDA_VISIBLE_DEVICES"):
        _keep_programs()
    _set_flag("XLA_FLAGS", "xla_gpu_deterministic_ops", "true")
    if versioned(backend_name()).startswith(_WITH_YNNPACK):
        _set_flag("XLA_FLAGS", "xla_cpu_experimental_ynn_fusion_type", "")


def _keep_programs() -> None:
    """Keeps compiled programs for other workers and later runs. On a GPU, compiling can take longer than training.

    A program is code, so the folder is the user's own, and never one of results that may be passed on.
    """
    from platformdirs import user_cache_path

    folder = user_cache_path("connectome-harness") / "programs" / versioned(backend_name()).replace(" ", "-")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        _set_flag("TF_XLA_FLAGS", "tf_xla_persistent_cache_directory", f'"{folder}"')


def _set_flag(variable: str, name: str, value: str) -> None:
    """Set one of XLA's flags, unless the user has."""
    flags = os.environ.get(variable, "")
    if name not in flags:
        os.environ[variable] = f"{flags} --{name}={value}".strip()


@cache
def versioned(name: str) -> str:
    try:
        return f"{name} {metadata.version(name)}"
    except metadata.PackageNotFoundError:
        return name
