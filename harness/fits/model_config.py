"""A model as the user configured it, from which any process can make it anew."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..interface.digests import digest
from ..interface.faults import InputError
from ..interface.models import Model, Traits
from ..interface.transforms import Transform
from ..registry.code import CodeDependencies
from ..registry.discovery import Plugin
from ..spec.dotted_keys import in_transform, set_options
from ..spec.keys import Tuning
from .estimators import as_model


@dataclass(frozen=True)
class ModelConfig:
    name: str
    plugin: Plugin
    transforms: tuple[Plugin, ...] = ()
    views: tuple[str, ...] = ()
    """Empty for the dataset's default view."""
    tuning: Tuning | None = None
    timeout: float | None = None
    varied: Mapping[str, str] = field(default_factory=dict)
    """The label of its value for each key in `each`."""
    traits: Traits = field(default_factory=Traits)
    """The model's, with the `columns`, `labels`, `timeseries` and `environment` of its transforms added."""
    members: tuple["ModelConfig", ...] = ()
    """The models whose predictions it combines."""
    code: CodeDependencies = field(default_factory=CodeDependencies)
    code_fingerprint: str = ""

    @cached_property
    def fingerprint(self) -> str:
        calls = [(one.name, one.source.entry_point, one.options) for one in (self.plugin, *self.transforms)]
        return digest(calls, self.traits.environment, self.code_fingerprint)

    def with_all_members(self) -> Iterator["ModelConfig"]:
        """Itself, its members, and theirs."""
        yield self
        for member in self.members:
            yield from member.with_all_members()

    def make_model(self) -> Model:
        return as_model(self.plugin.make())

    def make_transforms(self) -> list[Transform]:
        return [make_transform(plugin) for plugin in self.transforms]

    def with_options(self, values: Mapping[str, object]) -> "ModelConfig":
        """With these dotted keys of the model or its transforms set, as in a trial of a search."""
        plugins, changes = [*self.transforms, self.plugin], dict[int, dict[str, object]]()
        for key, value in values.items():
            position, option = in_transform(key, len(self.transforms)) or (-1, key)
            changes.setdefault(position, {})[option] = value
        for position, options in changes.items():
            plugins[position] = plugins[position].with_options(set_options(plugins[position].options, options))
        return replace(self, plugin=plugins[-1], transforms=tuple(plugins[:-1]))

    def extremes(self) -> Iterator["ModelConfig"]:
        """Itself, or else the trials at the ends of each dimension of its search. All must be valid."""
        ends = {name: dimension.extremes() for name, dimension in self.tuning.space.items()} if self.tuning else {}
        lowest = {name: values[0] for name, values in ends.items()}
        yield self.with_options(lowest)
        for name, values in ends.items():
            yield from (self.with_options(lowest | {name: value}) for value in values[1:])
        if len(ends) > 1:
            yield self.with_options({name: values[-1] for name, values in ends.items()})


def make_transform(plugin: Plugin) -> Transform:
    if not isinstance(made := plugin.make(), Transform):
        raise InputError(
            f"it is a {type(made).__name__}, and a transform must be a harness.Transform. "
            "One of scikit-learn's belongs in a Pipeline."
        )
    if not isinstance(made.traits, Traits):
        raise InputError("its `traits` must be a @property that gives harness.Traits.")
    return made
