"""Asks a study's plugins to describe themselves. This is done anew in each run, so no description is ever cached."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..fits.benchmark_model import BenchmarkModel
from ..fits.estimators import describe_estimator
from ..interface.descriptions import Description
from ..interface.models import Model, Usage
from ..registry.code import installed_versions
from ..registry.containment import preserve_streams
from ..registry.discovery import Plugin
from ..results.record import Recipe, SearchRecord, Step
from ..search.space import Dimension, Range
from ..spec.reading import Spec
from ..spec.split_plugins import make_split
from .plan import BenchmarkPlan

_ALWAYS_USED = "numpy", "scipy", "pandas"


@dataclass(frozen=True)
class Descriptions:
    """Each is by the name of its dataset or benchmark."""

    datasets: Mapping[str, Description | None]
    splits: Mapping[str, Description | None]
    recipes: Mapping[str, tuple[Recipe, ...]]
    libraries: frozenset[str]
    """The names of the packages that the datasets, splits and models use."""

    def versions(self, *others: Description | None) -> dict[str, str]:
        declared = (name for one in others if one for name in one.libraries)
        return installed_versions([*_ALWAYS_USED, *sorted({*self.libraries, *declared})])


def describe_study(spec: Spec, plans: Sequence[BenchmarkPlan], warn: Callable[[str], None]) -> Descriptions:
    """A plugin whose description fails is named without one, with a warning. That is no reason to lose a run."""
    asker = _Asker(warn)
    with preserve_streams():
        datasets = {
            name: asker.ask(plugin.name, plugin.make)
            for name in dict.fromkeys(name for plan in plans for name in plan.sample.datasets)
            for plugin in [next(iter((spec.datasets[name] or {}).values())).plugin]
        }
        splits = {
            plan.name: asker.ask(f"the split of {plan.name}", partial(make_split, plan.table.split, spec.registry))
            for plan in plans
            if not plan.table.test_dataset
        }
        models = {
            plan.name: {one.name: one for model in plan.models if model.columns for one in model.with_all_members()}
            for plan in plans
        }
        recipes = {name: tuple(_recipe(one, spec, asker) for one in own.values()) for name, own in models.items()}
    configs = [model.config for own in models.values() for model in own.values()]
    imported = {name for code in {config.code for config in configs} for name in code.libraries()}
    searching = {"optuna" for config in configs if config.tuning}
    return Descriptions(datasets, splits, recipes, frozenset(asker.libraries | imported | searching))


class _Asker:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.libraries, self._warn, self._warned = set[str](), warn, set[str]()

    def ask(self, name: str, make: Callable[[], object], *usage: Usage) -> Description | None:
        try:
            made = make()
            if usage and not isinstance(made, Model) and not _describes_itself(made):
                found: object = describe_estimator(made)
            else:
                found = made.describe(*usage) if _describes_itself(made) else None  # type: ignore[attr-defined]
            if not isinstance(found, Description | None):
                raise TypeError(f"it returned a {type(found).__name__}, not a harness.Description")
        except (Exception, SystemExit) as error:
            if name not in self._warned:
                self._warn(f"{name}: `describe` failed with {type(error).__name__}: {error}. The methods only name it.")
            self._warned.add(name)
            return None
        self.libraries.update(found.libraries if found else ())
        return found

    def step(self, trials: Sequence[Plugin], *usage: Usage) -> Step:
        """`trials` is one plugin, with its options at each extreme of a search. Only what holds for all is said."""
        first, *others = (self.ask(one.name, one.make, *usage) for one in trials)
        if not first or any(other is None or other.name != first.name for other in others):
            return Step(plugin=trials[0].name)
        kept = [line for line in first.details if all(other and line in other.details for other in others)]
        dropped = " ".join(line for line in first.details if line not in kept)
        references = [one for one in first.references if str(one) not in dropped or str(one) in " ".join(kept)]
        return Step(plugin=trials[0].name, description=replace(first, details=kept, references=references))


def _describes_itself(made: object) -> bool:
    """A subclass in another package does something else, so the description that it inherits would be wrong."""
    owner = next((kind for kind in type(made).__mro__ if "describe" in vars(kind)), None)
    return owner is not None and len({kind.__module__.partition(".")[0] for kind in (owner, type(made))}) == 1


def _recipe(model: BenchmarkModel, spec: Spec, asker: _Asker) -> Recipe:
    config, tuning = model.config, model.config.tuning
    trials = list(config.extremes())
    usage = Usage(tuple(model.sample.targets[column] for column in model.columns), tuple(_regions(model)))
    search = tuning and SearchRecord(
        method=tuning.method,
        trials=tuning.trials,
        inner=tuning.inner,
        space={name: _dimension(dimension) for name, dimension in tuning.space.items()},
    )
    return Recipe(
        name=model.name,
        model=asker.step([one.plugin for one in trials], usage),
        transforms=tuple(asker.step(steps) for steps in zip(*(one.transforms for one in trials), strict=True)),
        views=(table.keys.view or ()) if (table := spec.models[model.name]) else (),
        members=tuple(member.name for member in config.members),
        search=search,
    )


def _regions(model: BenchmarkModel) -> Iterator[int]:
    """For each view, as the model receives it. A transform that changes the number of features leaves no regions."""
    transforms = next(model.config.extremes()).make_transforms()
    for view in model.views:
        yield view.regions * all(transform.output_width(view.width) == view.width for transform in transforms)


def _dimension(dimension: Dimension) -> str:
    if isinstance(dimension, Range):
        return f"from {dimension.low:,g} to {dimension.high:,g}{' on a log scale' * dimension.log}"
    written = [one if isinstance(one, str) else json.dumps(one, default=lambda _: "…") for one in dimension.choices]
    is_local = any("/" in one or "\\" in one for one in written)
    return f"among {len(written):,} values" if is_local or len(written) > 20 else f"among {', '.join(written)}"
