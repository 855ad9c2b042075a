"""What a model plugin receives and returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from .arrays import Floats, Indices
from .connectomes import Connectomes
from .options import Options

Kind = Literal["continuous", "class"]
Device = Literal["auto", "cpu", "gpu"]
State = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Target:
    name: str
    classes: tuple[str, ...] = ()
    """In sorted order. A class is coded by its position here. Empty for a continuous target."""

    @property
    def kind(self) -> Kind:
        return "class" if self.classes else "continuous"


@dataclass(frozen=True, eq=False)
class InnerSplit:
    """Positions among `Training.connectomes`. No group is on both sides."""

    train: Indices
    validation: Indices


@dataclass(frozen=True)
class Epoch:
    """A report from a model that trains in steps."""

    number: int
    total: int
    validation: float | None = None
    """The best validation score so far, where higher is better."""


@dataclass(frozen=True, eq=False)
class Training:
    """All that a model may learn from. No test subject's target is here."""

    connectomes: Connectomes
    targets: tuple[Target, ...]
    values: Floats
    """Subjects x targets, less the confounds' fit. NaN where missing; a class is its position in `Target.classes`."""
    splits: tuple[InnerSplit, ...]
    """For choosing hyperparameters and the stopping epoch. The validation sets do not overlap."""
    final: Indices
    """Whom to train the final model on: all, or with a validation set `splits[0].train`."""
    groups: Indices
    seed: int
    unlabelled: Connectomes | None = None
    """The test subjects, for a transductive model alone. `predict` receives this same object."""
    device: Device = "cpu"
    threads: int = 1
    checkpoint: Path | None = None
    """A file, private to this fit, that outlives an interrupted run and is removed when the fit ends."""
    report: Callable[[Epoch], bool] = lambda epoch: False
    """Shows progress. True means that this is a hopeless trial of a search: finish with what has been learned."""


@dataclass(frozen=True, eq=False)
class Predictions:
    values: Floats
    """Subjects x targets, coded as in `Training.values`."""
    scores: Mapping[str, Floats] = field(default_factory=dict)
    """By class target: subjects x classes, each rising with its class. Without them, the prediction is the score."""


@dataclass(frozen=True)
class Choice:
    """A hyperparameter that a fit chose."""

    option: str
    value: float | str
    target: str | None = None
    at_edge: bool = False
    """Whether it lies at an end of the range that was searched."""


@dataclass(frozen=True)
class Curve:
    """Training loss and validation score, by epoch."""

    loss: tuple[float, ...]
    validation: tuple[float, ...]
    score: str
    """The name of the validation score."""
    target: str | None = None


class Predictor(ABC):
    """A fitted model. `chosen`, `curves` and `device` are published, so they hold nothing of a single subject."""

    chosen: Sequence[Choice] = ()
    curves: Sequence[Curve] = ()
    device: str = "cpu"

    @abstractmethod
    def predict(self, connectomes: Connectomes) -> Predictions: ...

    def state(self) -> State:
        """Numeric arrays for `Model.restore`, with no training subject's data. Needed where `Traits.saves`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Traits:
    """What the core must know to run a model fairly and fast."""

    kinds: tuple[Kind, ...] = ("continuous", "class")
    one_target: bool = False
    """Each fit receives one target, and only the subjects who have it."""
    independent: bool = False
    """Each target is fitted independently of the others, so permuted targets may come as further columns."""
    transductive: bool = False
    """Training needs the test subjects' connectomes. The leaderboard says so."""
    shares_work: bool = False
    """Folds reuse `Connectomes.shared`, so they run in one worker that has all the cores."""
    uses_device: bool = False
    """It honours `Training.device`, and implements `Model.find_device`."""
    saves: bool = False
    """It implements `Predictor.state` and `Model.restore`."""
    deterministic: bool = False
    """Its predictions do not depend on the seed, so a holdout trains it once."""
    constant: bool = False
    """It predicts the same for everyone by design, so `harness verify` does not expect it to learn."""
    columns: tuple[str, ...] = ()
    """Phenotypes that it receives as `Connectomes.covariates`."""
    environment: tuple[str, ...] = ()
    """Whatever else changes its results, such as a back end. Part of the cache key, and of the provenance."""
    matrices: bool = False
    """It reads `Connectomes.matrices`, so a table of features is refused before any fit."""
    timeseries: bool = False
    """It reads `Connectomes.timeseries`, so a view without time series is refused before any fit."""
    several_views: bool = False
    """It reads `Connectomes.views`, so its `view` may be a list."""
    members: tuple[str, ...] = ()
    """The names of other models in the file, whose predictions it receives as `Connectomes.covariates`.

    Each member in turn has a column for each continuous target, and one for each class of the others. A validation
    subject's predictions come from a fit without them. Subjects who validate no split have none, and hold 0.
    """
    labels: tuple[str, ...] = ()
    """Those of its `columns` that are classes even where they hold numbers, such as a site. No subject may lack one."""


@dataclass(frozen=True)
class Workload:
    """The size of one fit, known before any is run."""

    subjects: int
    """Training, validation and test subjects together."""
    regions: int
    """0 where the model receives features that are not edges."""
    targets: int
    features: int = 0
    """The number of features, where they are not edges."""
    views: int = 1
    """How many views the model receives. `regions` and `features` describe the widest."""
    volumes: int = 0
    """The length of the longest time series, for a model that asks for them."""

    @property
    def edges(self) -> int:
        """The number of columns in `Connectomes.edges`."""
        return self.features or self.regions * (self.regions - 1) // 2


class Model(Options):
    """A model whose fields are the options of its table. It is made anew for each fit.

    Making one must be quick: import heavy libraries in `fit`.
    """

    @abstractmethod
    def fit(self, training: Training) -> Predictor: ...

    @property
    def traits(self) -> Traits:
        return Traits()

    def memory(self, workload: Workload) -> int:
        """Estimated bytes for one fit, beyond the cohort's own array. May raise `InputError` to refuse the work."""
        return 12 * workload.subjects * workload.edges

    def find_device(self, device: Device) -> str:
        """The name of the device that a fit would use. Called in a worker. Raises `InputError` if it is absent."""
        return "cpu"

    def search_space(self, name: str) -> Mapping[str, Mapping[str, object]] | None:
        """The dimensions that `tune.space = name` stands for, written as in the benchmarks file."""
        return None

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        """The predictor whose `state` was saved. `regions` is 0 where it was trained on other features than edges."""
        raise NotImplementedError
