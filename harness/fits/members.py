"""Gives each model that combines others, such as a stack, the configurations of its members."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from ..interface.faults import InputError, listing, suggest
from ..interface.limits import MAX_MEMBERS
from ..spec.reading import full_names
from .model_config import ModelConfig


def with_members(
    config: ModelConfig,
    configs: Mapping[str, ModelConfig],
    model_names: Mapping[str, tuple[str, ...]],
    within: tuple[str, ...] = (),
) -> ModelConfig | None:
    """None where a member has a fault of its own, and so is not among the `configs`."""
    if not (traits := config.traits).members:
        return config
    _check(config, model_names, within)
    members = []
    for name in full_names(traits.members, model_names):
        member = with_members(configs[name], configs, model_names, (*within, config.name)) if name in configs else None
        if member is None:
            return None
        members.append(member)
    every, tuned = [traits, *(member.traits for member in members)], any(member.tuning for member in members)
    if not (kinds := tuple(kind for kind in traits.kinds if all(kind in one.kinds for one in every))):
        raise InputError("its members take no kind of target in common. Use only regressors, or only classifiers.")
    traits = replace(
        traits,
        kinds=kinds,
        independent=not tuned and all(one.independent and not one.one_target for one in every),
        deterministic=not tuned and all(one.deterministic for one in every),
        transductive=any(one.transductive for one in every),
        saves=not traits.one_target and all(one.saves for one in every),
    )
    combined = replace(config, members=tuple(members), traits=traits)
    if len(list(islice(combined.with_all_members(), MAX_MEMBERS + 2))) > MAX_MEMBERS + 1:
        raise InputError(f"it combines over {MAX_MEMBERS} models, which is the limit. Use fewer.")
    return combined


def _check(config: ModelConfig, model_names: Mapping[str, tuple[str, ...]], within: tuple[str, ...]) -> None:
    if config.name in within:
        chain = " -> ".join((*within[within.index(config.name) :], config.name))
        raise InputError(f"a model cannot contain itself ({chain}). Remove it from its members.")
    if len(within) >= MAX_MEMBERS:
        raise InputError(f"it combines over {MAX_MEMBERS} models, which is the limit. Use fewer.")
    for name in (name for name in config.traits.members if name not in model_names):
        raise InputError(f'no model in this file is named "{name}". {suggest(name, model_names)}')
    own = {
        "view": config.views,
        "transform": config.transforms,
        "tune": config.tuning,
        "columns": config.traits.columns,
    }
    if keys := [key for key, value in own.items() if value]:
        raise InputError(
            f"it sees only its members' predictions, so {listing(keys)} does not apply. Give that to a member."
        )
