"""Finds the model that the user named, and runs the checks on it."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..fits.configuring import configure_model
from ..fits.model_config import ModelConfig
from ..interface.faults import Faults, InputError, listing
from ..interface.limits import check_shape
from ..interface.models import Workload
from ..interface.reporter import Reporter
from ..registry.containment import preserve_streams
from ..spec.dotted_keys import set_options
from ..spec.opening import open_file, open_tables
from ..spec.plugin_tables import model_tables
from ..spec.reading import Spec
from .cases import CaseRunner
from .checks import Checks
from .cohorts import MAX_VOLUMES, SUBJECTS, SimulatedTraits
from .report import Verdict, Verification

_MIN_REGIONS = 10
_OPTIONS_HINT = "Options come from the model's table in the benchmarks file, and from --option KEY=VALUE."


def verify_model(
    name: str,
    options: Mapping[str, object],
    file: Path | None,
    plugins: Sequence[Path],
    regions: int,
    show: Callable[[Verdict], None] = lambda verdict: None,
) -> Verification:
    """Check the model that `name` stands for: a table in `file`, or else a plugin's model.

    `options` replace keys of the table. `show` receives each verdict as soon as it is known.
    """
    _check_arguments(name, plugins, regions)
    with (
        open_file(file, Reporter(), plugins) if file else open_tables({}, Path(), Reporter(), plugins) as (spec, faults)
    ):
        with preserve_streams():
            config = _config(name, options, spec, faults, regions)
        verdicts = []
        with contextlib.closing(CaseRunner(config, spec.registry, spec.project, regions)) as runner:
            for verdict in Checks(runner).verdicts():
                show(verdict)
                verdicts.append(verdict)
    return Verification(config.name, tuple(verdicts))


def _check_arguments(name: object, plugins: Sequence[Path], regions: int) -> None:
    if not isinstance(name, str):
        raise InputError(f"expected the name that harness_models gives a model, and got {name!r:.80}.")
    if name.endswith(".py") and Path(name).is_file():
        raise InputError(f"{name} is a file. Name one of its models, as in: harness verify NAME --plugin {name}")
    if absent := [plugin for plugin in plugins if not plugin.is_file()]:
        raise InputError(f"no plugin file {listing(absent)}. Give the path of a Python file.")
    if regions < _MIN_REGIONS:
        raise InputError(f"{regions} regions are too few to carry a signal. Use {_MIN_REGIONS} or more.")
    check_shape(SUBJECTS, regions)


def _config(name: str, options: Mapping[str, object], spec: Spec, faults: Faults, regions: int) -> ModelConfig:
    """Configure the model. If its table has `each`, the table's name stands for the first model."""
    place, table = f"models.{name.partition('[')[0]}", None
    if name in spec.model_names:
        name = spec.model_names[name][0]
        table = spec.models[name]
    # Other faults of the file, such as absent data, do not matter here.
    faults.keep_only("plugins", *([] if table else [place]))
    faults.raise_any()
    if not table and "plugin" not in options:
        spec.registry.plugin("models", name, also=spec.model_names)
    written = {**table.written, "plugin": table.plugin.name} if table else {}
    try:
        name, found = next(iter(model_tables(name, set_options(written, options), spec.registry, faults).items()))
        faults.raise_any()
    except InputError as error:
        raise InputError(*error.faults, _OPTIONS_HINT) from error
    assert found is not None
    # A search is not run, since it would only repeat the fits with other options.
    found = replace(found, keys=found.keys.model_copy(update={"tune": None}))
    try:
        model = configure_model(name, found, spec.registry, spec.project, {})
        model = replace(model, views=model.views or ("first", "second")[: 1 + model.traits.several_views])
        volumes = MAX_VOLUMES if model.traits.timeseries else 0
        made = model.make_model()
        made.memory(Workload(SUBJECTS, regions, 1, views=len(model.views), volumes=volumes))
    except InputError as error:
        keyed = InputError(*error.faults, key=place).faults
        raise InputError(*keyed, *([_OPTIONS_HINT] if any(fault.key for fault in error.faults) else [])) from error
    except Exception as error:
        raise InputError(f'"{name}" raised {error!r} in its traits or memory. --debug shows where.') from error
    if model.traits.members:
        raise InputError(f'"{name}" combines other models, and cannot be tried alone. Verify its members.')
    kinds = model.traits.kinds
    if isinstance(kinds, str) or not kinds or not set(kinds) <= {"continuous", "class"}:
        raise InputError(f'the traits of "{name}" have kinds={kinds!r}. Write ("continuous",), ("class",) or both.')
    return replace(model, traits=SimulatedTraits(**vars(model.traits), model_columns=made.traits.columns))
