"""Reads and writes the files of `results/subjects/`."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..interface.faults import InputError
from .record import Run, read_record

PREDICTIONS = pa.schema(
    [
        *((name, pa.string()) for name in ("benchmark", "model", "target")),
        *((name, pa.int32()) for name in ("repeat", "fold")),
        *((name, pa.string()) for name in ("subject", "group")),
        *((name, pa.float64()) for name in ("observed", "predicted", "training_mean")),
        *((name, pa.string()) for name in ("observed_class", "predicted_class")),
        ("score", pa.float64()),
        ("scores", pa.list_(pa.float64())),
    ]
)
"""One row per test subject who has the target, in runs by benchmark, model, target, repeat and fold.

Within a target, every model has the same rows in the same order. Repeats and folds count from 0. A subject in no
group is a group of their own. Two classes fill `score`, and more fill `scores`, in the order of the target's classes.
"""

SCHEMAS = {
    "predictions": PREDICTIONS,
    "curves": PREDICTIONS.append(pa.field("size", pa.int32())),
    # Permutation 0 is the first repeat with the true targets.
    "permutations": pa.schema(
        [
            *((name, pa.string()) for name in ("benchmark", "model", "target", "metric")),
            ("permutation", pa.int32()),
            ("value", pa.float64()),
        ]
    ),
    # Each model and target is one run of all edges, in tril order. A region is its name, or else its number from 1.
    "patterns": pa.schema(
        [
            *((name, pa.string()) for name in ("benchmark", "model", "target", "region_a", "region_b")),
            ("value", pa.float32()),
        ]
    ),
    # Each pattern is one run of its regions, each with its network in `network_a`, and then of its pairs of networks.
    "pattern_parts": pa.schema(
        [
            *((name, pa.string()) for name in ("benchmark", "model", "target", "region", "network_a", "network_b")),
            *((name, pa.float64()) for name in ("value", "positive", "negative", "p", "q")),
        ]
    ),
    # Each column of `by` is one run of all tested subjects, in one order. The level is null for one who lacks it.
    "levels": pa.schema([(name, pa.string()) for name in ("benchmark", "column", "subject", "group", "level")]),
}


@dataclass(frozen=True, eq=False)
class Stored:
    """A table has no rows where its experiment was not run."""

    run: Run
    predictions: pa.Table
    curves: pa.Table
    permutations: pa.Table
    patterns: pa.Table
    pattern_parts: pa.Table
    levels: pa.Table


def write_stored(stored: Stored, folder: Path) -> None:
    for name in SCHEMAS:
        table = getattr(stored, name)
        if len(table) or name == "predictions":
            pq.write_table(table, folder / f"{name}.parquet")
    (folder / "run.json").write_text(stored.run.model_dump_json(indent=1), "utf-8")


def read_stored(folder: Path) -> Stored:
    try:
        run = read_record(Run, folder / "run.json")
        tables = {
            name: pq.ParquetFile(file).read().cast(schema)
            if (file := folder / f"{name}.parquet").exists() or name == "predictions"
            else pa.Table.from_batches([], schema)
            for name, schema in SCHEMAS.items()
        }
        return Stored(run, **tables)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"cannot read the results in {folder}: {error}. `harness bench` writes them.") from error
