"""`run.json`: what was run. It holds aggregates alone, which the leaderboard publishes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue

from ..interface.descriptions import Description
from ..interface.faults import InputError
from ..interface.identifiers import may_identify

FORMAT = 1

R = TypeVar("R", bound="Record")

Status = Literal["done", "failed", "not run", "not applicable"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class _Versioned(Record):
    format: int


def read_record(kind: type[R], file: Path) -> R:
    """A stored record, whose default `format` is the newest that we know. Raises `OSError` or `ValueError`."""
    written = file.read_bytes()
    if _Versioned.model_validate_json(written).format > kind.model_fields["format"].default:
        raise InputError(f"{file} was written by a newer connectome-harness. Upgrade to read it.")
    return kind.model_validate_json(written)


class DatasetRecord(Record):
    name: str
    plugin: str
    regions: int
    region_names: tuple[str, ...] | None = None
    simulated: bool = False
    credit: str = ""
    description: Description | None = None


class TargetRecord(Record):
    name: str
    classes: tuple[str, ...] = ()
    """In sorted order, but with the `positive` class last. It is empty for a continuous target."""
    subjects: int
    """How many of the benchmark's subjects have it."""
    best: float | None = None
    """For a simulated target, the best r or accuracy that any model can expect."""
    class_sizes: tuple[int, ...] = ()
    """The number of subjects in each class. It is empty where a class has under ten."""

    @property
    def patterns(self) -> dict[str, str | None]:
        """The names of its edge patterns, each with the class that a positive value points to."""
        if len(self.classes) > 2:
            return {f"{self.name}: {label}": label for label in self.classes}
        return {self.name: self.classes[-1] if self.classes else None}

    def published(self) -> "TargetRecord":
        """Classes of a few subjects each may be families or people, so they are numbered and not named."""
        if not may_identify(len(self.classes), self.subjects):
            return self
        return self.model_copy(update={"classes": tuple(f"class {one + 1}" for one in range(len(self.classes)))})


def in_view(pattern: str, view: str, views: int) -> str:
    """A pattern's name in one view of a model that has so many `views`."""
    return f"{pattern} [{view}]" if views > 1 else pattern


class SplitRecord(Record):
    design: str
    """One of "folds" and "holdout", or the name of a plugin's design."""
    description: str
    """In words, such as "10-fold cross-validation, repeated 5 times"."""
    folds: int
    """In one repeat."""
    repeats: int
    train: int
    validation: int
    test: int
    """This and the two above count the subjects of the first fold."""
    fingerprint: str
    stratified_by: tuple[str, ...] = ()
    """The columns that the folds were stratified by, or that a holdout's parts were matched on."""
    notes: tuple[str, ...] = ()
    """Sentences from the split's plugin, for the leaderboard."""
    plugin_description: Description | None = None
    inner_folds: tuple[int, ...] = ()
    """The numbers of inner splits that its folds have, in rising order."""
    reuses_folds: bool = False
    """Whether the inner folds are the other outer folds."""


class ChosenRecord(Record):
    """A hyperparameter that a model, or a search over its options, chose in one fold."""

    option: str
    value: JsonValue
    target: str | None = None
    repeat: int
    fold: int
    at_edge: bool = False


class CurveRecord(Record):
    """Training loss and validation score by epoch, from one of the first folds. None where not finite."""

    fold: int
    target: str | None = None
    score: str
    loss: tuple[float | None, ...]
    validation: tuple[float | None, ...]


class TuningRecord(Record):
    method: str
    trials: int
    """Per search. There is one search per fold."""
    failed: int
    stopped_early: int
    seconds: float
    """This and the two above are summed over searches."""
    metric: str
    validation: float
    """The winning trials' validation score, averaged over targets and folds."""


class ModelRecord(Record):
    name: str
    plugin: str
    status: Status
    """Only a model that is done has predictions: for the targets of the kinds that it takes."""
    reason: str = ""
    """Why it is not done."""
    transductive: bool = False
    transform: str | None = None
    """The names of its transforms, in order and joined by commas."""
    views: tuple[str, ...] = ()
    """The names of its views, where the dataset has `views`."""
    members: tuple[str, ...] = ()
    """The models whose predictions it combines."""
    varied: dict[str, str] = {}
    """Its value for each key in `each`, as in its name."""
    device: str = "cpu"
    environment: tuple[str, ...] = ()
    fits: int = 0
    trainings: int = 1
    """On a holdout, how often it was trained, each time with another seed."""
    deterministic: bool = False
    """Whether its predictions are known not to depend on the seed."""
    seconds: float = 0.0
    """Summed over the fits behind its predictions and their searches, as timed when each was run."""
    chosen: tuple[ChosenRecord, ...] = ()
    curves: tuple[CurveRecord, ...] = ()
    tuning: TuningRecord | None = None
    pattern_permutations: int = 0
    """How many permutations of the targets its patterns were tested against."""
    notes: tuple[str, ...] = ()
    """Warnings from its fits, and further experiments that failed or were not run."""


class RegionRecord(Record):
    name: str
    """Its name, or else its number from 1."""
    network: str | None = None
    """Null where it belongs to none."""
    xyz: tuple[float, float, float] | None = None
    """Its centre in MNI space, in millimetres."""


def networks_of(regions: Iterable[RegionRecord]) -> tuple[str, ...]:
    """In the order in which the regions first name them."""
    return tuple(dict.fromkeys(region.network for region in regions if region.network))


class Step(Record):
    """A model or a transform."""

    plugin: str
    description: Description | None = None


class SearchRecord(Record):
    method: str
    trials: int
    inner: int | None = None
    """The most inner splits that score a trial."""
    space: dict[str, str] = {}
    """For each option, its range or its choices in words."""


class Recipe(Record):
    """What a model consists of, for the methods."""

    name: str
    model: Step
    transforms: tuple[Step, ...] = ()
    views: tuple[str, ...] = ()
    """Those that its table names. Without any, it receives the default one, and need not read it."""
    members: tuple[str, ...] = ()
    search: SearchRecord | None = None


class InputRecord(Record):
    """The connectomes or features of a benchmark's subjects, in one view."""

    missing_edges: int
    """How many edges, over all subjects, were missing and became 0. A missing feature becomes the training mean."""
    subjects_with_missing_edges: int
    dropped_regions: int = 0
    dropped_region_names: tuple[str, ...] = ()
    unshared_regions: int = 0
    """How many were left out because the `test_dataset` has none of that name."""
    regions: int | None = None
    """How many were used. Without it, the dataset's."""
    features: int = 0
    """The number of columns, where it is a table of features."""
    how_read: tuple[str, ...] = ()
    """Sentences on how the dataset's files were read."""
    sketch: tuple[float, ...] = ()
    """The norm of all subjects' edges, and a few weighted sums of them. Unlike a fingerprint, it survives rounding."""
    atlas: tuple[RegionRecord, ...] = ()
    """With `explain`, the regions that were used, in the order of the edges."""

    @property
    def networks(self) -> tuple[str, ...]:
        return networks_of(self.atlas)


class ViewRecord(InputRecord):
    name: str
    fingerprint: str


class BenchmarkRecord(InputRecord):
    """The fields that it shares with a view describe the first one that is in use."""

    name: str
    dataset: str
    test_dataset: str | None = None
    views: tuple[ViewRecord, ...] = ()
    """Those that are in use, where the dataset has `views`."""
    subjects: int
    """Those who were selected, and have at least one target."""
    dropped: dict[str, int]
    """Counts of subjects, by reason."""
    duplicates: int = 0
    """Subjects whose connectome another has too, outside their group. Only `allow_duplicates` lets them in."""
    near_copies: int = 0
    """Subjects who were put in one group with a near copy of their connectome."""
    separated_copies: int = 0
    """Test subjects with a near copy on the other side of a given split."""
    grouped_by: tuple[str, ...]
    groups: int
    confounds: tuple[str, ...]
    residualize: Literal["targets", "edges"]
    targets: tuple[TargetRecord, ...]
    split: SplitRecord
    data_fingerprint: str
    phenotype_fingerprint: str = ""
    """Of all that `data_fingerprint` covers but the edges: the targets, confounds and groups."""
    metrics: tuple[str, ...]
    """In order. The first that takes a kind of target ranks the models on that kind."""
    comparators: tuple[str, ...] | None = None
    margin: dict[str, float] = {}
    """By metric, the largest difference between two models that does not matter."""
    baseline: str
    models: tuple[ModelRecord, ...]
    permutations: int = 0
    recipes: tuple[Recipe, ...] = ()
    """Of its models and their members. Early results have none."""

    @property
    def inputs(self) -> dict[str, InputRecord]:
        """By the name of the view, which is empty where the dataset has no `views`."""
        return {view.name: view for view in self.views} or {"": self}


class Run(Record):
    format: int = FORMAT
    seed: int
    spec: dict[str, JsonValue]
    """The benchmarks file as written, less its local paths and identifiers."""
    versions: dict[str, str]
    """Of the harness, Python and the libraries that were used. Results without a `date` list unused ones too."""
    datasets: tuple[DatasetRecord, ...]
    benchmarks: tuple[BenchmarkRecord, ...]
    date: str | None = None
    """The day on which the run ended, in UTC, as 2026-01-31."""
    metrics: dict[str, Description] = {}
    comparators: dict[str, Description] = {}
    """This and the one above have the descriptions of those that give one, by name."""

    def published(self) -> "Run":
        benchmarks = (
            one.model_copy(update={"targets": tuple(target.published() for target in one.targets)})
            for one in self.benchmarks
        )
        return self.model_copy(update={"benchmarks": tuple(benchmarks)})
