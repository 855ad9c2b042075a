"""Finds the device that each model would train on."""

from collections.abc import Iterable, Mapping

from ..fits.benchmark_model import BenchmarkModel
from ..fits.model_config import ModelConfig
from ..interface.faults import InputError
from ..interface.models import Device
from .pool import Pool


def find_devices(models: Iterable[BenchmarkModel], pool: Pool, device: Device) -> Mapping[str, str]:
    """By model. Only a worker may import a deep learning library, and none is asked where there is no GPU."""
    configs = {one.name: one.config for one in models if one.config.traits.uses_device}
    found: dict[object, str] = {}
    for name, config in configs.items() if device != "cpu" and pool.may_have_gpu else ():
        try:
            found[_library(config)] = found.get(_library(config)) or pool.find_device(config, device)
        except InputError as error:
            raise InputError(*map(str, error.faults), key="--device") from error
        except Exception as error:
            raise InputError(
                f'"{name}" cannot look for a GPU ({error!r}). Use --device cpu.', key="--device"
            ) from error
    return {name: found.get(_library(config), "cpu") for name, config in configs.items()}


def _library(config: ModelConfig) -> object:
    """Models that run on the same library find the same device, and each search for it starts a process."""
    return config.traits.environment or config.plugin.source
