"""Benchmarks for predicting behaviour from brain connectivity. These names are the whole public interface."""

from .api.bench import bench
from .api.evaluate import evaluate
from .api.export import export
from .api.verify import verify
from .estimators import estimator
from .interface.arrays import Edges, Floats, Indices, Mask
from .interface.connectomes import Connectomes, region_count
from .interface.datasets import Cohort, Dataset, Request
from .interface.descriptions import Description, Reference
from .interface.faults import Faults, InputError, listing, suggest
from .interface.hooks import Factories, hookimpl
from .interface.identifiers import match_subjects, subject_key
from .interface.limits import check_memory, check_shape
from .interface.machine import gpu_memory
from .interface.metrics import Comparator, Contrast, Estimate, Evidence, IntervalMethod, Metric, Scored
from .interface.missing import missing_patterns
from .interface.models import (
    Choice,
    Curve,
    Device,
    Epoch,
    InnerSplit,
    Model,
    Predictions,
    Predictor,
    State,
    Target,
    Training,
    Traits,
    Usage,
    Workload,
)
from .interface.options import OneOrMore, Options
from .interface.splits import GivenSplit, OuterFold, Split, SplitSubjects, SplitSummary
from .interface.stopwatch import untimed
from .interface.threads import in_threads
from .interface.transforms import Transform
from .interface.writing import write_atomically
from .tables import Grid, Table, WrittenNumber, open_table, read_grids, read_lines, read_subjects, read_table, reading
from .verification.report import Verdict, Verification, VerificationError

__all__ = [
    "Choice", "Cohort", "Comparator", "Connectomes", "Contrast", "Curve", "Dataset", "Description", "Device", "Edges",
    "Epoch", "Estimate", "Evidence", "Factories", "Faults", "Floats", "GivenSplit", "Grid", "Indices", "InnerSplit",
    "InputError", "IntervalMethod", "Mask", "Metric", "Model", "OneOrMore", "Options", "OuterFold", "Predictions",
    "Predictor", "Reference", "Request", "Scored", "Split", "SplitSubjects", "SplitSummary", "State", "Table", "Target",
    "Training", "Traits", "Transform", "Usage", "Verdict", "Verification", "VerificationError", "Workload",
    "WrittenNumber", "bench", "check_memory", "check_shape", "estimator", "evaluate", "export", "gpu_memory",
    "hookimpl", "in_threads", "listing", "match_subjects", "missing_patterns", "open_table", "read_grids", "read_lines",
    "read_subjects", "read_table", "reading", "region_count", "subject_key", "suggest", "untimed", "verify",
    "write_atomically",
]  # fmt: skip
