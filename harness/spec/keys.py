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
    """A benchmark's `split` table. Any other key in it is an option of the split plugin, such as `folds`."""

    model_config = ConfigDict(extra="allow")

    plugin: str | None = None
    """The split plugin. By default, it is the one that takes the other keys."""
    match: Names | None = None
    """The columns to stratify folds by, or to match the parts of a holdout on. By default, folds are stratified by the
    class targets, and a holdout is matched on all targets. In folds, a continuous column counts by its quartiles."""
    column: str | None = None
    """A column that gives the split: the labels `train`, `validation` and `test`, or else one test fold for each label.
    So `"site"` leaves one site out at a time."""
    file: str | None = None
    """A file with the same labels: a table of `subject` and `fold`, or a CBIG `.mat` split."""
    allow_duplicates: bool = False
    """Lets a `column` or `file` separate copies of a connectome, to reproduce a published split. The leaderboard then
    says that its scores may be inflated."""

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
    """A benchmark's `permutations` table."""

    count: Count = 1000
    """The number of permutations."""
    models: SomeNames | None = None
    """The models to test. By default, all are."""


def _as_condition(value: object) -> object:
    return value if isinstance(value, dict) else {"values": value}


def _as_groups(value: object) -> object:
    """`false` is kept as None."""
    if value is True:
        raise ValueError('name the column that holds the groups, as groups = "family"')
    return None if value is False else value


def _by_metric(value: object) -> object:
    if not isinstance(value, dict):
        raise ValueError("name the metric that the margin is for, as margin = { r = 0.03 }")
    return value


class Benchmark(Options):
    """One comparison of models, on the same subjects, targets and folds."""

    dataset: str | None = None
    """The name of the dataset. It may be left out where the file has only one."""
    targets: SomeNames
    """The columns to predict, or a dataset's named set of them."""
    confounds: Names = ()
    """The columns to regress out. The regression is fitted on each fold's training subjects."""
    residualize: Literal["targets", "edges"] = "targets"
    """What the confounds are regressed out of. Only `"edges"` also serves class targets."""
    groups: Annotated[Names | None, BeforeValidator(_as_groups)] = ()
    """Columns whose subjects stay together in every split, added to the dataset's own. Subjects who are linked through
    any of them are one group. `false` turns the dataset's own off."""
    where: dict[str, Annotated[Condition, BeforeValidator(_as_condition)]] = {}
    """The subjects to keep. By column, it has a value, a list of values, or `{ min = ..., max = ... }` with the ends
    included. Where a subject has several rows, it picks among them."""
    require: Names = ()
    """Keeps only the subjects who have all these columns."""
    exclude: Names = ()
    """Files of identifiers to leave out: one to a line, or a table's `subject` column. Those who are not in the dataset
    are reported. A list is refused if it names nobody in the dataset, if it spells a subject in another form
    (`NYU_0050003` for `50003`), or if it is a sheet that marks only some of its rows."""
    split: SplitKeys = SplitKeys()
    """How the subjects are divided into folds. By default, it is `{ folds = 10 }`."""
    test_dataset: str | None = None
    """Another dataset to test on, in place of `split`."""
    distinct_subjects: bool = False
    """Whether equal identifiers in `dataset` and `test_dataset` are different people."""
    seeds: Count = 3
    """On a holdout, how often each stochastic model is trained."""
    models: SomeNames | None = None
    """Which of the file's models take part. By default, all do."""
    baseline: str | None = None
    """The model that the others are compared with. By default, it is the first."""
    metrics: SomeNames | None = None
    """The first of each kind ranks the models. By default, they are `r`, `mae` and `cod` for continuous targets, and
    `balanced-accuracy`, `accuracy` and `auc` for classes."""
    comparators: SomeNames | None = None
    """The tests to prefer. By default, the design and the metric decide."""
    margin: Annotated[dict[str, Annotated[float, Field(gt=0, strict=True)]], BeforeValidator(_by_metric)] = {}
    """By metric, the largest difference between two models that does not matter, as `{ r = 0.03 }`. It asks for the
    verdict "equivalent"."""
    by: Names = ()
    """Columns whose levels are also scored apart, such as sex or site."""
    sizes: Annotated[OneOrMore[Count], AfterValidator(_distinct)] = ()
    """The numbers of training and validation subjects in a learning curve."""
    permutations: Permutations | None = None
    """Tests whether the scores are above chance, by fitting again to permuted targets."""
    explain: Names = ()
    """The models whose patterns of edges are computed."""
    pattern_permutations: Annotated[StrictInt, Field(ge=0, le=MAX_PATTERN_PERMUTATIONS)] | None = None
    """How many permutations the patterns are tested against. With 0, they are not tested."""
    save: Names = ()
    """The models to refit on all the benchmark's subjects, and save for `harness predict`."""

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
    """The number of trials in each fold, and for each target if the model takes one at a time."""
    space: Annotated[dict[str, Dimension], BeforeValidator(_as_space)]
    """The dimensions to search, or `"he2020"` for a network's ranges in the paper."""
    method: Method = DEFAULT_METHOD
    """What proposes the trials."""
    inner: Count = 1
    """How many of the fold's inner splits score a trial. A validation set is the only one."""
    batch: Count = 4
    """How many trials are proposed together, and so can run side by side. Results depend on it, and not on `--jobs`."""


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
    """The keys that every model takes, beside its plugin's own options.

    Two more are read before these. `plugin` says which kind of model it is, and defaults to the table's name. `each`
    makes one model for each combination of the values that it lists, as `{ view = ["aal", "cc200"] }`.
    """

    timeout: Annotated[float, Field(gt=0, le=1e8)] | None = None
    """The seconds that one fit may take."""
    tune: Tuning | None = None
    """A search over the model's options, within each fold."""
    transform: Annotated[tuple[dict[str, Any], ...], BeforeValidator(as_transform_tables)] = ()
    """A transform of its features, or a list that is applied in order: `"tangent"`, or `["tangent", { plugin =
    "combat", site = "site" }]`."""
    view: SomeNames | None = None
    """The view that it receives, or a list for a model that takes several. By default, it is the dataset's first."""


class DatasetKeys(Options):
    """The keys that every dataset takes, beside its plugin's own options.

    Two more are read before these. `plugin` says which kind of dataset it is, and defaults to the table's name. `views`
    holds further connectomes of the same subjects, each as a table of the keys that differ.
    """

    kinds: dict[str, Kind] = {}
    """By column, `"continuous"` or `"class"`, as `{ SITE = "class" }`. Otherwise a column with text or exactly two
    values is a class."""
    impute: Literal["auto", "zero", "drop-regions"] = "auto"
    """Which regions with missing edges are removed for everyone: those that over 2% of the subjects lack (`"auto"`),
    none (`"zero"`), or those that anyone lacks (`"drop-regions"`). Other gaps become 0."""
    missing: CellsByColumn = {}
    """Further values that mean "missing": a list for all columns, as `[-9999]`, or lists by column, as `{ FIQ = [-9999,
    "absent"] }`."""
    valid: CellsByColumn = {}
    """Values such as 9999 that look like a code for "missing", and are real. It is written like `missing`."""
    rename: dict[str, str] = {}
    """By new name, the file's own name for a column, as `{ age = "AGE_AT_SCAN" }`. The old name is then gone."""
    recode: dict[str, dict[str, OneCell]] = {}
    """By the file's own name for a column, new values for its labels, as `{ SEX = { 1 = "M", 2 = "F" } }`. Other labels
    stay as they are."""
    positive: dict[str, OneCell] = {}
    """By target, the class that class scores, patterns, `sensitivity`, `specificity` and `f1` refer to, as `{ dx =
    "patient" }`. By default, it is the last in sorted order."""
    atlas_labels: Path | None = None
    """A table with each region's name and network, and perhaps its coordinates."""


def declared_for(by_column: Mapping[str | None, tuple[Cell, ...]], column: str) -> tuple[Cell, ...]:
    """The values that `missing` or `valid` lists for one column, with those that it lists for all."""
    return by_column.get(None, ()) + by_column.get(column, ())


class TopLevel(Options):
    """The keys that stand before the first table, and the three kinds of table."""

    seed: StrictInt = 0
    """Decides the splits, and each fit's own seed."""
    plugins: Names = ()
    """Python files that hold plugins."""
    datasets: dict[str, dict[str, Any]] = {}
    """A table for each dataset, under a name of your choice."""
    models: dict[str, dict[str, Any]] = {}
    """A table for each model, under a name of your choice."""
    benchmarks: dict[str, dict[str, Any]] = {}
    """A table for each benchmark, under a name of your choice."""
