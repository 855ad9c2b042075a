"""Reads a stored table of predictions into arrays, one model and target at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..interface.arrays import Floats, Indices
from ..interface.faults import InputError
from ..interface.identifiers import in_natural_order
from ..interface.metrics import CORE_DESIGNS, Scored
from ..results.record import BenchmarkRecord


@dataclass(frozen=True, eq=False)
class Tested:
    """One model's predictions of one target, in runs of rows by repeat and fold."""

    target: str
    scored: Scored
    training_mean: Floats
    """By row."""
    starts: Indices
    """The first row of each fold that has subjects."""
    folds: Indices
    """For each of those folds, its number among the folds of all repeats."""
    subjects: int
    """How many the first repeat tests."""
    rows: pa.Table

    @property
    def repeats(self) -> int:
        """On a holdout, how often the model was trained."""
        return len(self.rows) // self.subjects

    @property
    def fold_of_rows(self) -> Indices:
        return np.repeat(self.folds, np.diff(self.starts, append=len(self.rows)))

    def repeat(self, number: int) -> "Tested":
        """The rows of one repeat. Beyond the first, all repeats must test the same number of subjects."""
        if len(self.rows) == self.subjects:
            return self
        rows = slice(number * self.subjects, (number + 1) * self.subjects)
        scored = Scored(*(values[..., rows] for values in vars(self.scored).values()))
        within = (rows.start <= self.starts) & (self.starts < rows.stop)
        starts, folds = self.starts[within] - rows.start, self.folds[within]
        return Tested(self.target, scored, self.training_mean[rows], starts, folds, self.subjects, self.rows[rows])


Key = tuple[str, str, int | None]
"""A benchmark, a model, and for a learning curve the size."""


def read_tested(table: pa.Table, benchmarks: Sequence[BenchmarkRecord]) -> dict[Key, list[Tested]]:
    """From `Stored.predictions` or `Stored.curves`. Each list is in the order of its benchmark's targets."""
    sized = ["size"] if "size" in table.column_names else []
    runs = split_rows(table, ["benchmark", "model", *sized, "target"])
    records = {
        (benchmark.name, target.name): (position, target.classes, benchmark.split)
        for benchmark in benchmarks
        for position, target in enumerate(benchmark.targets)
    }
    if unknown := [key for key in runs if (key[0], key[-1]) not in records]:
        raise _altered(f'hold the target "{unknown[0][-1]}" of "{unknown[0][0]}", which run.json does not')
    found: dict[Key, list[Tested]] = {}
    first: dict[tuple[str, str], pa.Table] = {}
    for key in sorted(runs, key=lambda key: records[key[0], key[-1]][0]):
        benchmark, model, *size, target = key
        _, classes, split = records[benchmark, target]
        try:
            tested = _read_target(runs[key], target, classes, split.folds)
        except (ValueError, TypeError) as error:
            raise _altered(f'of "{model}" for "{target}" cannot be read ({error})') from error
        # Comparisons pair the models' rows by position. On a holdout, so do the trainings of one model.
        parts = map(tested.repeat, range(tested.repeats)) if split.design == "holdout" else [tested]
        for who in () if size else (part.rows.select(["fold", "subject"]) for part in parts):
            uneven = split.design in CORE_DESIGNS and len(tested.rows) % tested.subjects
            if uneven or not who.equals(first.setdefault((benchmark, target), who)):
                raise _altered(f'of "{model}" for "{target}" are not of the same subjects, in order, as the others')
        found.setdefault((benchmark, model, size[0] if size else None), []).append(tested)
    return found


def count_subjects(targets: Sequence[Tested]) -> int:
    """How many different subjects are tested on any of the targets."""
    return len(_encode(targets, "subject").dictionary)


def effective_groups(tested: Tested) -> float:
    """How many groups of equal size the test subjects are worth: (sum of sizes)^2 / the sum of squared sizes."""
    sizes = np.bincount(as_array(_encode([tested], "group").indices)).astype(float)
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def number_groups(targets: Sequence[Tested]) -> list[Indices]:
    """For each target, its rows' groups. They count from 0 by their first identifier, whatever the order of rows."""
    subjects, groups = _encode(targets, "subject"), _encode(targets, "group")
    names = subjects.dictionary.to_pylist()
    rank = np.argsort(sorted(range(len(names)), key=lambda row: in_natural_order(names[row])))
    group = as_array(groups.indices)
    first = np.full(len(groups.dictionary), len(rank))
    np.minimum.at(first, group, rank[as_array(subjects.indices)])
    return np.split(first.argsort().argsort()[group], np.cumsum([len(each.rows) for each in targets[:-1]], dtype=int))


def split_rows(table: pa.Table, columns: Sequence[str]) -> dict[tuple[Any, ...], pa.Table]:
    """The rows, in their order, under each combination of the columns' values."""
    runs: dict[tuple[Any, ...], list[pa.RecordBatch]] = defaultdict(list)
    # By batch, since finding a row of a table takes a pass over its chunks.
    for batch in filter(len, table.to_batches()):
        changes = reduce(pc.or_, (pc.not_equal(batch[name][1:], batch[name][:-1]) for name in columns))
        starts = [0, *(row + 1 for row in pc.indices_nonzero(changes).to_pylist())]
        for start, end in pairwise([*starts, len(batch)]):
            runs[tuple(batch[name][start].as_py() for name in columns)].append(batch[start:end])
    return {key: pa.Table.from_batches(parts) for key, parts in runs.items()}


def as_array(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """A numeric column without nulls. `to_numpy` would import pandas, which takes longer than all the scoring."""
    return np.from_dlpack(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)


def _altered(fault: str) -> InputError:
    return InputError(f"the stored predictions {fault}. `harness bench` writes them anew, from its cache.")


def _read_target(rows: pa.Table, target: str, classes: tuple[str, ...], folds: int) -> Tested:
    count, repeat = len(rows), as_array(rows["repeat"])
    fold = repeat.astype(np.intp) * folds + as_array(rows["fold"])
    if (fold[1:] < fold[:-1]).any():
        raise ValueError("they are not in order of repeat and fold")
    starts = np.flatnonzero(np.concatenate([[True], fold[1:] != fold[:-1]]))
    ones = np.broadcast_to(1.0, count)
    if classes:
        observed, predicted = (_class_codes(rows[name], classes) for name in ("observed_class", "predicted_class"))
        if len(classes) == 2:
            scores = np.outer([-1, 1], as_array(rows["score"]))
        else:
            scores = as_array(pc.list_flatten(rows["scores"])).reshape(count, len(classes)).T
        scored, training_mean = Scored(observed, predicted, scores, ones), np.broadcast_to(np.nan, count)
    else:
        scored = Scored(as_array(rows["observed"]), as_array(rows["predicted"]), np.empty((0, count)), ones)
        training_mean = as_array(rows["training_mean"])
    return Tested(target, scored, training_mean, starts, fold[starts], int(np.sum(repeat == repeat[0])), rows)


def _encode(targets: Sequence[Tested], column: str) -> pa.DictionaryArray:
    return pa.concat_tables([each.rows.select([column]) for each in targets])[0].dictionary_encode().combine_chunks()


def _class_codes(column: pa.ChunkedArray, classes: tuple[str, ...]) -> Floats:
    encoded = column.combine_chunks().dictionary_encode()
    codes = np.array([classes.index(name) for name in encoded.dictionary.to_pylist()], float)
    return np.asarray(codes[as_array(encoded.indices)])
