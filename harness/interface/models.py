"""What a model plugin receives and returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from .arrays import Floats, Indices
from .connectomes import Connectomes
from .descriptions import Description
from .options import Options

Kind = Literal["continuous", "class"]
Device = Literal["auto", "cpu", "gpu"]
"""Where a model trains. "auto" means a GPU if there is one."""
State = Mapping[str, NDArray[Any]]
"""Numeric arrays by name: what a fitted model or transform has learned."""


@dataclass(frozen=True)
class Target:
    """A phenotype that is predicted.

    Attributes:
        name: The name of its column.
        classes: The class labels in sorted order, but with the `positive` one last. It is empty if the target is
            continuous. A class is coded by its position here.
    """

    name: str
    classes: tuple[str, ...] = ()

    @property
    def kind(self) -> Kind:
        """The kind of target: "class" or "continuous"."""
        return "class" if self.classes else "continuous"


@dataclass(frozen=True, eq=False)
class InnerSplit:
    """A division of a fold's training subjects, for choosing hyperparameters. No group is on both sides.

    Attributes:
        train: The positions in `Training.connectomes` of the subjects to train on.
        validation: The positions of the subjects to score on.
    """

    train: Indices
    validation: Indices


@dataclass(frozen=True)
class Epoch:
    """The progress of a model that trains in steps, for `Training.report`.

    Attributes:
        number: The number of epochs that have finished.
        total: The largest number of epochs that will run.
        validation: The best validation score so far. Higher is better.
    """

    number: int
    total: int
    validation: float | None = None


@dataclass(frozen=True, eq=False)
class Training:
    """Everything that a model may learn from in one fit. It holds no target of a test subject.

    Attributes:
        connectomes: The training and validation subjects.
        targets: The targets to predict, one for each column of `values`.
        values: Subjects x targets, after the confounds have been regressed out. A missing value is NaN, and a class is
            its position in `Target.classes`.
        splits: The inner splits, for choosing hyperparameters and the stopping epoch. Their validation sets do not
            overlap.
        final: The positions of the subjects to train the final model on. These are all subjects, or `splits[0].train`
            if the benchmark has a validation set.
        groups: The group of each subject, as a number.
        seed: The seed for every random choice. The global generators of `random` and numpy are already seeded with it.
        unlabelled: The test subjects, if the model is transductive. `predict` receives this same object.
        device: The device to train on, "cpu" or "gpu".
        threads: The number of threads that the fit may use.
        checkpoint: A file that only this fit uses. It remains after an interrupted run, and is removed when the fit
            ends.
        report: Call it with an `Epoch` to show progress. If it returns True, a search has given up on this trial, and
            the model should stop training and return what it has learned.

    Example:
        The core makes a `Training` for each fit. To test a model, you can make one yourself:

        >>> import harness, numpy as np
        >>> rng, subjects = np.random.default_rng(0), np.arange(30)
        >>> training = harness.Training(
        ...     connectomes=harness.Connectomes.of(rng.uniform(-1, 1, (30, 45))),
        ...     targets=(harness.Target("iq"),),
        ...     values=rng.normal(100, 15, (30, 1)),
        ...     splits=(harness.InnerSplit(train=subjects[:20], validation=subjects[20:]),),
        ...     final=subjects,
        ...     groups=subjects,
        ...     seed=0,
        ... )
        >>> training.connectomes[training.splits[0].train].edges.shape
        (20, 45)
    """

    connectomes: Connectomes
    targets: tuple[Target, ...]
    values: Floats
    splits: tuple[InnerSplit, ...]
    final: Indices
    groups: Indices
    seed: int
    unlabelled: Connectomes | None = None
    device: Device = "cpu"
    threads: int = 1
    checkpoint: Path | None = None
    report: Callable[[Epoch], bool] = lambda epoch: False


@dataclass(frozen=True, eq=False)
class Predictions:
    """What `Predictor.predict` returns.

    Attributes:
        values: Subjects x targets, finite, and coded as in `Training.values`.
        scores: For each class target, by its name: subjects x classes, where a higher score means that the class is
            more likely. If a target has no scores, the predicted class is used as the score.

    Example:
        Three subjects, with a continuous target and a target named "diagnosis" that has two classes:

        >>> import harness, numpy as np
        >>> iq, probabilities = np.array([95.0, 103.0, 110.0]), np.array([[0.9, 0.1], [0.3, 0.7], [0.6, 0.4]])
        >>> values = np.column_stack([iq, probabilities.argmax(axis=1)])
        >>> harness.Predictions(values, scores={"diagnosis": probabilities}).values.shape
        (3, 2)
    """

    values: Floats
    scores: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Choice:
    """A hyperparameter that a fit chose.

    Attributes:
        option: The name of the hyperparameter.
        value: The value that was chosen.
        target: The name of the target that it was chosen for, or None if it applies to all.
        at_edge: Whether the value lies at an end of the range that was searched.
    """

    option: str
    value: float | str
    target: str | None = None
    at_edge: bool = False


@dataclass(frozen=True)
class Curve:
    """The history of one training run.

    Attributes:
        loss: The training loss in each epoch.
        validation: The validation score in each epoch.
        score: The name of the validation score.
        target: The name of the target that was trained, or None if all were trained together.
    """

    loss: tuple[float, ...]
    validation: tuple[float, ...]
    score: str
    target: str | None = None


class Predictor(ABC):
    """The base class of a fitted model, which `Model.fit` returns. `Model` has an example.

    The attributes are published, so they must hold nothing about a single subject.

    Attributes:
        chosen: The hyperparameters that the fit chose.
        curves: The history of each training run.
        device: The name of the device that the model was fitted on.
    """

    chosen: Sequence[Choice] = ()
    curves: Sequence[Curve] = ()
    device: str = "cpu"

    @abstractmethod
    def predict(self, connectomes: Connectomes) -> Predictions:
        """Predict every target for the subjects in `connectomes`, in their order."""

    def state(self) -> State:
        """Return the arrays that `Model.restore` needs. They must hold no training subject's data.

        A model needs this method only if it declares `Traits(saves=True)`.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Traits:
    """What a model or transform needs and can do. The core uses this to run it fairly and fast.

    Attributes:
        kinds: The kinds of target that the model can predict. For other targets, it is shown as not applicable.
        one_target: Each fit receives one target, and only the subjects who have a value for it.
        independent: The model fits each target independently, so it may receive permuted targets as further columns.
        transductive: The model needs the test subjects' connectomes during training. The leaderboard says so.
        shares_work: The folds reuse results of `Connectomes.shared`, so they run in one worker that has all the cores.
        uses_device: The model trains on `Training.device`, and implements `Model.find_device`.
        saves: The model implements `Predictor.state` and `Model.restore`.
        deterministic: The predictions do not depend on the seed, so a holdout trains the model only once.
        constant: The model predicts the same for everyone by design, so `harness verify` does not expect it to learn.
        columns: The phenotypes that the plugin receives as `Connectomes.covariates`.
        environment: Text for anything else that changes the results, such as a back end. It is part of the cache key
            and of the provenance.
        matrices: The plugin reads `Connectomes.matrices`, so a table of features is refused before any fit.
        timeseries: The plugin reads `Connectomes.timeseries`, so a view without time series is refused before any fit.
        several_views: The model reads `Connectomes.views`, so its `view` may be a list.
        members: The names of other models in the file, whose predictions it receives as `Connectomes.covariates`.
            Each member in turn has a column for each continuous target, and one for each class of the others. A
            validation subject's predictions come from a fit without them. Those who validate no split hold 0, so learn
            only from the validation subjects of `Training.splits`.
        labels: The `columns` that are classes even if they hold numbers, such as a site. Every subject must have a
            value in them, and no level may have only one subject.
        imports: The texts among its options that name code, which `fit` and `restore` import. `harness predict`
            restores the model only if a model of the benchmarks file has the same texts, since data must not run code.
            A factory that imports code as soon as it is called sets its own attribute `runs_its_options = True`.
    """

    kinds: tuple[Kind, ...] = ("continuous", "class")
    one_target: bool = False
    independent: bool = False
    transductive: bool = False
    shares_work: bool = False
    uses_device: bool = False
    saves: bool = False
    deterministic: bool = False
    constant: bool = False
    columns: tuple[str, ...] = ()
    environment: tuple[str, ...] = ()
    matrices: bool = False
    timeseries: bool = False
    several_views: bool = False
    members: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()


@dataclass(frozen=True)
class Workload:
    """The size of one fit, which is known before any fit runs. `Model.memory` receives it.

    Attributes:
        subjects: The number of training, validation and test subjects together.
        regions: The number of regions, or 0 if the model receives features that are not edges.
        targets: The number of targets.
        features: The number of features, if they are not edges.
        views: The number of views that the model receives. `regions` and `features` describe the widest view.
        volumes: The length of the longest time series, if the model asks for time series.
    """

    subjects: int
    regions: int
    targets: int
    features: int = 0
    views: int = 1
    volumes: int = 0

    @property
    def edges(self) -> int:
        """The number of columns in `Connectomes.edges`."""
        return self.features or self.regions * (self.regions - 1) // 2


@dataclass(frozen=True)
class Usage:
    """What a benchmark gives a model. `Model.describe` receives it, so that it says only what applies.

    Attributes:
        targets: The targets that the model predicts.
        regions: For each of its views, the number of regions, or 0 where it receives features that are not edges.
    """

    targets: tuple[Target, ...]
    regions: tuple[int, ...]


class Model(Options):
    """The base class of a model plugin. Its fields are the options of its table, and only `fit` is required.

    The core makes a new object for each fit, and when it checks the file, so making one must be quick. Import large
    libraries in `fit`.

    Example:
        >>> import harness, numpy as np
        >>> class Linear(harness.Predictor):
        ...     def __init__(self, ridge):
        ...         self.ridge = ridge
        ...
        ...     def predict(self, connectomes):
        ...         return harness.Predictions(self.ridge.predict(connectomes.edges).reshape(-1, 1))
        >>> class RidgeModel(harness.Model):
        ...     alpha: float = 1.0
        ...
        ...     @property
        ...     def traits(self):
        ...         return harness.Traits(kinds=("continuous",), one_target=True)
        ...
        ...     def fit(self, training):
        ...         from sklearn.linear_model import Ridge
        ...
        ...         edges, values = training.connectomes[training.final].edges, training.values[training.final, 0]
        ...         return Linear(Ridge(self.alpha).fit(edges, values))

        Give `RidgeModel()` to `harness.evaluate` to benchmark it. In each fold, the core then does this:

        >>> edges, train = np.random.default_rng(0).uniform(-1, 1, (100, 45)), np.arange(80)
        >>> cohort, iq = harness.Connectomes.of(edges), 100 + 15 * edges[:, :1]
        >>> training = harness.Training(cohort[train], (harness.Target("iq"),), iq[train], (), train, train, seed=0)
        >>> predictions = RidgeModel(alpha=0.01).fit(training).predict(cohort[80:])
        >>> np.allclose(predictions.values, iq[80:], atol=0.1)
        True
    """

    @abstractmethod
    def fit(self, training: Training) -> Predictor:
        """Learn from the subjects in `training`, and return the fitted model."""

    @property
    def traits(self) -> Traits:
        """What the model needs and can do. By default, it takes both kinds of target, several at a time."""
        return Traits()

    def describe(self, usage: Usage) -> Description | None:
        """Describe and cite the model in this `usage`. Without a description, the methods give its name and options."""
        return None

    def memory(self, workload: Workload) -> int:
        """Estimate the bytes that a fit of this `workload` needs, in addition to the cohort's own array.

        The default is 12 bytes for each subject and edge. Raise `InputError` to refuse the workload.
        """
        return 12 * workload.subjects * workload.edges

    def gpu_memory(self, workload: Workload) -> int:
        """Estimate the bytes that a fit of this `workload` can use on a GPU. Fits share one by their estimates.

        The default is `memory` plus 2 GB. `harness.gpu_memory` gives the most that a fit may use on this machine.
        """
        return 2 * 10**9 + self.memory(workload)

    def find_device(self, device: Device) -> str:
        """Return the name of the device that a fit would use when the user asks for `device`.

        The core calls this in a worker. Raise `InputError` if the device is absent.
        """
        return "cpu"

    def search_space(self, name: str) -> Mapping[str, Mapping[str, object]] | None:
        """Return the search space called `name`, written as `tune.space` is, or None if the model has no such space."""
        return None

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        """Make a saved predictor again. A model needs this method only if it declares `Traits(saves=True)`.

        Args:
            state: The arrays that `Predictor.state` returned.
            targets: The targets that the model was trained on.
            regions: The number of regions that it was trained on, or 0 if its features were not edges.
        """
        raise NotImplementedError
