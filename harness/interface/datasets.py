"""What a dataset plugin receives and returns."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .arrays import Edges, Floats
from .descriptions import Description
from .options import Options

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Request:
    """What the benchmarks need from a dataset. `Dataset.load` receives it.

    Attributes:
        columns: The phenotypes that are used. Return those that exist, and the core reports the others.
        cache: A folder in which this dataset alone may keep what it has parsed. It may not exist yet.
        seed: The seed of the benchmarks file.
        cores: The number of cores that the dataset may use.
        progress: Call `progress(done, total)` to show how many files have been read.
        timeseries: Whether a model needs `Cohort.timeseries`.
        downloading: Call `downloading(done, total)` to show how many files have been downloaded.
        warn: Call `warn(message)` to tell the user something at once. The message is not published.
    """

    columns: tuple[str, ...]
    cache: Path
    seed: int = 0
    cores: int = 1
    progress: Callable[[int, int], None] = lambda done, total: None
    timeseries: bool = False
    downloading: Callable[[int, int], None] = lambda done, total: None
    warn: Callable[[str], None] = lambda message: None


@dataclass(frozen=True, eq=False)
class Cohort:
    """The connectomes and phenotypes that a dataset has loaded.

    The core joins them by subject identifier, and counts the subjects that it drops.

    Attributes:
        subjects: The subject identifier of each row of `edges`. No two are the same.
        edges: Subjects x edges, in the order of `numpy.tril_indices(regions, -1)`, with NaN for a missing edge. The
            array may be memory-mapped.
        phenotypes: A data frame indexed by subject identifier, in any order and with any subjects. A cell is a number,
            text, or NaN if it is blank. A subject may have several rows. They are merged after a benchmark's `where`
            has selected among them.
        regions: The name of each region.
        columns: The phenotypes that exist but were not read. They are used to suggest a name after a misspelling.
        sources: The file that each column came from, for messages.
        codes: For each column, the values that may mean "no answer". The core refuses such a value until the user lists
            it in `missing` or `valid`.
        groups: The columns of `phenotypes` that every benchmark groups by, unless it has `groups = false`.
        groups_needed: If this is not empty, a benchmark without `groups` is refused, and this is the reason shown.
        persons: If the rows of `edges` are scans, the person of each row. One person's scans are always in one group.
        dropped: The number of subjects that the dataset itself left out, for each reason.
        withdrawn: The subjects who have withdrawn consent. They are not in `subjects`, and all that was cached from
            their data is deleted.
        listed: Whether `subjects` is in the order of the source's own list. A split by position needs that order.
        simulated: Whether the data is simulated.
        best: For each simulated target, the best r or accuracy that any model can expect.
        credit: An acknowledgement of the data's source, which the leaderboard shows.
        how_read: Sentences on how the files were read, for `harness check` and the methods paragraph. They are
            published, so they must name no subject or path.
        spellings: The identifiers as the user's tables spell them, for the results. By default, the index of
            `phenotypes` is used.
        features: The name of each column of `edges`, if it holds a table of features and not the edges of a matrix.
        timeseries: A volumes x regions array for each row of `edges`, if `Request.timeseries` is true. The arrays may
            be memory-mapped.
        measure: What the edges measure, such as "correlation" or "partial", if that is known. A model that was trained
            on one measure is not applied to another.
        networks: The network of each region, or None for a region that has none. The user's `atlas_labels` replaces
            this and `coordinates`.
        coordinates: Regions x 3: the centre of each region in MNI space, in millimetres.
    """

    subjects: Sequence[str]
    edges: Edges
    phenotypes: "pd.DataFrame"
    regions: Sequence[str] | None = None
    columns: Sequence[str] = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Sequence[float]] = field(default_factory=dict)
    groups: Sequence[str] = ()
    groups_needed: str = ""
    persons: Sequence[str] | None = None
    dropped: Mapping[str, int] = field(default_factory=dict)
    withdrawn: Sequence[str] = ()
    listed: bool = True
    simulated: bool = False
    best: Mapping[str, float] = field(default_factory=dict)
    credit: str = ""
    how_read: Sequence[str] = ()
    spellings: Sequence[str] = ()
    features: Sequence[str] | None = None
    timeseries: Sequence[Edges] | None = None
    measure: str = ""
    networks: Sequence[str | None] | None = None
    coordinates: Floats | None = None


class Dataset(Options):
    """The base class of a dataset plugin, which loads a cohort. Its fields are the options of its table.

    Example:
        >>> import harness, numpy as np, pandas as pd
        >>> from pathlib import Path
        >>> class Noise(harness.Dataset):
        ...     subjects: int = 50
        ...
        ...     def load(self, request):
        ...         rng = np.random.default_rng(request.seed)
        ...         names = [f"sub-{number}" for number in range(self.subjects)]
        ...         edges = rng.uniform(-1, 1, (self.subjects, 45)).astype(np.float32)
        ...         phenotypes = pd.DataFrame({"iq": rng.normal(100, 15, self.subjects)}, index=names)
        ...         return harness.Cohort(names, edges, phenotypes)
        >>> Noise(subjects=20).load(harness.Request(columns=("iq",), cache=Path("cache"))).edges.shape
        (20, 45)
    """

    @property
    def target_sets(self) -> Mapping[str, tuple[str, ...]]:
        """Names that a benchmark's `targets` and `require` may use for several columns, each with its columns."""
        return {}

    def describe(self) -> Description | None:
        """Describe and cite the source of the data. Without a description, the methods give its name."""
        return None

    @classmethod
    def options_of_view(cls, options: Mapping[str, Any], replaced: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options of a view, from the dataset's own `options` and those that the view has `replaced`.

        The core loads each view as a separate dataset. By default, it has the dataset's options with those replaced.
        """
        return {**options, **replaced}

    @abstractmethod
    def load(self, request: Request) -> Cohort:
        """Read the cohort with what the `request` asks for. Raise `InputError` if the files have a fault."""
