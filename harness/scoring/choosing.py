"""Makes the metrics and comparators that benchmarks use."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from ..interface.faults import Faults, InputError, suggest
from ..interface.metrics import CORE_DESIGNS, Comparator, Metric
from ..interface.models import Kind
from ..registry.code import BUILT_IN
from ..registry.discovery import Category, Registry
from .probing import mistakes_its_p
from .shares import lacks_error

T = TypeVar("T", Metric, Comparator)


def named_metrics(registry: Registry, names: Sequence[str]) -> dict[str, Metric]:
    return _named(registry, "metrics", Metric, names)


def default_metrics(registry: Registry, kinds: Collection[Kind]) -> dict[str, Metric]:
    offered = _working(registry, "metrics", Metric)
    ranks = {
        name: (one.kind != "continuous", one.default)
        for name, one in offered
        if one.default is not None and one.kind in kinds
    }
    if not ranks:
        raise InputError("no installed metric is a default for these targets. Name the metrics.")
    return named_metrics(registry, sorted(ranks, key=lambda name: ranks[name]))


def check_margins(margins: Mapping[str, float], metrics: Mapping[str, Metric], design: str) -> None:
    faults = Faults()
    for name, margin in margins.items():
        if name not in metrics:
            faults.add(f'"{name}" is not among the metrics of this benchmark. {suggest(name, list(metrics))}')
        elif metrics[name].best_at_zero:
            faults.add(f'models are not tested by "{name}", which is a signed error. Remove its margin.')
        elif lacks_error(metrics[name].of_positive_class, design):
            faults.add(f'only a holdout can test "{name}". Remove its margin, or use split = {{ test = 0.3 }}.')
        elif metrics[name].unitless and margin >= metrics[name].bounds[1] == 1:
            faults.add(f'{margin:g} is too wide for "{name}", which is at most 1. For 3 percentage points, write 0.03.')
    faults.raise_any()


def comparators(
    registry: Registry, names: Sequence[str] = (), designs: Collection[str] = ()
) -> Mapping[str, Comparator]:
    """The named ones, and all others that work. A conflict over a name is a fault where it could change a result.

    A comparator may list the core's designs, those of the installed splits, and these `designs` of stored results.
    """
    working = _working(registry, "comparators", Comparator)
    preferred = [name for name, comparator in working if comparator.preference > 0]
    chosen, faults = _named(registry, "comparators", Comparator, [*names, *preferred]), Faults()
    splits = (plugin.factory for claims in registry.claims("splits").values() for plugin in claims)
    known = [*CORE_DESIGNS, *designs, *(str(split.design) for split in splits if hasattr(split, "design"))]
    for name, comparator in chosen.items():
        if unknown := [design for design in comparator.designs if design not in known]:
            faults.add(f'"{name}" names the design "{unknown[0]}". {suggest(str(unknown[0]), known)}')
        elif registry.plugin("comparators", name).source.package != BUILT_IN and mistakes_its_p(comparator):
            faults.add(
                f'"{name}" gives a small p for models that are alike, as a test of equivalence does, and `p` is read '
                "as a difference. Return harness.Evidence(statistic, p_equivalent=p), and give the benchmark a margin."
            )
    faults.raise_any()
    return dict(working) | chosen


def _named(registry: Registry, category: Category, kind: type[T], names: Sequence[str]) -> dict[str, T]:
    faults, found = Faults(), {}
    for name in names:
        with faults.at():
            made = registry.plugin(category, name).make()
            if not isinstance(made, kind):
                raise InputError(
                    f'the factory of "{name}" gave a {type(made).__name__}, not a harness.{kind.__name__}.'
                )
            found[name] = made
    faults.raise_any()
    return found


def _working(registry: Registry, category: Category, kind: type[T]) -> list[tuple[str, T]]:
    found = []
    for plugin in (plugin for claims in registry.claims(category).values() for plugin in claims):
        with contextlib.suppress(InputError):
            if isinstance(made := plugin.make(), kind):
                found.append((plugin.name, made))
    return found
