"""Checks a model's table, by making the model and its transforms."""

from collections.abc import Sequence
from dataclasses import replace

from ..interface.faults import Faults, InputError, listing
from ..interface.models import Traits
from ..interface.transforms import Transform
from ..registry.code import CodeDependencies
from ..registry.discovery import Plugin, Registry
from ..registry.sources import Project
from ..registry.used_code import used_code
from ..spec.keys import ModelKeys
from ..spec.plugin_tables import PluginTable, find_plugin
from .estimators import as_model
from .model_config import ModelConfig, make_transform


def configure_model(
    name: str,
    table: PluginTable[ModelKeys],
    registry: Registry,
    project: Project,
    fingerprints: dict[CodeDependencies, str],
) -> ModelConfig:
    """`fingerprints` spares models of the same code from reading it again."""
    keys, faults, steps = table.keys, Faults(), list[Plugin]()
    for position, step in enumerate(keys.transform):
        with faults.at(_transform_key(position, len(keys.transform))):
            options = {key: value for key, value in step.items() if key != "plugin"}
            steps.append(find_plugin(registry, "transforms", step["plugin"]).with_options(options))
    if both := sorted(table.varied.keys() & (keys.tune.space if keys.tune else ())):
        faults.add(f"{listing(both)} is also searched by `tune`, which would replace these values. Keep one.", "each")
    if faults and keys.tune:
        faults.raise_any()
    config = ModelConfig(name, table.plugin, tuple(steps), keys.view or (), keys.tune, keys.timeout, table.varied)
    with faults.at():
        made = [_make(extreme, config) for extreme in _extremes(config)]
    faults.raise_any()
    traits = _traits([as_model(model).traits for model, _ in made], [one.traits for _, some in made for one in some])
    if len(config.views) > 1 and not traits.several_views:
        advice = "To compare them, write each = { view = [...] }."
        raise InputError(f'"{table.plugin.name}" takes one view at a time. {advice}', key="view")
    if config.transforms and as_model(made[0][0]).traits.timeseries:
        raise InputError(
            f'"{table.plugin.name}" reads time series, and a transform changes only edges. Remove it.', key="transform"
        )
    plugins = [plugin for extreme in config.extremes() for plugin in (extreme.plugin, *extreme.transforms)]
    code = used_code(plugins, [one for model, transforms in made for one in (model, *transforms)], project)
    if code not in fingerprints:
        fingerprints[code] = code.fingerprint()
    return replace(config, traits=traits, code=code, code_fingerprint=fingerprints[code])


def _transform_key(position: int, count: int) -> str:
    return "transform" if count == 1 else f"transform.{position}"


def _extremes(config: ModelConfig) -> list[ModelConfig]:
    try:
        return list(config.extremes())
    except InputError as error:
        raise InputError(*error.faults, key="tune.space") from error


def _make(extreme: ModelConfig, config: ModelConfig) -> tuple[object, list[Transform]]:
    """What the factories make of one of the `config`'s extremes."""
    faults, transforms = Faults(), []
    for position, plugin in enumerate(extreme.transforms):
        with faults.at(_transform_key(position, len(extreme.transforms))):
            transforms.append(make_transform(plugin))
    with faults.at():
        as_model(model := extreme.plugin.make())
    try:
        faults.raise_any()
    except InputError as error:
        if not config.tuning:
            raise
        # The table's own faults are reported under their own keys.
        fixed = {"transform", *config.plugin.options} - {name.partition(".")[0] for name in config.tuning.space}
        own = [fault for fault in error.faults if fault.key.partition(".")[0] in fixed]
        raise InputError(*own or error.faults, key="" if own else "tune.space") from error
    return model, transforms


def _traits(models: Sequence[Traits], transforms: Sequence[Traits]) -> Traits:
    """The model's traits, with all that its trials and transforms need."""
    every = [*models, *transforms]
    labels = [column for traits in every for column in traits.labels]
    return replace(
        models[0],
        columns=tuple(dict.fromkeys([*(column for traits in every for column in traits.columns), *labels])),
        labels=tuple(dict.fromkeys(labels)),
        timeseries=any(traits.timeseries for traits in every),
        environment=tuple(dict.fromkeys(part for traits in every for part in traits.environment)),
    )
