"""What a dataset plugin gives the core."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .arrays import Edges
from .options import Options

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Request:
    """What the benchmarks need of a dataset."""

    columns: tuple[str, ...]
    """The phenotypes in use. Return those that exist; the core reports the others."""
    cache: Path
    """A private folder, not yet made, where this dataset may keep what it has parsed."""
    seed: int = 0
    cores: int = 1
    progress: Callable[[int, int], None] = lambda done, total: None
    timeseries: bool = False
    """Whether a model asks for `Cohort.timeseries`."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """Connectomes and phenotypes. The core joins them by identifier, and counts whom it drops."""

    subjects: Sequence[str]
    """The subject identifier of each row of `edges`. No two are the same."""
    edges: Edges
    """Subjects x edges in the order of `numpy.tril_indices(regions, -1)`, NaN where missing. May be memory-mapped."""
    phenotypes: "pd.DataFrame"
    """Indexed by identifier, in any order and with any subjects. A cell is a number, text, or NaN where blank.

    A subject may have several rows, which are merged once a benchmark's `where` has picked among them.
    """
    regions: Sequence[str] | None = None
    columns: Sequence[str] = ()
    """Phenotypes that exist but were not read, for suggesting a name."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The file that each column came from, for messages."""
    codes: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """By column, values that may stand for "no answer". Each is refused until `missing` or `valid` declares it."""
    groups: Sequence[str] = ()
    """Columns of `phenotypes` that every benchmark groups by, unless it says `groups = false`."""
    groups_needed: str = ""
    """If not empty, why a benchmark without `groups` is refused."""
    persons: Sequence[str] | None = None
    """Where rows are scans: whose each is. One person's scans are always one group."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many subjects the dataset itself left out, by reason."""
    withdrawn: Sequence[str] = ()
    """Who has withdrawn consent, and is not in `subjects`. When this changes, the dataset's cached fits are deleted."""
    listed: bool = True
    """Whether `subjects` is in the order of the source's own list, which a split by position needs."""
    simulated: bool = False
    best: Mapping[str, float] = field(default_factory=dict)
    """For simulated targets, the best r or accuracy that any model can expect."""
    credit: str = ""
    how_read: Sequence[str] = ()
    """Sentences on how the files were read, for `harness check` and the methods. They name no subject or path."""
    spellings: Sequence[str] = ()
    """The identifiers as the user's tables spell them, for the results. By default, the index of `phenotypes`."""
    features: Sequence[str] | None = None
    """The name of each column, where `edges` holds a table of features and not the edges of a matrix."""
    timeseries: Sequence[Edges] | None = None
    """A volumes x regions array for each row of `edges`, where `Request.timeseries` asks. They may be memory-mapped."""
    measure: str = ""
    """What the edges measure, such as "correlation" or "partial", if known. No model is applied across measures."""


class Dataset(Options):
    """A source of one cohort. Its fields are the options of its table."""

    @property
    def target_sets(self) -> Mapping[str, tuple[str, ...]]:
        """Names that stand for several columns in a benchmark's `targets` and `require`."""
        return {}

    @classmethod
    def options_of_view(cls, options: Mapping[str, Any], replaced: Mapping[str, Any]) -> dict[str, Any]:
        """The options of a view, from the dataset's own `options` and those that the view has `replaced`."""
        return {**options, **replaced}

    @abstractmethod
    def load(self, request: Request) -> Cohort:
        """Read the cohort, or raise `InputError`."""
