"""Checks each model's table, by making the model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from pydantic import SkipValidation

from ..experiments.plan import Tuning
from ..fits.estimators import as_model
from ..fits.recipe import Call, Recipe, as_transform, code_of, set_options
from ..interface.faults import Faults, InputError
from ..interface.limits import for_another_machine
from ..interface.models import Model, Predictor, Training, Workload
from ..interface.transforms import Transform
from ..interface.validation import parse
from ..registry.code import Code
from ..registry.discovery import Entry, Registry
from ..registry.sources import Home
from ..search.space import Dimension
from ..spec.reading import PluginTable
from ..spec.tables import ModelKeys, Space, Tune


@dataclass(frozen=True)
class CheckedModel:
    name: str
    recipe: Recipe
    variants: tuple[Model, ...]
    """The model, and with a search its extremes, for estimating memory."""
    transform: Transform | None
    tuning: Tuning | None
    timeout: float | None

    def fitted_elsewhere(self) -> "CheckedModel":
        """The same, with estimates of memory that this machine's limit does not refuse."""
        return replace(self, variants=tuple(_Elsewhere(model=variant) for variant in self.variants))


class _Elsewhere(Model):
    model: SkipValidation[Model]

    def fit(self, training: Training) -> Predictor:
        return self.model.fit(training)

    def memory(self, workload: Workload) -> int:
        with for_another_machine():
            return self.model.memory(workload)


def check_model(
    table: PluginTable[ModelKeys], registry: Registry, home: Home, fingerprints: dict[Code, str]
) -> CheckedModel:
    entry = registry.entry("models", table.plugin)
    table = table.with_own_options(entry.options)
    keys = table.keys
    faults, entries, transform, call = Faults(), [entry], None, None
    if keys.transform:
        with faults.at("transform"):
            entries.append(registry.entry("transforms", keys.transform["plugin"]))
            options = {key: value for key, value in keys.transform.items() if key != "plugin"}
            transform, call = as_transform(entries[1].make(options)), Call(entries[1].source, entries[1].name, options)
    with faults.at():
        space = _space(entry, table.options, keys.tune) if keys.tune else {}
        made = _variants(entry, table.options, space)
    faults.raise_any()
    variants = tuple(map(as_model, made))
    named = [table.options, keys.transform, [dimension.extremes() for dimension in space.values()]]
    code = code_of(entries, [*made, transform], named, home)
    if code not in fingerprints:
        fingerprints[code] = code.fingerprint()
    recipe = Recipe(Call(entry.source, entry.name, table.options), call, variants[0].traits, code, fingerprints[code])
    tuning = Tuning(space, tune.method, tune.trials, tune.inner, tune.batch) if (tune := keys.tune) else None
    return CheckedModel(table.name, recipe, variants, transform, tuning, keys.timeout)


def _space(entry: Entry, options: Mapping[str, object], tune: Tune) -> dict[str, Dimension]:
    written = tune.space
    if isinstance(written, str):
        written = as_model(entry.make(options)).search_space(tune.space)
        if written is None:
            raise InputError(
                f'"{entry.name}" offers no space named "{tune.space}". Write the ranges out.', key="tune.space"
            )
    faults = Faults()
    parsed = parse(Space, {"space": written}, faults, "tune")
    faults.raise_any()
    assert parsed is not None
    return parsed.space


def _variants(entry: Entry, options: Mapping[str, object], space: Mapping[str, Dimension]) -> list[object]:
    """What the factory makes of the options, and of each end of each dimension."""
    made = []
    for point in _corners(space):
        try:
            made.append(entry.make(set_options(options, point)))
            as_model(made[-1])
        except InputError as error:
            if not space:
                raise
            # The table's own faults are reported under their own keys.
            tuned = {name.partition(".")[0] for name in space}
            own = [fault for fault in error.faults if fault.key.partition(".")[0] in options.keys() - tuned]
            raise InputError(*own or error.faults, key="" if own else "tune.space") from error
    return made


def _corners(space: Mapping[str, Dimension]) -> Iterator[dict[str, object]]:
    lowest = {name: dimension.extremes()[0] for name, dimension in space.items()}
    yield lowest
    for name, dimension in space.items():
        yield from (lowest | {name: value} for value in dimension.extremes()[1:])
    if len(space) > 1:
        yield {name: dimension.extremes()[-1] for name, dimension in space.items()}
