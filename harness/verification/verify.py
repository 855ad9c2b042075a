"""Finds the model that was named, and puts it through the checks."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ..fits.recipe import set_options
from ..interface.faults import Fault, Faults, InputError, listing
from ..interface.limits import check_shape
from ..interface.models import Workload
from ..pipeline.models import CheckedModel, check_model
from ..pipeline.opening import opened
from ..registry.code import drop_stale_bytecode
from ..registry.discovery import Registry
from ..registry.sources import Home
from ..running.containment import exits_refused, streams_kept
from ..spec.reading import split_table
from ..spec.tables import ModelKeys
from .checks import Checks
from .cohorts import SUBJECTS
from .report import Verdict, Verification
from .trials import Trials

_FEWEST_REGIONS = 10


def verify_model(
    name: str,
    options: Mapping[str, object],
    file: Path | None,
    plugins: Sequence[Path],
    regions: int,
    show: Callable[[Verdict], None] = lambda verdict: None,
) -> Verification:
    """`name` is a model's table in `file`, or else a plugin's name for a model. `options` go on top of the table."""
    _check_arguments(name, plugins, regions)
    home, tables = _read(file, name) if file else (Home(Path.cwd().resolve()), {})
    home = Home(home.folder, tuple(dict.fromkeys([*home.files, *(plugin.resolve() for plugin in plugins)])))
    with home.entered(), exits_refused():
        drop_stale_bytecode(home.import_path if home.files else ())
        with streams_kept():
            registry = Registry.of(home)
            if name not in tables and "plugin" not in options:
                registry.entry("models", name, also=tables)
            model = _model(name, set_options(tables.get(name, {}), options), registry, home, regions)
        verdicts = []
        with contextlib.closing(Trials(model, registry, home, regions)) as trials:
            for verdict in Checks(trials).verdicts():
                show(verdict)
                verdicts.append(verdict)
    return Verification(name, tuple(verdicts))


def _check_arguments(name: object, plugins: Sequence[Path], regions: int) -> None:
    if not isinstance(name, str):
        raise InputError(f"expected the name that harness_models gives a model, and got {name!r:.80}.")
    if name.endswith(".py") and Path(name).is_file():
        raise InputError(f"{name} is a file. Name one of its models, as in: harness verify NAME --plugin {name}")
    if absent := [plugin for plugin in plugins if not plugin.is_file()]:
        raise InputError(f"no plugin file {listing(absent)}. Give the path of a Python file.")
    if regions < _FEWEST_REGIONS:
        raise InputError(f"{regions} regions are too few to carry a signal. Use {_FEWEST_REGIONS} or more.")
    check_shape(SUBJECTS, regions)


def _read(file: Path, name: str) -> tuple[Home, dict[str, dict[str, object]]]:
    """The models' tables. Faults that are not about this model, such as absent data, do not matter here."""
    with opened(file) as (spec, faults):
        try:
            faults.raise_any()
        except InputError as error:
            if ours := [one for one in error.faults if f"{one.key}.".startswith(("plugins.", f"models.{name}."))]:
                raise InputError(*ours) from error
    # A search is not run: it would only repeat the fits with other options.
    return spec.home, {
        key: {**table.keys.model_dump(exclude={"tune"}, exclude_none=True), **table.options}
        for key, table in spec.models.items()
        if table
    }


def _model(name: str, table: Mapping[str, object], registry: Registry, home: Home, regions: int) -> CheckedModel:
    faults = Faults()
    plugin = split_table(ModelKeys, name, table, faults)
    faults.raise_any()
    assert plugin is not None
    try:
        model = check_model(plugin, registry, home, {})
        model.variants[0].memory(Workload(SUBJECTS, regions, 1))
    except InputError as error:
        keyed = InputError(*error.faults, key=f"models.{name}").faults
        hint = Fault("Options come from the model's table in the benchmarks file, and from --option KEY=VALUE.")
        raise InputError(*keyed, *([hint] if any(fault.key for fault in error.faults) else [])) from error
    except Exception as error:
        raise InputError(f'asked for its traits and memory, "{name}" raised {error!r}. --debug shows where.') from error
    kinds = model.recipe.traits.kinds
    if isinstance(kinds, str) or not kinds or not set(kinds) <= {"continuous", "class"}:
        raise InputError(f'the traits of "{name}" have kinds={kinds!r}. Write ("continuous",), ("class",) or both.')
    return model
