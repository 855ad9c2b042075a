"""The core's keys in each table of the benchmarks file, as frozen values."""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainValidator, StrictInt, model_validator

from ..interface.faults import listing
from ..interface.limits import FEWEST_PATTERN_PERMUTATIONS, MAX_PATTERN_PERMUTATIONS, MAX_TRANSFORMS
from ..interface.models import Kind
from ..interface.options import OneOrMore, Options
from ..search.space import DEFAULT_METHOD, Dimension, Method

T = TypeVar("T")
Cell = bool | float | str


def _distinct(values: tuple[T, ...]) -> tuple[T, ...]:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{listing(repeated)} is listed twice. Remove one")
    return values


def _some(values: tuple[T, ...]) -> tuple[T, ...]:
    if not values:
        raise ValueError("the list is empty. Name at least one")
    return values


def _cells(value: object) -> tuple[Cell, ...]:
    values: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(one, bool | int | float | str) for one in values):
        raise ValueError(f"expected numbers or text, and got {value!r}")
    return tuple(values)


def _one_cell(value: object) -> Cell:
    if isinstance(value, float) and math.isnan(value):
        raise ValueError("nan is no label. To make a value missing, list it in `missing`")
    if not isinstance(value, bool | int | float | str):
        raise ValueError(f"expected a number or text, and got {value!r}")
    return value


def _by_column(value: object) -> dict[str | None, tuple[Cell, ...]]:
    """A list is for all columns, and is kept under None."""
    return {name: _cells(cells) for name, cells in value.items()} if isinstance(value, dict) else {None: _cells(value)}


Names = Annotated[OneOrMore[str], AfterValidator(_distinct)]
SomeNames = Annotated[Names, AfterValidator(_some)]
Count = Annotated[StrictInt, Field(ge=1)]
OneCell = Annotated[Cell, PlainValidator(_one_cell)]
CellsByColumn = Annotated[dict[str | None, tuple[Cell, ...]], PlainValidator(_by_column)]


class SplitKeys(Options):
    """A benchmark's `split` table. The fields are the core's keys, and the other keys are the plugin's options."""

    model_config = ConfigDict(extra="allow")

    plugin: str | None = None
    match: Names | None = None
    column: str | None = None
    file: str | None = None
    allow_duplicates: bool = False
    """For reproducing a published split whose subjects repeat."""

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.allow_duplicates and not (self.column or self.file):
            raise ValueError("allow_duplicates is only for a given split, by column or file. Put the copies in a group")
        if self.plugin is not None and (self.column or self.file):
            raise ValueError("a split comes from a plugin, a column or a file. Keep one of them")
        return self


class Condition(Options):
    """One entry of `where`."""

    values: Annotated[tuple[Cell, ...], PlainValidator(_cells)] | None = None
    min: float | None = None
    max: float | None = None


class Permutations(Options):
    count: Count = 1000
    models: SomeNames | None = None


def _as_condition(value: object) -> object:
    return value if isinstance(value, dict) else {"values": value}


def _as_groups(value: object) -> object:
    if value is True:
        raise ValueError('name the column that holds the groups, as groups = "family"')
    return None if value is False else value


def _by_metric(value: object) -> object:
    if not isinstance(value, dict):
        raise ValueError("name the metric that the margin is for, as margin = { r = 0.03 }")
    return value


class Benchmark(Options):
    dataset: str | None = None
    """May be left out where the file has one dataset."""
    targets: SomeNames
    confounds: Names = ()
    residualize: Literal["targets", "edges"] = "targets"
    groups: Annotated[Names | None, BeforeValidator(_as_groups)] = ()
    """None where the file says `false`, which also turns the dataset's own groups off."""
    where: dict[str, Annotated[Condition, BeforeValidator(_as_condition)]] = {}
    require: Names = ()
    exclude: Names = ()
    split: SplitKeys = SplitKeys()
    test_dataset: str | None = None
    distinct_subjects: bool = False
    """Whether equal identifiers in the two datasets are different people."""
    seeds: Count = 3
    """On a holdout, how often each stochastic model is trained."""
    models: SomeNames | None = None
    baseline: str | None = None
    metrics: SomeNames | None = None
    comparators: SomeNames | None = None
    margin: Annotated[dict[str, Annotated[float, Field(gt=0, strict=True)]], BeforeValidator(_by_metric)] = {}
    """By metric, the largest difference between two models that does not matter."""
    by: Names = ()
    """The columns whose levels are scored apart."""
    sizes: Annotated[OneOrMore[Count], AfterValidator(_distinct)] = ()
    permutations: Permutations | None = None
    explain: Names = ()
    pattern_permutations: Annotated[StrictInt, Field(ge=0, le=MAX_PATTERN_PERMUTATIONS)] | None = None
    """How many permutations the patterns are tested against. With 0, they are not tested."""
    save: Names = ()

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.test_dataset is not None and "split" in self.model_fields_set:
            raise ValueError("test_dataset takes the place of split. Remove one")
        if self.pattern_permutations is not None and not self.explain:
            raise ValueError("pattern_permutations is only for a benchmark with explain. Remove it")
        if 0 < (self.pattern_permutations or 0) < FEWEST_PATTERN_PERMUTATIONS:
            raise ValueError(
                f"with fewer than {FEWEST_PATTERN_PERMUTATIONS} pattern_permutations, no q can be below 0.05. "
                "Use more, or 0 for no test"
            )
        if self.distinct_subjects and self.test_dataset is None:
            raise ValueError("distinct_subjects is only for a benchmark with a test_dataset. Remove it")
        return self


def _as_space(value: object) -> object:
    if value == {}:
        raise ValueError('the space is empty. Add a dimension, as "params.alpha" = { low = 0.1, high = 10.0 }')
    return value


class Tuning(Options):
    """A model's `tune` table."""

    trials: Count = 50
    space: Annotated[dict[str, Dimension], BeforeValidator(_as_space)]
    method: Method = DEFAULT_METHOD
    inner: Count = 1
    batch: Count = 4


def as_transform_tables(value: object) -> list[dict[str, Any]]:
    """A `transform` key as a list of tables that each have a `plugin`."""
    steps = value if isinstance(value, list) else [value]
    tables = [step if isinstance(step, dict) else {"plugin": step} for step in steps]
    if any(isinstance(table.get("plugin"), NoneType | int | float | list | dict) for table in tables):
        raise ValueError('expected a name, a table such as { plugin = "tangent", shrinkage = 0.3 }, or a list of these')
    if len(tables) > MAX_TRANSFORMS:
        raise ValueError(f"it lists {len(tables):,} transforms, and the limit is {MAX_TRANSFORMS}. Use fewer")
    return tables


class ModelKeys(Options):
    """The keys of a model's table that are the core's, apart from `plugin` and `each`."""

    timeout: Annotated[float, Field(gt=0, le=1e8)] | None = None
    tune: Tuning | None = None
    transform: Annotated[tuple[dict[str, Any], ...], BeforeValidator(as_transform_tables)] = ()
    view: SomeNames | None = None


class DatasetKeys(Options):
    """The keys of a dataset's table that are the core's, apart from `plugin` and `views`."""

    kinds: dict[str, Kind] = {}
    impute: Literal["auto", "zero", "drop-regions"] = "auto"
    missing: CellsByColumn = {}
    valid: CellsByColumn = {}
    rename: dict[str, str] = {}
    """By new name, the file's own name for a column."""
    recode: dict[str, dict[str, OneCell]] = {}
    """By the file's own name for a column, the new value of each of its labels."""
    positive: dict[str, OneCell] = {}
    """By column, the class that scores and patterns refer to."""
    atlas_labels: Path | None = None
    """A table with each region's name and network, and perhaps its coordinates."""


def declared_for(by_column: Mapping[str | None, tuple[Cell, ...]], column: str) -> tuple[Cell, ...]:
    """The values that `missing` or `valid` lists for one column, with those that it lists for all."""
    return by_column.get(None, ()) + by_column.get(column, ())


class TopLevel(Options):
    seed: StrictInt = 0
    plugins: Names = ()
    datasets: dict[str, dict[str, Any]] = {}
    models: dict[str, dict[str, Any]] = {}
    benchmarks: dict[str, dict[str, Any]] = {}
